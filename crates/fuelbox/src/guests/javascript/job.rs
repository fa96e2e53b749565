//! Writes the job that `runner/main.js` reads.

use std::collections::BTreeMap;

use fuelbox_wasi::World;
use serde::Serialize;
use serde_json::value::RawValue;

use crate::guests::{Job, JobKind};
use crate::util::{Error, Result};

#[derive(Serialize)]
struct WrittenJob<'a> {
    kind: &'a str,
    file: String,
    /// The program, or for a call, the function's name.
    source: &'a str,
    reseed: bool,
    echo: bool,
    args: &'a [String],
    env: &'a BTreeMap<String, String>,
    globals: Box<RawValue>,
    result: Option<&'a str>,
    functions: Vec<&'a String>,
}

pub(super) fn write(job: &Job, world: &World) -> Result<String> {
    let request = job.request;
    let (kind, file, source, reseed) = match job.kind {
        JobKind::Turn { number, reseed } => ("turn", format!("turn-{number}.js"), job.source(), reseed),
        JobKind::Load { file, .. } => ("load", file.to_owned(), job.source(), true),
        JobKind::Call { file, function, reseed } => ("call", file.to_owned(), function, reseed),
        _ => ("script", script_file(world).to_owned(), job.source(), true),
    };
    let written = WrittenJob {
        kind,
        file: format!("/workspace/{file}"),
        source,
        reseed,
        echo: request.echo,
        args: &request.args,
        env: &request.env,
        globals: job.inlined_globals()?,
        result: request.result.as_deref(),
        functions: job.options.functions.keys().collect(),
    };
    serde_json::to_string(&written).map_err(Error::host_fault)
}

/// A script has the same name whatever the caller's file is called, or its fuel would depend on that.
fn script_file(world: &World) -> &'static str {
    if world.workspace_has("main.js") { "__main__.js" } else { "main.js" }
}
