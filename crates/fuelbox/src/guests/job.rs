//! What a language is asked to run.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::OnceLock;

use fuelbox_json::Meter;
use serde_json::Value;
use serde_json::value::RawValue;

use super::Runner;
use crate::api::{Bytes, Mount, Options, Package, Policy, Request};
use crate::util::{Error, Result};

/// The part of a plan that a language sees. Limits are not in it, so they cannot change what a program does.
pub(crate) struct Job<'a> {
    pub(crate) kind: JobKind<'a>,
    pub(crate) request: &'a Request,
    pub(crate) options: &'a Options,
    pub(crate) policy: Policy,
    /// The request's `code` as its language has decoded it, and the SHA-256 of that.
    pub(crate) program: Cow<'a, [u8]>,
    pub(crate) code_hash: String,
    /// The libraries that the request, its session and its policy ask to have imported.
    pub(crate) preload: Vec<String>,
    /// Whether the request or its session asks for a notebook's cell.
    pub(crate) notebook: bool,
    /// In a session that was loaded from a file, the runner that is in its memory.
    pub(crate) saved_runner: Option<&'a Runner>,
    /// The packages that the host grants, once the language has installed them.
    pub(crate) installed: OnceLock<Vec<Package>>,
}

#[derive(Clone, Copy)]
pub(crate) enum JobKind<'a> {
    /// A whole program.
    Script,
    /// A turn of a session, counted from 1.
    Turn { number: u32, reseed: bool },
    /// The top-level code of a plugin. Its entry is this file of the workspace, which holds these bytes.
    Load { file: &'a str, bytes: &'a [u8], max_memory: usize },
    /// A call to a function of that plugin. The request's `globals` are its `args` and `kwargs`.
    Call { file: &'a str, function: &'a str, reseed: bool },
    /// The safety report on a program, which does not run. Only the shell makes one.
    SafetyReport { subject: &'a Value },
}

impl Job<'_> {
    /// The source. A caller who decoded a file may have left its byte order mark in the request.
    pub(crate) fn source(&self) -> &str {
        fuelbox_text::strip_bom(&self.request.code)
    }

    /// The request's `globals` with their buffers as base64, for a guest that cannot ask for buffers.
    pub(crate) fn inlined_globals(&self) -> Result<Box<RawValue>> {
        let mut json = serde_json::to_string(&self.request.globals).map_err(Error::host_fault)?;
        if !self.request.buffers.is_empty() {
            let mut buffers = self.request.buffers.clone();
            let mut append = |index, text: &mut Vec<u8>| Bytes::inline_once(&mut buffers, index, text);
            json = fuelbox_json::compact(json.as_bytes(), &mut Meter::unlimited(), Some(&mut append))
                .map_err(Error::host_fault)?;
        }
        RawValue::from_string(json).map_err(Error::host_fault)
    }

    pub(crate) fn mounts(&self) -> impl Iterator<Item = &Mount> {
        self.policy.0.mounts.iter().chain(&self.options.mounts)
    }

    pub(crate) fn granted_packages(&self) -> impl Iterator<Item = &Package> {
        self.policy.0.packages.iter().chain(&self.options.packages)
    }

    pub(crate) fn requirements(&self) -> BTreeSet<&str> {
        self.policy.0.requirements.iter().chain(&self.options.requirements).map(|text| text.trim()).collect()
    }

    /// Each installed package, with its folder in the guest.
    pub(crate) fn packages(&self) -> impl Iterator<Item = (String, &Package)> {
        let packages = self.installed.get().into_iter().flatten();
        packages.enumerate().map(|(index, package)| (format!("/packages/{index}"), package))
    }
}
