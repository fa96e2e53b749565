//! Keeps a folder of the cache under a size.

use std::path::Path;
use std::{fs, io};

/// The least that a file takes on disk.
pub(crate) const BLOCK: u64 = 4 << 10;

/// Removes the files that were changed longest ago, until the rest take at most this many bytes.
pub(crate) fn trim(folder: &Path, max_bytes: u64) -> io::Result<()> {
    let describe = |entry: io::Result<fs::DirEntry>| {
        let entry = entry.ok()?;
        let metadata = entry.metadata().ok()?;
        Some((metadata.modified().ok()?, metadata.len().next_multiple_of(BLOCK), entry.path()))
    };
    let mut entries: Vec<_> = fs::read_dir(folder)?.filter_map(describe).collect();
    entries.sort_unstable();
    let mut bytes = 0;
    for (_, size, path) in entries.into_iter().rev() {
        bytes += size;
        if bytes > max_bytes {
            // Another process may have been quicker.
            let _ = fs::remove_file(path);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::fs::File;
    use std::io::Write;
    use std::time::{Duration, SystemTime};

    use super::*;

    #[test]
    fn a_folder_drops_what_was_used_longest_ago() {
        let bucket = tempfile::tempdir().unwrap();
        for (name, age) in [("old", 30), ("new", 10), ("older", 40), ("middle", 20)] {
            let mut file = File::create(bucket.path().join(name)).unwrap();
            file.write_all(b"small, but a block on disk").unwrap();
            file.set_modified(SystemTime::now() - Duration::from_secs(age)).unwrap();
        }
        trim(bucket.path(), 2 * BLOCK).unwrap();
        let mut left: Vec<_> =
            fs::read_dir(bucket.path()).unwrap().map(|entry| entry.unwrap().file_name()).collect();
        left.sort();
        assert_eq!(left, ["middle", "new"]);
    }
}
