//! Saved sessions.
//!
//! A file is `MAGIC`, the format's version as four little-endian bytes, and one zstd frame with a checksum. The
//! frame holds the length of a JSON header as four such bytes, the header, the world, and the whole memory.

use std::fs::File;
use std::io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;
use std::sync::Arc;

use fuelbox_wasi::World;
use serde::{Deserialize, Serialize};

use super::{History, Kept, Session, State};
use crate::limits::{MAX_IMAGE_BYTES, MB};
use crate::memory::{Image, WASM_PAGE};
use crate::plan::Plan;
use crate::python::{ABI, manifest};
use crate::replace::replace_file;
use crate::request::check_start;
use crate::runtime::{Adapter, Runtime};
use crate::sandbox::Scene;
use crate::{Engine, Error, ErrorKind, Limits, Options, Request, Result};

pub(super) const MAGIC: &[u8; 16] = b"fuelbox session\n";
pub(super) const VERSION: u32 = 1;
const MAX_HEADER: u32 = 64 << 10;
/// The guest's module declares this much memory.
const MIN_MEMORY: usize = 40 << 20;

#[derive(Serialize, Deserialize)]
pub(super) struct Header {
    runtime: String,
    /// The SHA-256 of the guest's wheel.
    guest: String,
    abi: u32,
    /// Nothing for a session that has had no turn.
    pub(super) history: Option<History>,
    world_bytes: u64,
    memory_bytes: usize,
}

fn fault(path: &Path, doing: &str, why: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::InvalidSession, format!("cannot {doing} the session {}: {why}", path.display()))
}

impl Session {
    /// Writes the whole session to a file, which is replaced in one step or not at all. It holds the program's
    /// data, and nothing of the session's options.
    pub fn save(&mut self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        if self.state.as_ref().is_some_and(|state| state.runtime != Runtime::Python) {
            return Err(fault(path, "save", "only a Python session can be saved"));
        }
        self.state.iter_mut().try_for_each(|state| state.kept.refresh())?;
        replace_file(path, |file| write(self.state.as_ref(), file))
            .map_err(|error| fault(path, "save", format_args!("{error}; the file is as it was")))
    }
}

fn write(state: Option<&State>, mut out: impl Write) -> io::Result<()> {
    let mut world = Vec::new();
    state.map_or(Ok(()), |state| state.kept.scene.world.save(&mut world))?;
    let memory = state.map_or(&[][..], |state| state.kept.sandbox.slot.bytes());
    let header = serde_json::to_vec(&Header {
        runtime: "python".to_owned(),
        guest: manifest().wheel.pin.sha256.clone(),
        abi: ABI,
        history: state.map(|state| state.history.clone()),
        world_bytes: world.len() as u64,
        memory_bytes: memory.len(),
    })?;
    out.write_all(MAGIC)?;
    out.write_all(&VERSION.to_le_bytes())?;
    let mut frame = zstd::Encoder::new(out, 1)?;
    frame.include_checksum(true)?;
    for part in [&(header.len() as u32).to_le_bytes()[..], &header, &world, memory] {
        frame.write_all(part)?;
    }
    frame.finish().map(drop)
}

/// Why a file cannot be loaded.
pub(super) enum Refusal {
    Damaged,
    Said(String),
    Host(Error),
}

impl From<io::Error> for Refusal {
    fn from(error: io::Error) -> Self {
        // Only the system's errors have a code; those of the decoder mean that the bytes are wrong.
        if error.raw_os_error().is_some() { Self::Said(error.to_string()) } else { Self::Damaged }
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::Host(error)
    }
}

impl Engine {
    /// Opens a saved session, with what `options` grant it: a file grants no mounts, functions or limits.
    pub fn load_session(&self, path: impl AsRef<Path>, options: Options) -> Result<Session> {
        let (path, session) = (path.as_ref(), self.session(options));
        match self.read_session(path, &Plan::new(&Request::default(), &session.options)?) {
            Ok(state) => Ok(Session { state, ..session }),
            Err(Refusal::Damaged) => Err(fault(path, "load", "it is cut short or damaged; use another copy")),
            Err(Refusal::Said(why)) => Err(fault(path, "load", why)),
            Err(Refusal::Host(error)) => Err(error),
        }
    }

