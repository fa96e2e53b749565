//! `fuelbox batch`

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use fuelbox::Engine;

use crate::flags::{Grants, Jobs, output_is_a_file};
use crate::tally::{Tally, counts};
use crate::terminal::say;
use crate::{INTERRUPTED, OWN_ERROR, interrupt};

/// Run requests from JSON Lines, in parallel, and print their outcomes in the same order
#[derive(Args)]
#[command(
    mut_arg("output", output_is_a_file),
    after_help = "\
The policy and limits given here apply to the requests that do not set their own.
The exit code is 0 if every line got an outcome, whatever its status, and 125 if any got an engine_error.

Examples:
  echo '{\"id\": 1, \"code\": \"print(2 + 2)\", \"limits\": {\"timeout_s\": 2}}' | fuelbox batch
  fuelbox batch requests.jsonl --output outcomes.jsonl --resume"
)]
pub(crate) struct Batch {
    /// The requests, one JSON object a line; - is stdin
    #[arg(value_name = "FILE", default_value = "-")]
    requests: PathBuf,
    /// Write the outcomes to this file, and not to stdout
    #[arg(short, long = "output", value_name = "FILE")]
    outcomes: Option<PathBuf>,
    /// Go on after the outcomes that the output file has already
    #[arg(long, requires = "outcomes")]
    resume: bool,
    #[command(flatten)]
    jobs: Jobs,
    #[command(flatten)]
    grants: Grants,
}

impl Batch {
    pub(crate) fn run(self, engine: &Engine) -> Result<i32> {
        let (path, options) = (&self.requests, self.grants.options("default")?);
        let (input, length): (Box<dyn Read + Send>, _) = if path == "-" {
            (Box::new(io::stdin()), None)
        } else {
            let file = File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
            let length = file.metadata()?.len();
            (Box::new(file), Some(length).filter(|&length| length > 0))
        };
        let shown = self.outcomes.is_some() || !io::stdout().is_terminal();
        let (tally, interrupt) = (Tally::new(shown, length), interrupt::watch(engine));
        let (input, batch) = (tally.reading(input), tally.follow(self.jobs.batch().cancel(&interrupt)));
        let summary = match &self.outcomes {
            Some(path) => engine.run_batch_into(input, path, self.resume, &options, &batch)?,
            None => engine.run_batch(input, io::stdout(), &options, &batch)?,
        };
        drop(tally);
        if summary.errors > 0 || shown && io::stderr().is_terminal() && !summary.statuses.is_empty() {
            say(counts(&summary));
        }
        if interrupt.is_cancelled() {
            self.outcomes.inspect(|_| say("interrupted; the same command with --resume goes on from here"));
            return Ok(INTERRUPTED);
        }
        Ok(if summary.errors == 0 { 0 } else { OWN_ERROR })
    }
}
