//! A fake guest without WebAssembly: a linear memory, and the few libc functions that the tests need.

use std::sync::Arc;
use std::time::{Duration, Instant};

use fuelbox_wasi::{CALLS, Cancel, Fuel, Pack, PackBuilder, Report, Stdin, Stop, Turn, Watch, World};
use proptest::test_runner::{Config, RngSeed};

pub(crate) const START: u64 = 1_700_000_000_000_000_000;
pub(crate) const MB: u64 = 1 << 20;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Failure {
    Errno(u16),
    Stop(Stop),
}

pub(crate) type CallResult<T = ()> = Result<T, Failure>;

macro_rules! errnos {
    ($($name:ident = $number:literal),*) => { $(pub(crate) const $name: Failure = Failure::Errno($number);)* };
}
errnos! {
    EBADF = 8, EBUSY = 10, EEXIST = 20, EFAULT = 21, EILSEQ = 25, EINVAL = 28, EISDIR = 31, ELOOP = 32, EMFILE = 33,
    ENAMETOOLONG = 37, ENOENT = 44, ENOTDIR = 54, ENOTEMPTY = 55, ENOTSOCK = 57, EPERM = 63, EROFS = 69,
    ESPIPE = 70, EXDEV = 75
}
pub(crate) const DISK: Failure = Failure::Stop(Stop::Disk);

pub(crate) const FOLDER: u8 = 3;
pub(crate) const FILE: u8 = 4;

/// Fixed addresses in the guest's memory.
pub(crate) const OUT: u64 = 0;
const VECTOR: u64 = 128;
pub(crate) const PATHS: [u64; 2] = [1024, 8192];
pub(crate) const BUFFER: u64 = 16384;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Stat {
    pub(crate) inode: u64,
    pub(crate) kind: u8,
    pub(crate) links: u64,
    pub(crate) size: u64,
    pub(crate) modified: u64,
}

pub(crate) fn watch(time: Duration) -> Watch {
    Watch { deadline: Instant::now() + time, cancel: Cancel::new() }
}

pub(crate) fn turn() -> Turn {
    Turn {
        args: vec![],
        env: vec![],
        stdin: Stdin::Bytes([].into()),
        sink: None,
        watch: watch(Duration::from_secs(600)),
        output_limit: MB,
        disk_limit: 64 * MB,
        real_sleep: false,
    }
}

pub(crate) fn pack_bytes(files: &[(&str, &str)]) -> Vec<u8> {
    let (mut builder, mut bytes) = (PackBuilder::new(), Vec::new());
    for (path, text) in files {
        builder.add(path, text.as_bytes().into()).unwrap();
    }
    builder.write(&mut bytes).unwrap();
    bytes
}

pub(crate) fn pack(files: &[(&str, &str)]) -> Pack {
    Pack::new(Arc::new(pack_bytes(files))).unwrap()
}

pub(crate) fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

pub(crate) struct Guest {
    pub(crate) world: World,
    pub(crate) memory: Vec<u8>,
    pub(crate) fuel: Fuel,
    /// The descriptor that paths start from.
    pub(crate) base: u64,
}

impl Guest {
    pub(crate) fn new() -> Guest {
        Guest::with(turn())
    }

    pub(crate) fn with(turn: Turn) -> Guest {
        Guest::start(World::new(1, START), turn)
    }

    pub(crate) fn mounting(guest_path: &str, host: &std::path::Path, writable: bool, turn: Turn) -> Guest {
        let mut world = World::new(1, START);
        world.mount(guest_path, host, writable).unwrap();
        Guest::start(world, turn)
    }

    pub(crate) fn start(mut world: World, turn: Turn) -> Guest {
        world.begin(turn);
        Guest { world, memory: vec![0; MB as usize], fuel: Fuel { used: 0, limit: u64::MAX }, base: 3 }
    }

    pub(crate) fn finish(&mut self) -> Report {
        self.world.finish(std::mem::take(&mut self.fuel.used))
    }

    pub(crate) fn next_turn(&mut self) -> Report {
        let report = self.finish();
        self.world.begin(turn());
        report
    }

    pub(crate) fn call(&mut self, name: &str, args: &[u64]) -> CallResult {
        let call = CALLS.iter().find(|call| call.name == name).unwrap();
        assert_eq!(args.len(), call.params.len());
        match call.run(&mut self.world, &mut self.memory, &mut self.fuel, args).map_err(Failure::Stop)? {
            0 => Ok(()),
            errno => Err(Failure::Errno(errno)),
        }
    }

