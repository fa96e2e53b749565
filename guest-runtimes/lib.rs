//! The manifests and guest-side code of Fuelbox's runtimes, as files built into the binary.
//! This crate exists so that `cargo package` finds them.

use include_dir::{Dir, include_dir};

static PYTHON: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/python");
static JAVASCRIPT: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/javascript");
static SHELL: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/shell");

/// The functions that every guest gets in place of long copies and fills.
pub const BULK: &str = include_str!("common/bulk.wat");

/// The text of a file under `python/`.
pub fn python_file(path: &str) -> Option<&'static str> {
    PYTHON.get_file(path)?.contents_utf8()
}

/// The stem and text of each file in a folder of `python/` that has this extension, sorted by name.
pub fn python_files(folder: &str, extension: &str) -> Vec<(&'static str, &'static str)> {
    files(PYTHON.get_dir(folder), extension)
}

/// The text of a file under `javascript/`.
pub fn javascript_file(path: &str) -> Option<&'static str> {
    JAVASCRIPT.get_file(path)?.contents_utf8()
}

/// As [`python_files`], for `javascript/`.
pub fn javascript_files(folder: &str, extension: &str) -> Vec<(&'static str, &'static str)> {
    files(JAVASCRIPT.get_dir(folder), extension)
}

/// The shell's Python modules, by names such as `shell.commands.ls`.
pub fn shell_modules() -> Vec<(String, &'static str)> {
    let packages = [("shell", Some(&SHELL)), ("shell.commands", SHELL.get_dir("commands"))];
    let modules = packages.into_iter().flat_map(|(package, folder)| {
        files(folder, "py").into_iter().map(move |(stem, text)| (format!("{package}.{stem}"), text))
    });
    modules.collect()
}

fn files(folder: Option<&'static Dir<'static>>, extension: &str) -> Vec<(&'static str, &'static str)> {
    let mut found: Vec<_> = folder
        .into_iter()
        .flat_map(Dir::files)
        .filter(|file| file.path().extension().is_some_and(|found| found == extension))
        .filter_map(|file| Some((file.path().file_stem()?.to_str()?, file.contents_utf8()?)))
        .collect();
    found.sort_unstable();
    found
}
