//! A bad request is an error that names the key and the remedy.

use fuelbox::{ErrorKind, Fuel, Options, Request};
use serde_json::{Value, json};

use crate::support::{engine, run};

fn refusal(keys: Value) -> String {
    let error = Request::from_json(keys).and_then(|request| engine().run(&request)).unwrap_err();
    assert!(matches!(error.kind(), ErrorKind::InvalidRequest | ErrorKind::InvalidPolicy));
    error.to_string()
}

#[test]
fn each_mistake_is_named() {
    let deep = (0..110).fold(json!(1), |inner, _| json!([inner]));
    for (mut keys, wanted) in [
        (json!({"stdn": ""}), "unknown key `stdn`; did you mean `stdin`?"),
        (json!({"Code": ""}), "did you mean `code`?"),
        (json!({"limits": {"timeout": 1}}), "unknown key `limits.timeout`; did you mean `timeout_s`?"),
        (json!({"limits": {"timeout_s": "5"}}), "`limits.timeout_s`: invalid type"),
        (json!({"limits": {"timeout_s": 0}}), "must be above 0"),
        (json!({"limits": {"timeout_s": 1e300}}), "at most"),
        (json!({"limits": {"memory_mb": -1}}), "`limits.memory_mb` is -1"),
        (json!({"limits": {"memory_mb": 2049}}), "`default` allows at most 2048"),
        (json!({"limits": {"timeout_s": 121}, "policy": "agent"}), "`agent` allows at most 120"),
        (json!({"limits": {"fuel": "lots"}}), "not an amount of fuel"),
        (json!({"limits": {"fuel": 0}}), "not an amount of fuel"),
        (json!({"policy": "juge"}), "did you mean `judge`?"),
        (json!({"policy": "../policies/agent.toml"}), "there is no policy"),
        (json!({"runtime": "pyton"}), "did you mean `python`?"),
        (json!({"seed": 1u64 << 53}), "below 2^53"),
        (json!({"seed": -1}), "`seed`"),
        (json!({"start_time": "yesterday"}), "`start_time`"),
        (json!({"start_time": "1969-01-01T00:00:00Z"}), "between 1970 and"),
        (json!({"stdin": {"base64": "!"}}), "`stdin`: not standard base64"),
        (json!({"args": "one"}), "`args`"),
        (json!({"args": ["a\0"]}), "NUL"),
        (json!({"env": {"A=B": ""}}), "is not a name"),
        (json!({"files": {"../up": ""}}), "`files`: cannot use the path"),
        (json!({"files": {"big": "x".repeat(9000)}, "limits": {"disk_mb": 0.001}}), "disk limit"),
        (json!({"globals": {"deep": deep}}), "nested more than 100 deep"),
        (json!({"globals": {"x": [{"$fuelbox": "bytes", "buffer": 0}]}}), "give the bytes as `base64`"),
        (json!({"metadata": {"note": "x".repeat(70_000)}}), "longer than 64 kB"),
    ] {
        keys["code"] = "".into();
        let message = refusal(keys);
        assert!(message.contains(wanted) && message.len() < 1000, "{wanted:?} is not in {message:?}");
    }
    assert!(refusal(json!({})).contains("missing key `code`"));
    assert!(refusal(json!(["print(1)"])).contains("a JSON object"));
}

#[test]
fn a_null_counts_as_left_out() {
    assert_eq!(
        run(json!({"code": "print(1)", "stdin": null, "files": null, "limits": {"fuel": null}})).stdout,
        "1\n"
    );
}

#[test]
fn fuel_is_decimal() {
    for (text, amount) in [("5000", 5000), ("2.5k", 2500), ("10G", 10_000_000_000), ("1e9", 1_000_000_000)] {
        assert_eq!(text.parse::<Fuel>().unwrap(), Fuel::Limited(amount));
    }
    assert_eq!("9007199254740993".parse::<Fuel>().unwrap(), Fuel::Limited(9_007_199_254_740_993));
    let lifted = run(json!({"code": "", "policy": "judge", "limits": {"fuel": "unlimited"}}));
    assert_eq!(lifted.limits.fuel, Some(Fuel::Unlimited));
}

#[test]
fn an_outcome_has_the_fixed_keys() {
    let outcome = serde_json::to_value(run(json!({"id": 5, "code": "abc"}))).unwrap();
    let keys =
        |value: &Value| Vec::from_iter(value.as_object().unwrap().keys().map(String::as_str)).join(" ");
    assert_eq!(
        keys(&outcome),
        "id execution_id status success exit_code stdout stderr result error files deleted displays calls metrics \
         cached undone policy limits seed start_time runtime image code_hash runtime_id"
    );
    assert_eq!(keys(&outcome["metrics"]), "fuel wall_ms memory_used_mb memory_peak_mb disk_used_mb");
    assert_eq!(keys(&outcome["error"]), "type message line traceback");
    assert_eq!(outcome["id"], 5);
    assert_eq!(outcome["code_hash"], "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
}

#[test]
fn an_error_gives_its_key_and_whether_it_is_a_conflict() {
    let mut session = engine().session(Options::new());
    session.run(&Request::new("open('file', 'w').close()")).unwrap();
    for (keys, key, conflict) in [
        (json!([]), None, false),
        (json!({}), Some("code"), false),
        (json!({"code": "", "a`b": 1}), Some("a`b"), false),
        (json!({"code": "", "limits": {"disk_mb": -1}}), Some("limits.disk_mb"), false),
        (json!({"code": "", "env": {"A": "\0"}}), Some("env"), false),
        (json!({"code": "", "runtime": "wasm"}), Some("runtime"), false),
        (json!({"code": "", "files": {"../up": ""}}), Some("files"), false),
        (json!({"code": "", "files": {"file/below": ""}}), Some("files"), true),
        (json!({"code": "", "runtime": "javascript"}), Some("runtime"), true),
    ] {
        let error = Request::from_json(keys).and_then(|request| session.run(&request)).unwrap_err();
        assert_eq!((error.key(), error.is_conflict()), (key, conflict), "{error}");
    }
}
