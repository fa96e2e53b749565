//! `fuelbox replay`

use std::io::{self, Write};

use anyhow::Result;
use clap::Args;
use fuelbox::Engine;

use crate::terminal::{print_json, printable};

/// Run an audited execution again, with its seed and start time, and say whether everything matched
#[derive(Args)]
#[command(after_help = "\
The exit code is 0 if everything matched, 1 if not, and 125 if it cannot be replayed.

Example:
  fuelbox run --policy agent simulate.py
  fuelbox history -n 1
  fuelbox replay 019b53a7-2f10")]
pub(crate) struct Replay {
    /// Its execution_id, or enough of it to tell it from the others
    id: String,
    /// Print JSON, with the new outcome
    #[arg(long)]
    json: bool,
}

impl Replay {
    pub(crate) fn run(self, engine: &Engine) -> Result<i32> {
        let replay = engine.replay(&self.id)?;
        let (status, fuel, mut out) = (replay.outcome.status, replay.outcome.metrics.fuel, io::stdout());
        if self.json {
            print_json(&replay)?;
        } else if replay.matched {
            writeln!(out, "everything matched: {status}, {fuel} fuel, the same output, files and memory")?;
        } else {
            writeln!(out, "the replay differs:")?;
            for (name, [then, now]) in &replay.differences {
                writeln!(out, "  {}", printable(&format!("{name}: recorded {then}, now {now}")))?;
            }
        }
        Ok(i32::from(!replay.matched))
    }
}
