//! Cuts a pass over the table into parts, one for each processor.

use std::ops::Range;
use std::thread;

use crate::Filter;
use crate::db::{Database, Dialect, Sql};
use crate::error::Result;

const MAX_PARTS: usize = 4;
/// Fewer rows are not worth a thread.
const MIN_ROWS: i64 = 20_000;
/// A smaller table is quickly summed up by its server.
const MIN_PAGES: i64 = 2048;
/// Rows that lie farther apart than this are quicker to find through an index.
const MAX_SPACING: i64 = 16;

/// Queries for `columns` that between them read each row that passes the filter once. `None` where the rows
/// are better left on their server.
pub(super) fn queries(db: &dyn Database, filter: &Filter, columns: &str) -> Result<Option<Vec<Sql>>> {
    let conditions: Vec<_> = match db.dialect() {
        Dialect::Sqlite => match ids(db, filter)? {
            Some(ids) => {
                cut(ids).map(|ids| format!("AND id >= {} AND id < {}", ids.start, ids.end)).collect()
            }
            None => vec![String::new()],
        },
        Dialect::Postgres => {
            let Some(pages) = pages(db)? else { return Ok(None) };
            let place = |page: i64| format!("'({page},0)'");
            cut(pages)
                .map(|pages| format!("AND ctid >= {} AND ctid < {}", place(pages.start), place(pages.end)))
                .collect()
        }
    };
    Ok(Some(conditions.iter().map(|condition| filter.select(db.dialect(), columns, condition)).collect()))
}

fn cut(whole: Range<i64>) -> impl Iterator<Item = Range<i64>> {
    let parts = thread::available_parallelism().map_or(1, |count| count.get().min(MAX_PARTS)) as i64;
    let edge = move |part| {
        if part == parts { whole.end } else { whole.start + (whole.end - whole.start) / parts * part }
    };
    (0..parts).map(move |part| edge(part)..edge(part + 1))
}

/// The ids of the rows in the filter's period, if there are many and they lie close together.
fn ids(db: &dyn Database, filter: &Filter) -> Result<Option<Range<i64>>> {
    let period = Filter { since: filter.since, until: filter.until, ..Filter::default() };
    let mut sql = period.select(Dialect::Sqlite, "min(id), max(id), count(*)", "");
    if period == Filter::default() {
        sql.text =
            "SELECT (SELECT min(id) FROM sandbox_metrics), (SELECT max(id) FROM sandbox_metrics)".into();
    }
    let found = db.rows(&sql, |row| {
        let ids = row.int(0)?..row.int(1)?.checked_add(1)?;
        let span = ids.end.checked_sub(ids.start)?;
        let rows = row.int(2).unwrap_or(span);
        (rows >= MIN_ROWS && span / rows <= MAX_SPACING).then_some(ids)
    });
    Ok(found?.pop().flatten())
}

/// The pages of a large table on this machine. One that others inherit from has more than its own.
fn pages(db: &dyn Database) -> Result<Option<Range<i64>>> {
    if !db.is_local() {
        return Ok(None);
    }
    let mut sql = db.sql();
    sql.text = "SELECT pg_relation_size(oid) / current_setting('block_size')::int8 FROM pg_class
                WHERE oid = 'sandbox_metrics'::regclass AND NOT relhassubclass"
        .into();
    let count = db.rows(&sql, |row| row.int(0))?.pop().flatten();
    Ok(count.filter(|count| *count >= MIN_PAGES).map(|count| 0..count))
}
