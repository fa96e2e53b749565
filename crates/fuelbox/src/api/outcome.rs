//! What came of running a program.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::Path;

use fuelbox_json::Meter;
use fuelbox_metrics::Status;
use fuelbox_wasi::Stream;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::bytes::{base64, maybe_base64};
use super::{Bytes, Limits};
use crate::util::{Error, Result};

/// What a program did, and what it ran under. Only `status` is authoritative: a program can raise its own
/// `TimeoutError`, or exit with any code.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Outcome {
    /// The request's `id`.
    pub id: Value,
    /// A unique id, the key of the row in the metrics.
    pub execution_id: String,
    /// How it ended.
    pub status: Status,
    /// Whether the status is `SUCCESS`.
    pub success: bool,
    /// The exit code, unless the program was stopped.
    pub exit_code: Option<i32>,
    /// Standard output, with U+FFFD for bytes that are not UTF-8.
    pub stdout: String,
    /// Standard error, with U+FFFD for bytes that are not UTF-8.
    pub stderr: String,
    /// The exact bytes of standard output, if they are not UTF-8.
    #[serde(
        rename = "stdout_base64",
        skip_serializing_if = "Option::is_none",
        default,
        deserialize_with = "maybe_base64"
    )]
    #[schemars(with = "Option<String>")]
    pub(crate) raw_stdout: Option<Bytes>,
    /// The exact bytes of standard error, if they are not UTF-8.
    #[serde(
        rename = "stderr_base64",
        skip_serializing_if = "Option::is_none",
        default,
        deserialize_with = "maybe_base64"
    )]
    #[schemars(with = "Option<String>")]
    pub(crate) raw_stderr: Option<Bytes>,
    /// The value that the request's `result` asked for, or null.
    pub result: Value,
    /// In a compact outcome, the result as JSON, in place of `result`.
    #[serde(skip)]
    pub(crate) result_json: Option<String>,
    /// Why it did not succeed.
    pub error: Option<ProgramError>,
    /// The files that the program created or changed in an in-memory `/workspace`.
    pub files: BTreeMap<String, Bytes>,
    /// The files that it removed from there.
    pub deleted: Vec<String>,
    /// The figures that it showed or left open, and all else that it displayed.
    pub displays: Vec<Figure>,
    /// Its calls to tools and host functions, in order. They stay done whatever the status, and when a turn is undone.
    #[serde(default)]
    pub calls: Vec<CallSummary>,
    /// What it used.
    pub metrics: Metrics,
    /// Fuel and memory by line, if the request asked for that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub profile: Option<Vec<LineProfile>>,
    /// Whether it came from the result cache, and the program did not run again.
    pub cached: bool,
    /// Whether it was a turn of a session, or a call to a plugin that keeps state, and was undone.
    #[serde(default)]
    pub undone: bool,
    /// The name of the policy.
    pub policy: String,
    /// The limits that it ran under. All five are set.
    pub limits: Limits,
    /// The seed of its randomness.
    pub seed: u64,
    /// The time that its clock started at.
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub start_time: Timestamp,
    /// The language.
    pub runtime: String,
    /// The warm image that it started from.
    pub image: String,
    /// SHA-256 of the source, in hex.
    pub code_hash: String,
    /// A hash of all the code that fuel depends on. Fuel is comparable between outcomes with equal ids.
    pub runtime_id: String,
    /// With [`Options::raw_buffers`](crate::Options::raw_buffers), the data that `result` refers to.
    #[serde(skip)]
    pub buffers: Vec<Bytes>,
}

/// An uncaught exception, or the reason that the sandbox stopped the program.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ProgramError {
    /// The exception's class, or a name such as `MemoryLimitError`.
    #[serde(rename = "type")]
    pub kind: String,
    /// What happened.
    pub message: String,
    /// The line of the program at which it happened, from 1.
    pub line: Option<u32>,
    /// An exception's traceback, as Python prints it.
    pub traceback: Option<String>,
}

/// A call that reached a tool or a host function.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct CallSummary {
    /// The name that it was called by.
    pub name: String,
    /// Whether it returned a value.
    pub ok: bool,
    /// Whether the program was stopped before the answer came, so that the call may or may not have had its effect.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unanswered: bool,
}

/// A figure that a program drew, or something else that it displayed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Figure {
    /// Its media type: `image/png`, `image/jpeg`, `image/svg+xml`, `text/html`, `text/markdown`, or
    /// `application/vnd.plotly.v1+json` for a figure of plotly's. The program wrote the content, so HTML and SVG may
    /// hold scripts.
    pub mime: String,
    /// Its content.
    #[serde(rename = "base64", with = "base64")]
    #[schemars(with = "String")]
    pub data: Bytes,
}

