//! `fuelbox check`

use std::io::{self, Write};

use anyhow::Result;
use clap::Args;
use fuelbox::{Engine, Options, Policy};

use super::run::SourceFlags;
use crate::terminal::{escape_controls, print_json, print_message};

/// Report what looks dangerous in a program, or what the policy forbids, without running it
#[derive(Args)]
#[command(after_help = "\
The report is advice: the sandbox is the protection. The exit code is 0 if nothing was found, and 1 if something was.

Examples:
  fuelbox check --shell -c 'grep -r password ../..'
  fuelbox check report.py --policy analysis --json")]
pub(crate) struct Check {
    #[command(flatten)]
    source: SourceFlags,
    /// Read the program as a shell command; a .sh file always is
    #[arg(long, conflicts_with = "runtime")]
    shell: bool,
    /// default, agent, judge, analysis, plugin, or a policy file
    #[arg(long, value_name = "NAME|FILE", default_value = "default")]
    policy: String,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
}

impl Check {
    pub(crate) fn run(mut self, engine: &Engine) -> Result<i32> {
        if self.shell {
            self.source.runtime = Some("shell".to_owned());
        }
        let request = self.source.request()?;
        let policy = Policy::load(&self.policy)?;
        let report = engine.check(&request, &Options::new().policy(policy.clone()))?;
        if self.json {
            print_json(&report)?;
        } else {
            for finding in &report.findings {
                writeln!(
                    io::stdout(),
                    "line {}: {} [{}]",
                    finding.line,
                    escape_controls(&finding.message),
                    finding.rule
                )?;
            }
            if report.refused {
                print_message(format_args!("the policy {} would refuse to run this", policy.name()));
            } else if report.findings.is_empty() {
                print_message(format_args!("nothing found under the policy {}", policy.name()));
            }
            if request.runtime.is_none() && report.findings.iter().all(|finding| finding.rule == "syntax") {
                print_message("it was read as Python; --shell reads a shell command");
            }
        }
        Ok(if report.findings.is_empty() { 0 } else { 1 })
    }
}
