//! Statistics from one pass over the rows.

use std::cmp::Ordering;
use std::collections::HashMap;

use super::{CodeCost, Distribution, ErrorCount, PERCENTS, Stats, TOP, message_start};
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
    errors: HashMap<Box<str>, u64>,
    error_key: String,
    programs: HashMap<Box<str>, Cost>,
}

#[derive(Default)]
struct Cost {
    executions: u64,
    fuel: u64,
    time_ms: f64,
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
            update(&mut self.programs, hash, |cost| {
                cost.executions += 1;
                cost.fuel = cost.fuel.saturating_add_signed(fuel.unwrap_or(0));
                cost.time_ms += time.unwrap_or(0.0);
            });
        }
        if let Some(error_type) = row.text(5) {
            self.error_key.clear();
            self.error_key.extend([error_type, "\0", message_start(row.text(6).unwrap_or_default())]);
            update(&mut self.errors, &self.error_key, |count| *count += 1);
        }
    }

    fn finish(self) -> Stats {
        let errors = top(self.errors.iter(), |a, b| b.1.cmp(a.1).then_with(|| a.0.cmp(b.0)));
        let programs = top(self.programs.iter(), |a, b| b.1.fuel.cmp(&a.1.fuel).then_with(|| a.0.cmp(b.0)));
        let errors = errors.into_iter().map(|(key, &executions)| {
            let (error_type, message) = key.split_once('\0').unwrap_or_default();
            ErrorCount { error_type: error_type.into(), error_message: message.into(), executions }
        });
        let programs = programs.into_iter().map(|(hash, cost)| CodeCost {
            code_hash: hash.to_string(),
            executions: cost.executions,
            total_fuel: cost.fuel,
            total_time_ms: cost.time_ms,
        });
        Stats {
            by_status: Status::ALL.iter().copied().zip(self.by_status).filter(|(_, n)| *n > 0).collect(),
            execution_time_ms: distribution(self.times),
            fuel: distribution(self.fuels),
            memory_used_mb: distribution(self.memories),
            top_errors: errors.collect(),
            top_code_hashes: programs.collect(),
            ..Stats::default()
        }
    }
}

/// Like `entry`, but copies the key only when it is new.
fn update<T: Default>(map: &mut HashMap<Box<str>, T>, key: &str, change: impl FnOnce(&mut T)) {
    match map.get_mut(key) {
        Some(value) => change(value),
        None => change(map.entry(key.into()).or_default()),
    }
}

fn top<T>(items: impl Iterator<Item = T>, order: impl Fn(&T, &T) -> Ordering) -> Vec<T> {
    let mut best = Vec::with_capacity(TOP + 1);
    for item in items {
        if best.get(TOP - 1).is_none_or(|last| order(&item, last).is_lt()) {
            best.insert(best.partition_point(|other| order(other, &item).is_le()), item);
            best.truncate(TOP);
        }
    }
    best
}

fn distribution(mut values: Vec<f64>) -> Option<Distribution> {
    let max = values.iter().copied().reduce(f64::max)?;
    let count = values.len();
    let mean = values.iter().sum::<f64>() / count as f64;
    let [p50, p95, p99] = PERCENTS
        .map(|percent| *values.select_nth_unstable_by((count * percent).div_ceil(100) - 1, f64::total_cmp).1);
    Some(Distribution { mean, p50, p95, p99, max })
}
