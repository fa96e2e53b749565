//! What a session supplies to the turns that leave it out.

use jiff::Timestamp;
use serde_json::{Map, Value};

use super::{Limits, Request, Runtime};
use crate::util::Result;

/// Settings that a [`Session`](crate::Session) applies to each turn that does not have its own.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct SessionDefaults {
    /// The language of a turn that names none. If this is not set either, the first turn chooses it.
    pub runtime: Option<Runtime>,
    /// The name of a built-in policy.
    pub policy: Option<String>,
    /// Limits in place of the policy's. A turn can set each one for itself.
    pub limits: Limits,
    /// Libraries for the session's image, beside those that the first turn imports and names.
    pub preload: Vec<String>,
    /// Whether every turn is a notebook's cell.
    pub notebook: bool,
    /// Stored with the metrics of each turn that has no metadata.
    pub metadata: Map<String, Value>,
    /// The seed that the session's randomness starts from. Later turns go on from the turn before.
    pub seed: Option<u64>,
    /// The time that the session's clock starts at. It then stands still between turns; otherwise each turn starts at the
    /// present.
    pub start_time: Option<Timestamp>,
}

impl SessionDefaults {
    /// Checks a request, and takes the fields of the same names from it.
    pub fn from_request(request: Request) -> Result<Self> {
        request.check()?;
        let runtime = request.named_runtime()?;
        let Request { policy, limits, preload, notebook, metadata, seed, start_time, .. } = request;
        Ok(Self { runtime, policy, limits, preload, notebook, metadata, seed, start_time })
    }
}
