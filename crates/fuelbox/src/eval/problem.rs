//! A programming problem with tests, and the grading of one sample.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::OnceLock;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::Evaluation;
use crate::batch::lines::Lines;
use crate::text::{BOM, utf8_reader};
use crate::{Control, Engine, Error, Fuel, Options, Outcome, Request, Result, Status, strict};

/// The program's last expression. Its value comes back only if the tests before it ran to their end.
const ENDED: &str = "the tests ran to their end";
const MAX_FILE_BYTES: u64 = 2 << 30;

/// A problem in the format of HumanEval or of MBPP.
#[derive(Debug)]
pub struct Problem {
    /// What comes before a completion.
    prompt: String,
    /// What comes after it.
    tests: String,
    canonical: Option<String>,
    canonical_fuel: OnceLock<Option<u64>>,
}

#[derive(Deserialize)]
struct HumanEval {
    prompt: String,
    test: String,
    entry_point: String,
    canonical_solution: Option<String>,
}

#[derive(Deserialize)]
struct Mbpp {
    test_list: Vec<String>,
    #[serde(default)]
    test_imports: Vec<String>,
    test_setup_code: Option<String>,
    code: Option<String>,
}

/// A `task_id` as text, so that 7 and "7" are the same.
pub(super) fn task_id(item: &Value) -> Result<String, String> {
    match &item["task_id"] {
        Value::String(id) => Ok(id.clone()),
        Value::Number(id) => Ok(id.to_string()),
        _ => Err("it has no `task_id`".to_owned()),
    }
}

pub(super) fn completion(sample: &Value) -> Result<&str, String> {
    sample["completion"].as_str().ok_or_else(|| "it has no `completion` that is text".to_owned())
}

impl Problem {
    /// Reads a problem with HumanEval's `prompt`, `test` and `entry_point`, or with MBPP's `test_list`.
    pub fn from_json(value: Value) -> Result<Self> {
        let (prompt, tests, canonical) = if value.get("test_list").is_some() {
            let found: Mbpp = strict::from_value(value).map_err(Error::request)?;
            // The setup code may use the solution's classes.
            let tests = [found.test_imports, Vec::from_iter(found.test_setup_code), found.test_list].concat();
            (String::new(), tests.join("\n"), found.code)
        } else {
            let found: HumanEval = strict::from_value(value).map_err(Error::request)?;
            (found.prompt, format!("{}\ncheck({})", found.test, found.entry_point), found.canonical_solution)
        };
        Ok(Self { prompt, tests, canonical, canonical_fuel: OnceLock::new() })
    }

    /// The problems in a file of JSON Lines or of one JSON array, by `task_id`.
    pub(super) fn read_all(path: &Path) -> Result<HashMap<String, Self>> {
        let fault =
            |why: String| Error::request(format!("cannot use the problems in {}: {why}", path.display()));
        let text = File::open(path)
            .and_then(utf8_reader)
            .and_then(|input| io::read_to_string(input.take(MAX_FILE_BYTES)));
        let text = text.map_err(|error| fault(error.to_string()))?;
        let text = text.trim_start_matches(BOM);
        let items: Vec<(String, Result<Value, String>)> = if text.trim_start().starts_with('[') {
            let items: Vec<Value> = serde_json::from_str(text).map_err(|error| fault(error.to_string()))?;
            items.into_iter().zip(1..).map(|(item, number)| (format!("item {number}"), Ok(item))).collect()
        } else {
            Lines::new(text.as_bytes())?.map(|line| (format!("line {}", line.number), line.json())).collect()
        };
        let read =
            |item: Value| Ok((task_id(&item)?, Self::from_json(item).map_err(|error| error.to_string())?));
        items
            .into_iter()
            .map(|(place, item)| item.and_then(read).map_err(|why| fault(format!("{place}: {why}"))))
            .collect()
    }

    fn request(&self, completion: &str, evaluation: &Evaluation, options: &Options) -> Request {
        let mut request = Request::new(format!("{}{completion}\n{}\n{ENDED:?}\n", self.prompt, self.tests));
        request.result = Some("_".to_owned());
        // As in HumanEval's harness, a sample's `if __name__ == "__main__":` does not run.
        request.globals.insert("__name__".to_owned(), "builtins".into());
        request.limits.fuel = options.limits.fuel.or(Some(Fuel::Limited(evaluation.fuel())));
        let most = options.policy.max_limits().timeout_s.unwrap_or_default();
        request.limits.timeout_s = options.limits.timeout_s.or(Some(evaluation.backstop_s().min(most)));
        request
    }
}

fn verdict(outcome: &Outcome) -> String {
    match (outcome.status, &outcome.error) {
        (Status::Success, _) if outcome.result == ENDED => "passed".to_owned(),
        (Status::CpuLimit | Status::Timeout, _) => "timed out".to_owned(),
        (_, Some(error)) => format!("failed: {}", strict::shorten(&error.message)),
        (_, None) => "failed: the program exited before its tests ended".to_owned(),
    }
}

impl Engine {
    /// Tests one sample, an object with a `completion`, and returns it with `passed`, `result`, `status`, `fuel`
    /// and `memory_used_mb` added, and if it passed, with the `canonical_fuel` of the problem's own solution.
    pub fn grade(
        &self,
        problem: &Problem,
        sample: Value,
        evaluation: &Evaluation,
        options: &Options,
        cancel: &crate::Cancel,
    ) -> Result<Map<String, Value>> {
        evaluation.check()?;
        let completion = completion(&sample).map_err(|why| Error::request(format!("bad sample: {why}")))?;
        let run = |completion: &str| {
            let request =
                Request { id: sample["task_id"].clone(), ..problem.request(completion, evaluation, options) };
            self.run_with(&request, options, Control::new().cancel(cancel))
        };
        let outcome = run(completion)?;
        let (result, mut status) = (verdict(&outcome), outcome.status);
        let passed = result == "passed";
        if let Some(canonical) =
            problem.canonical.as_deref().filter(|_| passed && problem.canonical_fuel.get().is_none())
        {
            let other = (canonical != completion).then(|| run(canonical)).transpose()?;
            match other.as_ref().unwrap_or(&outcome) {
                theirs if theirs.status == Status::Cancelled => status = Status::Cancelled,
                theirs => {
                    _ = problem
                        .canonical_fuel
                        .set((verdict(theirs) == "passed").then_some(theirs.metrics.fuel))
                }
            }
        }
        let added = [
            ("result", json!(result)),
            ("passed", json!(passed)),
            ("status", json!(status)),
            ("fuel", json!(outcome.metrics.fuel)),
            ("memory_used_mb", json!(outcome.metrics.memory_used_mb)),
            ("canonical_fuel", json!(problem.canonical_fuel.get().filter(|_| passed))),
        ];
        let mut graded = sample.as_object().cloned().unwrap_or_default();
        graded.extend(added.map(|(key, value)| (key.to_owned(), value)));
        Ok(graded)
    }
}
