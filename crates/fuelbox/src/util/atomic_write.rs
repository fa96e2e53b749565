//! Writing a file so that a kill or a full disk leaves the old one or the new one, and never a part.

use std::fs::File;
use std::io;
use std::path::Path;

/// Puts what `write` writes at `path`, in one step. On Unix only the owner can read it.
pub(crate) fn replace_file(path: &Path, write: impl FnOnce(&File) -> io::Result<()>) -> io::Result<()> {
    let dir = path.parent().filter(|dir| !dir.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let mut part = tempfile::Builder::new();
    part.prefix(".fuelbox-").suffix(".part");
    let fill = |file: &File| write(file).and_then(|()| file.sync_all());
    let whole = match nameless(dir) {
        Some((file, link)) => fill(&file).and_then(|()| part.make_in(dir, link))?.into_temp_path(),
        None => {
            part.tempfile_in(dir).and_then(|file| fill(file.as_file()).map(|()| file.into_temp_path()))?
        }
    };
    whole.persist(path)?;
    // Makes the rename last, where a folder can be opened.
    let _ = File::open(dir).and_then(|dir| dir.sync_all());
    Ok(())
}

type Link = Box<dyn Fn(&Path) -> io::Result<()>>;

/// A file that the system removes however the process ends, and the way to give it a name while it is open.
#[cfg(target_os = "linux")]
fn nameless(dir: &Path) -> Option<(File, Link)> {
    use std::os::fd::AsRawFd;

    use rustix::fs::{AtFlags, CWD, Mode, OFlags, linkat, open};

    let file = open(dir, OFlags::TMPFILE | OFlags::RDWR | OFlags::CLOEXEC, Mode::RUSR | Mode::WUSR).ok()?;
    let handle = format!("/proc/self/fd/{}", file.as_raw_fd());
    std::fs::metadata(&handle).ok()?;
    Some((file.into(), Box::new(move |name| Ok(linkat(CWD, &handle, CWD, name, AtFlags::SYMLINK_FOLLOW)?))))
}

#[cfg(not(target_os = "linux"))]
fn nameless(_: &Path) -> Option<(File, Link)> {
    None
}
