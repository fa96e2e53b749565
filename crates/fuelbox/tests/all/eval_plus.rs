//! Problems in EvalPlus's own format.

use fuelbox::{Batch, Evaluation, Options, Policy, Problems, Result};
use serde_json::{Value, json};

use crate::support::engine;

/// Grades solutions of a problem with this id, function and solution. The inputs are JSON as Python writes it.
fn grade(
    id: &str,
    function: &str,
    canonical: &str,
    [base, plus]: [&str; 2],
    solutions: &[&str],
) -> Result<Vec<Value>> {
    let keys = json!({"task_id": id, "prompt": "", "entry_point": function, "canonical_solution": canonical, "atol": 0});
    let problem = format!(r#"{{"base_input": {base}, "plus_input": {plus}, {}"#, &keys.to_string()[1..]);
    let samples =
        Vec::from_iter(solutions.iter().map(|solution| json!({"task_id": id, "solution": solution})));
    let mut evaluation = Evaluation::default();
    evaluation.case_timeout_s = Some(0.01);
    let options = Options::new().policy(Policy::named("judge").unwrap());
    engine().grade(
        &samples,
        &Problems::from_reader(problem.as_bytes())?,
        &evaluation,
        &options,
        &Batch::new(),
    )
}

fn results(graded: Result<Vec<Value>>) -> Vec<String> {
    graded.unwrap().iter().map(|sample| sample["result"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn each_input_is_compared_with_the_problems_own_solution() {
    let solutions = ["f = abs", "f = int", "f = str", "g = abs", "f = exit"];
    let graded = grade("HumanEval/0", "f", "f = abs", ["[[0]]", "[[2], [-3]]"], &solutions).unwrap();
    assert_eq!(
        Vec::from_iter(graded.iter().map(|sample| &sample["base_passed"])),
        [true, true, false, false, false]
    );
    assert!(graded[0]["canonical_fuel"].is_u64());
    assert_eq!(
        results(Ok(graded)),
        [
            "passed",
            "failed: plus input 2: expected 3, got -3",
            "failed: base input 1: expected 0, got '0'",
            "failed: the sample defines no function f",
            "failed: the program exited before its tests ended",
        ]
    );
}

#[test]
fn inputs_keep_long_integers_and_infinity() {
    let inputs = ["[[100000000000000000000000001]]", "[[Infinity]]"];
    let right = "f = lambda n: n if n == float('inf') else 10**26 + 1";
    assert_eq!(results(grade("HumanEval/0", "f", "f = lambda n: n", inputs, &[right])), ["passed"]);
}

#[test]
fn floats_have_a_tolerance_and_must_keep_their_type() {
    let solutions =
        ["f = lambda n: [n / 3 + 1e-7]", "f = lambda n: [n / 3 + 1e-5]", "f = lambda n: (n / 3,)"];
    let graded = grade("HumanEval/0", "f", "f = lambda n: [n / 3]", ["[[1]]", "{}"], &solutions).unwrap();
    assert_eq!(Vec::from_iter(graded.iter().map(|sample| &sample["passed"])), [true, false, false]);
}

#[test]
fn a_value_that_is_too_large_to_keep_is_computed_again_from_the_same_input() {
    let canonical = "f = lambda sizes: list(range(sizes.pop()))";
    let solutions = [canonical, "f = lambda sizes: [*range(sizes[0] - 1), 0]"];
    let graded = grade("HumanEval/0", "f", canonical, ["[[[1]]]", "[[[50000]]]"], &solutions).unwrap();
    assert_eq!(Vec::from_iter(graded.iter().map(|sample| &sample["passed"])), [true, false]);
}

#[test]
fn a_sample_may_use_more_than_a_gigabyte() {
    let solution = "f = lambda size: len(bytes(size << 20))";
    assert_eq!(results(grade("HumanEval/0", "f", solution, ["[[1]]", "[[1100]]"], &[solution])), ["passed"]);
}

#[test]
fn an_input_gets_four_times_the_time_of_the_problems_own_solution() {
    let working = |times: u8| format!("def f(n):\n    for _ in range(n * {times}): pass");
    let solutions = [
        &working(3),
        &working(5),
        "def f(n):\n    import time; time.sleep(1)",
        "def f(n):\n    while True:\n        try: any(False for _ in range(99999))\n        except BaseException: pass",
    ];
    let graded = grade("HumanEval/0", "f", &working(1), ["[[1000000]]", "[]"], &solutions);
    assert_eq!(results(graded), ["passed", "timed out", "timed out", "timed out"]);
}

#[test]
fn mbpp_gets_its_tuples_and_its_special_oracles() {
    let canonical = "similar_elements = lambda a, b: tuple(sorted(set(a) & set(b)))";
    let reversed = "similar_elements = lambda a, b: [n for n in (a + ())[::-1] if n in b]";
    let graded = grade("Mbpp/2", "similar_elements", canonical, ["[[[1, 2, 3], [3, 2]]]", "[]"], &[reversed]);
    assert_eq!(results(graded), ["passed"]);

    let canonical = "import re\ncheck_str = lambda text: re.match('a', text)";
    let solutions = [canonical, "check_str = lambda text: text == 'a'", "check_str = lambda text: 0"];
    let graded = grade("Mbpp/737", "check_str", canonical, [r#"[["a"], ["b"]]"#, "[]"], &solutions).unwrap();
    assert_eq!(Vec::from_iter(graded.iter().map(|sample| &sample["passed"])), [true, true, false]);
}

#[test]
fn a_problem_whose_own_solution_fails_is_an_error() {
    let error = grade("HumanEval/0", "f", "f = lambda n: 1 / n", ["[[0]]", "[]"], &["f = abs"]).unwrap_err();
    assert!(error.to_string().contains("on `base_input` it failed: division by zero"), "{error}");
}
