//! Writing a file so that a kill or a full disk leaves the old one or the new one, and never a part.

use std::fs::File;
use std::io;
use std::path::Path;

/// Replaces the file at `path` with what `write` writes, in one step. On Unix only the owner can read it.
pub(crate) fn write_atomically(path: &Path, write: impl FnOnce(&File) -> io::Result<()>) -> io::Result<()> {
    let dir = path.parent().filter(|dir| !dir.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let mut temporary = tempfile::Builder::new();
    temporary.prefix(".fuelbox-").suffix(".part");
    let fill = |file: &File| write(file).and_then(|()| file.sync_all());
    let complete = match unnamed_file(dir) {
        Some((file, link)) => {
            fill(&file)?;
            temporary.make_in(dir, link)?.into_temp_path()
        }
        None => {
            let file = temporary.tempfile_in(dir)?;
            fill(file.as_file())?;
            file.into_temp_path()
        }
    };
    complete.persist(path)?;
    // Syncing the folder makes the rename durable. Not every system can open one.
    let _ = File::open(dir).and_then(|dir| dir.sync_all());
    Ok(())
}

type Link = Box<dyn Fn(&Path) -> io::Result<()>>;

/// An `O_TMPFILE`, which the system removes however the process ends, and a function that gives it a name.
#[cfg(target_os = "linux")]
fn unnamed_file(dir: &Path) -> Option<(File, Link)> {
    use std::os::fd::AsRawFd;

    use rustix::fs::{AtFlags, CWD, Mode, OFlags, linkat, open};

    let file = open(dir, OFlags::TMPFILE | OFlags::RDWR | OFlags::CLOEXEC, Mode::RUSR | Mode::WUSR).ok()?;
    let handle = format!("/proc/self/fd/{}", file.as_raw_fd());
    std::fs::metadata(&handle).ok()?;
    Some((file.into(), Box::new(move |name| Ok(linkat(CWD, &handle, CWD, name, AtFlags::SYMLINK_FOLLOW)?))))
}

#[cfg(not(target_os = "linux"))]
fn unnamed_file(_: &Path) -> Option<(File, Link)> {
    None
}
