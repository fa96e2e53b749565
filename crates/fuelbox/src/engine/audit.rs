//! Storing a request whole, and running it again.

use std::collections::{BTreeMap, VecDeque};
use std::io::{self, Read};
use std::sync::{Arc, Mutex};

use fuelbox_metrics::Store;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::install::{digest, sha256};
use crate::plan::Plan;
use crate::policy::{Rules, Terms};
use crate::sandbox::lock;
use crate::{Bytes, Control, Engine, Error, Options, Outcome, Policy, Request, Result, Status};

/// The newest version of [`Audit`].
const VERSION: u32 = 1;
/// A request, or a streamed stdin, that is larger than this is not stored.
const MAX_BYTES: usize = 48 << 20;

/// What the `audit` column holds, as JSON.
#[derive(Serialize, Deserialize)]
struct Audit {
    version: u32,
    /// With its limits, seed and start time filled in.
    request: Option<Request>,
    buffers: Vec<Bytes>,
    /// If stdin was a stream, what each read of it gave.
    stdin_reads: Option<VecDeque<Bytes>>,
    rules: Rules,
    real_sleep: bool,
    raw_buffers: bool,
    /// Why it cannot be replayed.
    obstacle: Option<String>,
    outcome: BTreeMap<String, Value>,
}

/// The result of running an audited execution again.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Replay {
    /// The id of the original execution.
    pub execution_id: String,
    /// Whether status, exit code, output, result, error, files, figures, fuel, memory and disk were all the same.
    pub matched: bool,
    /// Each of them that was not, with what was recorded and what came now. Long ones are given by SHA-256.
    pub differences: BTreeMap<String, [Value; 2]>,
    /// The outcome of the new run.
    pub outcome: Outcome,
}

/// What a program has read from a streamed stdin. The size of each read matters to its fuel.
#[derive(Default, Clone)]
pub(crate) struct Tape(Arc<Mutex<Option<Reads>>>);

#[derive(Default)]
struct Reads {
    each: VecDeque<Bytes>,
    weight: usize,
}

impl Tape {
    pub(crate) fn record(&self, reader: Box<dyn Read + Send>) -> Box<dyn Read + Send> {
        *lock(&self.0) = Some(Reads::default());
        Box::new(Recording(reader, self.clone()))
    }

    pub(crate) fn was_read(&self) -> bool {
        lock(&self.0).as_ref().is_some_and(|reads| !reads.each.is_empty())
    }
}

struct Recording(Box<dyn Read + Send>, Tape);

impl Read for Recording {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.0.read(buffer);
        let count = *read.as_ref().unwrap_or(&0);
        if let Some(reads) = lock(&self.1.0).as_mut().filter(|reads| reads.weight <= MAX_BYTES) {
            reads.each.push_back(buffer[..count].to_vec().into());
            reads.weight += count + 64;
        }
        read
    }
}

struct Playback(VecDeque<Bytes>);

impl Read for Playback {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        (&*self.0.pop_front().unwrap_or_default()).read(buffer)
    }
}

/// The parts of an outcome that a replay must reproduce.
fn fingerprint(outcome: &Outcome) -> BTreeMap<String, Value> {
    let hash = |value: Value| sha256(value.to_string().as_bytes());
    let files = outcome.files.iter().flat_map(|(name, content)| [name.as_bytes(), content]);
    let buffers = digest(outcome.buffers.iter().map(|buffer| &**buffer));
    let parts = [
        ("status", json!(outcome.status)),
        ("exit_code", json!(outcome.exit_code)),
        ("stdout", json!(sha256(outcome.stdout_bytes()))),
        ("stderr", json!(sha256(outcome.stderr_bytes()))),
        ("result", json!(hash(json!([outcome.result, buffers])))),
        ("error", json!(hash(json!(outcome.error)))),
        ("files", json!(digest(files))),
        ("deleted", json!(digest(&outcome.deleted))),
        ("displays", json!(digest(outcome.displays.iter().map(|figure| &*figure.data)))),
        ("fuel", json!(outcome.metrics.fuel)),
        ("memory_used_mb", json!(outcome.metrics.memory_used_mb)),
        ("disk_used_mb", json!(outcome.metrics.disk_used_mb)),
    ];
    parts.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
}

