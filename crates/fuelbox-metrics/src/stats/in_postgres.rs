//! Statistics that the server works out.

use std::{panic, thread};

use super::{CodeCost, Distribution, ErrorCount, MESSAGE_CHARS, PERCENTS, Stats, TOP};
use crate::db::{Database, Dialect, Row};
use crate::error::Result;
use crate::{Filter, Status};

pub(super) fn stats(db: &dyn Database, filter: &Filter) -> Result<Stats> {
    // The server cannot share a percentile among its workers, so the rest runs beside it.
    thread::scope(|scope| {
        let spread = thread::Builder::new().spawn_scoped(scope, || distributions(db, filter));
        let mut stats = Stats {
            top_errors: top_errors(db, filter)?,
            top_code_hashes: top_code_hashes(db, filter)?,
            ..Stats::default()
        };
        db.query(&filter.select(Dialect::Postgres, "status, count(*)", "GROUP BY 1"), &mut |row| {
            *stats.by_status.entry(Status::stored(row.text(0).unwrap_or_default())).or_default() +=
                row.count(1);
        })?;
        [stats.execution_time_ms, stats.fuel, stats.memory_used_mb] = match spread {
            Ok(thread) => thread.join().unwrap_or_else(|panic| panic::resume_unwind(panic))?,
            Err(_) => distributions(db, filter)?,
        };
        Ok(stats)
    })
}

fn distributions(db: &dyn Database, filter: &Filter) -> Result<[Option<Distribution>; 3]> {
    let columns = ["execution_time_ms", "fuel", "memory_used_mb"].map(|column| {
        let percentiles =
            PERCENTS.map(|p| format!("percentile_disc(0.{p}) WITHIN GROUP (ORDER BY {column})"));
        format!("avg({column}::float8), {}, max({column})", percentiles.join(", "))
    });
    let read = |row: &dyn Row, first: usize| {
        let [mean, p50, p95, p99, max] = [0, 1, 2, 3, 4].map(|column| row.float(first + column));
        Some(Distribution { mean: mean?, p50: p50?, p95: p95?, p99: p99?, max: max? })
    };
    let sql = filter.select(Dialect::Postgres, &columns.join(", "), "");
    Ok(db.rows(&sql, |row| [0, 5, 10].map(|first| read(row, first)))?.pop().unwrap_or_default())
}

fn top_errors(db: &dyn Database, filter: &Filter) -> Result<Vec<ErrorCount>> {
    let sql = filter.select(
        Dialect::Postgres,
        &format!(r#"error_type COLLATE "C", coalesce(left(error_message, {MESSAGE_CHARS}), '') COLLATE "C", count(*)"#),
        &format!("AND error_type IS NOT NULL GROUP BY 1, 2 ORDER BY 3 DESC, 1, 2 LIMIT {TOP}"),
    );
    db.rows(&sql, |row| ErrorCount {
        error_type: row.string(0),
        error_message: row.string(1),
        executions: row.count(2),
    })
}

fn top_code_hashes(db: &dyn Database, filter: &Filter) -> Result<Vec<CodeCost>> {
    let sql = filter.select(
        Dialect::Postgres,
        "code_hash, count(*), coalesce(sum(fuel::float8), 0), sum(execution_time_ms)",
        &format!(
            r#"AND code_hash IS NOT NULL GROUP BY 1 ORDER BY 3 DESC, code_hash COLLATE "C" LIMIT {TOP}"#
        ),
    );
    db.rows(&sql, |row| CodeCost {
        code_hash: row.string(0),
        executions: row.count(1),
        total_fuel: row.float(2).unwrap_or(0.0) as u64,
        total_time_ms: row.float(3).unwrap_or(0.0),
    })
}
