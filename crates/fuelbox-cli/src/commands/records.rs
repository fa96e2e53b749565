//! What the commands that read the metrics share.

use anyhow::{Result, anyhow, ensure};
use clap::Args;
use fuelbox::{Engine, Status};
use fuelbox_metrics::{Filter, Store, parse_time};
use jiff::Timestamp;

use crate::flags::pair;
use crate::terminal::say;

/// The flags that choose executions.
#[derive(Args)]
#[command(next_help_heading = "Filters")]
pub(super) struct Selection {
    /// Started at or after this: an age (15m, 24h, 7d), a date in UTC, or an RFC 3339 time
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    since: Option<Timestamp>,
    /// Started before this
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    until: Option<Timestamp>,
    /// Ended with one of these statuses, such as failure,timeout
    #[arg(long, value_delimiter = ',')]
    status: Vec<Status>,
    /// Has this in its metadata
    #[arg(long, value_name = "KEY=VALUE", value_parser = pair)]
    meta: Vec<(String, String)>,
    /// Has a code hash that starts this way
    #[arg(long, value_name = "HASH")]
    code_hash: Option<String>,
}

impl Selection {
    pub(super) fn filter(self) -> Result<Filter> {
        if let (Some(since), Some(until)) = (self.since, self.until) {
            ensure!(since < until, "--since ({since:.0}) must be earlier than --until ({until:.0})");
        }
        let mut filter = Filter::default();
        (filter.since, filter.until) = (self.since, self.until);
        (filter.statuses, filter.code_hash) = (self.status, self.code_hash);
        for (key, value) in self.meta {
            ensure!(!filter.metadata.contains_key(&key), "--meta names {key:?} twice; a key has one value");
            filter.metadata.insert(key, value);
        }
        Ok(filter)
    }
}

/// Opens the store, and first gives it the rows that have waited since an outage.
pub(super) fn open(engine: &Engine) -> Result<Store> {
    let location = engine.database()?;
    let store = Store::open(&location).map_err(|error| match location.waiting_rows() {
        0 => anyhow!(error),
        rows => anyhow!("{error}. Rows that wait on local disk: {rows}"),
    })?;
    if let Err(error) = store.deliver_waiting() {
        say(format_args!("{error}. Rows that wait on local disk: {}", location.waiting_rows()));
    }
    Ok(store)
}

/// Explains an empty answer.
pub(super) fn say_none(engine: &Engine, filter: &Filter) -> Result<()> {
    let mut unfiltered = Filter::default();
    unfiltered.limit = filter.limit;
    if *filter == unfiltered {
        say(format_args!("{} has no executions yet; try `fuelbox run -c 'print(1)'`", engine.database()?));
    } else {
        say("no execution passes these filters");
    }
    Ok(())
}
