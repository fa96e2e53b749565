//! The shape of the tree, and the rules that the comparison with Linux does not reach.

use crate::guest::*;

#[test]
fn the_root_is_the_one_preopen_and_is_read_only() {
    let mut guest = Guest::new();
    guest.call("fd_prestat_get", &[3, OUT]).unwrap();
    guest.call("fd_prestat_dir_name", &[3, BUFFER, guest.count(OUT + 4)]).unwrap();
    assert_eq!(guest.memory[BUFFER as usize..][..2], *b"/\0");
    assert_eq!(guest.call("fd_prestat_get", &[4, OUT]), Err(EBADF));
    assert_eq!(guest.list(".").unwrap(), ["dev", "tmp", "workspace"]);
    assert_eq!(
        guest.list("workspace/../../../dev").unwrap(),
        ["null", "stderr", "stdin", "stdout", "urandom", "zero"]
    );
    assert_eq!(guest.store("file", ""), Err(EROFS));
    assert_eq!(guest.rmdir("tmp"), Err(EROFS));
    assert_eq!(guest.unlink("dev/null"), Err(EROFS));
    assert_eq!(guest.mkdir("tmp"), Err(EEXIST));
}

#[test]
fn devices_hold_nothing() {
    let mut guest = Guest::new();
    guest.store("dev/null", "gone").unwrap();
    assert_eq!(guest.text("dev/null").unwrap(), "");
    let zero = guest.open("dev/zero", "r").unwrap();
    assert_eq!(guest.read(zero, 4).unwrap(), [0; 4]);
    assert_eq!(guest.finish().disk_peak, 0);
}

#[test]
fn bad_paths_get_their_errno() {
    let mut guest = Guest::new();
    assert_eq!(guest.stat(""), Err(ENOENT));
    assert_eq!(guest.stat("/tmp"), Err(EPERM));
    assert_eq!(guest.stat("tmp/a\0b"), Err(EINVAL));
    assert_eq!(guest.store(&format!("tmp/{}", "n".repeat(256)), ""), Err(ENAMETOOLONG));
    let [path, length] = guest.put(PATHS[0], b"tmp/\xff");
    assert_eq!(guest.call("path_create_directory", &[3, path, length]), Err(EILSEQ));
    assert_eq!(guest.call("path_create_directory", &[3, MB - 1, 2]), Err(EFAULT));
}

#[test]
fn links_reach_across_the_guest_s_tree_only() {
    let mut guest = Guest::new();
    guest.store("tmp/file", "text").unwrap();
    guest.symlink("/tmp/file", "workspace/absolute").unwrap();
    guest.symlink("../../../etc/passwd", "workspace/host").unwrap();
    guest.symlink("loop", "workspace/loop").unwrap();
    assert_eq!(guest.text("workspace/absolute").unwrap(), "text");
    assert_eq!(guest.readlink("workspace/absolute").unwrap(), "/tmp/file");
    assert_eq!(guest.text("workspace/host"), Err(ENOENT));
    assert_eq!(guest.text("workspace/loop"), Err(ELOOP));
    assert_eq!(guest.link("dev/null", "tmp/null"), Err(EXDEV));
}

#[test]
fn an_open_folder_follows_renames_and_knows_its_removal() {
    let mut guest = Guest::new();
    for folder in ["tmp/a", "tmp/a/b", "workspace/c"] {
        guest.mkdir(folder).unwrap();
    }
    let folder = guest.open("tmp/a/b", "rd").unwrap();
    guest.rename("tmp/a", "workspace/c/a").unwrap();
    guest.base = folder;
    guest.store("../../../beside", "x").unwrap();
    assert_eq!(guest.rmdir("../../a"), Err(ENOTEMPTY));
    assert_eq!(guest.unlink("../b"), Err(EISDIR));
    guest.rmdir("../b").unwrap();
    assert_eq!(guest.store("orphan", ""), Err(ENOENT));
    assert_eq!(guest.readdir(folder, &mut 0), Ok(vec![]));
    assert_eq!(Vec::from_iter(guest.finish().files.into_keys()), ["beside"]);
}

