//! A request and its policy, with every choice made.

use std::sync::Arc;
use std::time::Instant;

use fuelbox_wasi::{Stdin, Turn, Watch, World};
use jiff::Timestamp;
use serde_json::Value;

use crate::audit::Tape;
use crate::bytes::inline_buffers;
use crate::control::Courier;
use crate::error::Flaw;
use crate::install::sha256;
use crate::request::MAX_SEED;
use crate::running::Gauge;
use crate::runtime::Runtime;
use crate::{Control, Error, Limits, Mount, Options, Package, Policy, Request, Result};

/// 2025-01-01
const PROFILE_TIME: Timestamp = Timestamp::constant(1_735_689_600, 0);

pub(crate) struct Plan<'a> {
    pub(crate) request: &'a Request,
    pub(crate) options: &'a Options,
    pub(crate) runtime: Runtime,
    pub(crate) execution_id: String,
    pub(crate) code_hash: String,
    /// For the runtime `wasm`, the request's `code` decoded.
    pub(crate) module: Vec<u8>,
    /// The id of the session that this is a turn of.
    pub(crate) session: Option<&'a str>,
    pub(crate) policy: Policy,
    /// All five are set.
    pub(crate) limits: Limits,
    pub(crate) seed: u64,
    pub(crate) start_time: Timestamp,
    /// What the program reads from a streamed stdin, if the policy audits or caches.
    pub(crate) tape: Tape,
    pub(crate) gauge: Arc<Gauge>,
}

/// Checks a request, and finds the policy and the limits that it runs under.
pub(crate) fn settle(request: &Request, options: &Options) -> Result<(Policy, Limits)> {
    request.check()?;
    if options.ceiling && request.runtime() == Ok(Runtime::Wasm) {
        let why = "the runtime `wasm` is not for sessions or servers, since no limit covers compiling a module; use \
             `fuelbox run` or `batch`, or load it as a plugin";
        return Err(Flaw::at("runtime", why).into());
    }
    let policy = match request.policy.as_deref().filter(|name| *name != options.policy.name()) {
        None => options.policy.clone(),
        Some(name) if options.ceiling => Policy::named(name)?.under(&options.policy),
        Some(name) => Policy::named(name)?,
    };
    let terms = &policy.0;
    let limits = request.limits.or(options.limits).or(terms.limits);
    limits.check_under(&terms.max_limits, &terms.name)?;
    limits.check("limits")?;
    Ok((policy, limits))
}

impl<'a> Plan<'a> {
    pub(crate) fn new(request: &'a Request, options: &'a Options) -> Result<Self> {
        let (policy, limits) = settle(request, options)?;
        let terms = &policy.0;
        let drawn = || getrandom::u64().map(|bits| bits & MAX_SEED).map_err(Error::host);
        let seed = request.seed.or(terms.seed).or(request.profile.then_some(0)).map_or_else(drawn, Ok)?;
        // Whole microseconds, which every store and JSON reader gives back unchanged.
        let now =
            || Timestamp::from_microsecond(Timestamp::now().as_microsecond().max(0)).unwrap_or_default();
        let start_time = request
            .start_time
            .or(terms.start_time)
            .or(request.profile.then_some(PROFILE_TIME))
            .unwrap_or_else(now);
        let runtime = request.runtime()?;
        let module = (runtime == Runtime::Wasm).then(|| request.module()).transpose()?;
        Ok(Self {
            request,
            options,
            runtime,
            execution_id: uuid::Uuid::now_v7().to_string(),
            code_hash: sha256(module.as_deref().unwrap_or(request.code.as_bytes())),
            module: module.unwrap_or_default(),
            session: None,
            policy,
            limits,
            seed,
            start_time,
            tape: Tape::default(),
            gauge: Arc::default(),
        })
    }

    /// The request's `id`, as text.
    pub(crate) fn label(&self) -> Option<String> {
        match &self.request.id {
            Value::Null => None,
            Value::String(label) => Some(label.clone()),
            other => Some(other.to_string()),
        }
    }

    /// The request, with all that the policy or chance chose for it written in.
    pub(crate) fn settled_request(&self) -> Request {
        Request {
            policy: None,
            limits: self.limits,
            seed: Some(self.seed),
            start_time: Some(self.start_time),
            preload: match self.runtime {
                Runtime::Python | Runtime::Shell => {
                    [&self.request.preload[..], &self.policy.0.preload].concat()
                }
                _ => Vec::new(),
            },
            ..self.request.clone()
        }
    }

    /// The request's `globals`, for a guest that cannot ask for buffers.
    pub(crate) fn inlined_globals(&self) -> Value {
        let mut globals = self.request.globals.clone().into();
        inline_buffers(&mut globals, &mut self.request.buffers.clone());
        globals
    }

    pub(crate) fn mounts(&self) -> impl Iterator<Item = &Mount> {
        self.policy.0.mounts.iter().chain(&self.options.mounts)
    }

    /// Each package, with its folder in the guest.
    pub(crate) fn packages(&self) -> impl Iterator<Item = (String, &Package)> {
        let packages = self.policy.0.packages.iter().chain(&self.options.packages);
        packages.enumerate().map(|(index, package)| (format!("/packages/{index}"), package))
    }

    pub(crate) fn new_world(&self) -> World {
        World::new(self.seed, self.start_time.as_nanosecond() as u64)
    }

    /// Puts the packages and mounts into a world.
    pub(crate) fn grant(&self, world: &mut World) -> Result<()> {
        let workspace = self.options.workspace.iter().map(|files| ("/workspace".to_owned(), files));
        for (folder, package) in workspace.chain(self.packages()) {
            world.attach(&folder, package.pack.clone()).map_err(Error::request)?;
        }
        for mount in self.mounts() {
            let mounted = world.mount(&mount.guest, &mount.host, mount.writable);
            mounted.map_err(|error| Error::request(format!("cannot mount at {}: {error}", mount.guest)))?;
        }
        Ok(())
    }

    /// Starts the clock, and gives the world its streams, limits and the request's files.
    pub(crate) fn begin(&self, world: &mut World, control: Control) -> Result<(Instant, Option<Courier>)> {
        let courier = control.on_output.map(Courier::start).transpose()?;
        let started = *self.gauge.started.get_or_init(Instant::now);
        // The runners take both from their job: libc reads them only once, when the image is built.
        let (mut args, mut env) = (Vec::new(), Vec::new());
        if self.runtime == Runtime::Wasm {
            args = [&["main.wasm".to_owned()], &self.request.args[..]].concat();
            env.extend(self.request.env.clone());
        }
        world.begin(Turn {
            args,
            env,
            stdin: match control.stdin {
                Some(reader) if self.policy.0.audit || self.policy.0.cache => {
                    Stdin::Reader(self.tape.record(reader))
                }
                Some(reader) => Stdin::Reader(reader),
                None => Stdin::Bytes(Arc::from(&*self.request.stdin)),
            },
            sink: courier.as_ref().map(Courier::sink),
            watch: Watch { deadline: started + self.limits.timeout(), cancel: control.cancel },
            output_limit: self.limits.output_bytes(),
            disk_limit: self.limits.disk_bytes(),
            real_sleep: !self.policy.0.instant_sleep,
        });
        for (name, content) in &self.request.files {
            world.put_file(name, content).map_err(|error| {
                let flaw = Flaw::at("files", format!("`files`: {error}"));
                match error {
                    fuelbox_wasi::Error::InTheWay { .. } | fuelbox_wasi::Error::DiskFull => flaw.conflict(),
                    _ => flaw.into(),
                }
            })?;
        }
        Ok((started, courier))
    }
}
