//! Testing a language model's samples against programming problems, as HumanEval's harness does.

mod problem;
mod scores;

use std::fs::File;
use std::path::{Path, PathBuf};

use fuelbox_metrics::Status;
pub use problem::Problems;
pub use scores::Scores;
use serde_json::Value;

use super::batch::lines::{Line, Lines, answer_each};
use super::batch::results_file::{Existing, open_results};
use super::{Batch, BatchSummary};
use crate::api::Options;
use crate::engine::Engine;
use crate::util::{Error, Result};

/// About what a native CPython does in a second.
const FUEL_PER_SECOND: f64 = 1e10;

/// The settings of an evaluation.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Evaluation {
    /// The time that a sample gets, as 10 G of fuel for each second, so that it is the same on every machine.
    pub timeout_s: f64,
    /// Where the results go. The default is the samples' path with `_results.jsonl` added.
    pub results: Option<PathBuf>,
    /// Whether to go on after the results that are there, and not replace them.
    pub resume: bool,
}

impl Default for Evaluation {
    fn default() -> Self {
        Self { timeout_s: 3.0, results: None, resume: false }
    }
}

impl Evaluation {
    /// The file of results for these samples.
    pub fn results_path(&self, samples: &Path) -> PathBuf {
        let mut beside = samples.as_os_str().to_owned();
        beside.push("_results.jsonl");
        self.results.clone().unwrap_or(beside.into())
    }

    fn check(&self) -> Result<()> {
        let is_valid = self.timeout_s.is_finite() && self.fuel() > 0;
        if is_valid { Ok(()) } else { Err(Error::request("the timeout must be a number of seconds above 0")) }
    }

    fn fuel(&self) -> u64 {
        (self.timeout_s * FUEL_PER_SECOND) as u64
    }

    /// The limit on wall time. Only a very slow machine reaches it before the fuel is gone.
    fn backstop_s(&self) -> f64 {
        (self.timeout_s * 40.0).max(60.0)
    }
}

fn read_samples(path: &Path) -> Result<Lines<'static>> {
    let unreadable =
        |why: &dyn std::fmt::Display| Error::request(format!("cannot read {}: {why}", path.display()));
    let file = File::open(path).map_err(|error| unreadable(&error))?;
    if !file.metadata().is_ok_and(|found| found.is_file()) {
        return Err(unreadable(&"the samples are read twice, so they must be in a regular file"));
    }
    Lines::new(file)
}

fn sample(line: &Line, problems: &Problems) -> Result<Value> {
    let invalid = |why| Error::request(format!("the sample on line {}: {why}", line.number));
    let sample = line.json().map_err(invalid)?;
    problems.of(&sample).map_err(invalid)?;
    Ok(sample)
}

impl Engine {
    /// Tests every sample in a file of JSON Lines, writes each with its result, and returns the scores. A bad sample
    /// is an error before any is run. If the batch is cancelled, the scores are of the samples so far.
    pub fn evaluate(
        &self,
        samples: &Path,
        problems: &Path,
        evaluation: &Evaluation,
        options: &Options,
        batch: &Batch,
    ) -> Result<Scores> {
        evaluation.check()?;
        let results = evaluation.results_path(samples);
        if results.canonicalize().is_ok_and(|own| {
            [samples, problems].iter().any(|input| input.canonicalize().is_ok_and(|input| input == own))
        }) {
            return Err(Error::request(format!("the results would replace the input {}", results.display())));
        }
        let problems = Problems::from_file(problems)?;
        let mut lines = read_samples(samples)?;
        let total = lines.by_ref().try_fold(0, |count, line| sample(&line, &problems).map(|_| count + 1))?;
        lines.finish()?;
        if total == 0 {
            return Err(Error::request(format!("{} has no samples", samples.display())));
        }

        let mut scores = Scores::default();
        let mut summary = BatchSummary { total: Some(total), ..Default::default() };
        let mut count = |text: &str| {
            let graded: Value = serde_json::from_str(text).unwrap_or_default();
            scores.add(&graded);
            batch.count(&mut summary, graded["status"].as_str().and_then(|status| status.parse().ok()));
            graded
        };
        let mut lines = read_samples(samples)?;
        let existing = if evaluation.resume { Existing::Resume } else { Existing::Replace };
        let output = open_results(&results, existing, &mut lines, |line, result| {
            let sample = line.json().unwrap_or_default();
            let graded = count(result);
            graded["passed"].is_boolean()
                && ["task_id", "completion"].iter().all(|key| sample[key] == graded[key])
        })?;
        let grade = |line| {
            let graded = self.grade_one(&sample(&line, &problems)?, &problems, evaluation, options, batch)?;
            Ok((graded["status"] != Status::Cancelled.as_str()).then(|| graded.to_string().into()))
        };
        answer_each(lines, output, batch, grade, |text| drop(count(text)))?;
        scores.unattempted = problems.len() - scores.attempted();
        Ok(scores)
    }
}
