//! Deleting old records.

use std::thread;
use std::time::Duration;

use jiff::Timestamp;

use crate::db::{Dialect, Param};
use crate::error::Result;
use crate::{Filter, Store};

/// Says which executions to keep. An execution is deleted if it fails either condition; the default keeps
/// all.
#[non_exhaustive]
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Retention {
    /// Keep the executions that started at or after this time.
    pub since: Option<Timestamp>,
    /// Keep this many of the newest executions, and any that started in the same microsecond as the oldest of
    /// those.
    pub newest: Option<u64>,
}

impl Store {
    /// Deletes the executions that the retention does not keep, and returns their number. Their audits, and
    /// the alerts that ended in the same period, are deleted too. It uses short transactions, so that
    /// recording can continue.
    pub fn prune(&self, retention: &Retention) -> Result<u64> {
        let Some(cutoff) = self.cutoff(retention)? else { return Ok(0) };
        self.delete("sandbox_audits", "timestamp", cutoff, 5_000)?;
        self.delete("sandbox_alerts", "ends_at", cutoff.min(Timestamp::now()), 50_000)?;
        self.delete("sandbox_metrics", "timestamp", cutoff, 50_000)
    }

    /// Returns the number of executions that [`Store::prune`] would delete.
    pub fn prunable(&self, retention: &Retention) -> Result<u64> {
        let Some(cutoff) = self.cutoff(retention)? else { return Ok(0) };
        self.count(&Filter { until: Some(cutoff), ..Filter::default() })
    }

    /// Returns the time before which executions are deleted, or `None` if all are kept.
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
                self.db.query_rows(&sql, |row| row.time(0))?.pop().flatten()
            }
        };
        Ok(by_count.max(retention.since))
    }

    /// Deletes the rows of `table` whose `time` column is before `cutoff`, oldest first, and about
    /// `batch_rows` per transaction.
    fn delete(&self, table: &str, time: &str, cutoff: Timestamp, batch_rows: u64) -> Result<u64> {
        // PostgreSQL can take larger batches, because a deletion does not block its writers.
        let batch_rows = if self.db.dialect() == Dialect::Postgres { 5 * batch_rows } else { batch_rows };
        let mut sql = self.db.sql();
        let cutoff = sql.bind_time_bound(cutoff);
        let old = format!("FROM {table} WHERE {time} < {cutoff}");
        let last = format!("SELECT {time} {old} ORDER BY {time} LIMIT 1 OFFSET {batch_rows}");
        sql.text = format!("DELETE {old} AND {time} <= coalesce(({last}), {cutoff})");
        let mut total = 0;
        loop {
            let deleted = self.db.execute_exclusive(&sql)?;
            total += deleted;
            if deleted < batch_rows {
                return Ok(total);
            }
            // Pause long enough for a writer that is polling for SQLite's lock to get it.
            thread::sleep(Duration::from_millis(5));
        }
    }
}
