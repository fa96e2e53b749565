//! What the runner is told to do. `runner/main.py` reads it.

use std::collections::{BTreeMap, BTreeSet};

use fuelbox_wasi::World;
use serde::Serialize;
use serde_json::{Map, Value};

use super::manifest;
use crate::plan::Plan;
use crate::policy::{Rules, ShellRules};
use crate::runtime::{Part, Runtime};
use crate::text::BOM;
use crate::{Error, Result};

/// The file name of the frames that tell which line of a shell command is running.
const SHELL_FILE: &str = "<shell>";

/// Keys that are empty are left out, since reading each one costs the guest time.
#[derive(Serialize)]
struct Job<'a> {
    source: &'a str,
    /// The name that the source has in tracebacks.
    file: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    turn: Option<u32>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    plugin: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    keep_random: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    stdin: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    echo: bool,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    args: &'a [String],
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    env: &'a BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Map::is_empty")]
    globals: &'a Map<String, Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    result: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    rules: Option<&'a Rules>,
    /// Set if the source is a shell command, which `shell/main.py` runs.
    #[serde(skip_serializing_if = "Option::is_none")]
    shell: Option<&'a ShellRules>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    functions: Vec<&'a str>,
    /// The names at the top of each folder that comes before the guest's own library on `sys.path`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    folders: Vec<(String, Vec<String>)>,
}

/// A call to a plugin, which needs nothing set up. `runner/plugin.py` reads it.
#[derive(Serialize)]
struct Call<'a> {
    call: &'a str,
    #[serde(flatten)]
    arguments: &'a Map<String, Value>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    reseed: bool,
}

/// The job as JSON, and the name that its source has in tracebacks. `world` has the request's files already, and
/// `streamed` is whether stdin is a stream.
pub(super) fn write(plan: &Plan, world: &mut World, part: Part, streamed: bool) -> Result<(Vec<u8>, String)> {
    let written = match part {
        Part::Call { file, function, reseed } => {
            serde_json::to_vec(&Call { call: function, arguments: &plan.request.globals, reseed })
                .map(|json| (json, format!("/workspace/{file}")))
        }
        _ => {
            let job = Job::new(plan, world, part, streamed);
            serde_json::to_vec(&job).map(|json| (json, job.file))
        }
    };
    written.map_err(Error::host)
}

impl<'a> Job<'a> {
    fn new(plan: &'a Plan, world: &mut World, part: Part, streamed: bool) -> Self {
        let (request, rules) = (plan.request, &plan.policy.0.rules);
        let source = request.code.trim_start_matches(BOM);
        let shell = (plan.runtime == Runtime::Shell).then_some(&rules.shell);
        let names = if shell.is_some() { Vec::new() } else { world.workspace_names() };
        let (file, turn, keep_random) = match part {
            Part::Script if shell.is_some() => (SHELL_FILE.to_owned(), None, false),
            Part::Turn { number, reseed } if shell.is_some() => {
                (SHELL_FILE.to_owned(), Some(number), !reseed)
            }
            Part::Script => (script_file(plan, source, &names, world), None, false),
            Part::Turn { number, reseed } => (format!("<turn {number}>"), Some(number), !reseed),
            Part::Load { file } | Part::Call { file, .. } => (format!("/workspace/{file}"), Some(1), false),
        };
        let workspace = (!names.is_empty()).then(|| ("/workspace".to_owned(), names));
        let packages = plan.packages().map(|(folder, package)| (folder, package.names.to_vec()));
        Self {
            source,
            file,
            turn,
            plugin: matches!(part, Part::Load { .. }),
            keep_random,
            stdin: streamed || !request.stdin.is_empty(),
            echo: request.echo,
            args: &request.args,
            env: &request.env,
            globals: &request.globals,
            result: request.result.as_deref(),
            rules: rules.for_python(),
            shell,
            functions: plan.options.functions.keys().map(String::as_str).collect(),
            folders: workspace.into_iter().chain(packages).collect(),
        }
    }
}

/// The script's path. It has the same name whatever the caller's file is called, or its fuel would depend on that.
/// The file is really there only for a program that may look for it, so that others find just their own files.
fn script_file(plan: &Plan, source: &str, taken: &[String], world: &mut World) -> String {
    let name = if taken.iter().any(|name| name == "main.py") { "__main__.py" } else { "main.py" };
    let in_memory = plan.mounts().all(|mount| mount.guest.trim_end_matches('/') != "/workspace");
    let looks = ["open(__file__", "Path(__file__).read", "Path(__file__).open", "open(sys.argv[0]"];
    if in_memory && looks.iter().any(|sign| source.contains(sign)) && !taken.iter().any(|found| found == name)
    {
        // If it does not fit, the program gets the FileNotFoundError.
        let _ = world.put_file(name, source.as_bytes());
    }
    format!("/workspace/{name}")
}

/// The image for a program, from its source, the Python files around it, its globals, and what is to be preloaded.
pub(super) fn choose_image(plan: &Plan, world: &World) -> usize {
    let request = plan.request;
    let furnished = plan.mounts().next().is_some() || plan.options.workspace.is_some();
    let is_shell = plan.runtime == Runtime::Shell;
    if is_shell && !request.code.contains("python") {
        return manifest().select([], request.preload.iter().map(String::as_str));
    }
    let looks = furnished && (!is_shell || reaches_workspace(&request.code, world));
    let mounted = if looks { world.workspace_sources(".py") } else { Vec::new() };
    let given = request.files.iter().filter(|(name, _)| name.ends_with(".py")).map(|(_, content)| &**content);
    let files: Vec<_> = given.chain(mounted.iter().map(Vec::as_slice)).map(String::from_utf8_lossy).collect();
    let packages = plan.packages().map(|(_, package)| &*package.imports);
    let sources = files.iter().map(|text| &**text).chain(packages).chain([request.code.as_str()]);

    let mut preload: Vec<&str> =
        request.preload.iter().chain(&plan.policy.0.preload).map(String::as_str).collect();
    request.globals.values().for_each(|value| modules_for(value, &mut preload));
    manifest().select(sources, preload)
}

/// Whether a shell command may run or import a file of the workspace. Most do not, whatever project lies there.
fn reaches_workspace(command: &str, world: &World) -> bool {
    let names_module = || {
        let words: BTreeSet<_> = command.split(|c: char| !c.is_alphanumeric() && c != '_').collect();
        world.workspace_names().iter().any(|name| words.contains(name.trim_end_matches(".py")))
    };
    command.contains(".py") || (command.contains("import") || command.contains(" -m")) && names_module()
}

impl super::Python {
    /// Whether the image that a request's own source, globals and `preload` call for is loaded.
    pub(crate) fn has_image_for(&self, request: &crate::Request) -> bool {
        let mut preload: Vec<&str> = request.preload.iter().map(String::as_str).collect();
        request.globals.values().for_each(|value| modules_for(value, &mut preload));
        self.images[manifest().select([request.code.as_str()], preload)].get().is_some()
    }
}

/// Adds the modules that it takes to decode a value.
fn modules_for<'a>(value: &'a Value, modules: &mut Vec<&'a str>) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| modules_for(item, modules)),
        Value::Object(keys) => {
            let module = keys.get("$fuelbox").and_then(|kind| match kind.as_str()? {
                "module" => keys.get("name")?.as_str(),
                kind => manifest().values.get(kind).map(String::as_str),
            });
            // Looking at the last one only keeps this linear, however many modules a request names.
            modules.extend(module.filter(|module| modules.last() != Some(module)));
            keys.values().for_each(|item| modules_for(item, modules));
        }
        _ => {}
    }
}
