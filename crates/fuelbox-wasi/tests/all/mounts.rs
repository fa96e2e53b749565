//! Folders and files of the host.

use std::fs;

use fuelbox_wasi::{Error, World};
use tempfile::TempDir;

use crate::guest::*;

/// A folder `inside` to mount, beside a file that must stay out of reach.
fn host() -> (TempDir, std::path::PathBuf) {
    let host = tempfile::tempdir().unwrap();
    let inside = host.path().join("inside é");
    fs::create_dir_all(inside.join("sub")).unwrap();
    fs::write(inside.join("Data.csv"), "a,b").unwrap();
    fs::write(host.path().join("secret"), "secret").unwrap();
    (host, inside)
}

#[test]
fn a_read_only_mount_refuses_every_change() {
    let (_host, inside) = host();
    let mut guest = Guest::mounting("/workspace", &inside, false, turn());
    assert!(guest.world.put_file("input", b"").unwrap_err().to_string().contains("read-only"));
    guest.base = guest.open("workspace", "rd").unwrap();
    let fd = guest.open("Data.csv", "r").unwrap();
    assert_eq!(guest.write(fd, "x"), Err(EBADF));
    assert_eq!(guest.resize(fd, 0), Err(EINVAL));
    assert_eq!(guest.call("fd_filestat_set_times", &[fd, 0, 0, 4]), Err(EROFS));
    let changes = [
        guest.store("new", ""),
        guest.open("Data.csv", "rt").map(drop),
        guest.mkdir("new"),
        guest.rmdir("sub"),
        guest.unlink("Data.csv"),
        guest.rename("Data.csv", "other"),
        guest.symlink("Data.csv", "link"),
        guest.set_modified("Data.csv", 0),
    ];
    assert_eq!(changes.to_vec(), vec![Err(EROFS); 8]);
    assert_eq!(guest.text("Data.csv").unwrap(), "a,b");
}

#[test]
fn writes_land_on_the_host_and_not_in_the_report() {
    let (_host, inside) = host();
    let mut guest = Guest::mounting("/workspace/", &inside, true, turn());
    guest.store("workspace/sub/out", "text").unwrap();
    guest.set_modified("workspace/sub/out", START + 199).unwrap();
    assert_eq!(guest.stat("workspace/sub/out").unwrap().modified, START + 100);
    assert_eq!(guest.rename("workspace/sub/out", "tmp/out"), Err(EXDEV));
    assert_eq!(guest.symlink("out", "workspace/link"), Err(EPERM));
    assert!(guest.finish().files.is_empty());
    assert_eq!(fs::read(inside.join("sub/out")).unwrap(), b"text");
}

#[test]
fn case_is_exact_and_twins_are_refused() {
    let (_host, inside) = host();
    let mut guest = Guest::mounting("/m", &inside, true, turn());
    assert_eq!(guest.text("m/data.csv"), Err(ENOENT));
    assert_eq!(guest.list("m/SUB"), Err(ENOENT));
    assert_eq!(guest.store("m/data.csv", ""), Err(EEXIST));
    assert_eq!(guest.mkdir("m/Sub"), Err(EEXIST));
    assert_eq!(guest.rename("m/sub", "m/DATA.CSV"), Err(EEXIST));
    guest.rename("m/Data.csv", "m/data.csv").unwrap();
    assert_eq!(guest.list("m").unwrap(), ["data.csv", "sub"]);
}

#[test]
fn names_that_windows_cannot_hold_are_refused() {
    let (_host, inside) = host();
    let mut guest = Guest::mounting("/m", &inside, true, turn());
    for name in
        ["..\\secret", "C:", "Data.csv:stream", "Data.csv.", "sub ", "NUL", "con.txt", "COM¹", "a?", "a\n"]
    {
        assert_eq!(guest.store(&format!("m/{name}"), ""), Err(EINVAL), "{name}");
        assert_eq!(guest.text(&format!("m/{name}")), Err(EINVAL), "{name}");
    }
    assert_eq!(guest.store("m/console.txt", ""), Ok(()));
    assert_eq!(guest.text("m/sub/../../secret"), Err(ENOENT));
}

#[test]
fn two_copies_of_a_folder_give_the_same_inodes_and_fuel() {
    let look = |(_host, inside): &(TempDir, std::path::PathBuf)| {
        let mut guest = Guest::mounting("/m", inside, false, turn());
        let inodes = ["m", "m/sub", "m/Data.csv"].map(|path| guest.stat(path).unwrap().inode);
        assert!(inodes[0] != inodes[1] && inodes[1] != inodes[2]);
        (inodes, guest.list("m"), guest.fuel.used)
    };
    assert_eq!(look(&host()), look(&host()));
}

