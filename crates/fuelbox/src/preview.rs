//! What a server asks before it runs a request.

use std::sync::Arc;

use crate::plan::{Plan, settle};
use crate::policy::Terms;
use crate::runtime::Runtime;
use crate::{Engine, Limits, Mount, Options, Policy, Request, Result};

impl Options {
    /// The limits that `request` would run under, all five set, or the error that it would be refused with.
    pub fn limits_for(&self, request: &Request) -> Result<Limits> {
        settle(request, self).map(|(_, limits)| limits)
    }

    /// The policy, with these options' limits in place of its own.
    pub fn effective_policy(&self) -> Policy {
        let terms = &*self.policy.0;
        Policy(Arc::new(Terms { limits: self.limits.or(terms.limits), ..terms.clone() }))
    }

    /// Every mount that a program gets: the policy's, then these options' own.
    pub fn mounts(&self) -> impl Iterator<Item = &Mount> {
        self.policy.0.mounts.iter().chain(&self.mounts)
    }
}

impl Policy {
    /// The names of the built-in policies.
    pub fn names() -> impl Iterator<Item = &'static str> {
        fuelbox_policies::POLICIES.into_iter().map(|(name, _)| name)
    }
}

impl Request {
    /// The names that `runtime` may have in a session or on a server.
    pub fn runtimes() -> impl Iterator<Item = &'static str> {
        Runtime::ALL.into_iter().filter(|runtime| *runtime != Runtime::Wasm).map(Runtime::name)
    }
}

impl Engine {
    /// Installs and loads whatever `request` needs, without running it, so that its run starts at once.
    pub fn prepare(&self, request: &Request, options: &Options) -> Result<()> {
        let plan = Plan::new(request, options)?;
        match plan.runtime {
            Runtime::Wasm => self.commands().prepare(self.cache(), &plan),
            runtime => self.adapter(runtime)?.start(&plan).map(drop),
        }
    }
}
