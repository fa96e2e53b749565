//! `fuelbox replay`

use std::io::{self, Write};

use anyhow::Result;
use clap::Args;
use fuelbox::Engine;

use crate::terminal::{escape_controls, print_json};

/// Run an audited execution again, with its seed and start time, and say whether everything matched
#[derive(Args)]
#[command(after_help = "\
The exit code is 0 if everything matched, 1 if not, and 125 if it cannot be replayed.

Example:
  fuelbox run --policy agent simulate.py
  fuelbox history -n 1
  fuelbox replay 019b53a7-2f10")]
pub(crate) struct Replay {
    /// The execution's id, or a unique prefix of it
    id: String,
    /// Print JSON, with the new outcome
    #[arg(long)]
    json: bool,
}

impl Replay {
    pub(crate) fn run(self, engine: &Engine) -> Result<i32> {
        let replay = engine.replay(&self.id)?;
        let mut out = io::stdout();
        if self.json {
            print_json(&replay)?;
        } else if replay.matched {
            let status = replay.outcome.status;
            let fuel = replay.outcome.metrics.fuel;
            writeln!(out, "everything matched: {status}, {fuel} fuel, the same output, files and memory")?;
        } else {
            writeln!(out, "the replay differs:")?;
            for (name, [then, now]) in &replay.differences {
                writeln!(out, "  {}", escape_controls(&format!("{name}: recorded {then}, now {now}")))?;
            }
        }
        Ok(if replay.matched { 0 } else { 1 })
    }
}
