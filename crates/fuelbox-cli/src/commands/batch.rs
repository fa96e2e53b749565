//! `fuelbox batch`

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use fuelbox::Engine;

use crate::batch_progress::{BatchProgress, format_counts};
use crate::exit_code::{INTERRUPTED, OWN_ERROR};
use crate::flags::{JobsFlag, SandboxFlags, rename_output_limit};
use crate::interrupt;
use crate::terminal::print_message;

/// Run requests from JSON Lines, in parallel, and print their outcomes in the same order
#[derive(Args)]
#[command(
    mut_arg("output", rename_output_limit),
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
    /// Skip the requests whose outcomes are already in the output file
    #[arg(long, requires = "outcomes")]
    resume: bool,
    #[command(flatten)]
    jobs: JobsFlag,
    #[command(flatten)]
    sandbox: SandboxFlags,
}

impl Batch {
    pub(crate) fn run(self, engine: &Engine) -> Result<i32> {
        let options = self.sandbox.options("default")?;
        let path = &self.requests;
        let (input, length): (Box<dyn Read + Send>, _) = if path == "-" {
            (Box::new(io::stdin()), None)
        } else {
            let file = File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
            let length = file.metadata()?.len();
            (Box::new(file), Some(length).filter(|&length| length > 0))
        };
        // A progress bar would garble outcomes that are printed on the same terminal.
        let show_progress = self.outcomes.is_some() || !io::stdout().is_terminal();
        let progress = BatchProgress::new(show_progress, length);
        let interrupt = interrupt::new_cancel(engine);
        let input = progress.wrap_read(input);
        let batch = progress.attach(self.jobs.batch().cancel(&interrupt));
        let summary = match &self.outcomes {
            Some(path) => engine.run_batch_into(input, path, self.resume, &options, &batch)?,
            None => engine.run_batch(input, io::stdout(), &options, &batch)?,
        };
        drop(progress);
        let had_progress_bar = show_progress && io::stderr().is_terminal();
        if summary.errors > 0 || (had_progress_bar && !summary.statuses.is_empty()) {
            print_message(format_counts(&summary));
        }
        if interrupt.is_cancelled() {
            if self.outcomes.is_some() {
                print_message("interrupted; the same command with --resume goes on from here");
            }
            return Ok(INTERRUPTED);
        }
        Ok(if summary.errors == 0 { 0 } else { OWN_ERROR })
    }
}
