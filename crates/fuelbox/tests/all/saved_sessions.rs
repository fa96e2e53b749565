//! Saving and loading.

use std::fs;
use std::path::Path;

use fuelbox::{ErrorKind, Limits, Mount, Options, Status};
use serde_json::json;

use crate::support::{engine, request, turn};

const START: &str = "import random
log = open('log', 'w+'); log.write('buffered')
squares = (n * n for n in range(9)); next(squares), next(squares)
random.seed(1)
def fail(): raise KeyError('old line')";
const GO_ON: &str = "log.write('!'); log.seek(0); print(log.read(), next(squares), random.random())";
const WENT_ON: &str = "buffered! 4 0.13436424411240122\n";

fn saved(dir: &Path, options: Options, code: &str) -> std::path::PathBuf {
    let (mut session, path) = (engine().session(options), dir.join("chat.fbs"));
    turn(&mut session, code);
    session.save(&path).unwrap();
    path
}

fn refusal(path: &Path, options: Options) -> String {
    let error = engine().load_session(path, options).err().unwrap();
    assert_eq!(error.kind(), ErrorKind::InvalidSession);
    error.to_string()
}

#[test]
fn open_files_generators_and_source_come_back() {
    let dir = tempfile::tempdir().unwrap();
    let path = saved(dir.path(), Options::new(), START);
    let mut session = engine().load_session(&path, Options::new()).unwrap();
    assert_eq!(
        session.run(&request(json!({"code": "log.close(); import os; os.abort()"}))).unwrap().status,
        Status::Crash
    );
    assert_eq!(turn(&mut session, GO_ON), WENT_ON);
    assert!(
        session
            .run(&request(json!({"code": "fail()"})))
            .unwrap()
            .stderr
            .contains("raise KeyError('old line')")
    );

    session.fork().unwrap().save(&path).unwrap();
    assert_eq!(
        turn(&mut engine().load_session(&path, Options::new()).unwrap(), "print(next(squares))"),
        "9\n"
    );
    assert_eq!(fs::read_dir(dir.path()).unwrap().count(), 1);
}

#[test]
fn a_session_without_a_turn_can_be_saved() {
    let dir = tempfile::tempdir().unwrap();
    engine().session(Options::new()).save(dir.path().join("s")).unwrap();
    assert_eq!(
        turn(&mut engine().load_session(dir.path().join("s"), Options::new()).unwrap(), "print(1)"),
        "1\n"
    );
}

#[test]
fn a_file_grants_nothing() {
    let dir = tempfile::tempdir().unwrap();
    fs::write(dir.path().join("secret"), "s").unwrap();
    let mut roomy = Limits::default();
    (roomy.memory_mb, roomy.disk_mb) = (Some(500.0), Some(500.0));
    let granted = Options::new()
        .limits(roomy)
        .mount(Mount::read_only(dir.path(), "/data"))
        .function("ask", |_| Ok(json!(1)));
    let path = saved(dir.path(), granted.clone(), "held = open('/data/secret'); alias = ask");

    let mut bare = engine().load_session(&path, Options::new()).unwrap();
    for (code, kind) in [
        ("held.read()", "OSError"),
        ("open('/data/secret')", "FileNotFoundError"),
        ("ask()", "NameError"),
        ("alias()", "HostError"),
        ("bytes(200 << 20)", "MemoryLimitError"),
    ] {
        assert_eq!(bare.run(&request(json!({ "code": code }))).unwrap().error.unwrap().kind, kind, "{code}");
    }
    let mut again = engine().load_session(&path, granted.clone()).unwrap();
    assert_eq!(turn(&mut again, "print(held.read(), ask(), alias())"), "s 1 1\n");

    let large = saved(dir.path(), granted.clone(), "block = bytes(120 << 20)");
    assert!(refusal(&large, Options::new()).contains("the limit is 100 MB"));
    let full = saved(dir.path(), granted, "open('f', 'w').truncate(100 << 20)");
    assert!(refusal(&full, Options::new()).contains("disk limit"));
}

