//! JSON Lines in and JSON Lines out: a result for each line, in order, in constant memory, and resumable.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::Mutex;

use serde_json::Value;

use super::backlog::Backlog;
use super::{Batch, parallel};
use crate::sandbox::lock;
use crate::text::{BOM, utf8_reader};
use crate::{Error, Result};

const MAX_LINE_BYTES: u64 = 256 << 20;

/// A line that is not blank.
pub(crate) struct Line {
    pub(crate) number: u64,
    /// Its text, or what is wrong with it.
    text: Result<String, &'static str>,
}

impl Line {
    pub(crate) fn json(&self) -> Result<Value, String> {
        serde_json::from_str(self.text.as_ref().map_err(|why| why.to_string())?).map_err(|error| {
            let cause = error.to_string().replace(" at line 1 column", " at column");
            format!("not valid JSON ({cause}); each line must be one whole JSON object")
        })
    }
}

/// The lines of UTF-8 or UTF-16 text, which may be gzipped. They end early if reading fails; `finish` says so.
pub(crate) struct Lines<'a> {
    input: Box<dyn BufRead + Send + 'a>,
    number: u64,
    failure: Option<io::Error>,
}

fn unreadable(error: io::Error) -> Error {
    Error::request(format!("cannot read the input: {error}"))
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
                Ok(text) => Ok(text.trim_start_matches(BOM).trim().to_owned()),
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
    answer: impl Fn(Line) -> Result<Option<String>> + Sync,
    written: impl FnMut(&str) + Send,
) -> Result<()> {
    let (writer, failure) = (Mutex::new((Backlog::default(), output, written)), Mutex::new(None));
    let write = |index, text: String| {
        let (backlog, output, written) = &mut *lock(&writer);
        backlog.put(index, text + "\n")?;
        while let Some(text) = backlog.take()? {
            output.write_all(text.as_bytes())?;
            written(&text);
        }
        output.flush()
    };
    let pending = std::iter::from_fn(|| if batch.cancel.is_cancelled() { None } else { lines.next() });
    parallel::for_each(pending, batch.threads(), |index, line| {
        let unwritable = |error| Error::host(format!("cannot write the outcomes: {error}"));
        let done =
            answer(line).and_then(|text| text.map(|text| write(index, text).map_err(unwritable)).transpose());
        done.map_err(|error| lock(&failure).get_or_insert(error).kind()).is_ok_and(|done| done.is_some())
    });
    lock(&failure).take().map_or_else(|| lines.finish(), Err)
}

/// What becomes of a file of results that is already there.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Existing {
    Refuse,
    Replace,
    Resume,
}

/// Opens a file of results, locked, and ready for the next. To resume, it takes a line from `lines` for each whole
/// result that is there, and `accept` says whether the two belong together.
pub(crate) fn open_results(
    path: &Path,
    existing: Existing,
    lines: &mut Lines,
    mut accept: impl FnMut(&Line, &str) -> bool,
) -> Result<File> {
    let mut open = || {
        let mut file = File::options().read(true).write(true).create(true).truncate(false).open(path)?;
        if !file.metadata()?.is_file() {
            return Ok(file);
        }
        if let Err(std::fs::TryLockError::WouldBlock) = file.try_lock() {
            return Err(io::Error::other("another batch is writing it"));
        }
        if existing == Existing::Refuse && file.metadata()?.len() > 0 {
            return Err(io::Error::other("it has results already; resume with --resume, or delete it"));
        }
        let (mut results, mut result, mut kept) = (BufReader::new(&file), Vec::new(), 0);
        // A last line without its end is one that a kill cut short.
        while existing == Existing::Resume
            && results.read_until(b'\n', &mut result)? > 0
            && result.ends_with(b"\n")
        {
            let (text, line) = (String::from_utf8_lossy(&result), lines.next());
            if !line.as_ref().is_some_and(|line| accept(line, &text)) {
                let place = line.map_or("the end".to_owned(), |line| format!("line {}", line.number));
                return Err(io::Error::other(format!(
                    "its results are not for this input, from {place} of that on"
                )));
            }
            kept += result.len() as u64;
            result.clear();
        }
        if existing == Existing::Resume && result.first().is_some_and(|&start| start != b'{' && start != 0) {
            return Err(io::Error::other("it is not a file of results"));
        }
        file.set_len(kept)?;
        file.seek(SeekFrom::Start(kept)).map(|_| file)
    };
    open().map_err(|error| Error::request(format!("cannot write to {}: {error}", path.display())))
}
