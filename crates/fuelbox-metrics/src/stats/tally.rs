//! Statistics from one pass over the rows.

use std::ops::AddAssign;

use super::groups::Groups;
use super::{CodeCost, Distribution, ErrorCount, MILLIONTHS, PERCENTS, Stats, message_start};
use crate::db::{Database, Row};
use crate::error::Result;
use crate::{Filter, Status};

const COLUMNS: &str = "status, execution_time_ms, fuel, memory_used_mb, code_hash, error_type, \
                       CASE WHEN error_type IS NOT NULL THEN error_message END";

#[derive(Default)]
struct Tally {
    by_status: [u64; Status::ALL.len()],
    times: Vec<f64>,
    fuels: Vec<f64>,
    memories: Vec<f64>,
    /// Keyed by type, NUL and message.
    errors: Groups<u64>,
    error_key: String,
    programs: Groups<Cost>,
}

#[derive(Clone, Copy, Default)]
struct Cost {
    executions: u64,
    fuel: u64,
    time_ms: f64,
}

impl AddAssign for Cost {
    fn add_assign(&mut self, other: Self) {
        self.executions += other.executions;
        self.fuel = self.fuel.saturating_add(other.fuel);
        self.time_ms += other.time_ms;
    }
}

pub(super) fn stats(db: &dyn Database, filter: &Filter) -> Result<Stats> {
    let mut tally = Tally::default();
    db.query(&filter.select(db.dialect(), COLUMNS, ""), &mut |row| tally.add(row))?;
    Ok(tally.finish())
}

impl Tally {
    fn add(&mut self, row: &dyn Row) {
        self.by_status[Status::stored(row.text(0).unwrap_or_default()) as usize] += 1;
        let (time, fuel) = (row.float(1), row.int(2));
        self.times.extend(time);
        self.fuels.extend(fuel.map(|fuel| fuel as f64));
        self.memories.extend(row.float(3));
        if let Some(hash) = row.text(4) {
            let fuel = fuel.map_or(0, i64::unsigned_abs);
            self.programs.add(hash, Cost { executions: 1, fuel, time_ms: time.unwrap_or(0.0) });
        }
        if let Some(error_type) = row.text(5) {
            self.error_key.clear();
            self.error_key.extend([error_type, "\0", message_start(row.text(6).unwrap_or_default())]);
            self.errors.add(&self.error_key, 1);
        }
    }

    fn finish(self) -> Stats {
        let errors = self.errors.top(|count| *count);
        let programs = self.programs.top(|cost| cost.fuel);
        let errors = errors.into_iter().map(|(key, executions)| {
            let (error_type, message) = key.split_once('\0').unwrap_or_default();
            ErrorCount { error_type: error_type.into(), error_message: message.into(), executions }
        });
        let programs = programs.into_iter().map(|(code_hash, cost)| CodeCost {
            code_hash,
            executions: cost.executions,
            total_fuel: cost.fuel,
            total_time_ms: cost.time_ms,
        });
        Stats {
            by_status: Status::ALL.iter().copied().zip(self.by_status).filter(|(_, n)| *n > 0).collect(),
            execution_time_ms: distribution(self.times, MILLIONTHS),
            fuel: distribution(self.fuels, 1.0),
            memory_used_mb: distribution(self.memories, MILLIONTHS),
            top_errors: errors.collect(),
            top_code_hashes: programs.collect(),
            ..Stats::default()
        }
    }
}

fn distribution(mut values: Vec<f64>, scale: f64) -> Option<Distribution> {
    let count = Some(values.len()).filter(|count| *count > 0)?;
    let mean = values.iter().sum::<f64>() / count as f64;
    let [p50, p95, p99, max] = PERCENTS.map(|percent| {
        let value = *values.select_nth_unstable_by((count * percent).div_ceil(100) - 1, f64::total_cmp).1;
        (value * scale).round_ties_even() / scale
    });
    Some(Distribution { mean, p50, p95, p99, max })
}
