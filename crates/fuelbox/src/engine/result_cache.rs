//! The result cache: outcomes of pure executions, kept on disk for policies with `cache = true`.
//!
//! An entry is a file named by its key, in the bucket of the key's first byte. Each bucket keeps itself under its
//! share of the bound by dropping what was used longest ago, so no process needs to know about the whole.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::{Instant, SystemTime};

use serde_json::json;

use crate::install::{BLOCK, Cache, digest, sha256, trim};
use crate::plan::Plan;
use crate::{Control, Outcome, Request, Status, Stream};

/// The version of an entry, which is part of its key.
const VERSION: u32 = 1;
/// 256 MB in all.
const BUCKET_BYTES: u64 = 1 << 20;

/// The place of one execution's outcome.
pub(crate) struct Place(PathBuf);

impl Place {
    /// Nothing unless the policy asks for the cache and the outcome follows from the plan alone.
    pub(crate) fn of(plan: &Plan, control: &Control, cache: &Cache) -> Option<Self> {
        let (request, terms) = (plan.request, &plan.policy.0);
        let fixed =
            request.seed.or(terms.seed).is_some() && request.start_time.or(terms.start_time).is_some();
        if !terms.cache || !fixed || plan.mounts().next().is_some() || !plan.options.functions.is_empty() {
            return None;
        }
        let settled =
            Request { id: Default::default(), metadata: Default::default(), ..plan.settled_request() };
        let packages: Vec<_> = plan.packages().map(|(_, package)| &*package.digest).collect();
        let modes = [terms.instant_sleep, plan.options.raw_buffers, control.stdin.is_some()];
        let key = json!([VERSION, plan.runtime.id(), settled, terms.name, terms.rules, packages, modes])
            .to_string();
        let key = digest([key.as_bytes()].into_iter().chain(request.buffers.iter().map(|buffer| &**buffer)));
        Some(Self(cache.dir().ok()?.join("results").join(&key[..2]).join(key)))
    }

    /// The outcome that is stored here, made this plan's own. Its output goes to the caller's callback.
    pub(crate) fn take(&self, plan: &Plan, control: &mut Control) -> Option<Outcome> {
        let started = Instant::now();
        let text = fs::read_to_string(&self.0).ok().filter(|_| !control.cancel.is_cancelled())?;
        let (_, stored) = text.split_once('\n').filter(|(sum, stored)| *sum == sha256(stored.as_bytes()))?;
        let stored: Outcome = serde_json::from_str(stored).ok()?;
        let _ =
            File::options().append(true).open(&self.0).and_then(|file| file.set_modified(SystemTime::now()));
        let mut outcome = Outcome {
            id: plan.request.id.clone(),
            execution_id: plan.execution_id.clone(),
            cached: true,
            ..stored
        };
        outcome.metrics.wall_ms = started.elapsed().as_micros() as f64 / 1000.0;
        if let Some(callback) = &mut control.on_output {
            let streams =
                [(Stream::Stdout, outcome.stdout_bytes()), (Stream::Stderr, outcome.stderr_bytes())];
            streams
                .into_iter()
                .filter(|(_, bytes)| !bytes.is_empty())
                .for_each(|(to, bytes)| callback(to, bytes));
        }
        Some(outcome)
    }

    /// Stores the outcome, if another run would give the same. A cache that cannot be written only warns.
    pub(crate) fn keep(&self, plan: &Plan, outcome: &Outcome) {
        let by_chance = matches!(outcome.status, Status::Timeout | Status::Cancelled) || plan.tape.was_read();
        if by_chance || !outcome.buffers.is_empty() {
            return;
        }
        let stored =
            serde_json::to_string(outcome).ok().filter(|text| text.len() as u64 + BLOCK <= BUCKET_BYTES);
        if let Some(Err(error)) = stored.map(|stored| self.write(&stored)) {
            tracing::warn!("cannot add to the result cache at {}: {error}", self.0.display());
        }
    }

    fn write(&self, stored: &str) -> io::Result<()> {
        let bucket = self.0.with_file_name("");
        fs::create_dir_all(&bucket)?;
        let mut file = tempfile::NamedTempFile::new_in(&bucket)?;
        file.write_all(format!("{}\n{stored}", sha256(stored.as_bytes())).as_bytes())?;
        file.persist(&self.0).map_err(|failure| failure.error)?;
        trim(&bucket, BUCKET_BYTES)
    }
}