    /// Writes bytes to the guest's memory, and returns their address and length.
    pub(crate) fn put(&mut self, address: u64, bytes: impl AsRef<[u8]>) -> [u64; 2] {
        let bytes = bytes.as_ref();
        self.memory[address as usize..][..bytes.len()].copy_from_slice(bytes);
        [address, bytes.len() as u64]
    }

    pub(crate) fn number(&self, address: u64) -> u64 {
        u64::from_le_bytes(*self.memory[address as usize..].first_chunk().unwrap())
    }

    pub(crate) fn count(&self, address: u64) -> u64 {
        self.number(address) & 0xffff_ffff
    }

    fn filled(&self) -> Vec<u8> {
        self.memory[BUFFER as usize..][..self.count(OUT) as usize].into()
    }

    /// Opens a file. The letters of `mode` are `r` read, `w` write, `c` create, `x` exclusive, `t` truncate,
    /// `a` append, `d` directory and `n` no-follow.
    pub(crate) fn open(&mut self, path: &str, mode: &str) -> CallResult<u64> {
        let bit = |letter, value| if mode.contains(letter) { value } else { 0 };
        let how = bit('c', 1) | bit('d', 2) | bit('x', 4) | bit('t', 8);
        let [path, length] = self.put(PATHS[0], path);
        let rights = bit('r', 2) | bit('w', 64);
        self.call(
            "path_open",
            &[self.base, 1 - bit('n', 1), path, length, how, rights, 0, bit('a', 1), OUT],
        )?;
        Ok(self.count(OUT))
    }

    pub(crate) fn close(&mut self, fd: u64) -> CallResult {
        self.call("fd_close", &[fd])
    }

    fn transfer(&mut self, name: &str, fd: u64, length: u64, offset: &[u64]) -> CallResult {
        self.put(VECTOR, (BUFFER | length << 32).to_le_bytes());
        self.call(name, &[&[fd, VECTOR, 1], offset, &[OUT]].concat())
    }

    pub(crate) fn read(&mut self, fd: u64, length: u64) -> CallResult<Vec<u8>> {
        self.transfer("fd_read", fd, length, &[]).map(|()| self.filled())
    }

    pub(crate) fn pread(&mut self, fd: u64, length: u64, offset: u64) -> CallResult<Vec<u8>> {
        self.transfer("fd_pread", fd, length, &[offset]).map(|()| self.filled())
    }

    pub(crate) fn write(&mut self, fd: u64, bytes: impl AsRef<[u8]>) -> CallResult {
        let [_, length] = self.put(BUFFER, bytes);
        self.transfer("fd_write", fd, length, &[]).map(|()| assert_eq!(self.count(OUT), length))
    }

    pub(crate) fn pwrite(&mut self, fd: u64, bytes: impl AsRef<[u8]>, offset: u64) -> CallResult {
        let [_, length] = self.put(BUFFER, bytes);
        self.transfer("fd_pwrite", fd, length, &[offset])
    }

    pub(crate) fn seek(&mut self, fd: u64, distance: i64, whence: u64) -> CallResult<u64> {
        self.call("fd_seek", &[fd, distance.cast_unsigned(), whence, OUT]).map(|()| self.number(OUT))
    }

    pub(crate) fn resize(&mut self, fd: u64, size: u64) -> CallResult {
        self.call("fd_filestat_set_size", &[fd, size])
    }

    pub(crate) fn store(&mut self, path: &str, bytes: impl AsRef<[u8]>) -> CallResult {
        let fd = self.open(path, "wct")?;
        self.write(fd, bytes)?;
        self.close(fd)
    }

    pub(crate) fn text(&mut self, path: &str) -> CallResult<String> {
        let fd = self.open(path, "r")?;
        let bytes = self.read(fd, MB / 2);
        self.close(fd)?;
        Ok(String::from_utf8(bytes?).unwrap())
    }

    fn on_path(&mut self, name: &str, path: &str) -> CallResult {
        let [path, length] = self.put(PATHS[0], path);
        self.call(name, &[self.base, path, length])
    }

    pub(crate) fn mkdir(&mut self, path: &str) -> CallResult {
        self.on_path("path_create_directory", path)
    }

    pub(crate) fn rmdir(&mut self, path: &str) -> CallResult {
        self.on_path("path_remove_directory", path)
    }

    pub(crate) fn unlink(&mut self, path: &str) -> CallResult {
        self.on_path("path_unlink_file", path)
    }

    pub(crate) fn rename(&mut self, from: &str, to: &str) -> CallResult {
        let (from, to) = (self.put(PATHS[0], from), self.put(PATHS[1], to));
        self.call("path_rename", &[self.base, from[0], from[1], self.base, to[0], to[1]])
    }

