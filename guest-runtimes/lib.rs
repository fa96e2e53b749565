//! The manifests and guest-side code of Fuelbox's runtimes, as files built into the binary.
//! This crate exists so that `cargo package` finds them.

use include_dir::{Dir, include_dir};

static PYTHON: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/python");

/// The text of a file under `python/`.
pub fn python_file(path: &str) -> Option<&'static str> {
    PYTHON.get_file(path)?.contents_utf8()
}

/// The stem and text of each file in a folder of `python/` that has this extension, sorted by name.
pub fn python_files(folder: &str, extension: &str) -> Vec<(&'static str, &'static str)> {
    let mut found: Vec<_> = PYTHON
        .get_dir(folder)
        .into_iter()
        .flat_map(Dir::files)
        .filter(|file| file.path().extension().is_some_and(|found| found == extension))
        .filter_map(|file| Some((file.path().file_stem()?.to_str()?, file.contents_utf8()?)))
        .collect();
    found.sort_unstable();
    found
}
