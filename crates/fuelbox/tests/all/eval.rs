//! Samples against problems. `benches/humaneval.py` compares with HumanEval's own harness.

use fuelbox::{Batch, Evaluation, Options, Policy, Problems, Scores};
use serde_json::{Value, json};

use crate::support::engine;

fn grade(mut problem: Value, completion: &str) -> Value {
    let mut evaluation = Evaluation::default();
    evaluation.timeout_s = 0.02;
    let options = Options::new().policy(Policy::named("judge").unwrap());
    let sample = json!({"task_id": 1, "completion": completion, "model": "m"});
    problem["task_id"] = "1".into();
    let problems = Problems::from_json([problem]).unwrap();
    engine().grade(&[sample], &problems, &evaluation, &options, &Batch::new()).unwrap().remove(0)
}

fn doubling() -> Value {
    json!({"prompt": "def double(n):\n", "canonical_solution": "    return 2 * n\n", "entry_point": "double",
           "test": "def check(f):\n    assert f(21) == 42, 'wrong'\n"})
}

#[test]
fn a_sample_passes_only_if_its_tests_ran_to_their_end() {
    for (completion, result) in [
        ("    return n + n", "passed"),
        ("    return n + n\nif __name__ == '__main__': input()", "passed"),
        ("    return n", "failed: wrong"),
        ("    while True: pass", "timed out"),
        ("    return [n] * 10**8", "failed: the program passed its memory limit of 256 MB"),
        ("    exit(0)", "failed: the program exited before its tests ended"),
        ("    import os; os._exit(0)", "failed: the program exited before its tests ended"),
        (
            "    return n\nimport atexit, os; atexit.register(os._exit, 0)",
            "failed: the program exited before its tests ended",
        ),
        (
            "    return n\nimport sys; sys.excepthook = lambda *_: sys.exit(0)",
            "failed: the program exited before its tests ended",
        ),
    ] {
        let graded = grade(doubling(), completion);
        assert_eq!(
            (&graded["result"], &graded["passed"]),
            (&json!(result), &json!(result == "passed")),
            "{completion}"
        );
        assert_eq!((&graded["model"], graded["canonical_fuel"].is_u64()), (&json!("m"), result == "passed"));
    }
}

#[test]
fn both_of_mbpps_formats_work() {
    let full = json!({"text": "…", "code": "class Box: pass\r\ndef f(b): return 1", "test_setup_code": "box = Box()", "test_list": ["assert f(box) == 1"]});
    let sanitized = json!({"prompt": "Write…", "code": "def f(): return 1.0", "test_imports": ["import math"], "test_list": ["assert math.isclose(f(), 1)"]});
    assert_eq!(grade(full, "class Box: pass\nf = lambda b: 1")["passed"], true);
    assert_eq!(grade(sanitized.clone(), "f = lambda: 1")["passed"], true);
    assert_eq!(grade(sanitized, "f = lambda: 2")["passed"], false);
}

#[test]
fn the_estimator_and_the_fuel_ratio_are_right() {
    let mut scores = Scores::default();
    assert_eq!((scores.pass_at(1), scores.fuel_ratio()), (None, None));
    for n in 0..5 {
        scores.add(&json!({"task_id": "a", "passed": n < 2}));
        scores.add(&json!({"task_id": 7, "passed": false}));
    }
    // Of the ten pairs from five samples of which two pass, three hold neither.
    for (k, wanted) in [(1, 0.2), (2, 0.35), (4, 0.5)] {
        assert!((scores.pass_at(k).unwrap() - wanted).abs() < 1e-12, "{k}");
    }
    assert_eq!((scores.pass_at(6), scores.samples(), scores.passed()), (None, 10, 2));
    for fuel in [200, 800] {
        scores.add(&json!({"task_id": "b", "passed": true, "fuel": fuel, "canonical_fuel": 100}));
    }
    assert!((scores.fuel_ratio().unwrap() - 4.0).abs() < 1e-12);
}
