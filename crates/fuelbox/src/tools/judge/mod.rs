//! One program, many inputs, and a verdict for each.

mod case;
mod compare;

pub use case::Case;
pub use compare::{Comparison, Difference};
use fuelbox_metrics::Status;
use serde::Serialize;

use super::batch::{Batch, parallel};
use crate::api::{Metrics, Options, Outcome, ProgramError, Request};
use crate::engine::Engine;
use crate::util::{Error, Result};

/// A contest judge's verdict on one case.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub enum Verdict {
    /// `AC`: it succeeded, with the expected output.
    #[serde(rename = "AC")]
    Accepted,
    /// `WA`: it succeeded, with other output.
    #[serde(rename = "WA")]
    WrongAnswer,
    /// `TLE`: fuel or time ran out.
    #[serde(rename = "TLE")]
    TimeLimit,
    /// `MLE`: it passed the memory limit.
    #[serde(rename = "MLE")]
    MemoryLimit,
    /// `OLE`: it passed the output or disk limit.
    #[serde(rename = "OLE")]
    OutputLimit,
    /// `RE`: it failed, crashed or broke the policy's rules.
    #[serde(rename = "RE")]
    RuntimeError,
}

impl std::fmt::Display for Verdict {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(serde_json::json!(self).as_str().unwrap_or_default())
    }
}

/// What came of one case.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Judgement {
    /// The case's name.
    pub name: String,
    /// The verdict.
    pub verdict: Verdict,
    /// The execution's status. `TIMEOUT`, unlike `CPU_LIMIT`, depends on the machine.
    pub status: Status,
    /// What it used.
    #[serde(flatten)]
    pub metrics: Metrics,
    /// For a wrong answer, where it first differs.
    pub difference: Option<Difference>,
    /// Why the program did not succeed.
    pub error: Option<ProgramError>,
    /// The key of the row in the metrics.
    pub execution_id: String,
}

impl Engine {
    /// Runs `program` with each case's input as its stdin, in parallel, and judges its stdout. The expected output
    /// never enters the guest. Under the `judge` policy the verdicts are the same on every machine.
    pub fn judge(
        &self,
        program: &Request,
        cases: &[Case],
        comparison: Comparison,
        options: &Options,
        batch: &Batch,
    ) -> Result<Vec<Judgement>> {
        if matches!(comparison, Comparison::Floats(tolerance) if !(0.0..f64::INFINITY).contains(&tolerance)) {
            return Err(Error::request("the tolerance must be a number of at least 0, such as 1e-6"));
        }
        let options = &options.clone().compact_outcome(true);
        let judge = |case: &Case| {
            let (input, expected) = case.read(comparison == Comparison::Exact)?;
            let request = Request { id: case.name().into(), stdin: input, ..program.clone() };
            let outcome = self.run_with(&request, options, batch.control())?;
            let difference = outcome
                .success
                .then(|| comparison.first_difference(&expected, outcome.stdout_bytes()))
                .flatten();
            let verdict = match outcome.status {
                Status::Success if difference.is_none() => Verdict::Accepted,
                Status::Success => Verdict::WrongAnswer,
                Status::CpuLimit | Status::Timeout => Verdict::TimeLimit,
                Status::MemoryLimit => Verdict::MemoryLimit,
                Status::OutputLimit | Status::DiskLimit => Verdict::OutputLimit,
                Status::Cancelled => return Err(Error::host("judging was cancelled")),
                _ => Verdict::RuntimeError,
            };
            let Outcome { status, metrics, error, execution_id, .. } = outcome;
            Ok(Judgement {
                name: case.name().to_owned(),
                verdict,
                status,
                metrics,
                difference,
                error,
                execution_id,
            })
        };
        parallel::map(cases, batch, judge).into_iter().collect()
    }
}
