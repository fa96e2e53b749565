//! Verdicts on cases.

use std::fs;

use fuelbox::{Batch, Case, Comparison, Judgement, Options, Policy};
use serde_json::json;

use crate::support::{engine, request, utf16};

fn judge(code: &str, cases: &[Case], comparison: Comparison) -> Vec<Judgement> {
    let program = request(json!({"code": code, "limits": {"fuel": "60M", "memory_mb": 10, "output_kb": 9}}));
    let options = Options::new().policy(Policy::named("judge").unwrap());
    engine().judge(&program, cases, comparison, &options, &Batch::new()).unwrap()
}

/// The first difference when a program prints `got`, as JSON.
fn difference(expected: &str, got: &str, comparison: Comparison) -> serde_json::Value {
    let echo = "import os; os.write(1, os.read(0, 9999))";
    json!(judge(echo, &[Case::new("", got, expected)], comparison)[0].difference)
}

#[test]
fn each_way_to_end_has_its_verdict() {
    let inputs = [
        "print(1)",
        "print(2)",
        "while 1: pass",
        "bytes(11 << 20)",
        "print('1' * 9999)",
        "print(1); 1 / 0",
        "print(1); exit(1)",
    ];
    let cases = inputs.map(|input| Case::new(input, input, "1"));
    let verdicts =
        judge("exec(input())", &cases, Comparison::Lines).into_iter().map(|case| case.verdict.to_string());
    assert_eq!(Vec::from_iter(verdicts), ["AC", "WA", "TLE", "MLE", "OLE", "RE", "RE"]);
}

#[test]
fn each_comparison_accepts_what_it_should() {
    let (lines, exact, floats) = (Comparison::Lines, Comparison::Exact, Comparison::Floats(1e-6));
    for (expected, got, comparison, accepted) in [
        ("\u{feff}a \r\nb\r\n\r\n", "a\nb\t", lines, true),
        ("a b", "a  b", lines, false),
        ("a\n\nb", "a\nb", lines, false),
        ("a", " a", lines, false),
        ("", "\n", lines, true),
        ("a\n", "a", exact, false),
        ("a\r\n", "a\r\n", exact, true),
        ("x 0.5 1e9 3", "x  0.5000004 1000000100.0 3.0", floats, true),
        ("0.5", "0.500002", floats, false),
        ("1000000007", "1000000008", floats, false),
        ("1.0", "nan", floats, false),
        ("1.0 2.0", "1.0", floats, false),
    ] {
        assert_eq!(difference(expected, got, comparison).is_null(), accepted, "{expected:?} {got:?}");
    }
}

#[test]
fn a_wrong_answer_shows_its_first_difference() {
    assert_eq!(
        difference("a\nb\nc", "a\nB\nC", Comparison::Lines),
        json!({"line": 2, "expected": "b", "got": "B"})
    );
    assert_eq!(difference("a\nb", "a", Comparison::Lines), json!({"line": 2, "expected": "b", "got": null}));
    let long = |middle: &str| format!("{0}{middle}{0}", "0 ".repeat(900));
    let got = difference(&long("7 "), &long("8 "), Comparison::Lines)["got"].to_string();
    assert!(got.contains(" 8 ") && got.len() < 200, "{got}");
}

#[test]
fn a_folder_of_cases_may_be_saved_in_any_way() {
    let dir = tempfile::tempdir().unwrap();
    let write = |name: &str, content: &[u8]| fs::write(dir.path().join(name), content).unwrap();
    assert!(Case::from_dir(dir.path()).unwrap_err().to_string().contains("there is no NAME.in"));
    fs::create_dir(dir.path().join("secret")).unwrap();
    write("10.in", b"4\n");
    write("10.ans", b"b'4\\n'\n");
    write("2.IN", b"\xef\xbb\xbf5\r\n");
    write("2.Out", &utf16("\u{feff}b'5\\n'\r\n", u16::to_le_bytes));
    write("secret/1.in", &utf16("\u{feff}6\r\n", u16::to_le_bytes));
    assert!(Case::from_dir(dir.path()).unwrap_err().to_string().contains("secret/1.in has no secret/1.out"));
    write("secret/1.out", b"b'6\\n'");
    let judged =
        judge("import os; print(os.read(0, 99))", &Case::from_dir(dir.path()).unwrap(), Comparison::Lines);
    let verdicts = judged.iter().map(|case| format!("{} {}", case.name, case.verdict));
    assert_eq!(Vec::from_iter(verdicts), ["2 AC", "10 AC", "secret/1 AC"]);
}
