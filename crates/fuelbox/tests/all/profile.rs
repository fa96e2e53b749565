//! Fuel and memory by line.

use fuelbox::{Outcome, Status};
use serde_json::json;

use crate::support::run;

const PROGRAM: &str = "import random
def work(n):
    return sum(i * i for i in range(n))
work(150_000)
block = [random.random()] * (3 << 20)
for n in range(50_000): pass
";

fn line(outcome: &Outcome, number: u32) -> (u64, f64) {
    let found = outcome.profile.iter().flatten().find(|used| used.line == Some(number));
    found.map_or((0, 0.0), |used| (used.fuel, used.memory_mb))
}

#[test]
fn the_lines_add_up_and_repeat_exactly() {
    let outcome = run(json!({"code": PROGRAM, "profile": true}));
    let lines = outcome.profile.as_ref().unwrap();
    assert_eq!(lines.iter().map(|used| used.fuel).sum::<u64>(), outcome.metrics.fuel);
    assert_eq!(lines.iter().map(|used| used.memory_mb).sum::<f64>(), outcome.metrics.memory_used_mb);
    assert!((11.0..13.0).contains(&line(&outcome, 5).1));
    assert_eq!(run(json!({"code": PROGRAM, "profile": true})).profile, outcome.profile);
}

#[test]
fn a_line_is_charged_what_taking_it_out_saves() {
    let whole = run(json!({"code": PROGRAM, "profile": true}));
    let without = run(json!({"code": PROGRAM.replace("work(150_000)", "pass"), "profile": true}));
    let ratio = line(&whole, 3).0 as f64 / (whole.metrics.fuel - without.metrics.fuel) as f64;
    assert!((0.95..1.05).contains(&ratio), "{ratio}");
}

#[test]
fn a_program_that_a_limit_stopped_has_a_profile() {
    let outcome =
        run(json!({"code": "x = 1\nwhile True: x += 1", "profile": true, "limits": {"fuel": "40M"}}));
    assert_eq!(outcome.status, Status::CpuLimit);
    assert!(line(&outcome, 2).0 > 38_000_000);
    assert_eq!(run(json!({"code": ""})).profile, None);
}

#[test]
fn a_deep_recursion_in_a_library_is_charged_to_the_line_that_called_it() {
    let library = "def down(n):\n    return down(n - 1) if n else sum(i * i for i in range(200_000))";
    let code = "import sys, library\nsys.setrecursionlimit(50_000)\nlibrary.down(20_000)";
    let outcome = run(json!({"code": code, "files": {"library.py": library}, "profile": true}));
    assert!(outcome.success, "{:?}", outcome.error);
    assert!(line(&outcome, 3).0 as f64 > 0.9 * outcome.metrics.fuel as f64, "{:?}", outcome.profile);
}
