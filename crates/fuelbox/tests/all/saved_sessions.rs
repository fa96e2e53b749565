//! Saving and loading.

use std::fs;
use std::path::Path;

use fuelbox::{ErrorKind, Limits, Mount, Options, Policy, Runtime, Status};
use serde_json::{Value, json};

use crate::support::{engine, policy, request, turn};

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
fn duplicates_pipes_and_maps_come_back() {
    let start = "import mmap, os
file = os.open('f', os.O_RDWR | os.O_CREAT); twin = os.dup(file); os.write(file, b'one')
view = mmap.mmap(file, 0)
read, write = os.pipe(); os.write(write, b'queued')";
    let go_on = "os.write(twin, b'two'); view[0] = 79; os.close(write)
print(os.lseek(file, 0, os.SEEK_CUR), open('f').read(), open(read).read())";
    let dir = tempfile::tempdir().unwrap();
    let mut session =
        engine().load_session(saved(dir.path(), Options::new(), start), Options::new()).unwrap();
    assert!(
        session
            .run(&request(json!({"code": "os.read(read, 3); os.write(file, b'x'); os.abort()"})))
            .unwrap()
            .undone
    );
    assert_eq!(turn(&mut session, go_on), "6 Onetwo queued\n");
}

#[test]
fn a_clock_that_was_fixed_stays_so_and_any_other_goes_to_the_present() {
    let dir = tempfile::tempdir().unwrap();
    for (name, is_fixed) in [("judge", true), ("default", false)] {
        let path = saved(dir.path(), Options::new().policy(Policy::named(name).unwrap()), "import time");
        let mut session = engine().load_session(path, Options::new()).unwrap();
        std::thread::sleep(std::time::Duration::from_millis(5));
        let now = fuelbox::Timestamp::now().as_millisecond() as f64 / 1000.0;
        assert_eq!(turn(&mut session, "print(time.time())").trim().parse::<f64>().unwrap() < now, is_fixed);
    }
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

fn edit_header(path: &Path, edit: impl FnOnce(&mut Value)) {
    edit_frame(path, |header, _| edit(header));
}

/// Changes the JSON header of a saved session, and the bytes that follow it.
fn edit_frame(path: &Path, edit: impl FnOnce(&mut Value, &mut Vec<u8>)) {
    let file = fs::read(path).unwrap();
    let frame = zstd::decode_all(&file[20..]).unwrap();
    let (header, rest) = frame[4..].split_at(u32::from_le_bytes(frame[..4].try_into().unwrap()) as usize);
    let mut header = serde_json::from_slice(header).unwrap();
    let mut rest = rest.to_vec();
    edit(&mut header, &mut rest);
    let header = header.to_string();
    let frame = [&(header.len() as u32).to_le_bytes(), header.as_bytes(), &rest].concat();
    fs::write(path, [&file[..20], &zstd::encode_all(&frame[..], 1).unwrap()].concat()).unwrap();
}

#[test]
fn a_loaded_session_has_the_id_of_the_runner_that_is_in_its_memory() {
    let dir = tempfile::tempdir().unwrap();
    let path = saved(dir.path(), Options::new(), "x = 1");
    let ids = || {
        let mut session = engine().load_session(&path, Options::new()).unwrap();
        ["python", "shell"].map(|runtime| {
            let outcome = session.run(&request(json!({"code": "echo=1", "runtime": runtime}))).unwrap();
            assert!(outcome.success, "{:?}", outcome.error);
            outcome.runtime_id
        })
    };
    let fresh = [Runtime::Python, Runtime::Shell].map(|runtime| engine().runtime_id_of(runtime));
    assert_eq!(ids(), fresh);
    edit_header(&path, |header| header["history"]["runner"]["ids"]["shell"] = "an earlier shell".into());
    let [python, shell] = ids();
    assert!(python == fresh[0] && shell != fresh[1]);
}

#[test]
fn a_turn_is_refused_if_the_saved_runner_would_ignore_part_of_it() {
    let dir = tempfile::tempdir().unwrap();
    let path = saved(dir.path(), Options::new(), "x = 1");
    edit_header(&path, |header| {
        let keys = header["history"]["runner"]["job_keys"].as_array_mut().unwrap();
        keys.retain(|key| key != "rules.deny_imports" && key != "env");
    });
    let strict = Options::new().policy(policy("imports.deny = ['os']").unwrap());
    let error = engine()
        .load_session(&path, strict)
        .unwrap()
        .run(&request(json!({"code": "import os"})))
        .unwrap_err();
    assert!(error.is_conflict() && error.to_string().contains("`rules.deny_imports`"), "{error}");

    let mut session = engine().load_session(&path, Options::new()).unwrap();
    assert!(
        session
            .run(&request(json!({"code": "", "env": {"A": "b"}})))
            .unwrap_err()
            .to_string()
            .contains("`env`")
    );
    assert_eq!(turn(&mut session, "print(x)"), "1\n");
}

#[test]
fn a_file_of_a_later_abi_is_refused() {
    let dir = tempfile::tempdir().unwrap();
    let path = saved(dir.path(), Options::new(), "x = 1");
    edit_header(&path, |header| header["abi"] = 99.into());
    assert!(refusal(&path, Options::new()).contains("newer Fuelbox (session ABI 99"));
}

/// The world of a file that release 1af1b37 saved after `START`, under the `judge` policy.
const WORLD_1: &str = "RkJYV0FTSQEwAAAAAICA3ILsj5qLGOv6cwDs8nP5gbXNRYfwRnMGrWyt0NCj4zMX52fym+py14p9/ggEHgAAAAEBAYCA3ILsj5qLGJ+R9YLsj5qLGJ+R9YLsj5qLGB4AAAABAgGAgNyC7I+aixiAgNyC7I+aixiAgNyC7I+aixgfAAAAAQMAAJ+R9YLsj5qLGJ+R9YLsj5qLGJ+R9YLsj5qLGAcAAAADAQNsb2cDCQAAAAQAAAEAAAAAAAkAAAAEAQEAAQAAAAAJAAAABAICAAEAAAAACwAAAAQDBAABAQABAAAACgAAAAQEAwMBAQAAAAABAAAABQ==";

/// This tests only the world's format, with a memory from this build. `released.rs` opens a whole file of that release.
#[test]
fn a_world_of_format_1_opens() {
    let dir = tempfile::tempdir().unwrap();
    let path = saved(dir.path(), Options::new().policy(Policy::named("judge").unwrap()), START);
    let world: fuelbox::Bytes = serde_json::from_value(json!({"base64": WORLD_1})).unwrap();
    edit_frame(&path, |header, rest| {
        rest.splice(..header["world_bytes"].as_u64().unwrap() as usize, world.iter().copied());
        header["world_bytes"] = world.len().into();
    });
    let outcome =
        engine().load_session(&path, Options::new()).unwrap().run(&request(json!({"code": GO_ON}))).unwrap();
    assert_eq!((&*outcome.stdout, outcome.seed), (WENT_ON, 0));
}
