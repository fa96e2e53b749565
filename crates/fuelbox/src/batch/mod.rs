//! Many requests at once: JSON Lines in, JSON Lines out.

mod ordered;

use std::collections::BTreeMap;
use std::io::{self, BufRead, Read, Write};

use serde_json::{Value, json};

use crate::text::{BOM, utf8_reader};
use crate::{Cancel, Control, Engine, Error, Options, Outcome, Request, Result, Status};

const MAX_LINE_BYTES: u64 = 256 << 20;

/// What came of a batch.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct BatchSummary {
    /// How many outcomes had each status.
    pub statuses: BTreeMap<Status, u64>,
    /// How many lines were answered with an `engine_error`.
    pub errors: u64,
}

pub(crate) fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

impl Engine {
    /// Runs requests on `jobs` threads, or on every core, and returns what came of each, in their order.
    /// Once `cancel` is cancelled, the rest end as `CANCELLED`.
    pub fn run_many(
        &self,
        requests: &[Request],
        options: &Options,
        jobs: Option<usize>,
        cancel: &Cancel,
    ) -> Result<Vec<Result<Outcome>>> {
        let mut results = Vec::with_capacity(requests.len());
        let run = |request| (self.run_with(request, options, Control::new().cancel(cancel)), 0);
        let jobs = jobs.unwrap_or_else(cores).min(requests.len());
        let keep = |result| {
            results.push(result);
            Ok(())
        };
        ordered::map(requests.iter(), jobs, run, keep).map_err(Error::host)?;
        Ok(results)
    }

    /// Reads a request from each line of `input` and writes its outcome as a line of `output`, in the same order,
    /// on `jobs` threads or on every core. Memory does not grow with the length of the input.
    ///
    /// A bad line is answered with `{"id": …, "engine_error": …}`, and blank lines are skipped. The input may be
    /// UTF-8 or UTF-16. Once `cancel` is cancelled, no further line is read.
    pub fn run_batch(
        &self,
        input: impl Read + Send,
        mut output: impl Write + Send,
        options: &Options,
        jobs: Option<usize>,
        cancel: &Cancel,
    ) -> Result<BatchSummary> {
        let unreadable = |error| Error::request(format!("cannot read the requests: {error}"));
        let mut input = utf8_reader(input).map_err(unreadable)?;
        let (mut summary, mut failure) = (BatchSummary::default(), None);
        let next = || match cancel.is_cancelled() {
            true => None,
            false => read_line(&mut input).map_err(|error| failure = Some(error)).ok()?,
        };
        let is_blank = |line: &Line| line.as_ref().is_ok_and(|text| content(text).is_empty());
        let lines = std::iter::from_fn(next).fuse().zip(1u64..).filter(|(line, _)| !is_blank(line));

        let answer = |(line, number)| {
            let (status, mut text) = self.answer(line, number, options, cancel);
            text.push('\n');
            let weight = text.len();
            ((status, text), weight)
        };
        let write = |(status, text): (Option<Status>, String)| {
            *status.map_or(&mut summary.errors, |status| summary.statuses.entry(status).or_default()) += 1;
            output.write_all(text.as_bytes()).and_then(|()| output.flush())
        };
        let written = ordered::map(lines, jobs.unwrap_or_else(cores), answer, write);
        written.map_err(|error| Error::host(format!("cannot write the outcomes: {error}")))?;
        failure.map_or(Ok(summary), |error| Err(unreadable(error)))
    }

    fn answer(
        &self,
        line: Line,
        number: u64,
        options: &Options,
        cancel: &Cancel,
    ) -> (Option<Status>, String) {
        let value = line.and_then(|text| {
            serde_json::from_str::<Value>(content(&text)).map_err(|error| {
                let cause = error.to_string().replace(" at line 1 column", " at column");
                format!("not valid JSON ({cause}); a request is one JSON object on one line")
            })
        });
        let id = value.as_ref().ok().and_then(|value| value.get("id")).cloned();
        let request = value.map_err(Error::request).and_then(Request::from_json);
        let outcome =
            request.and_then(|request| self.run_with(&request, options, Control::new().cancel(cancel)));
        let line = outcome
            .and_then(|done| Ok((Some(done.status), serde_json::to_string(&done).map_err(Error::host)?)));
        line.unwrap_or_else(|error| {
            let error = Error::new(error.kind(), format!("line {number}: {error}"));
            (None, json!({ "id": id, "engine_error": error }).to_string())
        })
    }
}

/// A line's text, or what is wrong with it.
type Line = Result<String, String>;

/// Files that were joined with `cat` have byte order marks in the middle.
fn content(line: &str) -> &str {
    line.trim_start_matches(BOM).trim()
}

fn read_line(input: &mut impl BufRead) -> io::Result<Option<Line>> {
    let mut line = Vec::new();
    let length = input.take(MAX_LINE_BYTES).read_until(b'\n', &mut line)?;
    if length as u64 == MAX_LINE_BYTES && !line.ends_with(b"\n") {
        input.skip_until(b'\n')?;
        return Ok(Some(Err("longer than 256 MB; mount large files instead".to_owned())));
    }
    Ok((length > 0)
        .then(|| String::from_utf8(line).map_err(|_| "not valid UTF-8; save the file as UTF-8".to_owned())))
}
