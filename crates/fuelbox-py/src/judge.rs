//! Judging cases and grading samples. Each is a task whose one reply is JSON.

use std::path::PathBuf;

use fuelbox::{Batch, Bytes, Case, Comparison, Evaluation, Problems, Result, Scores};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use serde_json::{Value, json};

use crate::engine::{engine, invalid, raise};
use crate::grants::Grants;
use crate::task::Task;
use crate::traps;
use crate::wire::{Given, request};

#[derive(FromPyObject)]
pub(crate) enum Cases {
    Given(Vec<(String, PyBackedBytes, PyBackedBytes)>),
    Folder(PathBuf),
}

impl Cases {
    fn read(self) -> Result<Vec<Case>> {
        let case =
            |(name, input, expected)| Case::new(name, Bytes::from_owner(input), Bytes::from_owner(expected));
        match self {
            Self::Given(cases) => Ok(cases.into_iter().map(case).collect()),
            Self::Folder(dir) => Case::from_dir(dir),
        }
    }
}

fn start(work: impl FnOnce(Batch) -> Result<Value> + Send + 'static) -> PyResult<Task> {
    Task::spawn(|cancel, _| {
        let _traps = traps::keep();
        vec![work(Batch::new().cancel(cancel)).map(|answer| (answer.to_string(), Vec::new()))]
    })
}

#[pyfunction]
pub(crate) fn judge(
    py: Python<'_>,
    grants: Py<Grants>,
    program: Given,
    cases: Cases,
    exact: bool,
    tolerance: Option<f64>,
    jobs: Option<usize>,
) -> PyResult<Task> {
    let engine = engine(py)?;
    let comparison =
        tolerance.map_or(if exact { Comparison::Exact } else { Comparison::Lines }, Comparison::Floats);
    start(move |batch| {
        Ok(json!(engine.judge(
            &request(program)?,
            &cases.read()?,
            comparison,
            &grants.get().0,
            &batch.jobs(jobs)
        )?))
    })
}

fn list(json: &str) -> Result<Vec<Value>> {
    serde_json::from_str(json).map_err(invalid)
}

#[pyfunction]
pub(crate) fn grade(
    py: Python<'_>,
    grants: Py<Grants>,
    samples: String,
    problems: String,
    timeout_s: f64,
    jobs: Option<usize>,
) -> PyResult<Task> {
    let (engine, mut evaluation) = (engine(py)?, Evaluation::default());
    evaluation.timeout_s = timeout_s;
    start(move |batch| {
        let problems = Problems::from_json(list(&problems)?)?;
        Ok(engine.grade(&list(&samples)?, &problems, &evaluation, &grants.get().0, &batch.jobs(jobs))?.into())
    })
}

/// pass@k, from the JSON of graded samples.
#[pyfunction]
pub(crate) fn pass_at(graded: &str, k: u64) -> PyResult<Option<f64>> {
    let mut scores = Scores::default();
    list(graded).map_err(raise)?.iter().for_each(|sample| scores.add(sample));
    Ok(scores.pass_at(k))
}
