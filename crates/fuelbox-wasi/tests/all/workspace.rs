//! Input files, and the changed files in a report.

use fuelbox_wasi::{Error, Turn};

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
