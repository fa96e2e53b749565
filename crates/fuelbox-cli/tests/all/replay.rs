//! `show` and `replay`, with the real guest.

use fuelbox::{Cancel, Control, Engine, Options, Policy, Request};
use fuelbox_metrics::{Location, Record, Recorder, Store};
use serde_json::{Value, json};

use crate::user::User;

/// This program's output depends on the seed and the start time, which each run draws afresh.
const CHANCY: &str = "import random, time\nprint(random.random(), time.time())";

fn id(outcome: &Value) -> String {
    outcome["execution_id"].as_str().unwrap().to_owned()
}

fn audited(user: &User, flags: &str, code: &str) -> String {
    id(&user.outcome(&format!("--policy agent {flags}"), code))
}

/// Stores a changed copy of a record, with the id `copy`.
fn store_a_copy(user: &User, id: &str, change: impl FnOnce(&mut Record, &mut Value)) {
    let location = Location::in_data_dir(&user.path("state"));
    let mut record = Store::open(&location).unwrap().get(id).unwrap().unwrap();
    let mut audit = serde_json::from_str(record.audit.as_ref().unwrap()).unwrap();
    change(&mut record, &mut audit);
    (record.execution_id, record.audit) = ("copy".into(), Some(audit.to_string()));
    Recorder::new(location).record(record);
}

#[track_caller]
fn assert_replays(user: &User, outcome: &Value) {
    let done = user.fuelbox(&format!("replay {} --json", id(outcome)));
    let replay = done.json();
    assert_eq!((done.code, &replay["matched"], &replay["differences"]), (0, &json!(true), &json!({})));
    for path in ["/status", "/stdout", "/result", "/files", "/seed", "/start_time", "/metrics/fuel"] {
        assert_eq!(replay["outcome"].pointer(path), outcome.pointer(path), "{path}");
    }
}

#[test]
fn show_prints_the_record_and_the_request_only_if_it_was_audited() {
    let user = User::new();
    let (code, flags) = ("print('\u{1b}[2J')\n1 / 0", "--env KEY=hush --meta team=red");
    let outcome = user.outcome(flags, code);
    let plain = user.fuelbox(&format!("show {} --json", id(&outcome)));
    let record = plain.json();
    assert_eq!((&record["fuel"], &record["seed"]), (&outcome["metrics"]["fuel"], &outcome["seed"]));
    assert_eq!(
        (&record["error_type"], &record["metadata"]["team"]),
        (&json!("ZeroDivisionError"), &json!("red"))
    );
    assert!(record["audited"] == false && !plain.stdout.contains("hush") && !plain.stdout.contains("1 / 0"));

    let id = audited(&user, flags, code);
    let request = &user.fuelbox(&format!("show {id} --json")).json()["request"];
    assert_eq!((&request["code"], &request["env"]["KEY"]), (&json!(code), &json!("hush")));
    let text = user.fuelbox(&format!("show {}", id[..30].to_uppercase())).stdout;
    assert!(text.contains("FAILURE") && text.contains("   2 | 1 / 0") && !text.contains('\u{1b}'), "{text}");
}

#[test]
fn an_id_must_name_one_execution() {
    let user = User::new();
    let first = audited(&user, "", "");
    audited(&user, "", "");
    for command in ["show", "replay"] {
        user.fuelbox(&format!("{command} nonesuch")).refused("no execution has the id nonesuch");
        user.fuelbox(&format!("{command} {}", &first[..1])).refused("more than one");
    }
}

#[test]
fn a_replay_has_the_seed_the_time_and_every_input_and_leaves_no_record() {
    let user = User::new();
    user.write("in.bin", [0, 255]);
    let code = format!(
        "{CHANCY}\nimport os, sys\nopen('out', 'wb').write(open('in.bin', 'rb').read() * 2)\n\
         [sys.argv[1:], os.environ['K'], input(), sys.stdin.read()]"
    );
    let words = "run --json --policy agent --timeout 100 --file in.bin --env K=v --result _ -c";
    let outcome = user.fuelbox_fed(words, &[&code, "--", "arg"], "line\nrest").json();
    assert_eq!(outcome["result"], json!([["arg"], "v", "line", "rest"]));
    assert_replays(&user, &outcome);

    let said = user.fuelbox(&format!("replay {}", id(&outcome))).stdout;
    assert!(said.starts_with("everything matched: SUCCESS"), "{said}");
    let store = Store::open(&Location::in_data_dir(&user.path("state"))).unwrap();
    assert_eq!(store.history(&Default::default()).unwrap().len(), 1);
}

