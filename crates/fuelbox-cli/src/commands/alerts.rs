//! `fuelbox alerts`

use std::num::NonZeroUsize;

use anyhow::Result;
use clap::Args;
use fuelbox::Engine;
use fuelbox_metrics::{Alert, Rules};
use serde_json::json;

use super::store;
use crate::report::{self, FormatFlags, print_csv, print_table};
use crate::terminal::{print_json, print_message};

const CSV_KEYS: &[&str] =
    &["started_at", "last_seen_at", "active", "kind", "rule", "subject", "message", "execution_id"];

/// List alerts, the active ones first, and check the rules file
#[derive(Args)]
#[command(after_help = "\
Examples:
  fuelbox alerts --active
  FUELBOX_ALERTS=draft.toml fuelbox alerts")]
pub(crate) struct Alerts {
    /// The most alerts to list
    #[arg(short = 'n', long, value_name = "N", default_value = "50")]
    limit: NonZeroUsize,
    /// Leave out the alerts that have ended
    #[arg(long)]
    active: bool,
    #[command(flatten)]
    format: FormatFlags,
}

impl Alerts {
    pub(crate) fn run(self, engine: &Engine) -> Result<i32> {
        let location = engine.database()?;
        let stored = store::open(engine).and_then(|store| Ok(store.alerts(self.limit.get())?));
        let mut alerts = match (stored, location.outage()) {
            (Ok(alerts), _) => alerts,
            // An outage of the store is itself an alert, and the most important one, so it is printed before the error.
            (Err(error), Some(outage)) => {
                self.print(&[outage])?;
                return Err(error);
            }
            (Err(error), None) => return Err(error),
        };
        if self.active {
            alerts.retain(|alert| alert.active);
        }
        self.print(&alerts)?;
        // The rules are loaded only to report a mistake in their file.
        Rules::load(&location)?;
        Ok(0)
    }

    fn print(&self, alerts: &[Alert]) -> Result<()> {
        if self.format.json {
            return print_json(&alerts);
        }
        if self.format.csv {
            return print_csv(CSV_KEYS, alerts.iter().map(|alert| json!(alert)));
        }
        if alerts.is_empty() {
            print_message(if self.active { "no alert is active" } else { "there have been no alerts" });
            return Ok(());
        }
        let rows = alerts.iter().map(|alert| {
            [
                if alert.active { "active" } else { "over" }.to_owned(),
                report::time(alert.started_at),
                report::time(alert.last_seen_at),
                alert.rule.clone(),
                alert.message.clone(),
            ]
        });
        print_table(["STATE", "STARTED (UTC)", "LAST SEEN", "RULE", "MESSAGE"], rows)
    }
}
