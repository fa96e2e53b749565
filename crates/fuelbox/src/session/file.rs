//! Saved sessions.
//!
//! A file is `MAGIC`, the format's version as four little-endian bytes, and one zstd frame with a checksum. The frame
//! holds the length of a JSON header as four such bytes, the header, the world, the runner's deferred code (which
//! ABI 1 does not have), and the whole memory.

use std::fs::File;
use std::io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;
use std::sync::Arc;

use fuelbox_wasi::World;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Session;
use super::state::{SessionClock, State};
use crate::api::{Options, Request, ResolvedLimits, Runtime, SessionDefaults, check_start};
use crate::engine::{Engine, InstanceState, Plan, TransactionalSandbox};
use crate::guests::{BaseImage, JobKind, Language, Languages, Runner, Saving};
use crate::util::{Error, ErrorKind, MB, Result, lock, write_atomically};
use crate::vm::memory::{Image, WASM_PAGE};
use crate::vm::{MAX_IMAGE_BYTES, Snapshot};
use fuelbox_fork::guarded;

pub(crate) const MAGIC: &[u8; 16] = b"fuelbox session\n";
pub(crate) const VERSION: u32 = 1;
const MAX_HEADER_BYTES: u32 = 64 << 10;
const MAX_DEFERRED_CODE_BYTES: usize = 16 << 20;
/// The guest's module declares this much memory.
const MIN_MEMORY: usize = 40 << 20;

#[derive(Serialize, Deserialize)]
pub(crate) struct Header {
    runtime: String,
    /// The SHA-256 of the guest's wheel.
    guest: String,
    abi: u32,
    /// A session that has had no turn has none.
    pub(crate) history: Option<History>,
    world_bytes: u64,
    #[serde(default)]
    deferred_code_bytes: usize,
    memory_bytes: usize,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct History {
    origin: Origin,
    /// Files from before ABI 2 have none.
    #[serde(default)]
    runner: Option<Runner>,
    turns: u32,
    seed: u64,
    start_time: Timestamp,
    /// Whether the session was given its start time. Files from before ABI 2 do not say.
    #[serde(default)]
    has_fixed_time: Option<bool>,
}

/// What the session started from.
#[derive(Serialize, Deserialize)]
struct Origin {
    /// In a file without a `runner`, this identifies the runner.
    runtime_id: String,
    image: String,
    baseline: usize,
}

fn failure(doing: &str, path: &Path, why: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::InvalidSession, format!("cannot {doing} the session {}: {why}", path.display()))
}

impl Session {
    /// Writes the whole session to a file, which is replaced in one step or not at all. It holds the program's
    /// data, and nothing of the session's options or defaults.
    pub fn save(&mut self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        // A file has a workspace only together with a guest's memory.
        if self.staged_bytes() > 0 {
            self.run(&Request::default())?;
        }
        let mut state = lock(&self.state);
        let default = self.engine.languages().get(Runtime::default());
        let language = Arc::clone(state.as_ref().map_or(default, |state| &state.language));
        let saving =
            language.saving().ok_or_else(|| failure("save", path, "only a Python session can be saved"))?;
        let runtime = language.traits().runtime;

        let mut world = Vec::new();
        let (history, memory) = match &mut *state {
            None => (None, &[][..]),
            Some(state) => {
                let runner = match &state.saved_runner {
                    Some(runner) => Runner::clone(runner),
                    None => guarded(|| saving.runner(self.engine.cache()))?,
                };
                let history = History::of(state, runner);
                let (memory, instance) = state.sandbox.committed()?;
                instance.world.save(&mut world).map_err(Error::host_fault)?;
                (Some(history), memory)
            }
        };
        let runner = history.as_ref().and_then(|history| history.runner.as_ref());
        let deferred_code = runner.map(|runner| runner.deferred_code.clone()).unwrap_or_default();
        let header = Header {
            runtime: runtime.name().to_owned(),
            guest: guarded(|| saving.wheel_digest()).to_owned(),
            abi: saving.abi(),
            history,
            world_bytes: world.len() as u64,
            deferred_code_bytes: deferred_code.len(),
            memory_bytes: memory.len(),
        };
        write_atomically(path, |file| write(file, &header, [&world, &deferred_code, memory])).map_err(
            |error| failure("save", path, format_args!("{error}; the file is as it was")).caused_by(error),
        )
    }
}

