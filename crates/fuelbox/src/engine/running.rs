//! The executions that are under way.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Instant;

use schemars::JsonSchema;
use serde::Serialize;

use crate::Limits;
use crate::limits::MB;
use crate::memory::fork::lock_unless_orphaned;
use crate::plan::Plan;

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

/// Where a run shows what it has used, for other threads to read.
#[derive(Default)]
pub(crate) struct Gauge {
    /// Not set while it waits for its guest or image.
    pub(crate) started: OnceLock<Instant>,
    fuel: AtomicU64,
    memory: AtomicUsize,
}

impl Gauge {
    pub(crate) fn set(&self, fuel: u64, memory: usize) {
        self.fuel.store(fuel, Relaxed);
        self.memory.store(memory, Relaxed);
    }
}

struct Entry {
    running: Running,
    gauge: Arc<Gauge>,
}

#[derive(Default)]
pub(crate) struct Board(Mutex<BTreeMap<String, Entry>>);

/// Takes an execution off the board when it is dropped.
pub(crate) struct Listed<'a> {
    board: &'a Board,
    id: &'a str,
}

impl Board {
    pub(crate) fn list<'a>(&'a self, plan: &'a Plan) -> Listed<'a> {
        let running = Running {
            execution_id: plan.execution_id.clone(),
            label: plan.label(),
            code_hash: plan.code_hash.clone(),
            policy: plan.policy.name().to_owned(),
            session_id: plan.session.map(str::to_owned),
            wall_ms: 0.0,
            fuel: 0,
            memory_used_mb: 0.0,
            limits: plan.limits,
        };
        let entry = Entry { running, gauge: Arc::clone(&plan.gauge) };
        lock_unless_orphaned(&self.0).map(|mut entries| entries.insert(plan.execution_id.clone(), entry));
        Listed { board: self, id: &plan.execution_id }
    }

    pub(crate) fn running(&self) -> Vec<Running> {
        let entries = lock_unless_orphaned(&self.0);
        let now = |entry: &Entry| {
            Some(Running {
                wall_ms: entry.gauge.started.get()?.elapsed().as_micros() as f64 / 1000.0,
                fuel: entry.gauge.fuel.load(Relaxed),
                memory_used_mb: entry.gauge.memory.load(Relaxed) as f64 / MB,
                ..entry.running.clone()
            })
        };
        entries.iter().flat_map(|entries| entries.values()).filter_map(now).collect()
    }
}

impl Drop for Listed<'_> {
    fn drop(&mut self) {
        lock_unless_orphaned(&self.board.0).map(|mut entries| entries.remove(self.id));
    }
}
