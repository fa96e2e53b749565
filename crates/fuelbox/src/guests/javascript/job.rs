//! Writes the job that `runner/main.js` reads.

use fuelbox_wasi::World;
use serde_json::json;

use crate::guests::{Job, JobKind};

pub(super) fn write(job: &Job, world: &World) -> String {
    let request = job.request;
    let (kind, file, source, reseed) = match job.kind {
        JobKind::Turn { number, reseed } => ("turn", format!("turn-{number}.js"), job.source(), reseed),
        JobKind::Load { file, .. } => ("load", file.to_owned(), job.source(), true),
        JobKind::Call { file, function, reseed } => ("call", file.to_owned(), function, reseed),
        _ => ("script", script_file(world).to_owned(), job.source(), true),
    };
    json!({
        "kind": kind,
        "file": format!("/workspace/{file}"),
        "source": source,
        "reseed": reseed,
        "echo": request.echo,
        "args": request.args,
        "env": request.env,
        "globals": job.inlined_globals(),
        "result": request.result,
        "functions": Vec::from_iter(job.options.functions.keys()),
    })
    .to_string()
}

/// A script has the same name whatever the caller's file is called, or its fuel would depend on that.
fn script_file(world: &World) -> &'static str {
    if world.workspace_names().iter().any(|name| name == "main.js") { "__main__.js" } else { "main.js" }
}
