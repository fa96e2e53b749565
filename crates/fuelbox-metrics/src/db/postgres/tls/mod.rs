//! TLS settings, with the meanings that libpq gives to `sslmode` and `sslrootcert`.

#[cfg(feature = "tls")]
mod connector;

use std::env;
use std::path::{Path, PathBuf};

use tokio_postgres::config::SslMode;

use super::url::invalid;
use crate::error::Result;

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Mode {
    Disable,
    Allow,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

impl Mode {
    pub(super) fn from_name(name: &str) -> Result<Self> {
        Ok(match name {
            "disable" => Self::Disable,
            "allow" => Self::Allow,
            "prefer" => Self::Prefer,
            "require" => Self::Require,
            "verify-ca" => Self::VerifyCa,
            "verify-full" => Self::VerifyFull,
            _ => return Err(invalid("sslmode is disable, allow, prefer, require, verify-ca or verify-full")),
        })
    }
}

#[derive(Clone)]
pub(super) struct Tls {
    mode: Mode,
    /// The file of trusted root certificates. Without one, `verify-full` uses the system's roots and the
    /// weaker modes verify nothing.
    #[cfg_attr(not(feature = "tls"), expect(dead_code, reason = "only the TLS connector reads it"))]
    root_file: Option<PathBuf>,
    /// The files that hold the client's certificate and its private key.
    identity: Option<(PathBuf, PathBuf)>,
}

impl Tls {
    pub(super) fn new(
        mode: Option<Mode>,
        roots: Option<PathBuf>,
        certificate: Option<PathBuf>,
        key: Option<PathBuf>,
    ) -> Result<Self> {
        let (mode, root_file) = if roots.as_deref() == Some(Path::new("system")) {
            if mode.is_some_and(|mode| mode != Mode::VerifyFull) {
                return Err(invalid("sslrootcert=system needs sslmode=verify-full"));
            }
            (Mode::VerifyFull, None)
        } else {
            (mode.unwrap_or(Mode::Prefer), roots.or_else(default_root_file))
        };
        if mode == Mode::VerifyCa && root_file.is_none() {
            return Err(invalid("sslmode=verify-ca needs sslrootcert=FILE"));
        }
        if certificate.is_some() != key.is_some() {
            return Err(invalid("sslcert and sslkey go together"));
        }
        Ok(Self { mode, root_file, identity: certificate.zip(key) })
    }

    /// Whether the settings cannot be honoured in plain text: `sslmode` demands TLS, or the client is to log in
    /// with a certificate.
    pub(super) fn is_required(&self) -> bool {
        match self.mode {
            Mode::Disable => false,
            Mode::Allow | Mode::Prefer => self.identity.is_some(),
            Mode::Require | Mode::VerifyCa | Mode::VerifyFull => true,
        }
    }

    /// Returns the modes to connect with, in the order in which to try them.
    pub(super) fn attempts(&self) -> &'static [SslMode] {
        match self.mode {
            Mode::Disable => &[SslMode::Disable],
            // These two modes accept plain text, which is all that a build without TLS can offer.
            Mode::Allow | Mode::Prefer if !cfg!(feature = "tls") => &[SslMode::Disable],
            Mode::Allow => &[SslMode::Disable, SslMode::Require],
            Mode::Prefer => &[SslMode::Prefer, SslMode::Disable],
            Mode::Require | Mode::VerifyCa | Mode::VerifyFull => &[SslMode::Require],
        }
    }

    /// Returns the connector of a build without TLS, which can only connect in plain text.
    #[cfg(not(feature = "tls"))]
    pub(super) fn connector(&self) -> Result<tokio_postgres::NoTls, String> {
        Ok(tokio_postgres::NoTls)
    }
}

fn default_root_file() -> Option<PathBuf> {
    let folder = if cfg!(windows) {
        PathBuf::from(env::var_os("APPDATA")?).join("postgresql")
    } else {
        env::home_dir()?.join(".postgresql")
    };
    Some(folder.join("root.crt")).filter(|path| path.exists())
}
