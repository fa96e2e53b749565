//! The spool: rows that wait on local disk until their store can be written.
//!
//! A spool file holds JSON Lines. It is created by an atomic rename and never modified. Any process may
//! deliver it and then delete it. That needs no lock, because the store skips an id that it already has.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use jiff::Timestamp;

use crate::{Location, Record, private_file};

const MAX_BYTES: u64 = 512 * 1024 * 1024;
/// The least that a file counts against [`MAX_BYTES`]. This bounds the number of files too.
const MIN_FILE_BYTES: u64 = 16 * 1024;
/// A file smaller than this is rewritten together with the next rows, so that a slow trickle of rows makes
/// few files.
const SMALL_FILE_BYTES: usize = 64 * 1024;
/// The extension of a file of waiting rows. It includes the version of the format.
const EXTENSION: &str = "v1.jsonl";
/// The extension of a file of rows that the store refused. It stays until someone renames or deletes it.
const REFUSED_EXTENSION: &str = "v1.refused";
const UNFINISHED_EXTENSION: &str = "partial";

pub(crate) struct Spool {
    pub(crate) dir: PathBuf,
    max_bytes: u64,
    /// The last file written and its contents, if it is smaller than [`SMALL_FILE_BYTES`].
    small_file: Option<(SpoolFile, Vec<u8>)>,
}

/// A file in the spool. It is named `TIME-PROCESS-SERIAL-ROWS-BYTES.v1.jsonl`, so that a directory listing
/// gives the spool's size without any file being opened.
pub(crate) struct SpoolFile {
    pub(crate) path: PathBuf,
    pub(crate) rows: u64,
    pub(crate) refused: bool,
    bytes: u64,
}

impl Spool {
    /// Returns the spool of a store. Its folder is named by a hash (FNV-1a) of the store's identity.
    pub(crate) fn for_location(location: &Location) -> Self {
        let fnv = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        let hash = location.identity().bytes().fold(0xcbf2_9ce4_8422_2325, fnv);
        let dir = location.data_dir.join("metrics-spool").join(format!("{hash:016x}"));
        Self { dir, max_bytes: MAX_BYTES, small_file: None }
    }

    /// Returns the spool's files, oldest first.
    pub(crate) fn files(&self) -> Vec<SpoolFile> {
        let entries = fs::read_dir(&self.dir).into_iter().flatten().flatten();
        let mut files: Vec<_> = entries.filter_map(|entry| SpoolFile::from_path(entry.path())).collect();
        files.sort_by(|a, b| a.path.as_os_str().cmp(b.path.as_os_str()));
        files
    }

    /// Removes the temporary files left behind by processes that were killed in the middle of a write.
    pub(crate) fn remove_unfinished(&self) {
        for entry in fs::read_dir(&self.dir).into_iter().flatten().flatten() {
            if entry.path().extension() == Some(UNFINISHED_EXTENSION.as_ref())
                && age(&entry).is_some_and(|age| age > Duration::from_hours(1))
            {
                let _ = fs::remove_file(entry.path());
            }
        }
    }

    pub(crate) fn add(&mut self, records: &[Record]) -> io::Result<()> {
        self.write(records, false)
    }

    /// Keeps rows that the store refused, in a file that is not delivered.
    pub(crate) fn quarantine(&mut self, records: &[Record]) -> io::Result<()> {
        self.write(records, true)
    }

