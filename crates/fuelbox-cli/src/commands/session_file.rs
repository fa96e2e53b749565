//! A session that is saved in a file between commands, for `--session`.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use fuelbox::{Engine, Options, Session};

use crate::terminal::print_message;

pub(crate) struct SessionFile {
    pub(crate) session: Session,
    path: PathBuf,
    /// Locks out other commands. If two used the same file, the turn of the one that saved first would be lost.
    _lock: File,
}

impl SessionFile {
    /// Loads the session, or starts one if there is no such file.
    pub(crate) fn open(engine: &Engine, path: &Path, options: Options) -> Result<Self> {
        let name = path.file_name().context("--session needs the name of a file")?;
        let lock = File::create(path.with_file_name(format!(".{}.lock", name.display())));
        let lock = lock.with_context(|| format!("cannot write beside the session {}", path.display()))?;
        if lock.try_lock().is_err() {
            print_message(format_args!("waiting for another command to finish with {}", path.display()));
            lock.lock()?;
        }
        let session =
            if path.try_exists()? { engine.load_session(path, options)? } else { engine.session(options) };
        Ok(Self { session, path: path.to_owned(), _lock: lock })
    }

    pub(crate) fn save(&mut self) -> Result<()> {
        Ok(self.session.save(&self.path)?)
    }
}
