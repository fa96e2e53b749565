//! Judges a program on test cases, and grades a model's samples. Each runs as a task that has one reply, in JSON.

use std::path::PathBuf;

use fuelbox::{Batch, Bytes, Case, Comparison, Evaluation, Problems, Result, Scores};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use serde_json::{Value, json};

use crate::convert::{Answer, RawRequest, parse_request};
use crate::engine::engine;
use crate::errors::{invalid_request, to_py_err};
use crate::grants::Grants;
use crate::task::Task;

/// Test cases as Python passes them: a list of `(name, input, expected)`, or the path of a folder.
#[derive(FromPyObject)]
pub(crate) enum Cases {
    List(Vec<(String, PyBackedBytes, PyBackedBytes)>),
    Folder(PathBuf),
}

impl Cases {
    fn read(self) -> Result<Vec<Case>> {
        let case =
            |(name, input, expected)| Case::new(name, Bytes::from_owner(input), Bytes::from_owner(expected));
        match self {
            Self::List(cases) => Ok(cases.into_iter().map(case).collect()),
            Self::Folder(dir) => Case::from_dir(dir),
        }
    }
}

fn spawn_batch(work: impl FnOnce(Batch) -> Result<Value> + Send + 'static) -> PyResult<Task> {
    Task::spawn(|cancel, _| {
        vec![work(Batch::new().cancel(cancel)).map(|answer| Answer::Json(answer.to_string()))]
    })
}

#[pyfunction]
pub(crate) fn judge(
    py: Python<'_>,
    grants: Py<Grants>,
    program: RawRequest,
    cases: Cases,
    exact: bool,
    tolerance: Option<f64>,
    jobs: Option<usize>,
) -> PyResult<Task> {
    let engine = engine(py)?;
    let comparison = match tolerance {
        Some(tolerance) => Comparison::Floats(tolerance),
        None if exact => Comparison::Exact,
        None => Comparison::Lines,
    };
    spawn_batch(move |batch| {
        let program = parse_request(program)?;
        let cases = cases.read()?;
        let judgements =
            engine.judge(&program, &cases, comparison, &grants.get().options, &batch.jobs(jobs))?;
        Ok(json!(judgements))
    })
}

fn parse_list(json: &str) -> Result<Vec<Value>> {
    serde_json::from_str(json).map_err(invalid_request)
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
    let engine = engine(py)?;
    let mut evaluation = Evaluation::default();
    evaluation.timeout_s = timeout_s;
    spawn_batch(move |batch| {
        let problems = Problems::from_json(parse_list(&problems)?)?;
        let samples = parse_list(&samples)?;
        let graded =
            engine.grade(&samples, &problems, &evaluation, &grants.get().options, &batch.jobs(jobs))?;
        Ok(graded.into())
    })
}

/// Computes pass@k from the JSON of graded samples.
#[pyfunction]
pub(crate) fn pass_at(graded: &str, k: u64) -> PyResult<Option<f64>> {
    let mut scores = Scores::default();
    for sample in &parse_list(graded).map_err(to_py_err)? {
        scores.add(sample);
    }
    Ok(scores.pass_at(k))
}
