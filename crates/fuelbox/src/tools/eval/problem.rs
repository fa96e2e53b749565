//! A programming problem with tests, and the grading of one sample.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::OnceLock;

use fuelbox_metrics::Status;
use fuelbox_text::utf8_reader;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Evaluation;
use crate::api::{Fuel, Options, Outcome, Request};
use crate::engine::Engine;
use crate::tools::batch::lines::{Line, Lines};
use crate::tools::batch::{Batch, parallel};
use crate::util::{Error, ErrorKind, Result, de, shorten};

/// The program's last expression. Its value comes back only if the tests before it ran to their end.
const ENDED: &str = "the tests ran to their end";
const MAX_FILE_BYTES: u64 = 2 << 30;

/// Problems in the format of HumanEval or of MBPP, by their `task_id`.
#[derive(Debug)]
pub struct Problems(HashMap<String, Problem>);

#[derive(Debug)]
pub(super) struct Problem {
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

impl Problems {
    /// Reads a file of JSON Lines, or of one JSON array. It may be gzipped.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self> {
        let read = || {
            let unreadable = |error| Error::wrap(ErrorKind::InvalidRequest, "", error);
            let input = File::open(&path).and_then(utf8_reader).map_err(unreadable)?;
            let text = io::read_to_string(input.take(MAX_FILE_BYTES)).map_err(unreadable)?;
            if text.trim_start().starts_with('[') {
                return Self::from_json(serde_json::from_str::<Vec<Value>>(&text).map_err(Error::request)?);
            }
            let item = |line: Line| {
                line.json().map_err(|why| Error::request(format!("line {}: {why}", line.number)))
            };
            Self::from_json(Lines::new(text.as_bytes())?.map(item).collect::<Result<Vec<_>>>()?)
        };
        let prefix = format!("cannot use the problems in {}: ", path.as_ref().display());
        read().map_err(|error| error.context(ErrorKind::InvalidRequest, prefix))
    }

    /// Reads objects that each have a `task_id`, and HumanEval's `prompt`, `test` and `entry_point` or MBPP's
    /// `test_list`.
    pub fn from_json(items: impl IntoIterator<Item = Value>) -> Result<Self> {
        let read = |(item, number): (Value, u64)| {
            let problem = task_id(&item).and_then(|id| Ok((id, Problem::from_json(item)?)));
            problem.map_err(|why| Error::request(format!("problem {number}: {why}")))
        };
        items.into_iter().zip(1..).map(read).collect::<Result<_>>().map(Self)
    }

    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    /// A sample's problem and its completion, or what is wrong with the sample.
    pub(super) fn of<'a>(&'a self, sample: &'a Value) -> Result<(&'a Problem, &'a str), String> {
        let id = task_id(sample)?;
        let problem =
            self.0.get(&id).ok_or_else(|| format!("no problem has the task_id {}", shorten(&id)))?;
        Ok((problem, sample["completion"].as_str().ok_or("it has no `completion` that is text")?))
    }
}

impl Problem {
    fn from_json(value: Value) -> Result<Self, String> {
        let (prompt, tests, canonical) = if value.get("test_list").is_some() {
            let found: Mbpp = de::from_value(value)?;
            // The setup code may use the solution's classes.
            let tests = [found.test_imports, Vec::from_iter(found.test_setup_code), found.test_list].concat();
            (String::new(), tests.join("\n"), found.code)
        } else {
            let found: HumanEval = de::from_value(value)?;
            (found.prompt, format!("{}\ncheck({})", found.test, found.entry_point), found.canonical_solution)
        };
        Ok(Self { prompt, tests, canonical, canonical_fuel: OnceLock::new() })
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
        (Status::Success, _) if outcome.result_json() == json!(ENDED).to_string() => "passed".to_owned(),
        (Status::CpuLimit | Status::Timeout, _) => "timed out".to_owned(),
        (_, Some(error)) => format!("failed: {}", shorten(&error.message)),
        (_, None) => "failed: the program exited before its tests ended".to_owned(),
    }
}

impl Engine {
    /// Tests samples, objects with a `task_id` and a `completion`, in parallel. Each comes back with `passed`,
    /// `result`, `status`, `fuel` and `memory_used_mb` added, and with the `canonical_fuel` of its problem's own
    /// solution if it passed.
    pub fn grade(
        &self,
        samples: &[Value],
        problems: &Problems,
        evaluation: &Evaluation,
        options: &Options,
        batch: &Batch,
    ) -> Result<Vec<Value>> {
        evaluation.check()?;
        for (sample, number) in samples.iter().zip(1..) {
            problems.of(sample).map_err(|why| Error::request(format!("sample {number}: {why}")))?;
        }
        parallel::map(samples, batch, |sample| self.grade_one(sample, problems, evaluation, options, batch))
            .into_iter()
            .collect()
    }

    pub(super) fn grade_one(
        &self,
        sample: &Value,
        problems: &Problems,
        evaluation: &Evaluation,
        options: &Options,
        batch: &Batch,
    ) -> Result<Value> {
        let (problem, completion) = problems.of(sample).map_err(Error::request)?;
        let options = &options.clone().compact_outcome(true);
        let run = |completion: &str| {
            let request =
                Request { id: sample["task_id"].clone(), ..problem.request(completion, evaluation, options) };
            self.run_with(&request, options, batch.control())
        };
        let outcome = run(completion)?;
        let result = verdict(&outcome);
        let mut status = outcome.status;
        let passed = result == "passed";
        if let Some(canonical) =
            problem.canonical.as_deref().filter(|_| passed && problem.canonical_fuel.get().is_none())
        {
            let own_run = (canonical != completion).then(|| run(canonical)).transpose()?;
            let reference = own_run.as_ref().unwrap_or(&outcome);
            if reference.status == Status::Cancelled {
                status = Status::Cancelled;
            } else {
                problem
                    .canonical_fuel
                    .get_or_init(|| (verdict(reference) == "passed").then_some(reference.metrics.fuel));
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
        Ok(graded.into())
    }
}
