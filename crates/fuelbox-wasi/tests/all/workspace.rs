//! Input files, and the changed files in a report.

use fuelbox_wasi::{Error, FileContent, Turn, World};

use crate::guest::*;

#[test]
fn the_report_holds_what_the_program_changed() {
    let mut guest = Guest::new();
    for name in ["kept", "edited", "gone", "./old/inner"] {
        guest.world.put_file(name, b"input").unwrap();
    }
    guest.store("workspace/edited", "output").unwrap();
    guest.store("workspace/brief", "").unwrap();
    guest.store("tmp/scratch", "").unwrap();
    guest.unlink("workspace/brief").unwrap();
    guest.unlink("workspace/gone").unwrap();
    guest.symlink("kept", "workspace/link").unwrap();
    guest.rename("workspace/old", "workspace/new").unwrap();
    let report = guest.next_turn();
    assert_eq!(
        report.files,
        [("edited".into(), b"output"[..].into()), ("new/inner".into(), b"input"[..].into())].into()
    );
    assert_eq!(report.deleted, ["gone", "old/inner"]);

    assert_eq!(guest.world.read_file("edited", MB).unwrap(), b"output");
    assert!(matches!(guest.world.read_file("gone", MB), Err(Error::NotFound(_))));
    let report = guest.finish();
    assert!(report.files.is_empty() && report.deleted.is_empty());
}

#[test]
fn a_bad_input_file_gets_a_reason() {
    let mut guest = Guest::with(Turn { disk_limit: 10_000, ..turn() });
    guest.world.put_file("folder/file", b"").unwrap();
    let reasons = [
        ("../x", ".."),
        ("/x", "relative"),
        ("", "empty"),
        ("folder", "a folder"),
        ("folder/file/x", "is a file"),
    ];
    for (name, reason) in reasons {
        let message = guest.world.put_file(name, b"").unwrap_err().to_string();
        assert!(message.split_once(": ").unwrap().1.contains(reason), "{message}");
    }
    assert!(matches!(guest.world.put_file("big", &[0; 10_000]), Err(Error::DiskFull)));
}

#[test]
fn sources_are_sorted_and_bounded() {
    let host = tempfile::tempdir().unwrap();
    for Guest { mut world, .. } in [Guest::new(), Guest::mounting("/workspace", host.path(), true, turn())] {
        for name in ["z.py", "pkg/a.py", "data.csv", ".venv/x.py"] {
            world.put_file(name, name.as_bytes()).unwrap();
        }
        world.put_file("huge.py", &vec![b'#'; MB as usize + 1]).unwrap();
        assert_eq!(world.workspace_names(5).unwrap(), [".venv", "data.csv", "huge.py", "pkg", "z.py"]);
        assert_eq!(world.workspace_sources(".py"), [&b"pkg/a.py"[..], b"z.py"]);
        (0..100).for_each(|n| world.put_file(&format!("{n}.py"), b"").unwrap());
        assert_eq!(world.workspace_sources(".py").len(), 64);
    }
}

#[test]
fn a_reported_file_shares_its_memory_and_outlives_later_writes() {
    const SIZE: u64 = 1 << 40;
    let mut guest = Guest::with(Turn { disk_limit: 2 * SIZE, ..turn() });
    let fd = guest.open("workspace/sparse", "wc").unwrap();
    guest.pwrite(fd, "old", 20_000).unwrap();
    guest.resize(fd, SIZE).unwrap();
    let content: FileContent = guest.finish().files["sparse"].clone();
    guest.world.begin(Turn { disk_limit: 2 * SIZE, ..turn() });
    guest.pwrite(fd, "new", 20_000).unwrap();

    assert_eq!((content.len(), content.is_empty()), (SIZE, false));
    let start = std::thread::spawn(move || Vec::from_iter(content.pieces().flatten().take(40_000).copied()));
    assert_eq!(start.join().unwrap(), [&[0; 20_000][..], b"old", &[0; 19_997]].concat());
}

#[test]
fn a_file_is_refused_by_its_size() {
    let host = tempfile::tempdir().unwrap();
    std::fs::File::create(host.path().join("big")).unwrap().set_len(600 * MB).unwrap();
    let mut guest = Guest::mounting("/data", host.path(), false, turn());
    guest.symlink("/data/big", "workspace/link").unwrap();
    guest.store("workspace/small", "abc").unwrap();
    let read = |name, limit| guest.world.read_file(name, limit);
    assert!(matches!(read("link", MB), Err(Error::TooLarge { size, limit: MB }) if size == 600 * MB));
    assert!(matches!(read("small", 2), Err(Error::TooLarge { size: 3, limit: 2 })));
    assert_eq!(read("small", 3).unwrap(), b"abc");
}

#[test]
fn names_are_listed_up_to_a_bound_and_can_be_asked_for() {
    let host = tempfile::tempdir().unwrap();
    let other = tempfile::tempdir().unwrap();
    for mounted in [false, true] {
        let mut world = World::new(1, START);
        if mounted {
            world.mount("/workspace", host.path(), true).unwrap();
        }
        world.mount("/workspace/deep/data", other.path(), false).unwrap();
        world.begin(turn());
        for name in ["Main.py", "pkg/a.py", "日本"] {
            world.put_file(name, b"").unwrap();
        }
        let names = world.workspace_names(4).unwrap();
        assert_eq!(names, ["Main.py", "deep", "pkg", "日本"]);
        assert_eq!([0, 2, 3].map(|max| world.workspace_names(max)), [None, None, None]);
        assert!(names.iter().all(|name| world.workspace_has(name)));
        for name in ["main.py", "pkg/a.py", "pkg/", "", ".", "..", "NUL"] {
            assert!(!world.workspace_has(name), "{name}");
        }
    }
}

#[cfg(unix)]
#[test]
fn the_workspace_has_every_name_that_it_lists() {
    let host = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink("nowhere", host.path().join("dangling")).unwrap();
    for name in ["a:b", ".fuelbox-aside-1"] {
        std::fs::write(host.path().join(name), "").unwrap();
    }
    let world = Guest::mounting("/workspace", host.path(), false, turn()).world;
    assert_eq!(world.workspace_names(2).unwrap(), ["a:b", "dangling"]);
    assert_eq!(
        ["a:b", "dangling", ".fuelbox-aside-1"].map(|name| world.workspace_has(name)),
        [true, true, false]
    );
}
