//! `fuelbox stats`

use std::io::{self, Write};

use anyhow::Result;
use clap::Args;
use fuelbox::Engine;
use fuelbox_metrics::Distribution;
use serde_json::{Value, json};

use super::store::{self, FilterFlags};
use crate::report::{self, FormatFlags, print_csv, print_table};
use crate::terminal::print_json;

/// Sum up executions: statuses, percentiles, the commonest errors and the most expensive programs
#[derive(Args)]
#[command(after_help = "\
Examples:
  fuelbox stats
  fuelbox stats --since 7d --meta team=red --json")]
pub(crate) struct Stats {
    #[command(flatten)]
    format: FormatFlags,
    #[command(flatten)]
    filters: FilterFlags,
}

impl Stats {
    pub(crate) fn run(self, engine: &Engine) -> Result<i32> {
        let filter = self.filters.filter()?;
        let stats = store::open(engine)?.stats(&filter)?;
        if self.format.json {
            print_json(&stats)?;
        } else if self.format.csv {
            print_csv(&["group", "name", "figure", "value"], csv_rows(&stats))?;
        } else if stats.executions == 0 {
            store::explain_no_results(engine, &filter)?;
        } else {
            print_tables(&stats)?;
        }
        Ok(0)
    }
}

fn print_tables(stats: &fuelbox_metrics::Stats) -> Result<()> {
    let share = |count: u64| format!("{:.1}%", 100.0 * count as f64 / stats.executions as f64);
    let statuses =
        stats.by_status.iter().map(|(status, &count)| [status.to_string(), count.to_string(), share(count)]);
    let all = ["all".into(), stats.executions.to_string(), String::new()];
    print_table(["STATUS", ">EXECUTIONS", ">SHARE"], statuses.chain([all]))?;

    let distribution_row = |name: &str, values: Option<Distribution>, show: fn(f64) -> String| {
        values.map(|v| [name.into(), show(v.mean), show(v.p50), show(v.p95), show(v.p99), show(v.max)])
    };
    let measures = [
        distribution_row("time", stats.execution_time_ms, report::duration),
        distribution_row("fuel", stats.fuel, report::fuel),
        distribution_row("memory", stats.memory_used_mb, report::megabytes),
    ];
    writeln!(io::stdout())?;
    print_table(["MEASURE", ">MEAN", ">P50", ">P95", ">P99", ">MAX"], measures.into_iter().flatten())?;

    if !stats.top_errors.is_empty() {
        let errors = stats.top_errors.iter();
        let errors =
            errors.map(|e| [report::error(&e.error_type, &e.error_message), e.executions.to_string()]);
        writeln!(io::stdout())?;
        print_table(["ERROR", ">EXECUTIONS"], errors)?;
    }

    let programs = stats.top_code_hashes.iter().map(|program| {
        [
            program.code_hash.chars().take(16).collect(),
            program.executions.to_string(),
            report::fuel(program.total_fuel as f64),
            report::duration(program.total_time_ms),
        ]
    });
    writeln!(io::stdout())?;
    print_table(["CODE HASH", ">EXECUTIONS", ">TOTAL FUEL", ">TOTAL TIME"], programs)
}

/// Flattens the statistics into one row for each number, which is the form that a pivot table needs.
fn csv_rows(stats: &fuelbox_metrics::Stats) -> Vec<Value> {
    let mut rows = Vec::new();
    let mut add = |group: &str, name: &str, numbers: Value| {
        for (figure, value) in
            numbers.as_object().into_iter().flatten().filter(|(_, value)| value.is_number())
        {
            rows.push(json!({"group": group, "name": name, "figure": figure, "value": value}));
        }
    };
    add("all", "", json!(stats));
    for (status, count) in &stats.by_status {
        add("status", status.as_str(), json!({"executions": count}));
    }
    add("measure", "execution_time_ms", json!(stats.execution_time_ms));
    add("measure", "fuel", json!(stats.fuel));
    add("measure", "memory_used_mb", json!(stats.memory_used_mb));
    for error in &stats.top_errors {
        add("error", &report::error(&error.error_type, &error.error_message), json!(error));
    }
    for program in &stats.top_code_hashes {
        add("code_hash", &program.code_hash, json!(program));
    }
    rows
}
