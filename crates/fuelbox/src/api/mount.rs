//! A part of the host's file system that a guest may see.

use std::path::PathBuf;
use std::str::FromStr;

use fuelbox_wasi::World;

use crate::util::{Error, ErrorKind, Result};

/// A folder or a regular file of the host, shown at a path in the guest.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Mount {
    /// The path on the host.
    pub host: PathBuf,
    /// The absolute path in the guest.
    pub guest: String,
    /// Whether the guest may change it. Its writes count against the disk limit, and are never undone.
    pub writable: bool,
}

impl Mount {
    /// A mount that the guest can only read.
    pub fn read_only(host: impl Into<PathBuf>, guest: impl Into<String>) -> Self {
        Self { host: host.into(), guest: guest.into(), writable: false }
    }

    /// A mount that the guest can change.
    pub fn writable(host: impl Into<PathBuf>, guest: impl Into<String>) -> Self {
        Self { writable: true, ..Self::read_only(host, guest) }
    }

    pub(crate) fn add_to(&self, world: &mut World) -> Result<()> {
        let invalid = |error| {
            Error::wrap(ErrorKind::InvalidRequest, format!("cannot mount at {}: ", self.guest), error)
        };
        world.mount(&self.guest, &self.host, self.writable).map_err(invalid)
    }
}

impl FromStr for Mount {
    type Err = Error;

    /// Reads `HOST::GUEST`, `HOST::GUEST::ro` or `HOST::GUEST::rw`.
    fn from_str(text: &str) -> Result<Self> {
        match text.split("::").collect::<Vec<_>>()[..] {
            [host, guest] | [host, guest, "ro"] if !host.is_empty() => Ok(Self::read_only(host, guest)),
            [host, guest, "rw"] if !host.is_empty() => Ok(Self::writable(host, guest)),
            _ => Err(Error::request(format!(
                "{text:?} is not a mount; write HOST::GUEST or HOST::GUEST::rw, with double colons, as in data::/data"
            ))),
        }
    }
}
