//! The `execute_code` tool for language models, as the Python package and the MCP server offer it.

use fuelbox_metrics::Status;
use serde_json::{Value, json};

use crate::api::{Outcome, Policy, Request, ResolvedLimits};
use crate::guests::python::manifest;

const MAX_CHARS: usize = 10_000;
/// The room for the marker that stands in for text that was cut.
const MARKER_CHARS: usize = 60;
/// The least that stderr keeps when both streams are long.
const STDERR_CHARS: usize = 4_000;

/// The tool `execute_code(code, timeout)`: its definition, its request, and the text that a model gets back.
#[derive(Debug, Clone)]
pub struct ExecuteCode {
    policy: Policy,
    stateful: bool,
}

impl ExecuteCode {
    /// The tool for calls that each run in a fresh sandbox under `policy`.
    pub fn new(policy: Policy) -> Self {
        Self { policy, stateful: false }
    }

    /// Says that the calls are the turns of one session. Only the definition changes.
    pub fn stateful(self) -> Self {
        Self { stateful: true, ..self }
    }

    /// The tool's `name`, `description` and `input_schema`, which is a JSON Schema.
    pub fn definition(&self) -> Value {
        let ResolvedLimits { timeout_s: timeout, memory_mb: memory, disk_mb: disk, .. } =
            self.policy.limits().resolve();
        let most = self.max_timeout_s();
        let modules = match self.policy.allowed_imports() {
            Some(allowed) => format!("Only these modules may be imported: {}.", allowed.join(", ")),
            None => format!(
                "The standard library and these packages are there: {}.",
                manifest().packages.join(", ")
            ),
        };
        let state = if self.stateful {
            "Variables, imports and files last from call to call; a call that hits a limit is undone."
        } else {
            "Each call starts afresh: no variable or file lasts to the next."
        };
        let description = format!(
            "Run Python 3.15 in a sandbox and get back what it prints, so use print(). {modules} There is no network, \
             no subprocess and no pip. {state} The working directory is /workspace. Limits: {timeout} s by default, \
             {memory} MB of memory, {disk} MB of files. Output is cut at {MAX_CHARS} characters."
        );
        let timeout = format!("Seconds that it may run: {timeout} by default, and at most {most}.");
        json!({
            "name": "execute_code",
            "description": description,
            "input_schema": {
                "type": "object",
                "properties": {
                    "code": {"type": "string", "description": "The Python source to run."},
                    "timeout": {"type": "number", "exclusiveMinimum": 0, "description": timeout},
                },
                "required": ["code"],
                "additionalProperties": false,
            },
        })
    }

    /// The request for a call. A timeout above the policy's maximum is lowered to that.
    pub fn request(&self, code: &str, timeout_s: Option<f64>) -> Request {
        let mut request = Request::new(code);
        let most = self.max_timeout_s();
        request.limits.timeout_s = timeout_s.map(|asked| if asked > most { most } else { asked });
        request
    }

    /// The answer for the model, in at most 10,000 characters: stdout, a `STDERR:` section, and what to do about a
    /// limit. A stream that is too long loses its middle, so an error at the end stays visible.
    pub fn text(&self, outcome: &Outcome) -> String {
        let stdout = &String::from_utf8_lossy(outcome.stdout_bytes());
        let stderr = &String::from_utf8_lossy(outcome.stderr_bytes());
        let advice = cut(&self.advice(outcome, stderr), 1_000);
        let heading = if stderr.is_empty() { "" } else { "STDERR:\n" };
        let breaks = usize::from(!stderr.is_empty()) + usize::from(!advice.is_empty());
        let room = MAX_CHARS - advice.chars().count() - heading.len() - breaks;
        let stderr = cut(stderr, STDERR_CHARS.max(room.saturating_sub(stdout.chars().count())));
        let stdout = cut(stdout, room - stderr.chars().count());

        let mut text = String::new();
        for part in [stdout, format!("{heading}{stderr}"), advice].iter().filter(|part| !part.is_empty()) {
            if !text.is_empty() && !text.ends_with('\n') {
                text.push('\n');
            }
            text += part;
        }
        if text.is_empty() {
            "(The code ran and printed no output. Use print() to see a value.)".to_owned()
        } else {
            text
        }
    }

    fn max_timeout_s(&self) -> f64 {
        self.policy.max_limits().resolve().timeout_s
    }

    /// What went wrong and what to do about it, unless stderr already says so.
    fn advice(&self, outcome: &Outcome, stderr: &str) -> String {
        let Some(error) = &outcome.error else { return String::new() };
        let most = self.max_timeout_s();
        let remedy = match outcome.status {
            Status::Failure if error.traceback.is_some() && stderr.contains(&error.kind) => {
                return String::new();
            }
            Status::Timeout if outcome.limits.timeout_s < Some(most) => &format!(
                " Check for an endless loop, do less in one call, or pass a larger timeout (at most {most})."
            ),
            Status::Timeout | Status::CpuLimit => " Check for an endless loop, or do less in one call.",
            Status::MemoryLimit => {
                " Work on the data in smaller pieces, and delete what is no longer needed."
            }
            Status::OutputLimit => " Print a summary or the first rows, and not everything.",
            Status::DiskLimit => " Write less, or delete files that are no longer needed.",
            Status::PolicyViolation => " Rewrite the code without it.",
            _ => "",
        };
        let line = error.line.map(|line| format!(" at line {line}")).unwrap_or_default();
        format!("{}{line}: {}.{remedy}", error.kind, error.message)
    }
}

/// The text in at most `most` characters, with a marker in place of its middle.
fn cut(text: &str, most: usize) -> String {
    let length = text.chars().count();
    if length <= most {
        return text.to_owned();
    }
    let kept = most - MARKER_CHARS;
    let head: String = text.chars().take(kept - kept / 3).collect();
    let tail: String = text.chars().skip(length - kept / 3).collect();
    format!("{head}\n[... output truncated: {} characters cut ...]\n{tail}", length - kept)
}