    fn write(&mut self, records: &[Record], refused: bool) -> io::Result<()> {
        static SERIAL: AtomicU64 = AtomicU64::new(0);
        if records.is_empty() {
            return Ok(());
        }
        let (replaced, mut text) = match self.small_file.take() {
            Some((file, text)) if file.refused == refused && file.path.exists() => (Some(file), text),
            _ => (None, Vec::new()),
        };
        for record in records {
            serde_json::to_writer(&mut text, record)?;
            text.push(b'\n');
        }
        let rows = records.len() as u64 + replaced.as_ref().map_or(0, |file| file.rows);
        let bytes = text.len() as u64;
        let used: u64 = self.files().iter().map(|file| file.bytes.max(MIN_FILE_BYTES)).sum();
        if used + bytes > self.max_bytes {
            return Err(io::Error::other(format!("it has reached its limit of {} MB", self.max_bytes >> 20)));
        }

        let time = Timestamp::now().as_microsecond();
        let process = std::process::id();
        let serial = SERIAL.fetch_add(1, Ordering::Relaxed);
        let extension = if refused { REFUSED_EXTENSION } else { EXTENSION };
        let path = self.dir.join(format!("{time:018}-{process}-{serial}-{rows}-{bytes}.{extension}"));
        write_atomically(&path, &text)?;
        if let Some(file) = replaced {
            file.remove();
        }
        self.small_file =
            (text.len() < SMALL_FILE_BYTES).then_some((SpoolFile { path, rows, refused, bytes }, text));
        Ok(())
    }
}

/// Returns the time since a file was last modified.
fn age(entry: &fs::DirEntry) -> Option<Duration> {
    entry.metadata().ok()?.modified().ok()?.elapsed().ok()
}

fn write_atomically(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let partial = path.with_extension(UNFINISHED_EXTENSION);
    let written = private_file::create_new(&partial).and_then(|mut file| {
        file.write_all(bytes)?;
        file.sync_data()
    });
    let result = written.and_then(|()| fs::rename(&partial, path));
    if result.is_err() {
        let _ = fs::remove_file(&partial);
    }
    result
}

impl SpoolFile {
    /// Parses a spool file's name. Returns `None` for any other file.
    fn from_path(path: PathBuf) -> Option<Self> {
        let (stem, extension) = path.file_name()?.to_str()?.split_once('.')?;
        let mut numbers = stem.rsplit('-').map(|number| number.parse::<u32>().ok().map(u64::from));
        let bytes = numbers.next()??;
        let rows = numbers.next()??;
        let refused = extension == REFUSED_EXTENSION;
        (refused || extension == EXTENSION).then_some(Self { path, rows, refused, bytes })
    }

    /// Returns the file's rows, skipping damaged lines. Returns no rows if another process has just delivered
    /// and deleted the file.
    pub(crate) fn read(&self) -> io::Result<Vec<Record>> {
        let text = match fs::read(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            text => text?,
        };
        let records: Vec<Record> =
            text.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()).collect();
        let lost = self.rows.saturating_sub(records.len() as u64);
        if lost > 0 {
            tracing::warn!("{} is damaged: {lost} waiting metrics rows are lost", self.path.display());
        }
        Ok(records)
    }

    /// Deletes the file. An error is ignored: the file is then delivered again, which inserts nothing.
    pub(crate) fn remove(&self) {
        let _ = fs::remove_file(&self.path);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rows(spool: &Spool) -> usize {
        spool.files().iter().map(|file| file.read().unwrap().len()).sum()
    }

    #[test]
    fn a_trickle_of_rows_makes_few_files() {
        let dir = tempfile::tempdir().unwrap();
        let mut spool = Spool::for_location(&Location::in_data_dir(dir.path()));
        for _ in 0..20 {
            spool.add(&[Record::default()]).unwrap();
        }
        assert_eq!((spool.files().len(), rows(&spool)), (1, 20));
    }

    #[test]
    fn a_full_spool_refuses_rows_and_keeps_those_it_has() {
        let dir = tempfile::tempdir().unwrap();
        let mut spool =
            Spool { max_bytes: 1 << 20, ..Spool::for_location(&Location::in_data_dir(dir.path())) };
        let big = [Record { audit: Some("x".repeat(400_000)), ..Record::default() }];
        spool.add(&big).unwrap();
        spool.add(&big).unwrap();
        assert_eq!(spool.add(&big).unwrap_err().to_string(), "it has reached its limit of 1 MB");
        assert_eq!(rows(&spool), 2);
    }
}
