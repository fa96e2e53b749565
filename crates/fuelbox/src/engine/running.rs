//! The executions that are under way.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use fuelbox_fork::ForkSafeMutex;
use schemars::JsonSchema;
use serde::Serialize;

use super::Plan;
use crate::api::Limits;
use crate::util::{MB, milliseconds};
use crate::vm::Gauge;

/// An execution that is under way, and what it has used so far.
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Running {
    /// The id that its outcome will have.
    pub execution_id: String,
    /// The request's `id`, as text.
    pub label: Option<String>,
    /// SHA-256 of the source, in hex.
    pub code_hash: String,
    /// The name of the policy.
    pub policy: String,
    /// The session that it is a turn of.
    pub session_id: Option<String>,
    /// Wall time so far.
    pub wall_ms: f64,
    /// Fuel so far, or a little less.
    pub fuel: u64,
    /// Growth of memory so far.
    pub memory_used_mb: f64,
    /// Its limits. All five are set.
    pub limits: Limits,
}

/// The executions that are under way, by their ids, which sort by time.
#[derive(Default)]
pub(super) struct Registry(ForkSafeMutex<BTreeMap<String, Entry>>);

struct Entry {
    running: Running,
    gauge: Arc<Gauge>,
}

/// Takes an execution out of the registry when it is dropped.
pub(super) struct Registration<'a> {
    registry: &'a Registry,
    id: &'a str,
}

impl Registry {
    pub(super) fn register<'a>(&'a self, plan: &'a Plan, gauge: &Arc<Gauge>) -> Registration<'a> {
        let running = Running {
            execution_id: plan.execution_id.clone(),
            label: plan.label(),
            code_hash: plan.job.code_hash.clone(),
            policy: plan.job.policy.name().to_owned(),
            session_id: plan.session_id.map(str::to_owned),
            wall_ms: 0.0,
            fuel: 0,
            memory_used_mb: 0.0,
            limits: plan.limits.into(),
        };
        self.0.with(|entries| {
            entries.insert(plan.execution_id.clone(), Entry { running, gauge: Arc::clone(gauge) })
        });
        Registration { registry: self, id: &plan.execution_id }
    }

    /// Those that have started, with what they have used by now.
    pub(super) fn list(&self) -> Vec<Running> {
        let by_now = |Entry { running, gauge }: &Entry| {
            Some(Running {
                wall_ms: milliseconds(gauge.started.get()?.elapsed()),
                fuel: gauge.fuel.load(Relaxed),
                memory_used_mb: gauge.memory_growth.load(Relaxed) as f64 / MB,
                ..running.clone()
            })
        };
        self.0.with(|entries| entries.values().filter_map(by_now).collect())
    }
}

impl Drop for Registration<'_> {
    fn drop(&mut self) {
        self.registry.0.with(|entries| entries.remove(self.id));
    }
}