pub(crate) fn write(plan: &Plan, outcome: &Outcome) -> String {
    let (request, terms) = (plan.request, &plan.policy.0);
    let reads = lock(&plan.tape.0).take();
    let data =
        request.files.values().chain(&request.buffers).chain([&request.stdin]).map(|bytes| bytes.len());
    let fits = request.code.len() + data.sum::<usize>() + reads.as_ref().map_or(0, |reads| reads.weight)
        <= MAX_BYTES;
    let obstacles = [
        (!fits, "its input was over 48 MB, and was not stored"),
        (plan.session.is_some(), "it was a turn of a session, and depends on the turns before it"),
        (plan.options.workspace.is_some(), "it ran a plugin, whose files are not stored"),
        (plan.mounts().next().is_some(), "it had a mount, and the files there are not stored"),
        (plan.packages().next().is_some(), "it had added packages, which are not stored"),
        (!plan.options.functions.is_empty(), "it had host functions, whose replies are not stored"),
        (
            outcome.status == Status::Timeout,
            "it ran out of time, and where that happens depends on the machine",
        ),
        (
            outcome.status == Status::Cancelled,
            "it was cancelled, and where that happens depends on the caller",
        ),
    ];
    let audit = Audit {
        version: VERSION,
        request: fits.then(|| plan.settled_request()),
        buffers: if fits { request.buffers.clone() } else { Vec::new() },
        stdin_reads: reads.filter(|_| fits).map(|reads| reads.each),
        rules: terms.rules.clone(),
        real_sleep: !terms.instant_sleep,
        raw_buffers: plan.options.raw_buffers,
        obstacle: obstacles.into_iter().find(|(holds, _)| *holds).map(|(_, why)| why.to_owned()),
        outcome: fingerprint(outcome),
    };
    serde_json::to_string(&audit).unwrap_or_default()
}

impl Engine {
    /// Runs an audited execution again, with its seed and start time, and compares. The replay is not recorded.
    ///
    /// `id` is an `execution_id`, or a prefix that only one has. If it cannot be replayed, the error says why.
    pub fn replay(&self, id: &str) -> Result<Replay> {
        self.flush();
        let found = Store::open(&self.database()?).and_then(|store| store.get(id)).map_err(Error::host)?;
        let record = found
            .ok_or_else(|| Error::request(format!("no execution has the id {id}; see `fuelbox history`")))?;
        let cannot = |why: &str| Error::request(format!("cannot replay {}: {why}", record.execution_id));

        let text = record.audit.as_deref().ok_or_else(|| {
            cannot("it was not audited, so only hashes were stored. Use a policy with `audit = true`, such as `agent`")
        })?;
        let audit = serde_json::from_str::<Audit>(text).ok().filter(|audit| audit.version <= VERSION);
        let audit = audit.ok_or_else(|| cannot("its audit is damaged, or from a newer Fuelbox"))?;
        let (None, Some(request)) = (&audit.obstacle, audit.request) else {
            return Err(cannot(audit.obstacle.as_deref().unwrap_or("its audit has no request")));
        };
        let (then, now) = (&record.runtime_id, request.runtime().map_err(|flaw| cannot(&flaw.message))?.id());
        if then != now {
            return Err(cannot(&format!(
                "it ran on the runtime {then}, and this is {now}; use the Fuelbox that ran it"
            )));
        }

        let policy = Policy(Arc::new(Terms {
            name: record.policy.clone(),
            rules: audit.rules,
            instant_sleep: !audit.real_sleep,
            ..Terms::default()
        }));
        let options = Options::new().policy(policy).record(false).raw_buffers(audit.raw_buffers);
        let control = Control {
            stdin: audit.stdin_reads.map(|reads| Box::new(Playback(reads)) as _),
            ..Control::new()
        };
        let outcome = self.run_with(&Request { buffers: audit.buffers, ..request }, &options, control)?;
        let mut now = fingerprint(&outcome);
        let pairs = audit.outcome.into_iter().map(|(name, then)| {
            let now = now.remove(&name).unwrap_or_default();
            (name, [then, now])
        });
        let differences: BTreeMap<_, _> = pairs.filter(|(_, [then, now])| then != now).collect();
        Ok(Replay {
            execution_id: record.execution_id,
            matched: differences.is_empty(),
            differences,
            outcome,
        })
    }
}
