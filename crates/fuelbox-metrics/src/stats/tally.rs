//! Statistics from one pass over the rows.

use std::hash::RandomState;
use std::ops::AddAssign;

use super::groups::{Groups, Sorted, top};
use super::{
    CodeCost, Distribution, ErrorCount, MILLIONTHS, PERCENTS, Stats, beside, message_start_sql, parts,
};
use crate::db::{Database, Sql};
use crate::error::Result;
use crate::{Filter, Status};

/// What one part of the table adds up to.
struct Tally {
    by_status: [u64; Status::ALL.len()],
    /// Time in millionths, fuel, and memory in millionths.
    measures: [Vec<i64>; 3],
    /// Keyed by type, NUL and message.
    errors: Sorted<u64>,
    programs: Sorted<Cost>,
}

#[derive(Clone, Copy, Default)]
struct Cost {
    executions: u64,
    fuel: u64,
    time: i64,
}

impl AddAssign for Cost {
    fn add_assign(&mut self, other: Self) {
        self.executions += other.executions;
        self.fuel = self.fuel.saturating_add(other.fuel);
        self.time = self.time.saturating_add(other.time);
    }
}

/// `None` where the rows are better left on their server.
pub(super) fn stats(db: &dyn Database, filter: &Filter) -> Result<Option<Stats>> {
    let columns = format!(
        "status, execution_time_ms, fuel, memory_used_mb, code_hash, error_type,
         CASE WHEN error_type IS NOT NULL THEN {} END",
        message_start_sql(db.dialect())
    );
    let queries = parts::queries(db, filter, &columns)?;
    queries.map(|queries| tallies(db, &queries, &RandomState::new()).map(|all| sum(&all))).transpose()
}

fn tallies(db: &dyn Database, queries: &[Sql], hasher: &RandomState) -> Result<Vec<Tally>> {
    match queries {
        [] => Ok(Vec::new()),
        [only] => Ok(vec![tally(db, only, hasher)?]),
        [first, rest @ ..] => {
            let (first, rest) = beside(|| tally(db, first, hasher), || tallies(db, rest, hasher));
            Ok(rest?.into_iter().chain([first?]).collect())
        }
    }
}

fn tally(db: &dyn Database, query: &Sql, hasher: &RandomState) -> Result<Tally> {
    let (mut by_status, mut measures) = ([0; Status::ALL.len()], <[Vec<i64>; 3]>::default());
    let (mut errors, mut programs, mut error) = (Groups::new(hasher), Groups::new(hasher), String::new());
    db.query(query, &mut |row| {
        by_status[Status::stored(row.text(0).unwrap_or_default()) as usize] += 1;
        let millionths =
            |column| row.float(column).map(|value| (value * MILLIONTHS).round_ties_even() as i64);
        let (time, fuel) = (millionths(1), row.int(2));
        for (values, value) in measures.iter_mut().zip([time, fuel, millionths(3)]) {
            values.extend(value);
        }
        if let Some(hash) = row.text(4) {
            let fuel = fuel.map_or(0, i64::unsigned_abs);
            programs.add(hash, Cost { executions: 1, fuel, time: time.unwrap_or(0) });
        }
        if let Some(error_type) = row.text(5) {
            error.clear();
            error.extend([error_type, "\0", row.text(6).unwrap_or_default()]);
            errors.add(&error, 1);
        }
    })?;
    Ok(Tally { by_status, measures, errors: errors.sorted(), programs: programs.sorted() })
}

fn sum(parts: &[Tally]) -> Stats {
    let count = |status: Status| parts.iter().map(|part| part.by_status[status as usize]).sum();
    let errors =
        top(parts.iter().map(|part| &part.errors), |count| *count).into_iter().map(|(key, executions)| {
            let (error_type, message) = key.split_once('\0').unwrap_or_default();
            ErrorCount { error_type: error_type.into(), error_message: message.into(), executions }
        });
    let programs = top(parts.iter().map(|part| &part.programs), |cost| cost.fuel);
    let programs = programs.into_iter().map(|(code_hash, cost)| CodeCost {
        code_hash: code_hash.into(),
        executions: cost.executions,
        total_fuel: cost.fuel,
        total_time_ms: cost.time as f64 / MILLIONTHS,
    });
    let mut values = Vec::new();
    let [execution_time_ms, fuel, memory_used_mb] =
        [(0, MILLIONTHS), (1, 1.0), (2, MILLIONTHS)].map(|(measure, scale)| {
            values.clear();
            parts.iter().for_each(|part| values.extend(&part.measures[measure]));
            distribution(&mut values, scale)
        });
    Stats {
        by_status: Status::ALL
            .iter()
            .map(|&status| (status, count(status)))
            .filter(|(_, n)| *n > 0)
            .collect(),
        execution_time_ms,
        fuel,
        memory_used_mb,
        top_errors: errors.collect(),
        top_code_hashes: programs.collect(),
        ..Stats::default()
    }
}

fn distribution(values: &mut [i64], scale: f64) -> Option<Distribution> {
    let count = Some(values.len()).filter(|count| *count > 0)?;
    let mean = values.iter().map(|&value| i128::from(value)).sum::<i128>() as f64 / count as f64 / scale;
    let mut below = 0;
    let [p50, p95, p99, max] = PERCENTS.map(|percent| {
        let rank = (count * percent).div_ceil(100) - 1;
        values[below..].select_nth_unstable(rank - below);
        below = rank;
        values[rank] as f64 / scale
    });
    Some(Distribution { mean, p50, p95, p99, max })
}
