//! EvalPlus's own form of HumanEval+ and MBPP+. A problem has inputs, and its own solution gives the expected values.

use fuelbox_metrics::Status;
use fuelbox_wasi::FUEL_PER_NS;
use serde_json::{Value, json};

use super::grader::{EVALPLUS_MEMORY_MB, Grade, Grader, Once, PASSED, TIMED_OUT, result_of, with_tests};
use super::row::Row;
use super::sample::Code;
use crate::api::{Bytes, FUEL_PER_NATIVE_NS, Limits, Request};
use crate::tools::time_limit::seconds_for;
use crate::util::{Error, Result};

/// The least time that one input gets, in native seconds.
const MIN_INPUT_S: f64 = 1.0;
/// As in `_evalplus.py`: how many times as long as the problem's own solution a sample may take, and the exit code
/// with which the harness stops one that takes longer.
const SLOWDOWN: f64 = 4.0;
const EXIT_TIMED_OUT: i32 = 124;
/// The most time that all the inputs of a stage get together, and the time for starting.
const MAX_STAGE_S: f64 = 60.0;
const GRACE_S: f64 = 2.0;
/// The time that the problem's own solution gets.
const REFERENCE_S: f64 = 300.0;
const RECORD: &str = "_record";

#[derive(Debug)]
pub(super) struct EvalPlus {
    id: Value,
    prompt: String,
    entry_point: String,
    canonical: String,
    tolerance: f64,
    base: Stage,
    plus: Stage,
}

#[derive(Debug)]
struct Stage {
    name: &'static str,
    /// A JSON list with the arguments of each call.
    inputs: Bytes,
    count: usize,
    reference: Once<Reference>,
}

/// A run of the problem's own solution.
#[derive(Debug, Clone)]
struct Reference {
    /// Its time and its value for each input, which only the guest reads.
    record: Bytes,
    fuel: u64,
}

impl Stage {
    fn read(name: &'static str, row: &mut Row) -> Result<Self, String> {
        let key = format!("{name}_input");
        // One problem of MBPP+ has `{}` for no inputs.
        let inputs = row.take_nested(&key)?.filter(|json| json != "{}").unwrap_or_else(|| "[]".to_owned());
        let count = fuelbox_json::items(&inputs).ok_or_else(|| format!("`{key}` is not a list"))?.len();
        Ok(Self { name, inputs: inputs.into(), count, reference: Once::new() })
    }
}

impl EvalPlus {
    pub(super) fn read(id: &Value, row: &mut Row) -> Result<Self, String> {
        // These hold the original tests, of which `base_input` has the inputs.
        row.take_json("test");
        row.take_json("assertion");
        Ok(Self {
            id: id.clone(),
            prompt: row.require("prompt")?,
            entry_point: row.require("entry_point")?,
            canonical: row.require("canonical_solution")?,
            tolerance: row.take("atol")?.unwrap_or_default(),
            base: Stage::read("base", row)?,
            plus: Stage::read("plus", row)?,
        })
    }

    pub(super) fn has_no_tests(&self) -> bool {
        self.base.count + self.plus.count == 0
    }

    pub(super) fn grade(&self, code: Code, grader: &Grader) -> Result<Grade> {
        let program = code.after(&self.prompt);
        let mut grade = Grade::new();
        let mut canonical_fuel = self.test(&self.base, &program, grader, &mut grade)?;
        grade.base_passed = Some(grade.passed);
        if grade.passed {
            canonical_fuel += self.test(&self.plus, &program, grader, &mut grade)?;
        }
        grade.canonical_fuel = grade.passed.then_some(canonical_fuel);
        Ok(grade)
    }

    /// Adds a stage to the grade, and returns the fuel of the problem's own solution.
    fn test(&self, stage: &Stage, program: &str, grader: &Grader, grade: &mut Grade) -> Result<u64> {
        let min_s = grader.evaluation.case_timeout_s.unwrap_or(MIN_INPUT_S);
        let reference = stage.reference.get_or_run(|| self.run_reference(stage, grader))?;
        let reference_s = seconds_for(reference.fuel);
        let inputs_s = (stage.count as f64 * min_s + SLOWDOWN * reference_s).min(MAX_STAGE_S.max(min_s));
        // Values that were too large to keep are computed again in the sample's sandbox.
        let options = grader.options_for(inputs_s + GRACE_S + reference_s, Some(EVALPLUS_MEMORY_MB));
        let request =
            with_tests(program, "__import__('_evalplus').check(globals())").file(RECORD, reference.record);
        let outcome = grader.run(self.with_harness(request, stage, min_s), options)?;
        if outcome.exit_code == Some(EXIT_TIMED_OUT) {
            grade.fail(Status::CpuLimit, TIMED_OUT.to_owned());
        }
        grade.add(&outcome, result_of(&outcome));
        Ok(reference.fuel)
    }

    fn run_reference(&self, stage: &Stage, grader: &Grader) -> Result<Reference> {
        let most_memory = Limits::new().memory_mb(f64::INFINITY);
        let options = grader.options.clone().limits(Limits::new()).with_stated_limits(most_memory);
        let request = self.with_harness(with_tests("", "__import__('_evalplus').record()"), stage, 0.0);
        let mut outcome = grader.run(request, options.with_time_limit(REFERENCE_S))?;
        match (result_of(&outcome), outcome.files.remove(RECORD)) {
            (result, Some(record)) if result == PASSED => {
                // A copy, since the file shares pages with its sandbox's world.
                Ok(Reference { record: record.to_vec().into(), fuel: outcome.metrics.fuel })
            }
            (result, _) => Err(Error::request(format!(
                "the `canonical_solution` of {} gives no values to compare with: on `{}_input` it {result}",
                self.id, stage.name
            ))),
        }
    }

    fn with_harness(&self, mut request: Request, stage: &Stage, min_s: f64) -> Request {
        let is_mbpp = self.id.as_str().is_some_and(|id| id.starts_with("Mbpp/"));
        let task = json!({
            "id": self.id,
            "suite": if is_mbpp { "mbpp" } else { "humaneval" },
            "stage": stage.name,
            "entry_point": self.entry_point,
            "reference": ([self.prompt.as_str(), &self.canonical].concat()),
            "atol": self.tolerance,
            "min_seconds": min_s,
            // How many seconds pass on the guest's clock for a native second of work.
            "clock_rate": FUEL_PER_NATIVE_NS as f64 / FUEL_PER_NS as f64,
        });
        for name in ["_evalplus.py", "_evalplus_tasks.py"] {
            request = request.file(name, fuelbox_guests::file(&format!("harness/{name}")));
        }
        request.file("_task.json", task.to_string()).file("_inputs.json", stage.inputs.clone())
    }
}
