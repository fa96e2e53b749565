//! The file beside each entry of the cache that shows that it is complete and unchanged.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use xxhash_rust::xxh3::Xxh3;

/// How exactly the time of a stamp tells when its entry was last used.
const USE_PRECISION: Duration = Duration::from_secs(3600);

pub(super) struct Stamp {
    /// The length and the time of the last change.
    metadata: String,
    pub(super) checksum: String,
}

impl Stamp {
    fn metadata(path: &Path) -> io::Result<String> {
        let found = fs::metadata(path)?;
        let modified = found.modified()?.duration_since(UNIX_EPOCH).unwrap_or_default();
        Ok(format!("{} {}", found.len(), modified.as_nanos()))
    }

    /// Reads the whole entry to make its stamp.
    pub(super) fn compute(path: &Path) -> io::Result<Self> {
        let mut file = File::open(path)?;
        let mut hasher = Xxh3::new();
        let mut buffer = vec![0; 1 << 20];
        let metadata = Self::metadata(path)?;
        loop {
            match file.read(&mut buffer)? {
                0 => return Ok(Self { metadata, checksum: format!("{:032x}", hasher.digest128()) }),
                count => hasher.update(&buffer[..count]),
            }
        }
    }

    /// The stamp that is stored beside an entry.
    pub(super) fn read(path: &Path) -> Option<Self> {
        let text = fs::read_to_string(path.with_added_extension("stamp")).ok()?;
        let (metadata, checksum) = text.split_once('\n')?;
        Some(Self { metadata: metadata.to_owned(), checksum: checksum.to_owned() })
    }

    pub(super) fn write(&self, path: &Path) -> io::Result<()> {
        let part = path.with_added_extension("stamp-part");
        fs::write(&part, format!("{}\n{}", self.metadata, self.checksum))?;
        fs::rename(part, path.with_added_extension("stamp"))
    }

    /// Sets the time of an entry's stamp to now, unless it is recent. A cache that is read-only keeps its times.
    pub(super) fn note_use(path: &Path) {
        let path = path.with_added_extension("stamp");
        let age =
            fs::metadata(&path).and_then(|found| found.modified()).ok().and_then(|time| time.elapsed().ok());
        if age.is_some_and(|age| age > USE_PRECISION) {
            let _ =
                File::options().write(true).open(path).and_then(|file| file.set_modified(SystemTime::now()));
        }
    }

    /// Whether the entry still has the length and the time in this stamp.
    pub(super) fn matches(&self, path: &Path) -> bool {
        Self::metadata(path).is_ok_and(|now| now == self.metadata)
    }
}