    pub(crate) fn link(&mut self, from: &str, to: &str) -> CallResult {
        let (from, to) = (self.put(PATHS[0], from), self.put(PATHS[1], to));
        self.call("path_link", &[self.base, 0, from[0], from[1], self.base, to[0], to[1]])
    }

    pub(crate) fn symlink(&mut self, target: &str, path: &str) -> CallResult {
        let (target, path) = (self.put(PATHS[0], target), self.put(PATHS[1], path));
        self.call("path_symlink", &[target[0], target[1], self.base, path[0], path[1]])
    }

    pub(crate) fn readlink(&mut self, path: &str) -> CallResult<String> {
        let [path, length] = self.put(PATHS[0], path);
        self.call("path_readlink", &[self.base, path, length, BUFFER, 4096, OUT])?;
        Ok(String::from_utf8(self.filled()).unwrap())
    }

    pub(crate) fn set_modified(&mut self, path: &str, time: u64) -> CallResult {
        let [path, length] = self.put(PATHS[0], path);
        self.call("path_filestat_set_times", &[self.base, 1, path, length, 0, time, 4])
    }

    fn stat_out(&self) -> Stat {
        let [inode, kind, links, size, modified] =
            [8, 16, 24, 32, 48].map(|offset| self.number(OUT + offset));
        Stat { inode, kind: kind as u8, links, size, modified }
    }

    /// Returns a path's attributes without following a symbolic link.
    pub(crate) fn stat(&mut self, path: &str) -> CallResult<Stat> {
        let [path, length] = self.put(PATHS[0], path);
        self.call("path_filestat_get", &[self.base, 0, path, length, OUT]).map(|()| self.stat_out())
    }

    pub(crate) fn fstat(&mut self, fd: u64) -> CallResult<Stat> {
        self.call("fd_filestat_get", &[fd, OUT]).map(|()| self.stat_out())
    }

    /// Returns the complete entries that fit in one small buffer, starting at `cookie`, and advances `cookie`
    /// past them.
    pub(crate) fn readdir(&mut self, fd: u64, cookie: &mut u64) -> CallResult<Vec<String>> {
        self.call("fd_readdir", &[fd, BUFFER, 300, *cookie, OUT])?;
        let (mut at, end, mut names) = (BUFFER, BUFFER + self.count(OUT), Vec::new());
        while at + 24 + self.count(at + 16) <= end {
            let name = &self.memory[at as usize + 24..][..self.count(at + 16) as usize];
            names.push(String::from_utf8(name.into()).unwrap());
            *cookie = self.number(at);
            at += 24 + name.len() as u64;
        }
        Ok(names)
    }

    /// Returns the names in a directory, without `.` and `..`.
    pub(crate) fn list(&mut self, path: &str) -> CallResult<Vec<String>> {
        let (fd, mut cookie, mut names) = (self.open(path, "rd")?, 0, Vec::new());
        while let batch @ [_, ..] = &self.readdir(fd, &mut cookie)?[..] {
            names.extend_from_slice(batch);
        }
        self.close(fd)?;
        assert_eq!(names[..2], [".", ".."]);
        Ok(names.split_off(2))
    }

    pub(crate) fn clock(&mut self, id: u64) -> u64 {
        self.call("clock_time_get", &[id, 0, OUT]).unwrap();
        self.number(OUT)
    }

    pub(crate) fn random(&mut self, length: u64) -> Vec<u8> {
        self.call("random_get", &[BUFFER, length]).unwrap();
        self.memory[BUFFER as usize..][..length as usize].into()
    }

    /// Calls `poll_oneoff`. A subscription is an event type, a clock or descriptor, a time and flags. Each
    /// returned event is its subscription's index and an errno.
    pub(crate) fn poll(&mut self, subscriptions: &[[u64; 4]]) -> CallResult<Vec<(u64, u16)>> {
        for (index, &[kind, subject, time, flags]) in (0..).zip(subscriptions) {
            self.put(
                PATHS[0] + 48 * index,
                [index, kind, subject, time, 0, flags].map(u64::to_le_bytes).concat(),
            );
        }
        self.call("poll_oneoff", &[PATHS[0], BUFFER, subscriptions.len() as u64, OUT])?;
        let events = (0..self.count(OUT)).map(|index| BUFFER + 32 * index);
        Ok(events.map(|at| (self.number(at), self.number(at + 8) as u16)).collect())
    }

    pub(crate) fn sleep(&mut self, nanoseconds: u64) -> CallResult {
        self.poll(&[[0, 1, nanoseconds, 0]]).map(drop)
    }
}
