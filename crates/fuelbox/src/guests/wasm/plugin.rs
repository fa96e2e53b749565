//! A module as a plugin: initialised once, and then called by the names of its exports.

use std::collections::BTreeMap;
use std::sync::Arc;

use fuelbox_wasi::World;
use serde_json::Value;
use wasmtime::{Func, Val};

use super::inspect::inspect;
use super::rewrite::{START, rewrite};
use super::{load, numbers, refusal};
use crate::install::{Cache, Recipe, digest, initial_memory, prepare};
use crate::limits::MB;
use crate::memory::{Image, WASM_PAGE};
use crate::plan::Plan;
use crate::runtime::{Adapter, Part};
use crate::sandbox::{
    Execution, Finished, Linked, Origin, Sandbox, Scene, Shared, Worker, drive_alone, image_of, lock,
};
use crate::strict::{shorten, suggest};
use crate::{Bytes, Control, Error, Limits, ProgramError, Result};

pub(crate) struct WasmPlugin {
    linked: Linked<()>,
    /// Its memory before any of its code has run.
    image: Arc<Image>,
    globals: Vec<String>,
    table_bytes: usize,
}

impl WasmPlugin {
    pub(crate) fn load(cache: &Cache, original: &[u8], limits: &Limits) -> Result<Self> {
        let rewritten = rewrite(original, &inspect(original)?).map_err(refusal)?;
        let needed = rewritten.pages as usize * WASM_PAGE + rewritten.table_bytes;
        if needed > limits.memory_bytes() {
            let needed = (needed as f64 / MB).ceil();
            return Err(refusal(format!(
                "its memory and tables start at {needed} MB; raise the memory limit"
            )));
        }
        let (module, symbols) = (&rewritten.module[..], BTreeMap::new());
        let recipe = Recipe {
            functions: vec![fuelbox_guests::BULK],
            patches: vec![],
            symbols: &symbols,
            door: None,
            tuning: None,
        };
        let image = image_of(cache, &initial_memory(module).map_err(refusal)?)?;
        let key = digest([module, super::runtime_id().as_bytes()]);
        let linked = load(cache, &key, || prepare(module, &recipe).map_err(refusal))?;
        Ok(Self { linked, image, globals: rewritten.globals, table_bytes: rewritten.table_bytes })
    }
}

/// What the import `arguments` gives: the request's `globals`, as JSON.
pub(super) fn arguments(plan: &Plan) -> Result<Bytes> {
    serde_json::to_vec(&plan.inlined_globals()).map(Bytes::from).map_err(Error::host)
}

impl Adapter for WasmPlugin {
    fn image_for(&self, plan: &Plan, _: &World) -> Result<(Arc<Image>, Origin)> {
        Ok((Arc::clone(&self.image), Origin { baseline: 0, ..Origin::new(plan, "none", &self.image) }))
    }

    fn sandbox(&self, image: Arc<Image>) -> Result<Sandbox> {
        Sandbox::new(&self.linked, image)
    }

    fn run(
        &self,
        sandbox: &mut Sandbox,
        mut scene: Scene,
        plan: &Plan,
        control: Control,
        part: Part,
    ) -> Result<(Finished, Scene)> {
        let memory = sandbox.slot.len() + self.table_bytes;
        let worker = sandbox.parts::<()>().1;
        let globals: Vec<_> = self
            .globals
            .iter()
            .filter_map(|name| worker.instance.get_global(&mut worker.store, name))
            .collect();
        for (global, value) in globals.iter().zip(&scene.globals) {
            global.set(&mut worker.store, *value).map_err(Error::host)?;
        }
        scene.world.preopen_workspace();
        let execution = Execution::begin(plan, control, scene, memory, ())?;
        let run = &execution.run;
        lock(run).conversation.job = arguments(plan)?;
        let ending = drive_alone(run, async {
            match part {
                Part::Call { function, .. } => call(worker, run, plan, function).await?,
                _ => initialise(worker, run).await?,
            }
            lock(run).conversation.findings.exit_code.get_or_insert(0);
            Ok(())
        })?;
        let (finished, mut scene) = execution.finish(ending);
        scene.globals = globals.iter().map(|global| global.get(&mut worker.store)).collect();
        sandbox.renew_after(finished.fuel, &self.linked)?;
        Ok((finished, scene))
    }
}

async fn initialise(worker: &mut Worker<()>, run: &Shared<()>) -> wasmtime::Result<()> {
    for name in [START, "_initialize"] {
        if worker.instance.get_typed_func::<(), ()>(&mut worker.store, name).is_ok() {
            worker.call::<(), ()>(run, name, ()).await?;
        }
    }
    Ok(())
}

async fn call(
    worker: &mut Worker<()>,
    run: &Shared<()>,
    plan: &Plan<'_>,
    name: &str,
) -> wasmtime::Result<()> {
    let (function, params) = match bind(worker, plan, name) {
        Ok(bound) => bound,
        Err(message) => {
            let findings = &mut lock(run).conversation.findings;
            findings.error = Some(ProgramError::new("TypeError", message, None));
            findings.exit_code = Some(1);
            return Ok(());
        }
    };
    let mut results = vec![Val::I32(0); function.ty(&worker.store).results().len()];
    worker.enter(run, async |store| function.call_async(store, &params, &mut results).await).await?;
    let result = &mut lock(run).conversation.findings.result;
    match &results[..] {
        _ if !result.is_null() => {}
        [] => {}
        [one] => *result = numbers::result(one),
        several => *result = several.iter().map(numbers::result).collect(),
    }
    Ok(())
}

/// The export, and its parameters. One that has none can read any arguments as JSON.
fn bind(worker: &mut Worker<()>, plan: &Plan, name: &str) -> Result<(Func, Vec<Val>), String> {
    let is_public = |name: &str| !name.starts_with('_') && !name.starts_with("fuelbox:");
    let Some(function) = worker.instance.get_func(&mut worker.store, name).filter(|_| is_public(name)) else {
        let names: Vec<_> =
            worker.instance.exports(&mut worker.store).map(|export| export.name().to_owned()).collect();
        let known = names.iter().map(String::as_str).filter(|name| is_public(name) && *name != "memory");
        let message = format!("the plugin has no function `{}`; {}", shorten(name), suggest(name, known));
        return Err(shorten(&message).into_owned());
    };
    let (kinds, globals) = (Vec::from_iter(function.ty(&worker.store).params()), &plan.request.globals);
    let args = globals.get("args").and_then(Value::as_array).map_or(&[][..], Vec::as_slice);
    let params: Vec<_> =
        args.iter().zip(&kinds).filter_map(|(arg, kind)| numbers::parameter(arg, kind)).collect();
    let by_name = globals.get("kwargs").and_then(Value::as_object).is_some_and(|kwargs| !kwargs.is_empty());
    if !kinds.is_empty() && (by_name || args.len() != kinds.len() || params.len() != kinds.len()) {
        let kinds: Vec<_> = kinds.iter().map(ToString::to_string).collect();
        return Err(format!("`{}` takes the numbers ({})", shorten(name), shorten(&kinds.join(", "))));
    }
    Ok((function, params))
}
