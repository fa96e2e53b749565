//! `fuelbox check`

use std::io::{self, Write};

use anyhow::Result;
use clap::Args;
use fuelbox::{Engine, Options, Policy};

use super::run::Source;
use crate::terminal::{print_json, printable, say};

/// Report what looks dangerous in a program, or what the policy forbids, without running it
#[derive(Args)]
#[command(after_help = "\
The report is advice: the sandbox is the protection. The exit code is 0 if nothing was found, and 1 if something was.

Examples:
  fuelbox check --shell -c 'grep -r password ../..'
  fuelbox check report.py --policy analysis --json")]
pub(crate) struct Check {
    #[command(flatten)]
    source: Source,
    /// The program is a shell command, as a .sh file is anyway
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
    pub(crate) fn run(self, engine: &Engine) -> Result<i32> {
        let (mut request, policy) = (self.source.request()?, Policy::load(&self.policy)?);
        if self.shell {
            request.runtime = Some("shell".to_owned());
        }
        let report = engine.check(&request, &Options::new().policy(policy.clone()))?;
        if self.json {
            print_json(&report)?;
        } else {
            for finding in &report.findings {
                writeln!(
                    io::stdout(),
                    "line {}: {} [{}]",
                    finding.line,
                    printable(&finding.message),
                    finding.rule
                )?;
            }
            if report.refused {
                say(format_args!("the policy {} would refuse to run this", policy.name()));
            } else if report.findings.is_empty() {
                say(format_args!("nothing found under the policy {}", policy.name()));
            }
            if request.runtime.is_none() && report.findings.iter().all(|finding| finding.rule == "syntax") {
                say("it was read as Python; --shell reads a shell command");
            }
        }
        Ok(i32::from(!report.findings.is_empty()))
    }
}
