//! Samples against problems. `benches/agreement` compares with the benchmarks' own harnesses.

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
        ("    import time; time.sleep(0.01); return n + n", "passed"),
        ("    import time; time.sleep(1000); return n + n", "timed out"),
        ("    import time\n    while True: time.sleep(0.001)", "timed out"),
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
fn a_second_is_30_g_of_fuel_that_work_and_sleep_share() {
    assert_eq!(grade(doubling(), "    while True: pass")["fuel"], 600_000_000);
    let half_asleep = grade(doubling(), "    import time; time.sleep(0.01)\n    while True: pass");
    assert!((299_000_000..=301_000_000).contains(&half_asleep["fuel"].as_u64().unwrap()), "{half_asleep}");
}

#[test]
fn a_solution_is_a_whole_program_that_keeps_the_helpers_of_the_prompt() {
    let problem = json!({"task_id": "T/1", "prompt": "def encode(n):\n    return n + 1\n\ndef decode(n):\n",
                         "entry_point": "decode", "test": "def check(f):\n    assert f(encode(5)) == 5"});
    let samples = ["decode = lambda n: n - 1", "decode = lambda n: n", "pass"];
    let samples = samples.map(|solution| json!({"task_id": "T/1", "solution": solution}));
    let problems = Problems::from_json([problem]).unwrap();
    let graded =
        engine().grade(&samples, &problems, &Evaluation::default(), &Options::new(), &Batch::new()).unwrap();
    assert_eq!(Vec::from_iter(graded.iter().map(|sample| &sample["passed"])), [true, false, false]);
}

#[test]
fn mbpp_plus_has_a_base_score_and_a_plus_score() {
    let problem = json!({"code": "f = abs", "test_list": ["assert f(1) == 1"], "test": "assert f(-1) == 1"});
    let mut scores = Scores::default();
    for (completion, base, plus) in
        [("f = abs", true, true), ("f = int", true, false), ("f = str", false, false)]
    {
        let graded = grade(problem.clone(), completion);
        assert_eq!((&graded["base_passed"], &graded["passed"]), (&json!(base), &json!(plus)), "{completion}");
        scores.add(&graded);
    }
    assert!((scores.base_pass_at(1).unwrap() - 2.0 / 3.0).abs() < 1e-12);
    assert!((scores.pass_at(1).unwrap() - 1.0 / 3.0).abs() < 1e-12);
}

#[test]
fn plus_tests_get_two_gigabytes() {
    let problem = json!({"code": "f = len", "test_list": ["assert 1"], "test": "[0] * (520 << 20)"});
    assert_eq!(grade(problem, "")["result"], "failed: the program passed its memory limit of 2048 MB");
}

#[test]
fn no_test_is_skipped_unseen() {
    let problem = |id: u8, extra: &str| json!({"task_id": id, "test_list": ["assert 1"], extra: ["assert 0"], "tags": ["x"]});
    let problems =
        Problems::from_json([problem(1, "challenge_test_list"), problem(2, "challenge_test_list")]);
    assert_eq!(
        problems.unwrap().warnings(),
        ["`challenge_test_list`, in 2 problem(s), is not run; the scores leave it out"]
    );

    let refusal = |items: &[Value]| Problems::from_json(items.to_vec()).unwrap_err().to_string();
    assert!(refusal(&[problem(1, "a"), problem(1, "b")]).contains("problem 2: another problem has the id 1"));
    assert!(refusal(&[json!({"task_id": 1, "unit_tests": "…"})]).contains("no tests in a known format"));

    let empty = Problems::from_json([json!({"task_id": 1, "test_list": []})]).unwrap();
    let sample = json!({"task_id": 1, "completion": ""});
    let graded = engine().grade(&[sample], &empty, &Evaluation::default(), &Options::new(), &Batch::new());
    assert!(graded.unwrap_err().to_string().contains("has no tests"));
}

#[test]
fn limits_that_the_problems_own_solution_fails_are_reported() {
    let slow = "for _ in range(10**8): pass";
    let graded = grade(json!({"code": slow, "test_list": ["assert 1"]}), "while True: pass");
    let mut scores = Scores::default();
    scores.add(&graded);
    assert_eq!(graded["canonical_result"], "timed out");
    assert!(scores.warnings()[0].contains("own solutions of 1 problem(s)"), "{:?}", scores.warnings());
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
