//! Which executions a question is about.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::Status;
use crate::db::{Dialect, Param, Sql};
use crate::record::without_nul;

/// Which executions a question is about. All of its conditions must hold; the default has none.
#[non_exhaustive]
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Filter {
    /// Started at or after this time.
    pub since: Option<Timestamp>,
    /// Started before this time.
    pub until: Option<Timestamp>,
    /// Ended with one of these statuses. Empty allows any.
    pub statuses: Vec<Status>,
    /// Has each of these keys at the top of its metadata, with this value. `"7"` finds the text and the
    /// number, and `"true"` the text and the boolean.
    pub metadata: BTreeMap<String, String>,
    /// Has a code hash that starts with this.
    pub code_hash: Option<String>,
    /// Comes after this execution in the history. Give the last id of a page to get the next one.
    pub before: Option<String>,
    /// The most rows that the history returns: 50 unless set. Statistics ignore it.
    pub limit: Option<usize>,
}

impl Filter {
    /// A query for `columns` of the rows that pass. `rest` follows the last condition.
    pub(crate) fn select(&self, dialect: Dialect, columns: &str, rest: &str) -> Sql {
        let mut sql = Sql::new(dialect);
        let conditions = self.conditions(&mut sql);
        sql.text = format!("SELECT {columns} FROM sandbox_metrics WHERE {conditions} {rest}");
        sql
    }

    /// The conditions as SQL, with their values bound in `sql`.
    pub(crate) fn conditions(&self, sql: &mut Sql) -> String {
        let mut all = vec!["TRUE".to_owned()];
        all.extend(self.since.map(|since| format!("timestamp >= {}", sql.bind_edge(since))));
        all.extend(self.until.map(|until| format!("timestamp < {}", sql.bind_edge(until))));
        if !self.statuses.is_empty() {
            let names: Vec<_> = self.statuses.iter().map(|status| format!("'{status}'")).collect();
            all.push(format!("status IN ({})", names.join(", ")));
        }
        if let Some(prefix) = &self.code_hash {
            all.push(starts_with(sql, "code_hash", &prefix.to_ascii_lowercase()));
        }
        for (key, value) in &self.metadata {
            let (key, value) = (without_nul(key), without_nul(value));
            all.push(match sql.dialect {
                Dialect::Sqlite => sqlite_metadata(sql, &key, &value),
                Dialect::Postgres => postgres_metadata(sql, &key, &value),
            });
        }
        if let Some(id) = &self.before {
            let id = sql.bind(id.as_str());
            let time = format!("(SELECT timestamp FROM sandbox_metrics WHERE execution_id = {id})");
            all.push(format!("timestamp <= {time} AND (timestamp < {time} OR execution_id < {id})"));
        }
        all.join(" AND ")
    }
}

/// A test for a prefix that can use the column's index.
pub(crate) fn starts_with(sql: &mut Sql, column: &str, prefix: &str) -> String {
    let low = sql.bind(prefix);
    match sql.dialect {
        Dialect::Sqlite => format!("{column} >= {low} AND {column} < {low} || char(0x10ffff)"),
        // In an adopted table's collation, a prefix is no range; but a whole SHA-256 needs none.
        Dialect::Postgres if prefix.len() == 64 => format!("{column} = {low}"),
        Dialect::Postgres => format!("starts_with({column}, {low})"),
    }
}

fn postgres_metadata(sql: &mut Sql, key: &str, value: &str) -> String {
    let mut is =
        |value: Value| format!("metadata @> {}::jsonb", sql.bind(json!({key: value}).to_string().as_str()));
    match serde_json::from_str(value) {
        Ok(other @ (Value::Bool(_) | Value::Null | Value::Number(_))) => {
            format!("({} OR {})", is(value.into()), is(other))
        }
        _ => is(value.into()),
    }
}

/// A search of the JSON text comes before each look into it, since that is several times quicker. The search
/// allows for the spaces and escapes that another program's JSON may have.
fn sqlite_metadata(sql: &mut Sql, key: &str, value: &str) -> String {
    let path = sql.bind(format!("$.{}", Value::from(key)).as_str());
    let is = |types: &str, value: &str| {
        format!("metadata ->> {path} IS {value} AND json_type(metadata, {path}) IN ({types})")
    };
    let other = match serde_json::from_str(value) {
        Ok(json @ (Value::Bool(_) | Value::Null)) => {
            Some((json.to_string(), is(&format!("'{json}'"), &json.to_string())))
        }
        Ok(Value::Number(number)) => {
            // 7 and 7.0 are equal, and both hold a 7. Other numbers may have been written with an exponent.
            let digits = number.as_u64().filter(|whole| *whole < 1_000_000).map(|whole| whole.to_string());
            let float = Param::Float(number.as_f64().unwrap_or_default());
            let number = sql.bind(number.as_i64().map_or(float, Param::Int));
            Some((digits.unwrap_or_default(), is("'integer', 'real'", &number)))
        }
        _ => None,
    };
    let (clue, other) = other.unwrap_or_else(|| (value.into(), "FALSE".into()));
    let clue: String = clue.chars().take_while(|c| !"*?[".contains(*c)).take(64).collect();
    let (pattern, text) = (sql.bind(format!("*{clue}*").as_str()), is("'text'", &sql.bind(value)));
    format!(
        r"CASE WHEN (metadata GLOB {pattern} OR metadata GLOB '*\*') AND json_valid(metadata)
          THEN {text} OR {other} END"
    )
}
