//! How an execution ended.

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Error;

/// How an execution ended.
#[non_exhaustive]
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Status {
    /// The program exited with code 0.
    #[default]
    Success,
    /// An uncaught exception, a syntax error or another exit code.
    Failure,
    /// Wall time ran out.
    Timeout,
    /// Fuel ran out.
    CpuLimit,
    /// Memory would have passed the limit.
    MemoryLimit,
    /// The output passed the limit.
    OutputLimit,
    /// Files passed the limit, by bytes or by count.
    DiskLimit,
    /// The program used an import or a builtin that the policy forbids.
    PolicyViolation,
    /// The guest trapped or aborted.
    Crash,
    /// The caller cancelled the execution.
    Cancelled,
}

impl Status {
    /// Every status, in order.
    pub const ALL: &'static [Self] = &[
        Self::Success,
        Self::Failure,
        Self::Timeout,
        Self::CpuLimit,
        Self::MemoryLimit,
        Self::OutputLimit,
        Self::DiskLimit,
        Self::PolicyViolation,
        Self::Crash,
        Self::Cancelled,
    ];

    /// The name used in JSON and in the database, such as `CPU_LIMIT`.
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Success => "SUCCESS",
            Self::Failure => "FAILURE",
            Self::Timeout => "TIMEOUT",
            Self::CpuLimit => "CPU_LIMIT",
            Self::MemoryLimit => "MEMORY_LIMIT",
            Self::OutputLimit => "OUTPUT_LIMIT",
            Self::DiskLimit => "DISK_LIMIT",
            Self::PolicyViolation => "POLICY_VIOLATION",
            Self::Crash => "CRASH",
            Self::Cancelled => "CANCELLED",
        }
    }

    /// Parses the status of a stored row. An adopted table may hold unknown names, which count as failures.
    pub(crate) fn from_stored(name: &str) -> Self {
        Self::from_name(name).unwrap_or(Self::Failure)
    }

    fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|status| status.as_str().eq_ignore_ascii_case(name))
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl FromStr for Status {
    type Err = Error;

    /// Accepts any letter case, and `-` for `_`.
    fn from_str(name: &str) -> Result<Self, Error> {
        Self::from_name(&name.trim().replace('-', "_")).ok_or_else(|| {
            let known: Vec<_> = Self::ALL.iter().map(|status| status.as_str()).collect();
            Error::Invalid(format!("{name:?} is not a status; use one of {}", known.join(", ")))
        })
    }
}