#[test]
fn a_replay_needs_no_policy_file() {
    let user = User::new();
    let policy = "audit = true\nreal_sleep = false\npreload = ['numpy']\nimports.deny = ['csv']\n\
                  limits = { fuel = '80M', memory_mb = 3000 }";
    user.write("own.toml", policy);
    let programs = [
        ("import csv", "POLICY_VIOLATION"),
        ("import time\ntime.sleep(9999)\nwhile True: pass", "CPU_LIMIT"),
    ];
    let outcomes = programs.map(|(code, status)| (user.outcome("--policy own.toml", code), status));
    std::fs::remove_file(user.path("own.toml")).unwrap();
    for (outcome, status) in outcomes {
        assert_eq!(outcome["status"], status);
        assert_replays(&user, &outcome);
    }
}

#[test]
fn a_replay_that_differs_says_where() {
    let user = User::new();
    store_a_copy(&user, &audited(&user, "--seed 1", CHANCY), |_, audit| audit["request"]["seed"] = 2.into());
    let done = user.fuelbox("replay copy");
    assert_eq!(done.code, 1, "{done:?}");
    assert!(done.stdout.contains("stdout: recorded") && !done.stdout.contains("status"), "{done:?}");
}

#[test]
fn a_run_that_cannot_be_repeated_is_refused_with_the_reason() {
    let user = User::new();
    user.write("tools/tool.py", "");
    user.write("large", vec![0; 49 << 20]);
    let timed_out =
        user.fuelbox_fed("run --json --policy agent --timeout 0.05 -c", &["while True: pass"], "");
    for (id, why) in [
        (id(&user.outcome("", "")), "it was not audited"),
        (audited(&user, "--mount tools::/tools", ""), "it had a mount"),
        (audited(&user, "--package tools", ""), "it had added packages"),
        (audited(&user, "--session chat.fbs", ""), "it was a turn of a session"),
        (audited(&user, "--file large", ""), "over 48 MB"),
        (id(&timed_out.json()), "it ran out of time"),
    ] {
        user.fuelbox(&format!("replay {id}")).refused(why);
    }
}

#[test]
fn a_run_that_depended_on_its_caller_is_refused() {
    let user = User::new();
    let engine =
        Engine::builder().data_dir(user.path("state")).database_url(user.database()).build().unwrap();
    let (options, cancel) = (Options::new().policy(Policy::named("agent").unwrap()), Cancel::new());
    let control = Control::new().cancel(&cancel).on_output(move |_, _| cancel.cancel());
    let cancelled = engine.run_with(&Request::new("print()\nwhile True: pass"), &options, control).unwrap();
    let with_function = options.function("ask", |_| Ok(Value::Null));
    let asked = engine.run_with(&Request::new("ask()"), &with_function, Control::new()).unwrap();
    engine.flush();
    user.fuelbox(&format!("replay {}", cancelled.execution_id)).refused("it was cancelled");
    user.fuelbox(&format!("replay {}", asked.execution_id)).refused("it had host functions");
}

#[test]
fn a_record_of_another_fuelbox_is_refused() {
    type Change = fn(&mut Record, &mut Value);
    let changes: [(Change, &str); 3] = [
        (|record, _| record.runtime_id = "0123".into(), "it ran on the runtime 0123"),
        (|_, audit| audit["version"] = 999.into(), "from a newer Fuelbox"),
        (|_, audit| *audit = json!([]), "damaged"),
    ];
    for (change, why) in changes {
        let user = User::new();
        store_a_copy(&user, &audited(&user, "", ""), change);
        user.fuelbox("replay copy").refused(why);
    }
}

#[test]
fn a_shell_run_and_its_replay_both_have_the_policys_preload() {
    let user = User::new();
    user.write("mine.toml", "audit = true\npreload = ['numpy']");
    let outcome = user.outcome("--policy mine.toml --runtime shell", "echo hi");
    assert_eq!(outcome["image"], "numpy");
    assert_eq!(user.fuelbox(&format!("replay {} --json", id(&outcome))).json()["matched"], true);
}
