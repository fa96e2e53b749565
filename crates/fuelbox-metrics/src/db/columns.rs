//! How a record maps to the columns of `sandbox_metrics`.

use jiff::Timestamp;

use super::Row;
use crate::{Record, Status};

/// A column, and the function that gets its value from a record.
pub(crate) struct Column {
    pub(crate) name: &'static str,
    pub(super) value: Getter,
}

pub(super) enum Getter {
    Bool(fn(&Record) -> bool),
    Int(fn(&Record) -> Option<i64>),
    Float(fn(&Record) -> f64),
    Text(fn(&Record) -> Option<&str>),
    Time(fn(&Record) -> Timestamp),
    /// A time stored as text. PostgreSQL's timestamps have no nanoseconds, and a replay needs them.
    ExactTime(fn(&Record) -> Timestamp),
    Metadata,
}

const fn column(name: &'static str, value: Getter) -> Column {
    Column { name, value }
}

/// Every column but `id` and `created_at`, in the order in which [`read_record`] expects them.
pub(crate) const COLUMNS: &[Column] = {
    use Getter::{Bool, ExactTime, Float, Int, Metadata, Text, Time};
    &[
        column("execution_id", Text(|r| Some(&r.execution_id))),
        column("timestamp", Time(|r| r.timestamp)),
        column("code_hash", Text(|r| Some(&r.code_hash))),
        column("code_length", Int(|r| Some(r.code_length.min(i32::MAX as u64) as i64))),
        column("status", Text(|r| Some(r.status.as_str()))),
        column("success", Bool(|r| r.status == Status::Success)),
        column("execution_time_ms", Float(|r| r.execution_time_ms)),
        column("memory_used_mb", Float(|r| r.memory_used_mb)),
        column("memory_peak_mb", Float(|r| r.memory_peak_mb)),
        column("timeout_limit_s", Int(|r| Some(rounded_up(r.timeout_s)))),
        column("memory_limit_mb", Int(|r| Some(rounded_up(r.memory_mb)))),
        column("error_type", Text(|r| r.error_type.as_deref())),
        column("error_message", Text(|r| r.error_message.as_deref())),
        column("metadata", Metadata),
        column("fuel", Int(|r| Some(saturated(r.fuel)))),
        column("fuel_limit", Int(|r| r.fuel_limit.map(saturated))),
        column("disk_used_mb", Float(|r| r.disk_used_mb)),
        column("timeout_s", Float(|r| r.timeout_s)),
        column("memory_mb", Float(|r| r.memory_mb)),
        column("output_limit_kb", Float(|r| r.output_limit_kb)),
        column("disk_limit_mb", Float(|r| r.disk_limit_mb)),
        column("exit_code", Int(|r| r.exit_code.map(i64::from))),
        column("error_line", Int(|r| r.error_line.map(i64::from))),
        column("label", Text(|r| r.label.as_deref())),
        column("policy", Text(|r| Some(&r.policy))),
        column("seed", Int(|r| Some(r.seed.cast_signed()))),
        column("start_time", ExactTime(|r| r.start_time)),
        column("runtime", Text(|r| Some(&r.runtime))),
        column("image", Text(|r| Some(&r.image))),
        column("runtime_id", Text(|r| Some(&r.runtime_id))),
        column("session_id", Text(|r| r.session_id.as_deref())),
        column("cached", Bool(|r| r.cached)),
    ]
};

fn rounded_up(limit: f64) -> i64 {
    i64::from(limit.ceil() as i32)
}

fn saturated(number: u64) -> i64 {
    i64::try_from(number).unwrap_or(i64::MAX)
}

/// Reads a row of [`COLUMNS`]. Any value may be null in a row that was already in a table when Fuelbox
/// adopted it.
pub(crate) fn read_record(row: &dyn Row) -> Record {
    let text = |column| row.text(column).map(str::to_owned);
    let float = |column| row.float(column).unwrap_or_default();
    let count = |column| row.int(column).and_then(|number| u64::try_from(number).ok());
    let timestamp = row.time(1).unwrap_or_default();
    Record {
        execution_id: text(0).unwrap_or_default(),
        timestamp,
        code_hash: text(2).unwrap_or_default(),
        code_length: count(3).unwrap_or_default(),
        status: Status::from_stored(row.text(4).unwrap_or_default()),
        execution_time_ms: float(6),
        memory_used_mb: float(7),
        memory_peak_mb: float(8),
        error_type: text(11),
        error_message: text(12),
        metadata: row.text(13).and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default(),
        fuel: count(14).unwrap_or_default(),
        fuel_limit: count(15),
        disk_used_mb: float(16),
        timeout_s: row.float(17).unwrap_or_else(|| float(9)),
        memory_mb: row.float(18).unwrap_or_else(|| float(10)),
        output_limit_kb: float(19),
        disk_limit_mb: float(20),
        exit_code: row.int(21).and_then(|code| code.try_into().ok()),
        error_line: row.int(22).and_then(|line| line.try_into().ok()),
        label: text(23),
        policy: text(24).unwrap_or_default(),
        seed: row.int(25).unwrap_or_default().cast_unsigned(),
        start_time: row.text(26).and_then(|time| time.parse().ok()).unwrap_or(timestamp),
        runtime: text(27).unwrap_or_default(),
        image: text(28).unwrap_or_default(),
        runtime_id: text(29).unwrap_or_default(),
        session_id: text(30),
        cached: row.int(31) == Some(1),
        audit: None,
    }
}
