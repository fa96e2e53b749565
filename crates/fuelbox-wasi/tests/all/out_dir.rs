//! Saving a report's files on the host.

use std::fs;
use std::path::Path;

use fuelbox_wasi::{Error, save_files};

fn refused(dir: &Path, names: &[&str]) -> Vec<String> {
    match save_files(dir, names.iter().map(|&name| (name, [&b"ne"[..], b"w"]))) {
        Ok(()) => vec![],
        Err(Error::Refused(refused)) => refused.into_iter().map(|(name, _)| name).collect(),
        Err(other) => panic!("{other}"),
    }
}

#[test]
fn good_files_are_saved_and_the_others_named() {
    let host = tempfile::tempdir().unwrap();
    let out = host.path().join("out");
    let bad = ["../up", "/abs", "..\\up", "a:b", "nul.txt", "dot.", "A/B", "a/b/c"];
    assert_eq!(refused(&out, &[&["a/b"], &bad[..], &["last"]].concat()), bad);
    assert_eq!(fs::read(out.join("a/b")).unwrap(), b"new");
    assert_eq!(fs::read_dir(&out).unwrap().count(), 2);
    assert_eq!(fs::read_dir(&host).unwrap().count(), 1);
    assert!(refused(&out, &["last"]).is_empty());
}

#[cfg(unix)]
#[test]
fn no_link_is_written_through() {
    let host = tempfile::tempdir().unwrap();
    let (out, secret) = (host.path().join("out"), host.path().join("secret"));
    fs::create_dir(&out).unwrap();
    fs::write(&secret, "old").unwrap();
    fs::hard_link(&secret, out.join("hard")).unwrap();
    std::os::unix::fs::symlink("../secret", out.join("soft")).unwrap();
    std::os::unix::fs::symlink("..", out.join("up")).unwrap();
    assert_eq!(refused(&out, &["hard", "soft", "up/secret"]), ["soft", "up/secret"]);
    assert_eq!(fs::read(secret).unwrap(), b"old");
}
