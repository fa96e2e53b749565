//! Guest paths as text.
//!
//! A canonical path is absolute and contains no symbolic link, `.` or `..`. The canonical path of the root is
//! the empty string.

use std::ops::Range;

use crate::Error;

pub(crate) const WORKSPACE: &str = "/workspace";
pub(crate) const TMP: &str = "/tmp";

/// The maximum length of one path component, in bytes.
pub(crate) const NAME_MAX: usize = 255;
/// The maximum length of a canonical path, and of a symbolic link's target, in bytes.
pub(crate) const PATH_MAX: usize = 1024;
const DEPTH_MAX: usize = 128;

/// Returns the bytes that a directory entry counts against the disk limit. The amount is enough to cover the
/// entry's whole path in a report.
pub(crate) fn entry_cost(name: &str) -> u64 {
    (PATH_MAX + name.len()) as u64
}

pub(crate) fn depth(path: &str) -> usize {
    path.bytes().filter(|&byte| byte == b'/').count()
}

/// Whether a path is within the limits on length and depth.
pub(crate) fn within_limits(path: &str) -> bool {
    path.len() <= PATH_MAX && depth(path) <= DEPTH_MAX
}

/// Splits a path into its parent's path and its last component.
pub(crate) fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

/// Returns what follows `ancestor` in `path`: the empty string if they are equal, and otherwise text that
/// starts with a slash. Returns `None` if `path` is not at or under `ancestor`.
pub(crate) fn strip_ancestor<'a>(path: &'a str, ancestor: &str) -> Option<&'a str> {
    path.strip_prefix(ancestor).filter(|rest| rest.is_empty() || rest.starts_with('/'))
}

pub(crate) fn in_workspace(path: &str) -> bool {
    strip_ancestor(path, WORKSPACE).is_some()
}

/// Returns the range of sorted paths that lie under a directory. `0` is the byte after `/`.
pub(crate) fn descendants(directory: &str) -> Range<String> {
    format!("{directory}/")..format!("{directory}0")
}

pub(crate) fn is_canonical(path: &str) -> bool {
    within_limits(path)
        && (path.is_empty() || path.strip_prefix('/').is_some_and(|rest| rest.split('/').all(is_name)))
}

/// Whether `name` is valid as the name of a directory entry.
pub(crate) fn is_name(name: &str) -> bool {
    !matches!(name, "" | "." | "..") && name.len() <= NAME_MAX && !name.contains(['/', '\0'])
}

/// Validates a relative path from the embedder, and splits it into its parent directories and its last
/// component.
pub(crate) fn split_relative(path: &str) -> Result<(Vec<&str>, &str), Error> {
    let refuse = |reason| Err(Error::bad_name(path, reason));
    if !within_limits(path) {
        return refuse("it is over 1,024 bytes long or 128 folders deep");
    }
    if path.starts_with('/') {
        return refuse("it must be relative");
    }
    let mut names: Vec<_> = path.split('/').filter(|&name| name != ".").collect();
    match names.iter().find(|name| !is_name(name)) {
        Some(&"..") => refuse("it must not contain `..`"),
        Some(&"") => refuse("it has an empty name"),
        Some(name) if name.contains('\0') => refuse("it contains a NUL"),
        Some(_) => refuse("one of its names is over 255 bytes long"),
        None => match names.pop() {
            Some(last) => Ok((names, last)),
            None => refuse("it has an empty name"),
        },
    }
}
