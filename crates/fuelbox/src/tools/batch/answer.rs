//! One line of a batch's results.

use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};

use serde_json::json;
use tempfile::{SpooledData, SpooledTempFile};

use crate::api::Outcome;

/// A longer line is kept in a temporary file. As JSON, a program's output can take seven times its size.
const MAX_IN_MEMORY: usize = 16 << 20;

pub(crate) struct Answer {
    /// The line without its line break. If there is a file, this has only the keys that the batch counts by.
    pub(super) text: String,
    /// The whole line, if it is long.
    pub(super) file: Option<File>,
}

impl From<String> for Answer {
    fn from(text: String) -> Self {
        Self { text, file: None }
    }
}

impl Answer {
    pub(super) fn of(outcome: &Outcome) -> io::Result<Self> {
        let mut line = BufWriter::new(SpooledTempFile::new(MAX_IN_MEMORY));
        serde_json::to_writer(&mut line, outcome)?;
        match line.into_inner()?.into_inner() {
            SpooledData::InMemory(line) => {
                String::from_utf8(line.into_inner()).map(Self::from).map_err(io::Error::other)
            }
            SpooledData::OnDisk(mut file) => {
                file.write_all(b"\n")?;
                file.rewind()?;
                Ok(Self {
                    text: json!({"id": outcome.id, "status": outcome.status}).to_string(),
                    file: Some(file),
                })
            }
        }
    }
}
