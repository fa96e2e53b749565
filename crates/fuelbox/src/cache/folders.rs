//! Where Fuelbox keeps its state.

use std::env;
use std::path::PathBuf;

use crate::util::{Error, Result};

fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

fn platform(folder: Option<PathBuf>) -> Result<PathBuf> {
    let missing =
        || Error::host("this user has no home folder; set FUELBOX_HOME to a folder for Fuelbox's files");
    Ok(folder.ok_or_else(missing)?.join("fuelbox"))
}

/// The folder for what can be built again: runtimes, compiled code and images.
pub(crate) fn cache_dir() -> Result<PathBuf> {
    let chosen = variable("FUELBOX_CACHE").or_else(|| Some(variable("FUELBOX_HOME")?.join("cache")));
    // On Windows the cache and data folders are one, so the cache always takes a folder of its own.
    chosen.map_or_else(|| Ok(platform(dirs::cache_dir())?.join("cache")), Ok)
}

/// The folder for the metrics, which cannot be built again.
pub(crate) fn data_dir() -> Result<PathBuf> {
    variable("FUELBOX_HOME").map_or_else(|| platform(dirs::data_local_dir()), Ok)
}
