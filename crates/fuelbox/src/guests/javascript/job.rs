//! What the runner is told to do. `runner/main.js` reads it.

use fuelbox_wasi::World;
use serde_json::json;

use crate::plan::Plan;
use crate::runtime::Part;
use crate::text::BOM;

pub(super) fn job(plan: &Plan, world: &World, part: Part) -> String {
    let request = plan.request;
    let source = request.code.trim_start_matches(BOM);
    // A script has the same name whatever the caller's file is called, or its fuel would depend on that.
    let free = || {
        if world.workspace_names().iter().any(|name| name == "main.js") { "__main__.js" } else { "main.js" }
    };
    let (kind, file, source, reseed) = match part {
        Part::Script => ("script", free().to_owned(), source, true),
        Part::Turn { number, reseed } => ("turn", format!("turn-{number}.js"), source, reseed),
        Part::Load { file } => ("load", file.to_owned(), source, true),
        Part::Call { file, function, reseed } => ("call", file.to_owned(), function, reseed),
    };
    json!({
        "kind": kind,
        "file": format!("/workspace/{file}"),
        "source": source,
        "reseed": reseed,
        "echo": request.echo,
        "args": request.args,
        "env": request.env,
        "globals": plan.inlined_globals(),
        "result": request.result,
        "functions": Vec::from_iter(plan.options.functions.keys()),
    })
    .to_string()
}
