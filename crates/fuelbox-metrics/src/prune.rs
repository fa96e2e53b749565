//! Deleting old records.

use std::thread;
use std::time::Duration;

use jiff::Timestamp;

use crate::db::{Dialect, Param};
use crate::error::Result;
use crate::{Filter, Store};

/// Which executions to keep. One is deleted if either condition says so; the default keeps all.
#[non_exhaustive]
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Retention {
    /// Keep those that started at or after this time.
    pub since: Option<Timestamp>,
    /// Keep this many of the newest, and any that started in the same microsecond as the last of them.
    pub newest: Option<u64>,
}

impl Store {
    /// Deletes the executions that the retention does not keep, with their audits and the alerts of that
    /// time, and returns their number. It works in short transactions, so that recording goes on.
    pub fn prune(&self, retention: &Retention) -> Result<u64> {
        let Some(cutoff) = self.cutoff(retention)? else { return Ok(0) };
        self.delete("sandbox_audits", "timestamp", cutoff, 5_000)?;
        self.delete("sandbox_alerts", "ends_at", cutoff.min(Timestamp::now()), 50_000)?;
        self.delete("sandbox_metrics", "timestamp", cutoff, 50_000)
    }

    /// How many executions [`Store::prune`] would delete.
    pub fn prunable(&self, retention: &Retention) -> Result<u64> {
        let Some(cutoff) = self.cutoff(retention)? else { return Ok(0) };
        self.count(&Filter { until: Some(cutoff), ..Filter::default() })
    }

    fn cutoff(&self, retention: &Retention) -> Result<Option<Timestamp>> {
        let by_count = match retention.newest {
            None => None,
            Some(0) => Some(Timestamp::MAX),
            Some(count) => {
                let mut sql = self.db.sql();
                let offset = sql.bind(Param::Int((count - 1).try_into().unwrap_or(i64::MAX - 1)));
                sql.text = format!(
                    "SELECT timestamp FROM sandbox_metrics ORDER BY timestamp DESC LIMIT 1 OFFSET {offset}"
                );
                self.db.rows(&sql, |row| row.time(0))?.pop().flatten()
            }
        };
        Ok(by_count.max(retention.since))
    }

    /// Deletes about `at_once` rows to a transaction, the oldest first.
    fn delete(&self, table: &str, time: &str, cutoff: Timestamp, at_once: u64) -> Result<u64> {
        // PostgreSQL's writers do not wait for a deletion.
        let at_once = if self.db.dialect() == Dialect::Postgres { 5 * at_once } else { at_once };
        let mut sql = self.db.sql();
        let cutoff = sql.bind_edge(cutoff);
        let old = format!("FROM {table} WHERE {time} < {cutoff}");
        let last = format!("SELECT {time} {old} ORDER BY {time} LIMIT 1 OFFSET {at_once}");
        sql.text = format!("DELETE {old} AND {time} <= coalesce(({last}), {cutoff})");
        let mut total = 0;
        loop {
            let deleted = self.db.change(&sql)?;
            total += deleted;
            if deleted < at_once {
                return Ok(total);
            }
            // Long enough for a writer that polls for SQLite's lock to get it.
            thread::sleep(Duration::from_millis(5));
        }
    }
}
