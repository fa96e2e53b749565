//! Reading records and alerts from the store.

use crate::db::{COLUMNS, Param, read_record};
use crate::error::{Error, Result};
use crate::filter::starts_with;
use crate::{Alert, Filter, Record, Store, alerts};

const DEFAULT_LIMIT: usize = 50;

impl Store {
    /// Returns the executions that match the filter, newest first, without their audits.
    pub fn history(&self, filter: &Filter) -> Result<Vec<Record>> {
        let mut sql = self.db.sql();
        let conditions = filter.conditions(&mut sql);
        let limit =
            sql.bind(Param::Int(filter.limit.unwrap_or(DEFAULT_LIMIT).try_into().unwrap_or(i64::MAX)));
        sql.text = format!(
            "{} WHERE {conditions} ORDER BY timestamp DESC, execution_id DESC LIMIT {limit}",
            select_records()
        );
        self.db.query_rows(&sql, read_record)
    }

    /// Returns the execution with this id, or else the only one whose id starts with it. The record includes
    /// its audit.
    pub fn get(&self, id: &str) -> Result<Option<Record>> {
        let mut sql = self.db.sql();
        let exact = sql.bind(id);
        sql.text = format!("{} WHERE execution_id = {exact}", select_records());
        let mut found = self.db.query_rows(&sql, read_record)?;
        if found.is_empty() {
            let start = starts_with(&mut sql, "execution_id", &id.to_ascii_lowercase());
            sql.text = format!("{} WHERE {start} LIMIT 2", select_records());
            found = self.db.query_rows(&sql, read_record)?;
        }
        let Some(mut record) = found.pop() else { return Ok(None) };
        if !found.is_empty() {
            return Err(Error::AmbiguousId(id.to_owned()));
        }

        let mut sql = self.db.sql();
        let id = sql.bind(record.execution_id.as_str());
        sql.text = format!("SELECT audit FROM sandbox_audits WHERE execution_id = {id}");
        self.db.query(&sql, &mut |row| {
            record.audit = row.bytes(0).map(|audit| String::from_utf8_lossy(audit).into_owned());
        })?;
        Ok(Some(record))
    }

    /// Returns at most `limit` alerts: the active ones first, and within each group the newest first.
    pub fn alerts(&self, limit: usize) -> Result<Vec<Alert>> {
        let stored = alerts::list_stored(&*self.db, limit)?;
        Ok(self.location.outage().into_iter().chain(stored).take(limit).collect())
    }
}

fn select_records() -> String {
    let names: Vec<_> = COLUMNS.iter().map(|column| column.name).collect();
    format!("SELECT {} FROM sandbox_metrics", names.join(", "))
}