#[test]
fn mounts_nest_and_pin_their_paths() {
    let (host, inside) = host();
    let mut world = World::new(1, START);
    world.mount("/workspace/a/data", &inside, false).unwrap();
    world.mount("/workspace/note.txt", &host.path().join("secret"), true).unwrap();
    let mut guest = Guest::start(world, turn());
    guest.store("workspace/b", "").unwrap();
    assert_eq!(guest.list("workspace").unwrap(), ["a", "b", "note.txt"]);
    assert_eq!(guest.text("workspace/a/data/Data.csv").unwrap(), "a,b");
    assert_eq!(guest.rename("workspace/a", "workspace/c"), Err(EBUSY));
    assert_eq!(guest.rename("workspace/b", "workspace/note.txt"), Err(EBUSY));
    assert_eq!(guest.unlink("workspace/note.txt"), Err(EBUSY));
    assert_eq!(guest.list("workspace/note.txt/../inside é"), Err(ENOTDIR));
    guest.store("workspace/note.txt", "new").unwrap();
    assert_eq!(fs::read(host.path().join("secret")).unwrap(), b"new");
}

#[test]
fn a_bad_mount_gets_a_reason() {
    let (host, inside) = host();
    let mut world = World::new(1, START);
    for path in ["data", "/", "/a/../b", "/dev/null", "/dev/null/x"] {
        assert!(matches!(world.mount(path, &inside, false), Err(Error::BadName { .. })), "{path}");
    }
    assert!(matches!(
        world.mount("/workspace", &host.path().join("secret"), false),
        Err(Error::BadName { .. })
    ));
    assert!(matches!(world.mount("/m", &inside.join("missing"), false), Err(Error::Host { .. })));
}

#[test]
fn a_guest_holds_few_descriptors_of_the_host() {
    let (_host, inside) = host();
    let mut guest = Guest::mounting("/m", &inside, false, turn());
    (0..128).for_each(|_| _ = guest.open("m/Data.csv", "r").unwrap());
    assert_eq!(guest.open("m/Data.csv", "r"), Err(EMFILE));
    assert_eq!(guest.store("tmp/file", ""), Ok(()));
}

#[cfg(unix)]
mod unix {
    use std::os::unix::fs::{FileExt, symlink};

    use super::*;

    const EACCES: Failure = Failure::Errno(2);

    #[test]
    fn no_link_leads_outside() {
        let (host, inside) = host();
        symlink("../Data.csv", inside.join("sub/good")).unwrap();
        symlink("../secret", inside.join("relative")).unwrap();
        symlink("..", inside.join("up")).unwrap();
        symlink(host.path().join("secret"), inside.join("absolute")).unwrap();
        let mut guest = Guest::mounting("/m", &inside, true, turn());
        assert_eq!(guest.text("m/sub/good").unwrap(), "a,b");
        assert_eq!(guest.text("m/relative"), Err(ENOENT));
        assert_eq!(guest.text("m/up/secret"), Err(ENOENT));
        assert_eq!(guest.store("m/relative", "x"), Err(EROFS));
        assert_eq!(guest.text("m/absolute"), Err(EACCES));
        assert_eq!(guest.readlink("m/absolute"), Err(EACCES));
        guest.unlink("m/absolute").unwrap();
        assert_eq!(fs::read(host.path().join("secret")).unwrap(), b"secret");
    }

    #[test]
    fn a_fifo_is_listed_but_never_opened() {
        let (_host, inside) = host();
        assert!(std::process::Command::new("mkfifo").arg(inside.join("pipe.py")).status().unwrap().success());
        let mut guest = Guest::mounting("/workspace", &inside, true, turn());
        assert_eq!(guest.list("workspace").unwrap(), ["Data.csv", "pipe.py", "sub"]);
        assert_eq!(guest.open("workspace/pipe.py", "r"), Err(EACCES));
        assert_eq!(guest.open("workspace/pipe.py", "wc"), Err(EACCES));
        assert!(guest.world.workspace_sources(".py").is_empty());
        assert!(guest.world.mount("/pipe", &inside.join("pipe.py"), false).is_err());
    }

    #[test]
    fn a_huge_file_is_read_in_parts() {
        let (_host, inside) = host();
        fs::File::create(inside.join("huge")).unwrap().write_all_at(b"end", 1 << 33).unwrap();
        let mut guest = Guest::mounting("/m", &inside, false, turn());
        let fd = guest.open("m/huge", "r").unwrap();
        assert_eq!(guest.seek(fd, -4, 2), Ok((1 << 33) - 1));
        assert_eq!(guest.read(fd, 100).unwrap(), b"\0end");
    }
}
