//! `fuelbox cache`

use std::io::{self, Write};

use anyhow::Result;
use clap::Args;
use fuelbox::Engine;
use fuelbox_metrics::parse_time;
use jiff::Timestamp;

use crate::terminal::print_json;

/// Show how much the cache holds, or remove what other releases have left there
#[derive(Args)]
#[command(after_help = "\
Examples:
  fuelbox cache
  fuelbox cache --prune
  fuelbox cache --prune --older-than 0s")]
pub(crate) struct Cache {
    /// Remove the entries that this release cannot use
    #[arg(long)]
    prune: bool,
    /// Remove only those that no other release has used since this: an age (24h, 30d), a date in UTC, or an RFC 3339
    /// time
    #[arg(long, value_name = "TIME", value_parser = parse_time, default_value = "7d", requires = "prune")]
    older_than: Timestamp,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Cache {
    pub(crate) fn run(self, engine: &Engine) -> Result<i32> {
        let usage = if self.prune { engine.prune_cache(self.older_than)? } else { engine.cache_usage()? };
        if self.json {
            print_json(&usage)?;
            return Ok(0);
        }
        let megabytes = |bytes: u64| bytes.div_ceil(1 << 20);
        let mut out = io::stdout();
        if self.prune {
            writeln!(out, "Removed {} MB.", megabytes(usage.removed_bytes))?;
        }
        let (own, other) = (megabytes(usage.own_bytes), megabytes(usage.other_bytes));
        writeln!(
            out,
            "{} has {own} MB for this release, and {other} MB for others.",
            usage.folder.display()
        )?;
        if self.prune && other > 0 {
            writeln!(
                out,
                "Those were used lately, or are in use. `--older-than 0s` removes all that it can."
            )?;
        }
        Ok(0)
    }
}