impl History {
    fn of(state: &State, runner: Runner) -> Self {
        let base = &state.sandbox.state().base;
        let runtime_id = runner.id(state.language.traits().runtime).to_owned();
        Self {
            origin: Origin { runtime_id, image: base.name.clone(), baseline: base.baseline },
            runner: Some(runner),
            turns: state.turns,
            seed: state.seed(),
            start_time: state.start_time(),
            has_fixed_time: Some(state.clock == SessionClock::Fixed),
        }
    }
}

fn write(mut file: &File, header: &Header, sections: [&[u8]; 3]) -> io::Result<()> {
    let header = serde_json::to_vec(header)?;
    file.write_all(MAGIC)?;
    file.write_all(&VERSION.to_le_bytes())?;
    let mut frame = zstd::Encoder::new(file, 1)?;
    frame.include_checksum(true)?;
    frame.write_all(&(header.len() as u32).to_le_bytes())?;
    frame.write_all(&header)?;
    for section in sections {
        frame.write_all(section)?;
    }
    frame.finish()?;
    Ok(())
}

/// Why a file cannot be loaded.
pub(crate) enum LoadError {
    Damaged,
    /// The file is intact, and cannot be used for this reason.
    Refused(String),
    Unreadable(io::Error),
    /// The file is not at fault.
    Other(Error),
}

impl From<io::Error> for LoadError {
    fn from(error: io::Error) -> Self {
        // Only the system's errors have a code. Those of the decoder mean that the bytes are wrong.
        if error.raw_os_error().is_some() { Self::Unreadable(error) } else { Self::Damaged }
    }
}

impl From<Error> for LoadError {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

impl Engine {
    /// Opens a saved session, with what `options` grant it. A file grants no mounts, functions or limits.
    pub fn load_session(&self, path: impl AsRef<Path>, options: Options) -> Result<Session> {
        self.load_session_with(path, options, SessionDefaults::default())
    }

    /// Opens a saved session whose turns take from `defaults` what they leave out. The file has to fit their limits, or
    /// else those of `options`. Unless it has had no turn, it keeps its own image, seed and start time.
    pub fn load_session_with(
        &self,
        path: impl AsRef<Path>,
        options: Options,
        defaults: SessionDefaults,
    ) -> Result<Session> {
        let path = path.as_ref();
        let session = self.session_with(options, defaults);
        *lock(&session.state) = session.read_state(path).map_err(|error| match error {
            LoadError::Damaged => failure("load", path, "it is cut short or damaged; use another copy"),
            LoadError::Refused(why) => failure("load", path, why),
            LoadError::Unreadable(error) => failure("load", path, &error).caused_by(error),
            LoadError::Other(error) => error,
        })?;
        Ok(session)
    }
}

impl Session {
    fn read_state(&self, path: &Path) -> Result<Option<State>, LoadError> {
        let cache = self.engine.cache();
        let (header, mut frame) = read_header(BufReader::new(File::open(path)?))?;
        let (language, saving) = guarded(|| language_of(&header, self.engine.languages()))?;
        // The plan of an empty turn has the limits and the grants that the file is loaded with.
        let turn = Request::default();
        let planned =
            self.defaults.runtime.and_then(|runtime| language.sibling(runtime)).unwrap_or(language.clone());
        let plan = Plan::new(&planned, JobKind::Script, &turn, &self.options, Some(self.scope()))?;
        let Some(history) = &header.history else {
            read_end(frame)?;
            return Ok(None);
        };

        // A turn may set limits of its own, so defaults that are below the options' do not keep a file from loading.
        let granted = self.options.limits_for(&turn).map_or(plan.limits, |limits| limits.resolve());
        let limits = ResolvedLimits {
            memory_mb: plan.limits.memory_mb.max(granted.memory_mb),
            disk_mb: plan.limits.disk_mb.max(granted.disk_mb),
            ..plan.limits
        };
        let mut world = read_world(&header, history, &mut frame, &limits)?;
        let mut deferred_code = vec![0; header.deferred_code_bytes];
        frame.read_exact(&mut deferred_code)?;
        let image = Image::temporary(cache.dir()?, &mut frame, header.memory_bytes).map_err(|error| {
            match error.kind() {
                StorageFull | QuotaExceeded | FileTooLarge => LoadError::Other(cache.error(error)),
                _ => error.into(),
            }
        })?;
        read_end(frame)?;

        plan.mount_all(cache, &mut world)?;
        let module = guarded(|| saving.restore(cache, image.bytes(), &mut world))?;
        let snapshot = Snapshot { module, image: Arc::new(image) };
        let base = BaseImage::new(&history.origin.image, history.origin.baseline);
        let sandbox = TransactionalSandbox::new(&snapshot, InstanceState::new(world, base), true)?;
        let mut runner = history.runner.clone().unwrap_or_else(|| Runner {
            ids: [(header.runtime.clone(), history.origin.runtime_id.clone())].into(),
            job_keys: saving.job_keys().to_vec(),
            deferred_code: Default::default(),
        });
        runner.deferred_code = deferred_code.into();
        let mut state =
            State::from_parts(sandbox, language, &self.defaults, history.seed, history.start_time);
        state.saved_runner = Some(Arc::new(runner));
        state.turns = history.turns;
        // The present was taken with its microseconds, while people give whole seconds.
        let was_fixed = history.has_fixed_time.unwrap_or(history.start_time.subsec_nanosecond() == 0);
        state.clock = if was_fixed || plan.has_fixed_time { SessionClock::Fixed } else { SessionClock::Live };
        Ok(Some(state))
    }
}

fn newer(what: String) -> LoadError {
    LoadError::Refused(format!("it was saved by a newer Fuelbox ({what}); upgrade Fuelbox"))
}

/// The language, under the file's ABI, that can run the file's memory.
fn language_of<'a>(
    header: &Header,
    languages: &'a Languages,
) -> Result<(&'a Arc<dyn Language>, &'a dyn Saving), LoadError> {
    let found = languages.for_saved(&header.runtime, header.abi, &header.guest);
    found
        .and_then(|language| Some((language, language.saving()?)))
        .ok_or_else(|| newer(format!("session ABI {}, or another guest", header.abi)))
}

