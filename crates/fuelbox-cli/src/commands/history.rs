//! `fuelbox history`

use std::num::NonZeroUsize;

use anyhow::{Context, Result};
use clap::Args;
use fuelbox::Engine;
use fuelbox_metrics::Record;
use serde_json::json;

use super::store::{self, FilterFlags};
use crate::report::{self, FormatFlags, print_csv, print_table};
use crate::terminal::{print_json, print_message};

#[rustfmt::skip]
const CSV_KEYS: &[&str] = &[
    "execution_id", "timestamp", "label", "status", "exit_code", "error_type", "error_message", "error_line",
    "execution_time_ms", "fuel", "memory_used_mb", "memory_peak_mb", "disk_used_mb",
    "timeout_s", "fuel_limit", "memory_mb", "output_limit_kb", "disk_limit_mb",
    "code_hash", "code_length", "policy", "runtime", "image", "runtime_id", "seed", "start_time",
    "session_id", "cached", "metadata",
];

/// List executions, newest first
#[derive(Args)]
#[command(after_help = "\
Examples:
  fuelbox history -n 10
  fuelbox history --since 24h --status failure,timeout --meta team=red --csv")]
pub(crate) struct History {
    /// The most executions to list
    #[arg(short = 'n', long, value_name = "N", default_value = "50")]
    limit: NonZeroUsize,
    /// List only executions older than this one; give the last id of a page to get the next
    #[arg(long, value_name = "ID")]
    before: Option<String>,
    #[command(flatten)]
    format: FormatFlags,
    #[command(flatten)]
    filters: FilterFlags,
}

impl History {
    pub(crate) fn run(self, engine: &Engine) -> Result<i32> {
        let mut filter = self.filters.filter()?;
        let store = store::open(engine)?;
        if let Some(id) = self.before {
            let last = store.get(&id)?.with_context(|| format!("--before: no execution has the id {id}"))?;
            filter.before = Some(last.execution_id);
        }
        // Asking for one extra row shows whether there is another page.
        filter.limit = Some(self.limit.get().saturating_add(1));
        let mut page = store.history(&filter)?;
        let has_more = page.len() > self.limit.get();
        page.truncate(self.limit.get());

        if self.format.json {
            print_json(&page)?;
        } else if self.format.csv {
            print_csv(CSV_KEYS, page.iter().map(|record| json!(record)))?;
        } else if page.is_empty() {
            store::explain_no_results(engine, &filter)?;
        } else {
            let headings =
                ["EXECUTION", "STARTED (UTC)", "STATUS", ">TIME", ">FUEL", ">MEMORY", "LABEL", "ERROR"];
            print_table(headings, page.iter().map(row))?;
        }
        if has_more
            && !self.format.json
            && let Some(last) = page.last()
        {
            print_message(format_args!(
                "there are more: raise --limit, or add --before {}",
                last.execution_id
            ));
        }
        Ok(0)
    }
}

fn row(record: &Record) -> [String; 8] {
    let message = record.error_message.as_deref().unwrap_or_default();
    [
        record.execution_id.clone(),
        report::time(record.timestamp),
        record.status.to_string(),
        report::duration(record.execution_time_ms),
        report::fuel(record.fuel as f64),
        report::megabytes(record.memory_used_mb),
        record.label.clone().unwrap_or_default(),
        record.error_type.as_deref().map(|error_type| report::error(error_type, message)).unwrap_or_default(),
    ]
}
