//! Guest paths as text. A canonical path is absolute and free of links and dots; the root's is empty.

use std::ops::Range;

use crate::Error;

pub(crate) const WORKSPACE: &str = "/workspace";
pub(crate) const TMP: &str = "/tmp";

/// The longest name, in bytes.
pub(crate) const NAME_MAX: usize = 255;
/// The longest canonical path, and the longest target of a link.
pub(crate) const PATH_MAX: usize = 1024;
const DEPTH_MAX: usize = 128;

/// What an entry counts against the disk limit. It covers the entry's whole path in a report.
pub(crate) fn entry_cost(name: &str) -> u64 {
    (PATH_MAX + name.len()) as u64
}

pub(crate) fn depth(path: &str) -> usize {
    path.bytes().filter(|&byte| byte == b'/').count()
}

pub(crate) fn fits(path: &str) -> bool {
    path.len() <= PATH_MAX && depth(path) <= DEPTH_MAX
}

/// The parent's path and the last name.
pub(crate) fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

/// What follows `ancestor` in `path`: nothing if they are equal, else text that starts with a slash.
pub(crate) fn below<'a>(path: &'a str, ancestor: &str) -> Option<&'a str> {
    path.strip_prefix(ancestor).filter(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// The range that holds every path under a folder, in sorted order. `0` is the byte after `/`.
pub(crate) fn descendants(folder: &str) -> Range<String> {
    format!("{folder}/")..format!("{folder}0")
}

pub(crate) fn is_canonical(path: &str) -> bool {
    fits(path) && (path.is_empty() || path.strip_prefix('/').is_some_and(|rest| rest.split('/').all(is_name)))
}

pub(crate) fn is_name(name: &str) -> bool {
    !matches!(name, "" | "." | "..") && name.len() <= NAME_MAX && !name.contains(['/', '\0'])
}

/// Splits a relative path from the embedder into its parents and its last name.
pub(crate) fn plain_names(path: &str) -> Result<(Vec<&str>, &str), Error> {
    let refuse = |reason| Err(Error::bad_name(path, reason));
    if !fits(path) {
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
