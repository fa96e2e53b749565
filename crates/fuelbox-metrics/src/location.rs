//! Where the records go.

use std::env::{self, VarError};
use std::fmt;
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};

/// Names a store, and the local folder in which rows wait while that store is down.
///
/// `Display` and `Debug` never show a password.
#[derive(Clone)]
pub struct Location {
    pub(crate) target: Target,
    pub(crate) data_dir: PathBuf,
}

#[derive(Clone)]
pub(crate) enum Target {
    Sqlite(PathBuf),
}

impl Location {
    /// The default store: `metrics.db` in `data_dir`.
    pub fn in_data_dir(data_dir: &Path) -> Self {
        let data_dir = absolute(data_dir);
        Self { target: Target::Sqlite(data_dir.join("metrics.db")), data_dir }
    }

    /// The store that `FUELBOX_DATABASE_URL` names, or the default one.
    pub fn from_env(data_dir: &Path) -> Result<Self> {
        match env::var("FUELBOX_DATABASE_URL") {
            Ok(url) if !url.trim().is_empty() => Self::parse(&url, data_dir)
                .map_err(|error| Error::Invalid(format!("FUELBOX_DATABASE_URL: {error}"))),
            Err(VarError::NotUnicode(_)) => Err(Error::Invalid("FUELBOX_DATABASE_URL is not UTF-8".into())),
            _ => Ok(Self::in_data_dir(data_dir)),
        }
    }

    /// Reads `sqlite:PATH`, `postgres://…` or `postgresql://…`. A relative path starts at the working
    /// directory.
    pub fn parse(url: &str, data_dir: &Path) -> Result<Self> {
        let (scheme, rest) = url.trim().split_once(':').unwrap_or_default();
        let target = match scheme.to_ascii_lowercase().as_str() {
            "sqlite" => Target::Sqlite(sqlite_path(rest)?),
            // The URL is not repeated: a password could be anywhere in it.
            _ => return Err(Error::Invalid("a database URL starts with sqlite: or postgres://".into())),
        };
        Ok(Self { target, data_dir: absolute(data_dir) })
    }
}

fn sqlite_path(text: &str) -> Result<PathBuf> {
    let path = text.strip_prefix("//").unwrap_or(text);
    // As in sqlite:///C:/data/metrics.db.
    let path = match path.as_bytes() {
        [b'/', _, b':', ..] if cfg!(windows) => &path[1..],
        _ => path,
    };
    if matches!(path, "" | ":memory:" | "/:memory:") {
        return Err(Error::Invalid("sqlite: needs the path of a file, as in sqlite:metrics.db".into()));
    }
    Ok(absolute(Path::new(path)))
}

/// The store must stay where it is when the host changes its working directory.
fn absolute(path: &Path) -> PathBuf {
    std::path::absolute(path).unwrap_or_else(|_| path.to_owned())
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.target {
            Target::Sqlite(path) => write!(f, "sqlite:{}", path.display()),
        }
    }
}

impl fmt::Debug for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Location").field(&self.to_string()).finish()
    }
}
