//! What all formats share: running code for a sample, and the grade that the sample gets.

use std::sync::Mutex;

use fuelbox_metrics::Status;
use serde::Serialize;
use serde_json::{Value, json};

use super::Evaluation;
use crate::api::{Limits, Options, Outcome, Request};
use crate::engine::Engine;
use crate::tools::batch::Batch;
use crate::tools::judge::Verdict;
use crate::util::{Error, Result, lock, shorten};

pub(super) const PASSED: &str = "passed";
pub(super) const TIMED_OUT: &str = "timed out";
/// The memory for a contest problem that states none. Its own harness allows several gigabytes, or has no limit.
pub(super) const AMPLE_MEMORY_MB: f64 = 1024.0;
/// The memory for EvalPlus's tests. Its harness allows twice this, for pointers that are twice as wide.
pub(super) const EVALPLUS_MEMORY_MB: f64 = 2048.0;
/// A program's last expression. Its value comes back only if the tests before it ran to their end.
const ENDED: &str = "the tests ran to their end";

/// Runs the programs for one sample.
pub(super) struct Grader<'a> {
    pub(super) engine: &'a Engine,
    pub(super) evaluation: &'a Evaluation,
    pub(super) options: &'a Options,
    pub(super) batch: &'a Batch,
    /// The label of its executions.
    pub(super) id: &'a Value,
}

impl Grader<'_> {
    /// The options for a program that gets this many native seconds, and this much memory.
    pub(super) fn options_for(&self, seconds: f64, memory_mb: Option<f64>) -> Options {
        self.options
            .clone()
            .with_stated_limits(Limits { memory_mb, ..Limits::new() })
            .with_time_limit(seconds)
    }

    /// Runs a program. It is an error if the batch is cancelled, so that no grade comes of half the tests.
    pub(super) fn run(&self, request: Request, options: Options) -> Result<Outcome> {
        let request = request.id(self.id.clone());
        let outcome = self.engine.run_with(&request, &options.compact_outcome(true), self.batch.control())?;
        if outcome.status == Status::Cancelled {
            return Err(Error::host_fault(Cancelled));
        }
        Ok(outcome)
    }
}

#[derive(Debug, thiserror::Error)]
#[error("the caller cancelled")]
pub(super) struct Cancelled;

/// A program that runs a sample, and then its tests. As in the harnesses, `if __name__ == "__main__":` does not run.
pub(super) fn with_tests(sample: &str, tests: &str) -> Request {
    Request::new(format!("{sample}\n{tests}\n{ENDED:?}\n")).result("_").global("__name__", "builtins")
}

/// The keys that are added to a sample.
#[derive(Debug, Clone, Serialize)]
pub(super) struct Grade {
    pub(super) result: String,
    pub(super) passed: bool,
    pub(super) status: Status,
    pub(super) fuel: u64,
    pub(super) memory_used_mb: f64,
    pub(super) canonical_fuel: Option<u64>,
    /// How the problem's own solution fails under the same limits, if it does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) canonical_result: Option<String>,
    /// Whether it passed the original tests, if the problem has extended ones too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) base_passed: Option<bool>,
    /// The verdict on each case that was run.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) cases: Vec<Verdict>,
}

impl Grade {
    /// The keys that scores depend on and that a grade may leave out, so they must not stay from an earlier one.
    pub(super) const SCORED_KEYS: [&str; 2] = ["canonical_result", "base_passed"];

    /// The grade before anything has run.
    pub(super) fn new() -> Self {
        Self {
            result: PASSED.to_owned(),
            passed: true,
            status: Status::Success,
            fuel: 0,
            memory_used_mb: 0.0,
            canonical_fuel: None,
            canonical_result: None,
            base_passed: None,
            cases: Vec::new(),
        }
    }

    /// Counts an execution. The first that has not passed decides the result.
    pub(super) fn add(&mut self, outcome: &Outcome, result: String) {
        self.fuel += outcome.metrics.fuel;
        self.memory_used_mb = self.memory_used_mb.max(outcome.metrics.memory_used_mb);
        if self.passed && result != PASSED {
            self.fail(outcome.status, result);
        }
    }

    pub(super) fn fail(&mut self, status: Status, result: String) {
        self.passed = false;
        self.status = status;
        self.result = result;
    }
}

/// The result of a program from [`with_tests`].
pub(super) fn result_of(outcome: &Outcome) -> String {
    match (outcome.status, &outcome.error) {
        (Status::Success, _) if outcome.result_json() == json!(ENDED).to_string() => PASSED.to_owned(),
        (Status::CpuLimit | Status::Timeout, _) => TIMED_OUT.to_owned(),
        // Users count results by their text, so this leaves out the size that was asked for.
        (Status::MemoryLimit, _) => {
            let limit = outcome.limits.memory_mb.unwrap_or_default();
            format!("failed: the program passed its memory limit of {limit} MB")
        }
        (_, Some(error)) => format!("failed: {}", shorten(&error.message)),
        (_, None) => "failed: the program exited before its tests ended".to_owned(),
    }
}

/// What comes of a problem's own solution. The first sample that needs it runs it, and the others wait.
#[derive(Debug)]
pub(super) struct Once<T>(Mutex<Option<T>>);

impl<T: Clone> Once<T> {
    pub(super) fn new() -> Self {
        Self(Mutex::new(None))
    }

    pub(super) fn get_or_run(&self, run: impl FnOnce() -> Result<T>) -> Result<T> {
        let mut kept = lock(&self.0);
        match &*kept {
            Some(value) => Ok(value.clone()),
            None => Ok(kept.insert(run()?).clone()),
        }
    }
}