fn read_u32(input: &mut impl Read) -> io::Result<u32> {
    let mut bytes = [0; 4];
    input.read_exact(&mut bytes)?;
    Ok(u32::from_le_bytes(bytes))
}

/// Returns the header, and a reader of the rest of the frame.
pub(crate) fn read_header(mut file: impl BufRead) -> Result<(Header, impl Read), LoadError> {
    let mut magic = Vec::new();
    file.by_ref().take(MAGIC.len() as u64).read_to_end(&mut magic)?;
    if !MAGIC.starts_with(&magic) {
        return Err(LoadError::Refused("it is not a saved Fuelbox session".to_owned()));
    }
    let version = read_u32(&mut file)?;
    if version > VERSION {
        return Err(newer(format!("format {version}")));
    }
    let mut frame = zstd::Decoder::with_buffer(file)?;
    let length = read_u32(&mut frame)?.min(MAX_HEADER_BYTES);
    let header =
        serde_json::from_reader(frame.by_ref().take(length.into())).map_err(|_| LoadError::Damaged)?;
    Ok((header, frame))
}

/// Checks what the header claims, and reads the world that follows it.
pub(crate) fn read_world(
    header: &Header,
    history: &History,
    frame: impl Read,
    limits: &ResolvedLimits,
) -> Result<World, LoadError> {
    let baseline = history.origin.baseline;
    let len = header.memory_bytes;
    let is_plausible = (MIN_MEMORY..=MAX_IMAGE_BYTES.min(len)).contains(&baseline)
        && len.is_multiple_of(WASM_PAGE)
        && header.deferred_code_bytes <= MAX_DEFERRED_CODE_BYTES
        && check_start(Some(history.seed), Some(history.start_time)).is_ok();
    if !is_plausible {
        return Err(LoadError::Damaged);
    }
    if len - baseline > limits.memory_bytes() {
        let used = ((len - baseline) as f64 / MB).ceil();
        let limit = limits.memory_mb;
        return Err(LoadError::Refused(format!(
            "it uses {used} MB of memory, and the limit is {limit} MB; load it with a higher limit"
        )));
    }
    let mut saved = frame.take(header.world_bytes);
    let world = World::load(&mut saved, limits.disk_bytes()).map_err(|error| match error {
        fuelbox_wasi::Error::DiskFull => LoadError::Refused(error.to_string()),
        _ => LoadError::Damaged,
    })?;
    if saved.limit() == 0 { Ok(world) } else { Err(LoadError::Damaged) }
}

/// Reads to the end of the frame, where its checksum is tested.
fn read_end(mut frame: impl Read) -> Result<(), LoadError> {
    if frame.read(&mut [0])? == 0 { Ok(()) } else { Err(LoadError::Damaged) }
}
