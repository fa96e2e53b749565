//! Chooses the image for a shell command, which may or may not go on to run Python.

use std::collections::BTreeSet;

use fuelbox_wasi::World;

use crate::guests::Job;
use crate::guests::python::{self, manifest};

pub(super) fn choose_image(job: &Job, world: &World) -> usize {
    let command = &job.request.code;
    let runs_tests = command.contains("pytest");
    if !command.contains("python") && !runs_tests {
        return manifest().select([], job.preload.iter().map(String::as_str));
    }
    python::choose_image(job, world, || runs_tests || may_use_workspace(command, world))
}

/// Whether a command may run or import a Python file of the workspace. Most do not, whatever project lies there.
fn may_use_workspace(command: &str, world: &World) -> bool {
    let names_a_module = || {
        let words: BTreeSet<_> = command.split(|c: char| !c.is_alphanumeric() && c != '_').collect();
        words.iter().any(|word| world.workspace_has(word) || world.workspace_has(&format!("{word}.py")))
    };
    let imports = command.contains("import") || command.contains(" -m");
    command.contains(".py") || imports && names_a_module()
}
