//! Runs the user's own pip, or the one that their uv provides. It knows their index and their proxy.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::util::{Error, Result};

/// The ways to start pip, in the order that they are tried.
const PIPS: [&[&str]; 6] = [
    &["python3", "-I", "-m", "pip"],
    &["python", "-I", "-m", "pip"],
    &["py", "-I", "-m", "pip"],
    &["pip3"],
    &["pip"],
    &["uv", "tool", "run", "pip"],
];

/// Why pip downloaded nothing.
pub(super) struct Failure {
    /// The cause, for the user.
    pub(super) cause: String,
    /// Whether the index answered, and has no such wheel.
    is_absent: bool,
}

/// Downloads one wheel into an empty folder, and returns its path. No package's code runs.
pub(super) fn download(folder: &Path, arguments: &[String]) -> Result<PathBuf, Failure> {
    let failure = |cause: String| Failure { cause, is_absent: false };
    let command = |pip: &[&str]| {
        let mut command = Command::new(pip[0]);
        command.args(&pip[1..]).stdin(Stdio::null());
        command
    };
    // -I also hides a pip that was installed for one user, which the plain `pip` commands then find.
    let works =
        |pip: &&[&str]| command(pip).arg("--version").output().is_ok_and(|done| done.status.success());
    let pip = PIPS
        .into_iter()
        .find(works)
        .ok_or_else(|| failure("neither pip nor uv is on the PATH".to_owned()))?;
    let flags = ["download", "--quiet", "--no-input", "--disable-pip-version-check", "--dest"];
    let done = command(pip).args(flags).arg(folder).args(arguments).output();
    let done = done.map_err(|error| failure(error.to_string()))?;
    if !done.status.success() {
        let said = String::from_utf8_lossy(&done.stderr);
        // When the index cannot be reached, pip warns of that and then ends with the same words as for a wrong name.
        let unreachable =
            said.lines().rfind(|line| line.contains("Retrying") || line.contains("Could not fetch"));
        let line = unreachable.or(said.lines().rfind(|line| line.starts_with("ERROR")));
        let line = line.or(said.lines().rfind(|line| !line.trim().is_empty())).unwrap_or_default();
        return Err(Failure {
            cause: format!("pip said: {line}"),
            is_absent: line.contains("No matching distribution"),
        });
    }
    let saved = fs::read_dir(folder).ok().and_then(|mut entries| entries.next()?.ok());
    saved
        .map(|entry| entry.path())
        .ok_or_else(|| failure("pip reported success but saved no wheel".to_owned()))
}

/// The arguments that make pip take only wheels for this Python, and none of their dependencies. They are just unpacked,
/// so the version of the host's Python does not matter.
pub(super) fn wheel_flags(python: &str, platform: Option<&str>) -> Vec<String> {
    let flags =
        ["--no-deps".to_owned(), "--only-binary=:all:".to_owned(), format!("--python-version={python}")];
    flags.into_iter().chain(platform.map(|tag| format!("--platform={tag}"))).collect()
}

/// The version of Python, and the platform, for which a requirement is resolved.
pub(super) const PURE_PYTHON: (&str, &str) = ("3.15", "any");

/// Downloads the newest pure-Python wheel that a name and its version specifiers allow, if there is one.
pub(crate) fn download_newest(folder: &Path, query: &str) -> Result<Option<PathBuf>> {
    // Anything else could be an option, a path or a URL, for which pip might build a package.
    let is_plain = query.starts_with(|c: char| c.is_ascii_alphanumeric())
        && query.chars().all(|c| c.is_ascii_alphanumeric() || "-.<>=!~*,+".contains(c))
        && !query.contains("===");
    if !is_plain {
        return Err(Error::request(format!(
            "cannot install `{query}`: give a package's name, and optionally its versions"
        )));
    }
    let mut arguments = wheel_flags(PURE_PYTHON.0, Some(PURE_PYTHON.1));
    arguments.push(query.to_owned());
    match download(folder, &arguments) {
        Ok(path) => Ok(Some(path)),
        Err(failure) if failure.is_absent => Ok(None),
        Err(failure) => Err(Error::install(format!(
            "cannot download {query}: {}. Without a network, install it elsewhere with `pip install --target DIR`, and \
             add that folder as a package",
            failure.cause
        ))),
    }
}
