//! JSON Lines in and JSON Lines out: a result for each line, in order, and in constant memory.

use std::collections::BTreeMap;
use std::io::{self, BufRead, Read, Write};
use std::sync::Mutex;

use fuelbox_json::Meter;
use fuelbox_text::{strip_bom, utf8_reader};
use serde_json::Value;

use super::answer::Answer;
use super::reorder::ReorderBuffer;
use super::{Batch, parallel};
use crate::util::{Error, ErrorKind, Result, lock};

const MAX_LINE_BYTES: u64 = 256 << 20;

/// A line that is not blank.
pub(crate) struct Line {
    pub(crate) number: u64,
    /// Its text, or what is wrong with it.
    text: Result<String, &'static str>,
}

impl Line {
    pub(crate) fn json(&self) -> Result<Value, String> {
        let text = self.text.as_ref().map_err(|why| why.to_string())?;
        fuelbox_json::parse(text.as_bytes(), &mut Meter::unlimited()).map_err(|error| {
            format!("not valid JSON (read by itself: {error}); each line must be one whole JSON object")
        })
    }
}

/// The lines of UTF-8 or UTF-16 text, which may be gzipped. If reading fails they end early, and `finish` returns the
/// error.
pub(crate) struct Lines<'a> {
    input: Box<dyn BufRead + Send + 'a>,
    number: u64,
    failure: Option<io::Error>,
}

fn unreadable(error: io::Error) -> Error {
    Error::wrap(ErrorKind::InvalidRequest, "cannot read the input: ", error)
}

impl<'a> Lines<'a> {
    pub(crate) fn new(input: impl Read + Send + 'a) -> Result<Self> {
        Ok(Self { input: utf8_reader(input).map_err(unreadable)?, number: 0, failure: None })
    }

    pub(crate) fn finish(self) -> Result<()> {
        self.failure.map(unreadable).map_or(Ok(()), Err)
    }

    fn read(&mut self) -> io::Result<Option<Line>> {
        loop {
            let mut bytes = Vec::new();
            let length = self.input.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut bytes)? as u64;
            self.number += 1;
            let text = match std::str::from_utf8(&bytes) {
                _ if length == 0 => return Ok(None),
                _ if length == MAX_LINE_BYTES && !bytes.ends_with(b"\n") => {
                    self.input.skip_until(b'\n')?;
                    Err("longer than 256 MB; mount large files instead")
                }
                // Files that were joined with `cat` have byte order marks in the middle.
                Ok(text) => Ok(strip_bom(text).trim().to_owned()),
                Err(_) => Err("not valid UTF-8; save the file as UTF-8"),
            };
            if !text.as_ref().is_ok_and(String::is_empty) {
                return Ok(Some(Line { number: self.number, text }));
            }
        }
    }
}

impl Iterator for Lines<'_> {
    type Item = Line;

    fn next(&mut self) -> Option<Line> {
        self.read().map_err(|error| self.failure = Some(error)).ok()?
    }
}

/// Writes what `answer` gives for each line, and shows each to `written`. An answer of `None` ends the work, as for
/// a cancelled execution: nothing after it is written, so the output is always a start of the whole.
pub(crate) fn answer_each(
    mut lines: Lines,
    output: impl Write + Send,
    batch: &Batch,
    answer: impl Fn(Line) -> Result<Option<Answer>> + Sync,
    written: impl FnMut(&str) + Send,
) -> Result<()> {
    let writer = Mutex::new((ReorderBuffer::default(), BTreeMap::new(), output, written));
    let write_in_order = |index, Answer { text, file }| {
        let (waiting, files, output, written) = &mut *lock(&writer);
        files.extend(file.map(|file| (index, file)));
        waiting.put(index, text + "\n")?;
        while let Some((due, text)) = waiting.take()? {
            match files.remove(&due) {
                Some(mut file) => io::copy(&mut file, output).map(drop)?,
                None => output.write_all(text.as_bytes())?,
            }
            written(&text);
        }
        output.flush()
    };
    // Returns whether to go on.
    let answer_one = |index, line| {
        let Some(answer) = answer(line)? else { return Ok(false) };
        write_in_order(index, answer)
            .map_err(|error| Error::wrap(ErrorKind::HostFault, "cannot write the outcomes: ", error))?;
        Ok(true)
    };
    let first_failure = Mutex::new(None);
    let pending = std::iter::from_fn(|| if batch.cancel.is_cancelled() { None } else { lines.next() });
    parallel::for_each(pending, batch.threads(), |index, line| {
        answer_one(index, line).unwrap_or_else(|error: Error| {
            lock(&first_failure).get_or_insert(error);
            false
        })
    });
    lock(&first_failure).take().map_or_else(|| lines.finish(), Err)
}
