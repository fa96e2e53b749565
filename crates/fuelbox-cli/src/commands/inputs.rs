//! Reads what a program is given from the host's files and stdin.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use fuelbox::{Bytes, Control, Request};

/// The most that is read into memory for one input. A larger stdin is streamed.
const MAX_BYTES: u64 = 1 << 30;
const MAX_WHOLE_STDIN: u64 = 256 << 20;
const MAX_PROGRAM_BYTES: u64 = 64 << 20;

fn read_at_most(input: impl Read, most: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    input.take(most + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= most, "it is larger than {} MB; use --mount for large data", most >> 20);
    Ok(bytes)
}

pub(crate) fn whole(input: impl Read) -> Result<Bytes> {
    read_at_most(input, MAX_BYTES).map(Bytes::from)
}

/// A request to run the program in a file, or on stdin if the path is `-`.
pub(crate) fn program(path: &Path) -> Result<Request> {
    let read = || {
        let input: Box<dyn Read> =
            if path == "-" { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
        anyhow::Ok(Request::from_file(path, &read_at_most(input, MAX_PROGRAM_BYTES)?)?)
    };
    read().with_context(|| format!("cannot read the program {}", path.display()))
}

/// The two parts of `[NAME=]PATH`.
pub(crate) fn named(flag: &str) -> (String, &Path) {
    let whole = Path::new(flag);
    match flag.split_once('=').filter(|_| !whole.exists()) {
        Some((name, path)) => (name.to_owned(), Path::new(path)),
        None => (whole.file_name().unwrap_or_default().to_string_lossy().into_owned(), whole),
    }
}

/// The files for `--file [NAME=]PATH`. A folder gives all of the files below it.
pub(crate) fn files(flags: &[String]) -> Result<BTreeMap<String, Bytes>> {
    let (mut files, mut room) = (BTreeMap::new(), MAX_BYTES);
    for flag in flags {
        let (name, path) = named(flag);
        add(&mut files, &name, path, &mut room).with_context(|| format!("cannot use --file {flag}"))?;
    }
    Ok(files)
}

fn add(files: &mut BTreeMap<String, Bytes>, name: &str, path: &Path, room: &mut u64) -> Result<()> {
    if !fs::metadata(path)?.is_dir() {
        let content = read_at_most(File::open(path)?, *room)?;
        *room -= content.len() as u64;
        if files.insert(name.to_owned(), content.into()).is_some() {
            bail!("two files are named {name}; rename one with --file NAME=PATH");
        }
        return Ok(());
    }
    for entry in fs::read_dir(path)? {
        let entry = entry?;
        // A link in a folder may lead to anything on the host.
        if entry.file_type().is_ok_and(|kind| kind.is_dir() || kind.is_file()) {
            let below = format!("{name}/{}", entry.file_name().to_string_lossy());
            add(files, below.trim_start_matches('/'), &entry.path(), room)?;
        }
    }
    Ok(())
}

/// Gives the program this process's stdin: whole if it is a file, and else as the program asks for it.
pub(crate) fn connect_stdin(request: &mut Request, control: Control) -> Result<Control> {
    #[cfg(unix)]
    let handle = std::os::fd::AsFd::as_fd(&io::stdin()).try_clone_to_owned();
    #[cfg(windows)]
    let handle = std::os::windows::io::AsHandle::as_handle(&io::stdin()).try_clone_to_owned();
    let Ok(file) = handle.map(File::from) else { return Ok(control) };
    if io::IsTerminal::is_terminal(&file) {
        return Ok(control.stdin(crate::console::keyboard()));
    }
    if !remaining(&file).is_some_and(|bytes| (1..=MAX_WHOLE_STDIN).contains(&bytes)) {
        return Ok(control.stdin(file));
    }
    request.stdin = whole(file).context("cannot read stdin")?;
    Ok(control)
}

/// How much is left to read, if it is a regular file.
fn remaining(mut file: &File) -> Option<u64> {
    // On Windows a pipe has the metadata of a file, and an inherited handle may have none.
    #[cfg(windows)]
    let regular = winapi_util::file::typ(file).ok()?.is_disk();
    #[cfg(unix)]
    let regular = file.metadata().ok()?.is_file();
    let start = regular.then(|| file.stream_position())?.ok()?;
    let end = file.seek(SeekFrom::End(0)).ok()?;
    file.seek(SeekFrom::Start(start)).ok()?;
    end.checked_sub(start)
}
