//! The safety report. The guest makes it, with the parsers that would run the program: see `shell/safety.py`.

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::plan::Plan;
use crate::runtime::Runtime;
use crate::text::BOM;
use crate::{Bytes, Control, Engine, Error, Options, Request, Result};

const REPORT: &str = "import _fuelbox; _fuelbox.shell.safety.report(request)";
const SECONDS: f64 = 60.0;

/// What a program's text shows before it runs. It is advice: the sandbox is the protection.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct SafetyReport {
    /// Whether the policy would refuse to run the program, with `POLICY_VIOLATION`.
    pub refused: bool,
    /// The first 50 or so, by line.
    pub findings: Vec<Finding>,
}

/// A dangerous pattern, or something that the policy forbids.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Finding {
    /// Its kind, such as `fork-bomb`, `unlisted-command`, `forbidden-import` or `syntax`.
    pub rule: String,
    /// Its line, from 1.
    pub line: u32,
    /// What was found.
    pub message: String,
}

impl Engine {
    /// The safety report for a Python or shell request under `options`. The program does not run, and nothing is
    /// recorded.
    pub fn check(&self, request: &Request, options: &Options) -> Result<SafetyReport> {
        let plan = Plan::new(request, options)?;
        let rules = &plan.policy.0.rules;
        let shell = match plan.runtime {
            Runtime::Python => None,
            Runtime::Shell => Some(&rules.shell),
            other => {
                let name = other.name();
                return Err(Error::request(format!(
                    "the safety report covers Python and shell, not `{name}`"
                )));
            }
        };
        let mut reader = Request::new(REPORT);
        let source = request.code.trim_start_matches(BOM);
        let subject = json!({ "source": source, "shell": shell, "rules": rules.for_python() });
        reader.globals.insert("request".to_owned(), subject);
        reader.result = Some("_".to_owned());
        (reader.limits.timeout_s, reader.limits.memory_mb) = (Some(SECONDS), Some(1024.0));
        // The program's own modules need not be in an allowlist, so their names matter.
        reader.files = request.files.keys().map(|name| (name.clone(), Bytes::default())).collect();
        let mut granted = Options::new().record(false);
        if request.files.is_empty() {
            granted.mounts = plan.mounts().cloned().collect();
        }

        let outcome = self.run_with(&reader, &granted, Control::new())?;
        if let Some(error) = outcome.error {
            return Err(Error::request(format!("the program could not be checked: {}", error.message)));
        }
        let findings: Vec<Finding> = serde_json::from_value(outcome.result).map_err(Error::host)?;
        let refuses = shell.is_none_or(|shell| shell.refuse);
        Ok(SafetyReport { refused: refuses && findings.iter().any(|found| found.rule != "syntax"), findings })
    }
}