#[test]
fn a_cut_damaged_foreign_or_newer_file_gets_a_clear_error() {
    let dir = tempfile::tempdir().unwrap();
    let path = saved(dir.path(), Options::new(), "x = 1");
    let sound = fs::read(&path).unwrap();
    let refused = |bytes: &[u8]| fs::write(&path, bytes).map(|()| refusal(&path, Options::new())).unwrap();
    let changed = |at: usize| [&sound[..at], &[sound[at] ^ 0x42], &sound[at + 1..]].concat();
    for length in [0, 10, 18, 40, sound.len() / 2, sound.len() - 1] {
        assert!(refused(&sound[..length]).contains("cut short or damaged"), "{length}");
    }
    for at in [30, sound.len() / 2, sound.len() - 1] {
        assert!(refused(&changed(at)).contains("cut short or damaged"), "{at}");
    }
    assert!(refused(b"\x80\x04a pickle").contains("not a saved Fuelbox session"));
    assert!(refused(&changed(16)).contains("newer Fuelbox"));
}

#[test]
fn a_save_that_fails_leaves_nothing_behind() {
    let dir = tempfile::tempdir().unwrap();
    fs::create_dir(dir.path().join("taken")).unwrap();
    let error = engine().session(Options::new()).save(dir.path().join("taken")).unwrap_err();
    assert!(error.to_string().starts_with("cannot save the session"));
    assert_eq!(fs::read_dir(dir.path()).unwrap().count(), 1);
}

/// The parts of a file of format 1 that was saved after `START` under the `judge` policy. Its memory holds the
/// guest, which is not ours to commit, so that part is made afresh; `manifest.rs` pins the code that it belongs to.
const HEADER_1: &str = r#"{"runtime":"python","guest":"3bfb0dcc48ce1ce9f4741e142a3a73e865b2028b7468179588d52f418dabfafc","abi":1,"history":{"origin":{"runtime_id":"71fcaa2ad2f9eb92","image":"stdlib","baseline":LENGTH},"turns":1,"seed":0,"start_time":"2025-01-01T00:00:00Z"},"world_bytes":247,"memory_bytes":LENGTH}"#;
const WORLD_1: &str = "RkJYV0FTSQEwAAAAAICA3ILsj5qLGOv6cwDs8nP5gbXNRYfwRnMGrWyt0NCj4zMX52fym+py14p9/ggEHgAAAAEBAYCA3ILsj5qLGJ+R9YLsj5qLGJ+R9YLsj5qLGB4AAAABAgGAgNyC7I+aixiAgNyC7I+aixiAgNyC7I+aixgfAAAAAQMAAJ+R9YLsj5qLGJ+R9YLsj5qLGJ+R9YLsj5qLGAcAAAADAQNsb2cDCQAAAAQAAAEAAAAAAAkAAAAEAQEAAQAAAAAJAAAABAICAAEAAAAACwAAAAQDBAABAQABAAAACgAAAAQEAwMBAQAAAAABAAAABQ==";

#[test]
fn a_file_of_format_1_opens() {
    let dir = tempfile::tempdir().unwrap();
    let (mut session, path) = (engine().session(Options::new()), dir.path().join("old.fbs"));
    let length = (session.run(&request(json!({"code": START}))).unwrap().metrics.memory_peak_mb * 1_048_576.0)
        as usize;
    session.save(&path).unwrap();
    let todays = zstd::decode_all(&fs::read(&path).unwrap()[20..]).unwrap();

    let header = HEADER_1.replace("LENGTH", &length.to_string());
    let world: fuelbox::Bytes = serde_json::from_value(json!({"base64": WORLD_1})).unwrap();
    let frame =
        [&(header.len() as u32).to_le_bytes(), header.as_bytes(), &world, &todays[todays.len() - length..]]
            .concat();
    fs::write(
        &path,
        [&b"fuelbox session\n\x01\0\0\0"[..], &zstd::encode_all(&frame[..], 1).unwrap()].concat(),
    )
    .unwrap();

    let outcome =
        engine().load_session(&path, Options::new()).unwrap().run(&request(json!({"code": GO_ON}))).unwrap();
    assert_eq!((&*outcome.stdout, &*outcome.runtime_id, outcome.seed), (WENT_ON, "71fcaa2ad2f9eb92", 0));
}