    fn read_session(&self, path: &Path, plan: &Plan) -> Result<Option<State>, Refusal> {
        let (header, mut frame) = read_header(BufReader::new(File::open(path)?))?;
        let Some(history) = &header.history else { return read_end(frame).map(|()| None) };
        let mut world = read_world(&header, history, &mut frame, &plan.limits)?;
        let python = self.python()?;
        let image = Image::temporary(self.cache().dir()?, &mut frame, header.memory_bytes);
        let image = image.map_err(|error| match error.kind() {
            StorageFull | QuotaExceeded | FileTooLarge => Refusal::Host(self.cache().fault(&error)),
            _ => error.into(),
        })?;
        read_end(frame)?;

        python.furnish(&mut world)?;
        plan.grant(&mut world)?;
        let kept =
            Kept::new(python.clone(), Arc::new(image), Scene::new(world, history.origin.clone()), true)?;
        Ok(Some(State { kept, runtime: Runtime::Python, history: history.clone() }))
    }
}

fn read_u32(input: &mut impl Read) -> io::Result<u32> {
    let mut bytes = [0; 4];
    input.read_exact(&mut bytes).map(|()| u32::from_le_bytes(bytes))
}

pub(super) fn read_header(mut file: impl BufRead) -> Result<(Header, impl Read), Refusal> {
    let mut magic = Vec::new();
    file.by_ref().take(MAGIC.len() as u64).read_to_end(&mut magic)?;
    if !MAGIC.starts_with(&magic) {
        return Err(Refusal::Said("it is not a saved Fuelbox session".to_owned()));
    }
    let newer =
        |what: String| Refusal::Said(format!("it was saved by a newer Fuelbox ({what}); upgrade Fuelbox"));
    let version = read_u32(&mut file)?;
    if version > VERSION {
        return Err(newer(format!("format {version}")));
    }
    let mut frame = zstd::Decoder::with_buffer(file)?;
    let length = read_u32(&mut frame)?.min(MAX_HEADER);
    let header: Header =
        serde_json::from_reader(frame.by_ref().take(length.into())).map_err(|_| Refusal::Damaged)?;
    if (header.runtime.as_str(), header.abi, &header.guest) != ("python", ABI, &manifest().wheel.pin.sha256) {
        return Err(newer(format!("session ABI {}, or another guest", header.abi)));
    }
    Ok((header, frame))
}

/// Checks what the header claims, and reads the world that follows it.
pub(super) fn read_world(
    header: &Header,
    history: &History,
    frame: impl Read,
    limits: &Limits,
) -> Result<World, Refusal> {
    let (baseline, len) = (history.origin.baseline, header.memory_bytes);
    if !(MIN_MEMORY..=MAX_IMAGE_BYTES.min(len)).contains(&baseline) || len % WASM_PAGE != 0 {
        return Err(Refusal::Damaged);
    }
    check_start(Some(history.seed), Some(history.start_time)).map_err(|_| Refusal::Damaged)?;
    if len - baseline > limits.memory_bytes() {
        let (used, limit) = (((len - baseline) as f64 / MB).ceil(), limits.memory_mb.unwrap_or_default());
        let why =
            format!("it uses {used} MB of memory, and the limit is {limit} MB; load it with a higher limit");
        return Err(Refusal::Said(why));
    }
    let mut saved = frame.take(header.world_bytes);
    let world = World::load(&mut saved, limits.disk_bytes()).map_err(|error| match error {
        fuelbox_wasi::Error::DiskFull => Refusal::Said(error.to_string()),
        _ => Refusal::Damaged,
    })?;
    if saved.limit() == 0 { Ok(world) } else { Err(Refusal::Damaged) }
}

/// Reads to the end of the frame, where its checksum is tested.
fn read_end(mut frame: impl Read) -> Result<(), Refusal> {
    if frame.read(&mut [0])? == 0 { Ok(()) } else { Err(Refusal::Damaged) }
}
