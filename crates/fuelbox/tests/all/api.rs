//! The parts of the Rust interface that no other topic covers, used as an embedder would.

use std::error::Error as _;
use std::io;
use std::time::Duration;

use fuelbox::{
    Control, ErrorKind, Fuel, Limits, Options, Package, PluginCall, Policy, Request, Runtime,
    SessionDefaults, Status, Timestamp,
};
use serde_json::json;

use crate::support::{engine, repository, request, run, turn};

fn block_on<T>(future: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap().block_on(future)
}

#[test]
fn the_builders_set_what_json_does() {
    let limits =
        Limits::new().timeout_s(1.0).fuel(Fuel::Unlimited).memory_mb(3.0).output_kb(4.0).disk_mb(5.0);
    let built = Request::new("c")
        .id(7)
        .runtime(Runtime::JavaScript)
        .stdin("in")
        .args(["a", "b"])
        .env("K", "v")
        .file("f", "data")
        .global("g", json!([1]))
        .preload("numpy")
        .result("r")
        .echo(true)
        .profile(true)
        .policy("judge")
        .limits(limits)
        .seed(9)
        .start_time(Timestamp::UNIX_EPOCH)
        .metadata("user", "ann");
    let written = json!({
        "code": "c", "id": 7, "runtime": "javascript", "stdin": "in", "args": ["a", "b"], "env": {"K": "v"},
        "files": {"f": "data"}, "globals": {"g": [1]}, "preload": ["numpy"], "result": "r", "echo": true,
        "profile": true, "policy": "judge", "seed": 9, "start_time": "1970-01-01T00:00:00Z", "metadata": {"user": "ann"},
        "limits": {"timeout_s": 1, "fuel": "unlimited", "memory_mb": 3, "output_kb": 4, "disk_mb": 5},
    });
    assert_eq!(built, Request::from_json(written).unwrap());
    assert!(Runtime::all().all(|runtime| runtime.to_string().parse::<Runtime>().unwrap() == runtime));
}

#[test]
fn an_error_of_the_system_is_the_source() {
    let errors = [
        Policy::from_file("absent.toml").unwrap_err(),
        Package::open("absent.whl").unwrap_err(),
        engine().load_session("absent.fbs", Options::new()).err().unwrap(),
    ];
    for error in errors {
        let source: &io::Error = error.source().unwrap().downcast_ref().unwrap();
        assert!(source.kind() == io::ErrorKind::NotFound && error.to_string().contains("absent"), "{error}");
    }
    assert!(Policy::named("absent").unwrap_err().source().is_none());
}

#[test]
fn a_policy_can_hold_requests_to_some_runtimes() {
    let policy = Policy::from_toml("mine", "\u{feff}runtimes = ['Python']\nimports.deny = ['os']").unwrap();
    let options = Options::new().policy(policy).ceiling(true);
    let mut session = engine().session(options.clone());
    turn(&mut session, "x = 1");
    for keys in [
        json!({"code": "1", "runtime": "javascript"}),
        json!({"code": "ls", "runtime": "shell"}),
        json!({"code": "1", "runtime": "javascript", "policy": "default"}),
    ] {
        let request = request(keys);
        for error in [engine().run_with(&request, &options, Control::new()), session.run(&request)]
            .map(Result::unwrap_err)
        {
            assert_eq!(error.key(), Some("runtime"));
            assert!(error.to_string().ends_with("it allows python"), "{error}");
        }
    }
    let plugin = engine().plugin(repository().join("examples/plugins/stats"), options).err().unwrap();
    assert!(plugin.to_string().contains("does not allow the runtime `javascript`"), "{plugin}");

    for (text, wanted) in [("runtimes = ['pyton']", "did you mean `python`?"), ("runtimes = []", "is empty")]
    {
        let error = Policy::from_toml("mine", text).unwrap_err();
        assert!(error.kind() == ErrorKind::InvalidPolicy && error.to_string().contains(wanted), "{error}");
    }
}

#[test]
fn a_turn_takes_what_it_leaves_out_from_the_sessions_defaults() {
    let given =
        Request::default().policy("agent").preload("numpy").seed(5).limits(Limits::new().memory_mb(70.0));
    let mut session = engine().session_with(Options::new(), SessionDefaults::from_request(given).unwrap());
    let draw = Request::new("import random; random.random()").result("_");
    let first = session.run(&draw).unwrap();
    assert_eq!(
        (&*first.policy, &*first.image, first.seed, first.limits.memory_mb),
        ("agent", "numpy", 5, Some(70.0))
    );
    let second = session.fork().unwrap().run(&draw.limits(Limits::new().memory_mb(80.0))).unwrap();
    assert_eq!((&*second.policy, second.limits.memory_mb), ("agent", Some(80.0)));
    assert_ne!(first.result, second.result, "the default seed starts only the first turn");

    let shell = SessionDefaults::from_request(Request::default().runtime(Runtime::Shell)).unwrap();
    let mut session = engine().session_with(Options::new(), shell);
    turn(&mut session, "x=1");
    assert_eq!(turn(&mut session, "echo $x"), "1\n");
}

#[test]
fn an_outcome_says_whether_its_turn_was_undone() {
    let mut session = engine().session(Options::new());
    for (code, undone) in
        [("x = 1", false), ("1 / 0", false), ("bytes(1 << 30)", true), ("import os; os._exit(0)", true)]
    {
        assert_eq!(session.run(&request(json!({ "code": code }))).unwrap().undone, undone, "{code}");
    }
    assert!(!run(json!({"code": "bytes(1 << 30)"})).undone);
}

#[test]
fn dropping_an_async_turn_undoes_it() {
    let mut session = engine().session(Options::new());
    block_on(async {
        session.run_async(request(json!({"code": "x = 1"})), Control::new()).await.unwrap();
        let endless = session.run_async(request(json!({"code": "x = 2\nwhile True: pass"})), Control::new());
        assert!(tokio::time::timeout(Duration::from_millis(200), endless).await.is_err());
        let outcome = session.run_async(request(json!({"code": "print(x)"})), Control::new()).await.unwrap();
        assert_eq!(outcome.stdout, "1\n");
    });
}

#[test]
fn a_plugin_can_be_called_from_async_code() {
    let options =
        Options::new().limits(Limits::new().timeout_s(100.0)).function("is_taken", |_| Ok(false.into()));
    let plugin = engine().plugin(repository().join("examples/plugins/slug"), options).unwrap();
    let outcome =
        block_on(plugin.call_async(PluginCall::new("on_save", [json!({"title": "A b"})]), Control::new()))
            .unwrap();
    assert_eq!((outcome.status, outcome.result), (Status::Success, json!({"slug": "a-b"})));
}
