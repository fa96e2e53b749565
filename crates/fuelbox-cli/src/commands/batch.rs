//! `fuelbox batch`

use std::fs::File;
use std::io::{self, Read};
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use fuelbox::Engine;

use crate::flags::Grants;
use crate::terminal::say;
use crate::{INTERRUPTED, OWN_ERROR, interrupt};

/// Run requests from JSON Lines, in parallel, and print their outcomes in the same order
#[derive(Args)]
#[command(after_help = "\
The policy and limits given here apply to the requests that do not set their own.
The exit code is 0 if every line got an outcome, whatever its status, and 125 if any got an engine_error.

Example:
  echo '{\"id\": 1, \"code\": \"print(2 + 2)\", \"limits\": {\"timeout_s\": 2}}' | fuelbox batch")]
pub(crate) struct Batch {
    /// The requests, one JSON object a line; - is stdin
    #[arg(value_name = "FILE", default_value = "-")]
    requests: PathBuf,
    /// How many run at once [default: one for each core]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=4096))]
    jobs: Option<u16>,
    #[command(flatten)]
    grants: Grants,
}

impl Batch {
    pub(crate) fn run(self, engine: &Engine) -> Result<i32> {
        let (path, options) = (&self.requests, self.grants.options("default")?);
        let input: Box<dyn Read + Send> = match path.to_str() {
            Some("-") => Box::new(io::stdin()),
            _ => Box::new(File::open(path).with_context(|| format!("cannot read {}", path.display()))?),
        };
        let interrupt = interrupt::watch(engine);
        let summary =
            engine.run_batch(input, io::stdout(), &options, self.jobs.map(usize::from), &interrupt)?;
        if summary.errors > 0 {
            say(format_args!("{} line(s) got an engine_error in place of an outcome", summary.errors));
        }
        Ok(match summary.errors {
            _ if interrupt.is_cancelled() => INTERRUPTED,
            0 => 0,
            _ => OWN_ERROR,
        })
    }
}
