//! The state of one sandbox's world, and its turns.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use crate::clock::Clock;
use crate::fs::FileSystem;
use crate::output::Output;
use crate::random::Random;
use crate::stdin::Input;
use crate::{Error, Pack, Sink, Stdin, Stop, Stream, Watch};

/// Everything outside its own memory that a guest can see.
pub struct World {
    pub(crate) fs: FileSystem,
    pub(crate) clock: Clock,
    pub(crate) random: Random,
    pub(crate) process: Process,
    pub(crate) watch: Watch,
}

/// What lasts for one turn.
#[derive(Default)]
pub(crate) struct Process {
    pub(crate) args: Vec<String>,
    /// Each as `NAME=value`.
    pub(crate) env: Vec<String>,
    pub(crate) input: Input,
    pub(crate) output: Output,
    pub(crate) real_sleep: bool,
}

/// What an execution, or one turn of a session, runs with.
pub struct Turn {
    /// The command line, with the program's name first.
    pub args: Vec<String>,
    /// The whole environment.
    pub env: Vec<(String, String)>,
    /// Standard input.
    pub stdin: Stdin,
    /// Gets the output as it is written. The report holds it too.
    pub sink: Option<Sink>,
    /// The deadline and the caller's flag.
    pub watch: Watch,
    /// The most output of this turn, in bytes.
    pub output_limit: u64,
    /// The most that files may take, in bytes, those of earlier turns included.
    pub disk_limit: u64,
    /// If false, a sleep only moves the guest's clock.
    pub real_sleep: bool,
}

/// What a turn left behind.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Report {
    /// Standard output.
    pub stdout: Vec<u8>,
    /// Standard error.
    pub stderr: Vec<u8>,
    /// The regular files created or written in an in-memory `/workspace`, by relative path.
    pub files: BTreeMap<String, Vec<u8>>,
    /// The regular files that are no longer there, sorted.
    pub deleted: Vec<String>,
    /// The most that counted against the disk limit at any moment of the turn.
    pub disk_peak: u64,
}

impl World {
    /// A read-only root with an empty `/workspace` and `/tmp`, and `null`, `zero` and `urandom` in `/dev`.
    pub fn new(seed: u64, start_time_ns: u64) -> World {
        World::between_turns(FileSystem::new(start_time_ns), Clock::new(start_time_ns), Random::new(seed))
    }

    pub(crate) fn between_turns(fs: FileSystem, clock: Clock, random: Random) -> World {
        World { fs, clock, random, process: Process::default(), watch: Watch::endless().clone() }
    }

    /// Shows a pack, read-only, at an absolute guest path. Missing parents appear as read-only folders.
    pub fn attach(&mut self, guest_path: &str, pack: Pack) -> Result<(), Error> {
        self.fs.attach(guest_path, pack)
    }

    /// Shows a folder or a regular file of the host at an absolute guest path, read-only unless `writable`.
    ///
    /// It may replace `/workspace` or `/tmp`, or sit below anything. Missing parents appear as read-only folders.
    pub fn mount(&mut self, guest_path: &str, host_path: &Path, writable: bool) -> Result<(), Error> {
        self.fs.mount(guest_path, host_path, writable)
    }

    /// Starts an execution or a session's next turn, with fresh standard streams.
    pub fn begin(&mut self, turn: Turn) {
        self.process = Process {
            args: turn.args,
            env: turn.env.into_iter().map(|(name, value)| name + "=" + &value).collect(),
            input: Input::new(turn.stdin),
            output: Output::new(turn.output_limit, turn.sink),
            real_sleep: turn.real_sleep,
        };
        self.watch = turn.watch;
        self.fs.begin(turn.disk_limit);
    }

    /// The bytes that count against the disk limit now.
    pub fn disk_used(&self) -> u64 {
        self.fs.used()
    }

    /// Counts output that does not go through a stream against the output limit.
    pub fn charge_output(&mut self, bytes: u64) -> Result<(), Stop> {
        self.process.output.charge(bytes)
    }

    /// Writes to a stream as the guest would, for no fuel.
    pub fn write_stream(&mut self, stream: Stream, bytes: &[u8]) -> Result<(), Stop> {
        self.process.output.write(stream, bytes, &self.watch)
    }

    /// The guest's monotonic clock, which starts at zero, once this turn has used `fuel_used`.
    pub fn monotonic_ns(&self, fuel_used: u64) -> u64 {
        self.clock.monotonic(fuel_used)
    }

    /// Lets time pass, as a sleep of the guest's own would.
    pub fn sleep(&mut self, nanoseconds: u64) -> Result<(), Stop> {
        if self.process.real_sleep && nanoseconds > 0 {
            self.watch.sleep(Duration::from_nanos(nanoseconds))?;
        }
        self.clock.sleep(nanoseconds);
        Ok(())
    }

    /// The watch of the latest turn.
    pub fn watch(&self) -> &Watch {
        &self.watch
    }

    /// Sets the time of day, between turns. The monotonic clock goes on.
    pub fn set_time(&mut self, now_ns: u64) {
        self.clock.set(now_ns);
    }

    /// For a program that cannot be told its working directory: the preopen, still named `/`, becomes `/workspace`.
    ///
    /// The names at the top of the real root stay reachable through it. As in other WASI hosts, no path may then
    /// leave the folder that it starts from. Call it after mounting.
    pub fn preopen_workspace(&mut self) {
        self.fs.preopen_workspace();
    }

    /// Starts the random stream again from `seed`.
    pub fn reseed(&mut self, seed: u64) {
        self.random = Random::new(seed);
    }

    /// Ends the turn and drops its input and sink. The clock keeps the fuel, so the next turn goes on from it.
    pub fn finish(&mut self, fuel_used: u64) -> Report {
        self.clock.end_turn(fuel_used);
        let Output { stdout, stderr, .. } = std::mem::take(&mut self.process).output;
        let (files, deleted) = self.fs.take_changes();
        Report { stdout, stderr, files, deleted, disk_peak: self.fs.peak() }
    }

    /// An independent copy, taken between turns. Its cost does not depend on the number or size of the files.
    ///
    /// Mounts are the exception: both worlds see the same host folder, and both count what either wrote there.
    pub fn fork(&self) -> World {
        World::between_turns(self.fs.clone(), self.clock, self.random.clone())
    }
}
