//! Named sets of limits and rules.

mod check;
mod file;
mod rules;

use std::path::Path;
use std::sync::{Arc, LazyLock};

pub use check::{Finding, SafetyReport};
use fuelbox_policies::POLICIES;
use jiff::Timestamp;
pub(crate) use rules::{Rules, ShellRules};

use crate::strict::{shorten, suggest};
use crate::{Error, Limits, Mount, Package, Result};

/// The limits that a request gets unless it asks for others, the most that it may ask for, and the rules for its
/// code. Clones share it.
#[derive(Debug, Clone)]
pub struct Policy(pub(crate) Arc<Terms>);

#[derive(Debug, Clone, Default)]
pub(crate) struct Terms {
    pub(crate) name: String,
    pub(crate) limits: Limits,
    pub(crate) max_limits: Limits,
    pub(crate) rules: Rules,
    pub(crate) audit: bool,
    pub(crate) cache: bool,
    pub(crate) instant_sleep: bool,
    pub(crate) seed: Option<u64>,
    pub(crate) start_time: Option<Timestamp>,
    pub(crate) preload: Vec<String>,
    pub(crate) mounts: Vec<Mount>,
    pub(crate) packages: Vec<Package>,
}

static BUILT_IN: LazyLock<Vec<Policy>> = LazyLock::new(|| {
    let mut policies: Vec<Policy> = Vec::new();
    for (name, text) in POLICIES {
        let default = policies.first().map(|policy| (*policy.0).clone()).unwrap_or_default();
        let terms = file::read(name, text, Path::new(""), |_| Ok(default));
        policies.push(Policy(Arc::new(terms.expect("the built-in policies are valid"))));
    }
    policies
});

impl Default for Policy {
    fn default() -> Self {
        BUILT_IN[0].clone()
    }
}

impl Policy {
    /// A built-in policy: `default`, `agent`, `judge`, `analysis` or `plugin`.
    pub fn named(name: &str) -> Result<Self> {
        BUILT_IN.iter().find(|policy| policy.name().eq_ignore_ascii_case(name)).cloned().ok_or_else(|| {
            Error::policy(format!(
                "there is no policy `{}`; {}",
                shorten(name),
                suggest(name, POLICIES.map(|p| p.0))
            ))
        })
    }

    /// Reads a policy file. Its name is the file's, and paths in it are relative to its folder.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let read = || {
            let name = path.file_stem().unwrap_or_default().to_string_lossy();
            let folder = std::path::absolute(path).map_err(|error| error.to_string())?.with_file_name("");
            Self::from_text(&name, &crate::text::read_settings(path)?, &folder)
        };
        read().map_err(|why| Error::policy(format!("policy {}: {why}", path.display())))
    }

    pub(crate) fn from_text(name: &str, text: &str, folder: &Path) -> Result<Self, String> {
        let base =
            |base: &str| Ok((*Self::named(base).map_err(|error| format!("`extends`: {error}"))?.0).clone());
        file::read(name, text, folder, base).map(|terms| Self(Arc::new(terms)))
    }

    /// The built-in policy of this name, or else the file at this path. Give it no text from an untrusted caller.
    pub fn load(name_or_path: &str) -> Result<Self> {
        let is_path = name_or_path.contains(['/', '\\', '.']) || Path::new(name_or_path).is_file();
        Self::named(name_or_path)
            .or_else(|error| if is_path { Self::from_file(name_or_path) } else { Err(error) })
    }

    /// The name that outcomes and metrics give it.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The limits of a request that asks for none. All five are set.
    pub fn limits(&self) -> Limits {
        self.0.limits
    }

    /// The most that a request may ask for. All five are set.
    pub fn max_limits(&self) -> Limits {
        self.0.max_limits
    }

    /// The modules that a program may import, if the policy has an allowlist.
    pub fn allowed_imports(&self) -> Option<&[String]> {
        self.0.rules.allow_imports.as_deref()
    }

    /// This policy held to `ceiling`: nothing that either forbids is allowed, and the grants are the ceiling's.
    pub(crate) fn under(&self, ceiling: &Self) -> Self {
        let (own, over) = (&*self.0, &*ceiling.0);
        Self(Arc::new(Terms {
            name: own.name.clone(),
            limits: own.limits.lowest(over.max_limits),
            max_limits: own.max_limits.lowest(over.max_limits),
            rules: own.rules.and(&over.rules),
            audit: own.audit || over.audit,
            instant_sleep: own.instant_sleep || over.instant_sleep,
            seed: own.seed.or(over.seed),
            start_time: own.start_time.or(over.start_time),
            ..over.clone()
        }))
    }
}