#[test]
fn renames_cannot_build_a_path_past_the_caps() {
    for (name, most) in [("d".to_owned(), 126), ("d".repeat(200), 5)] {
        let mut guest = Guest::new();
        guest.mkdir("tmp/a").unwrap();
        for _ in 0..most {
            guest.mkdir("tmp/b").unwrap();
            guest.rename("tmp/a", &format!("tmp/b/{name}")).unwrap();
            guest.rename("tmp/b", "tmp/a").unwrap();
        }
        guest.mkdir("tmp/b").unwrap();
        assert_eq!(guest.rename("tmp/a", &format!("tmp/b/{name}")), Err(ENAMETOOLONG));
    }
}

#[test]
fn a_listing_survives_removals_and_costs_in_proportion() {
    let host = tempfile::tempdir().unwrap();
    let mut guest = Guest::mounting("/workspace", host.path(), true, turn());
    for folder in ["tmp", "workspace"] {
        let mut fuel = |count: u64| {
            let names = Vec::from_iter((0..count).map(|n| format!("{n:04}")));
            names.iter().rev().for_each(|name| guest.store(&format!("{folder}/{name}"), "").unwrap());
            let (fd, before) = (guest.open(folder, "rd").unwrap(), guest.fuel.used);
            let (mut cookie, mut seen) = (2, Vec::new());
            while let batch @ [_, ..] = &guest.readdir(fd, &mut cookie).unwrap()[..] {
                batch.iter().step_by(2).for_each(|name| guest.unlink(&format!("{folder}/{name}")).unwrap());
                seen.extend_from_slice(batch);
            }
            assert_eq!(seen, names);
            guest.fuel.used - before
        };
        assert!(fuel(100) * 11 > fuel(1000));
    }
}

#[test]
fn an_old_cookie_still_finds_its_place() {
    let mut guest = Guest::new();
    (0..50).for_each(|n| guest.mkdir(&format!("tmp/{n:02}")).unwrap());
    let fd = guest.open("tmp", "rd").unwrap();
    assert_eq!(guest.readdir(fd, &mut 42).unwrap()[0], "40");
    assert_eq!(guest.readdir(fd, &mut 7).unwrap()[0], "05");
}

#[test]
fn descriptors_run_out_and_come_back() {
    let mut guest = Guest::new();
    for fd in 4..256 {
        assert_eq!(guest.open("dev/null", "r"), Ok(fd));
    }
    assert_eq!(guest.open("tmp/new", "wc"), Err(EMFILE));
    assert_eq!(guest.stat("tmp/new"), Err(ENOENT));
    guest.close(9).unwrap();
    assert_eq!(guest.open("dev/null", "r"), Ok(9));
}

#[test]
fn appending_can_be_switched_on() {
    let mut guest = Guest::new();
    guest.store("tmp/file", "abc").unwrap();
    let fd = guest.open("tmp/file", "w").unwrap();
    guest.write(fd, "A").unwrap();
    guest.call("fd_fdstat_set_flags", &[fd, 1]).unwrap();
    guest.write(fd, "d").unwrap();
    assert_eq!(guest.text("tmp/file").unwrap(), "Abcd");
}

#[test]
fn times_come_from_the_guest_s_clock() {
    let mut guest = Guest::new();
    guest.sleep(1_000_000_000).unwrap();
    let before = guest.clock(0);
    guest.store("tmp/file", "x").unwrap();
    for path in ["tmp/file", "tmp"] {
        assert!((before..guest.clock(0)).contains(&guest.stat(path).unwrap().modified));
    }
    guest.set_modified("tmp/file", 5).unwrap();
    assert_eq!(guest.stat("tmp/file").unwrap().modified, 5);
}
