//! Splits a table scan into partitions, one for each processor.

use std::ops::Range;
use std::thread;

use crate::Filter;
use crate::db::{Database, Dialect, Sql};
use crate::error::Result;

const MAX_PARTITIONS: usize = 4;
/// A SQLite scan of fewer rows than this is not worth splitting across threads.
const MIN_ROWS: i64 = 20_000;
/// A PostgreSQL table of fewer pages than this is aggregated by the server, which is fast enough.
const MIN_PAGES: i64 = 2048;
/// If the ids of the matching rows are farther apart than this on average, an index finds the rows faster
/// than a scan of the id range.
const MAX_SPACING: i64 = 16;

/// Returns queries for `columns` that together read each matching row exactly once. Returns `None` if the
/// server should aggregate the rows itself.
pub(super) fn queries(db: &dyn Database, filter: &Filter, columns: &str) -> Result<Option<Vec<Sql>>> {
    let conditions: Vec<_> = match db.dialect() {
        Dialect::Sqlite => match id_range(db, filter)? {
            Some(id_range) => split(id_range)
                .map(|id_range| format!("AND id >= {} AND id < {}", id_range.start, id_range.end))
                .collect(),
            None => vec![String::new()],
        },
        Dialect::Postgres => {
            let Some(pages) = pages(db)? else { return Ok(None) };
            let first_ctid = |page: i64| format!("'({page},0)'");
            split(pages)
                .map(|pages| {
                    format!("AND ctid >= {} AND ctid < {}", first_ctid(pages.start), first_ctid(pages.end))
                })
                .collect()
        }
    };
    Ok(Some(conditions.iter().map(|condition| filter.select(db.dialect(), columns, condition)).collect()))
}

/// Splits a range into nearly equal ranges, one for each processor.
fn split(whole: Range<i64>) -> impl Iterator<Item = Range<i64>> {
    let partitions =
        thread::available_parallelism().map_or(1, |count| count.get().min(MAX_PARTITIONS)) as i64;
    let boundary = move |partition| {
        if partition == partitions {
            whole.end
        } else {
            whole.start + (whole.end - whole.start) / partitions * partition
        }
    };
    (0..partitions).map(move |partition| boundary(partition)..boundary(partition + 1))
}

/// Returns the range of ids of the rows in the filter's period, if there are many rows and their ids are
/// dense.
fn id_range(db: &dyn Database, filter: &Filter) -> Result<Option<Range<i64>>> {
    let period = Filter { since: filter.since, until: filter.until, ..Filter::default() };
    let mut sql = period.select(Dialect::Sqlite, "min(id), max(id), count(*)", "");
    // Without a period, two index lookups find the range. The ids are assumed to be dense, to avoid counting
    // the rows.
    if period == Filter::default() {
        sql.text =
            "SELECT (SELECT min(id) FROM sandbox_metrics), (SELECT max(id) FROM sandbox_metrics)".into();
    }
    let found = db.query_rows(&sql, |row| {
        let id_range = row.int(0)?..row.int(1)?.checked_add(1)?;
        let span = id_range.end.checked_sub(id_range.start)?;
        let rows = row.int(2).unwrap_or(span);
        (rows >= MIN_ROWS && span / rows <= MAX_SPACING).then_some(id_range)
    });
    Ok(found?.pop().flatten())
}

/// Returns the range of the table's pages, if the table is large and on this machine. A table with child
/// tables gives `None`, because its own pages do not hold all its rows.
fn pages(db: &dyn Database) -> Result<Option<Range<i64>>> {
    if !db.is_local() {
        return Ok(None);
    }
    let mut sql = db.sql();
    sql.text = "SELECT pg_relation_size(oid) / current_setting('block_size')::int8 FROM pg_class
                WHERE oid = 'sandbox_metrics'::regclass AND NOT relhassubclass"
        .into();
    let count = db.query_rows(&sql, |row| row.int(0))?.pop().flatten();
    Ok(count.filter(|count| *count >= MIN_PAGES).map(|count| 0..count))
}