impl Figure {
    pub(crate) const PNG: &str = "image/png";
    /// The media types that a guest may send, each with the ending of a file that holds one.
    const TYPES: [(&str, &str); 6] = [
        (Self::PNG, "png"),
        ("image/jpeg", "jpg"),
        ("image/svg+xml", "svg"),
        ("text/html", "html"),
        ("text/markdown", "md"),
        ("application/vnd.plotly.v1+json", "plotly.json"),
    ];

    /// Reads a media type, a line feed and the content.
    pub(crate) fn from_message(message: &[u8]) -> Option<Self> {
        Self::TYPES.into_iter().find_map(|(mime, _)| {
            let data = message.strip_prefix(mime.as_bytes())?.strip_prefix(b"\n")?;
            Some(Self { mime: mime.to_owned(), data: data.into() })
        })
    }

    fn file_name(&self, number: u32) -> String {
        let ending =
            Self::TYPES.into_iter().find(|(mime, _)| *mime == self.mime).map_or("bin", |(_, ending)| ending);
        format!("figure-{number}.{ending}")
    }
}

/// What a program used.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Metrics {
    /// CPU work. It is the same on every machine, unless time ran out or the caller cancelled.
    pub fuel: u64,
    /// Wall time, without installing, building an image or queueing.
    pub wall_ms: f64,
    /// Peak growth of memory over the image: what the limit counts.
    pub memory_used_mb: f64,
    /// Peak memory, with the interpreter and its libraries.
    pub memory_peak_mb: f64,
    /// The most that its files took.
    pub disk_used_mb: f64,
}

/// What one line of a program used, with the library code that it called.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct LineProfile {
    /// The line, from 1; or null for starting, compiling and exiting.
    pub line: Option<u32>,
    /// Its fuel, from a sample every 200,000. The lines add up to the program's.
    pub fuel: u64,
    /// How much the memory grew while it ran.
    pub memory_mb: f64,
}

impl Outcome {
    /// Standard output, byte for byte.
    pub fn stdout_bytes(&self) -> &[u8] {
        self.raw_stdout.as_deref().unwrap_or(self.stdout.as_bytes())
    }

    /// Standard error, byte for byte.
    pub fn stderr_bytes(&self) -> &[u8] {
        self.raw_stderr.as_deref().unwrap_or(self.stderr.as_bytes())
    }

    /// Takes the bytes of a stream out of the outcome, which then has none.
    pub fn take_output(&mut self, stream: Stream) -> Bytes {
        let (text, raw) = match stream {
            Stream::Stdout => (&mut self.stdout, &mut self.raw_stdout),
            Stream::Stderr => (&mut self.stderr, &mut self.raw_stderr),
        };
        let text = std::mem::take(text);
        raw.take().unwrap_or_else(|| text.into())
    }

    /// The result as JSON on one line, whether or not the outcome is [compact](crate::Options::compact_outcome).
    pub fn result_json(&self) -> Cow<'_, str> {
        self.result_json.as_deref().map_or_else(|| self.result.to_string().into(), Cow::from)
    }

    /// Takes the result out of the outcome as JSON, and leaves null.
    pub fn take_result_json(&mut self) -> String {
        let tree = self.result.take();
        self.result_json.take().unwrap_or_else(|| tree.to_string())
    }

    /// Fills in the fields that a compact outcome leaves empty.
    pub(crate) fn expand(&mut self) -> Result<()> {
        if let Some(json) = self.result_json.take() {
            self.result =
                fuelbox_json::parse(json.as_bytes(), &mut Meter::unlimited()).map_err(Error::host_fault)?;
        }
        for (text, raw) in [(&mut self.stdout, &self.raw_stdout), (&mut self.stderr, &self.raw_stderr)] {
            if let Some(raw) = raw {
                *text = String::from_utf8_lossy(raw).into_owned();
            }
        }
        Ok(())
    }

    /// Writes the files into `dir`, and the figures as `figure-1.png` and so on. Nothing lands outside `dir`: a
    /// name that could lead out of it, or that Windows cannot hold, is an error after the others are written.
    pub fn save_files(&self, dir: impl AsRef<Path>) -> Result<()> {
        let mut numbers = 1..;
        let mut free_name = |figure: &Figure| {
            numbers
                .by_ref()
                .map(|number| figure.file_name(number))
                .find(|name| !self.files.contains_key(name))
        };
        let figures: Vec<_> =
            self.displays.iter().filter_map(|figure| Some((free_name(figure)?, &figure.data))).collect();
        let figures = figures.iter().map(|(name, data)| (name, *data));
        let all = self.files.iter().chain(figures).map(|(name, content)| (name.as_str(), content.pieces()));
        fuelbox_wasi::save_files(dir.as_ref(), all).map_err(Error::host_fault)
    }
}

impl ProgramError {
    pub(crate) fn new(kind: &str, message: String, line: Option<u32>) -> Self {
        Self { kind: kind.to_owned(), message, line, traceback: None }
    }
}
