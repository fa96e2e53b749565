//! The row that an execution leaves in the metrics.

use std::time::Duration;

use fuelbox_metrics::Record;
use jiff::Timestamp;

use super::{Plan, StdinLog, audit};
use crate::api::Outcome;
use crate::vm::ReplyLog;

pub(crate) fn record(
    plan: &Plan,
    outcome: &Outcome,
    stdin_log: &StdinLog,
    reply_log: Option<&ReplyLog>,
) -> Record {
    let metrics = &outcome.metrics;
    let limits = &plan.limits;
    let error = outcome.error.as_ref();
    let mut record = Record::default();
    record.execution_id = outcome.execution_id.clone();
    record.timestamp = Timestamp::now() - Duration::from_secs_f64(metrics.wall_ms / 1000.0);
    record.code_hash = outcome.code_hash.clone();
    record.code_length = plan.job.request.code.chars().count() as u64;
    record.status = outcome.status;
    record.execution_time_ms = metrics.wall_ms;
    record.memory_used_mb = metrics.memory_used_mb;
    record.memory_peak_mb = metrics.memory_peak_mb;
    record.disk_used_mb = metrics.disk_used_mb;
    record.fuel = metrics.fuel;
    record.timeout_s = limits.timeout_s;
    record.memory_mb = limits.memory_mb;
    record.output_limit_kb = limits.output_kb;
    record.disk_limit_mb = limits.disk_mb;
    record.fuel_limit = limits.fuel_cap();
    record.exit_code = outcome.exit_code;
    record.error_type = error.map(|error| error.kind.clone());
    record.error_message = error.map(|error| error.message.clone());
    record.error_line = error.and_then(|error| error.line);
    record.metadata = plan.metadata.clone();
    record.label = plan.label();
    record.cached = outcome.cached;
    record.policy = outcome.policy.clone();
    record.seed = outcome.seed;
    record.start_time = outcome.start_time;
    record.runtime = outcome.runtime.clone();
    record.image = outcome.image.clone();
    record.runtime_id = outcome.runtime_id.clone();
    record.session_id = plan.session_id.map(str::to_owned);
    record.audit = plan.job.policy.0.audit.then(|| audit::write(plan, outcome, stdin_log, reply_log));
    record
}
