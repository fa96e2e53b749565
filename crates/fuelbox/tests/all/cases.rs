//! Runs the programs in `tests/cases`, whose README gives the format. `CASES=WORD` picks some by file or name.

use std::fs;

use fuelbox::{Batch, Options};
use serde_json::Value;

use crate::support::{engine, repository, request};

struct Case {
    name: String,
    keys: Value,
    expect: Value,
}

fn cases() -> Vec<Case> {
    let mut cases = Vec::new();
    for path in fs::read_dir(repository().join("tests/cases")).unwrap().map(|entry| entry.unwrap().path()) {
        if path.extension().is_some_and(|extension| extension == "toml") {
            let file: Value = toml::from_str(&fs::read_to_string(&path).unwrap()).unwrap();
            for (name, keys) in file.as_object().unwrap() {
                let mut keys = keys.clone();
                let expect =
                    keys.as_object_mut().unwrap().remove("expect").expect("every case expects something");
                cases.push(Case {
                    name: format!("{}/{name}", path.file_stem().unwrap().display()),
                    keys,
                    expect,
                });
            }
        }
    }
    let word = std::env::var("CASES").unwrap_or_default();
    cases.retain(|case| case.name.contains(&word));
    cases
}

fn holds(test: &str, got: &Value, wanted: &Value) -> bool {
    let length = got
        .as_str()
        .map(str::len)
        .or(got.as_array().map(Vec::len))
        .or(got.as_object().map(|keys| keys.len()));
    match test {
        "" => got == wanted,
        "has" => got.as_str().is_some_and(|text| text.contains(wanted.as_str().unwrap())),
        "lacks" => got.as_str().is_some_and(|text| !text.contains(wanted.as_str().unwrap())),
        "length" => length.map(Value::from).as_ref() == Some(wanted),
        "at least" => got.as_f64().is_some_and(|number| number >= wanted.as_f64().unwrap()),
        "at most" => got.as_f64().is_some_and(|number| number <= wanted.as_f64().unwrap()),
        "is null" => Some(got.is_null()) == wanted.as_bool(),
        _ => panic!("there is no test {test:?}"),
    }
}

/// An outcome leaves these out when they would be null.
const OPTIONAL_KEYS: [&str; 3] = ["stdout_base64", "stderr_base64", "profile"];

#[test]
fn every_case_gives_what_it_expects() {
    let cases = cases();
    assert!(!cases.is_empty());
    let requests: Vec<_> = cases.iter().map(|case| request(case.keys.clone())).collect();
    let outcomes = engine().run_many(&requests, &Options::new().record(false), &Batch::new());
    let mut faults = Vec::new();
    for (mut case, outcome) in cases.into_iter().zip(outcomes) {
        let mut outcome =
            serde_json::to_value(outcome.unwrap_or_else(|error| panic!("{}: {error}", case.name))).unwrap();
        for key in OPTIONAL_KEYS {
            outcome.as_object_mut().unwrap().entry(key).or_insert(Value::Null);
        }
        let expect = case.expect.as_object_mut().unwrap();
        expect.entry("status").or_insert("SUCCESS".into());
        for (key, wanted) in expect {
            let (path, test) = key.split_once(' ').unwrap_or((key, ""));
            let Some(got) = outcome.pointer(&format!("/{path}")) else {
                faults.push(format!(
                    "{}: {key}: the outcome has no such path; its error is {}",
                    case.name, outcome["error"]
                ));
                continue;
            };
            if !holds(test, got, wanted) {
                let context = if key == "status" { outcome["error"].to_string() } else { String::new() };
                faults.push(format!(
                    "{}: {key}: wanted {wanted}, got {:.1000} {context:.2000}",
                    case.name,
                    got.to_string()
                ));
            }
        }
    }
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}
