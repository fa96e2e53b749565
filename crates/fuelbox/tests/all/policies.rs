//! Policy files, and ceilings. The rules for code have their cases in `tests/cases/policies.toml`.

use fuelbox::{Control, Fuel, Options, Policy, Status};
use serde_json::json;

use crate::support::{engine, policy, request, run_with, utf16};

fn under(text: &str) -> Options {
    Options::new().policy(policy(text).unwrap())
}

#[test]
fn the_built_in_policies_have_their_limits() {
    for (name, timeout, fuel, memory, output_kb, disk) in [
        ("default", 5, json!("unlimited"), 100, 10_240, 64),
        ("agent", 30, json!("unlimited"), 256, 10_240, 64),
        ("judge", 60, json!(20_000_000_000u64), 256, 65_536, 64),
        ("analysis", 10, json!("unlimited"), 200, 10_240, 64),
        ("plugin", 1, json!(1_000_000_000), 32, 10_240, 0),
    ] {
        let wanted = json!({"timeout_s": timeout, "fuel": fuel, "memory_mb": memory, "output_kb": output_kb, "disk_mb": disk});
        assert_eq!(json!(Policy::named(name).unwrap().limits()), wanted);
    }
}

/// Files of version 1 must keep this meaning.
const VERSION_1: &str = r#"
version = 1
extends = "analysis"
audit = false
cache = false
real_sleep = false
seed = 11
start_time = 2031-02-03T04:05:06Z
preload = ["numpy"]
mounts = []
packages = []

[limits]
timeout_s = 900
fuel = "3G"

[max_limits]
memory_mb = 150

[imports]
also_allow = ["importlib", "os.path"]
deny = ["numpy.fft"]

[builtins]
deny = ["open"]
"#;

#[test]
fn a_file_of_version_1_means_the_same_however_it_was_saved() {
    let windows = format!("\u{feff}{}", VERSION_1.replace('\n', "\r\n"));
    for saved in [VERSION_1.into(), windows.clone().into_bytes(), utf16(&windows, u16::to_le_bytes)] {
        let policy = policy(saved).unwrap();
        let (limits, most) = (policy.limits(), policy.max_limits());
        assert_eq!(
            (limits.timeout_s, most.timeout_s, limits.memory_mb),
            (Some(900.0), Some(900.0), Some(150.0))
        );
        assert_eq!(limits.fuel, Some(Fuel::Limited(3_000_000_000)));
        let code = "import time; time.sleep(86_400); print(time.strftime('%F'))";
        let outcome = run_with(&Options::new().policy(policy), json!({ "code": code }));
        assert_eq!(
            (&*outcome.stdout, outcome.seed, &*outcome.policy, &*outcome.image),
            ("2031-02-04\n", 11, "mine", "numpy")
        );
    }
}

#[test]
fn the_rules_of_a_file_hold_for_every_way_to_import() {
    let options = under(VERSION_1);
    for (code, status) in [
        ("import os.path", Status::Success),
        ("from os import path", Status::Success),
        ("from os import getcwd", Status::PolicyViolation),
        ("from numpy import fft", Status::PolicyViolation),
        ("import importlib; importlib.import_module('json')", Status::Success),
        ("from importlib import import_module as load; load('shutil')", Status::PolicyViolation),
        ("import importlib; importlib.__import__('shutil')", Status::PolicyViolation),
        ("exec('import ' + 'shutil')", Status::PolicyViolation),
        ("eval('op' + 'en')('f', 'w')", Status::PolicyViolation),
    ] {
        assert_eq!(run_with(&options, json!({ "code": code })).status, status, "{code}");
    }
    let by_module = json!({"code": "import builtins; getattr(builtins, 'eval')('1')"});
    assert_eq!(run_with(&under("builtins.deny = ['eval']"), by_module).status, Status::PolicyViolation);
}

#[test]
fn a_wrong_file_is_refused_with_the_reason() {
    for (text, wanted) in [
        ("[limit]", "unknown key `limit`; did you mean `limits`?"),
        ("[imports]\nalow = []", "did you mean `allow`?"),
        ("extends = 'agnet'", "did you mean `agent`?"),
        ("version = 2\nfuture = true", "upgrade Fuelbox"),
        ("\n[limits", "line 2"),
        ("limits.timeout_s = inf", "`limits.timeout_s`"),
        ("limits.memory_mb = 9\nmax_limits.memory_mb = 8", "at most 8"),
        ("mounts = ['a:/b']", "double colons"),
        ("packages = ['absent.whl']", "absent.whl"),
    ] {
        let message = policy(text).unwrap_err().to_string();
        assert!(
            message.contains(wanted) && message.contains("mine.toml"),
            "{wanted:?} is not in {message:?}"
        );
    }
}

#[test]
fn naming_another_policy_does_not_lift_a_ceiling() {
    let options = under("max_limits.memory_mb = 20\nimports.allow = ['math', 'os']").ceiling(true);
    let lifted = run_with(&options, json!({"code": "bytes(30 << 20)", "policy": "judge"}));
    assert_eq!((lifted.status, lifted.limits.memory_mb, lifted.seed), (Status::MemoryLimit, Some(20.0), 0));
    for (module, status) in
        [("math", Status::Success), ("os", Status::PolicyViolation), ("json", Status::PolicyViolation)]
    {
        assert_eq!(
            run_with(&options, json!({"code": format!("import {module}"), "policy": "analysis"})).status,
            status
        );
    }
    let greedy = request(json!({"code": "", "policy": "agent", "limits": {"memory_mb": 21}}));
    assert!(
        engine().run_with(&greedy, &options, Control::new()).unwrap_err().to_string().contains("at most 20")
    );
}
