//! `fuelbox prune`

use std::io::{self, Write};

use anyhow::Result;
use clap::{ArgGroup, Args};
use fuelbox::Engine;
use fuelbox_metrics::{Retention, parse_time};
use jiff::Timestamp;
use serde_json::json;

use super::store;
use crate::terminal::print_json;

/// Delete old executions from the metrics, with their audits and alerts
#[derive(Args)]
#[command(after_help = "\
Examples:
  fuelbox prune --older-than 30d
  fuelbox prune --keep 100000")]
#[command(group(ArgGroup::new("retention").required(true).multiple(true)))]
pub(crate) struct Prune {
    /// Delete executions that started before this: an age (24h, 30d), a date in UTC, or an RFC 3339 time
    #[arg(long, value_name = "TIME", value_parser = parse_time, group = "retention")]
    older_than: Option<Timestamp>,
    /// Delete all but this many of the newest
    #[arg(long, value_name = "N", group = "retention")]
    keep: Option<u64>,
    /// Count the executions that would be deleted, and delete nothing
    #[arg(long)]
    dry_run: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Prune {
    pub(crate) fn run(self, engine: &Engine) -> Result<i32> {
        let mut retention = Retention::default();
        retention.since = self.older_than;
        retention.newest = self.keep;
        let store = store::open(engine)?;
        let count = if self.dry_run { store.prunable(&retention)? } else { store.prune(&retention)? };
        if self.json {
            print_json(&json!({"executions": count, "dry_run": self.dry_run}))?;
        } else {
            let verb = if self.dry_run { "Would delete" } else { "Deleted" };
            let plural = if count == 1 { "" } else { "s" };
            writeln!(io::stdout(), "{verb} {count} execution{plural}.")?;
        }
        Ok(0)
    }
}
