//! Files that release 1af1b37 stored. They hold the guest's memory, so they are kept in `../shared/released`.

use std::fs;
use std::path::PathBuf;

use fuelbox::metrics::{Filter, Store};
use fuelbox::{Engine, Options, Status, Timestamp};
use serde_json::{Value, json};

use crate::support::{engine, policy, repository, request, turn};

fn copy_of(name: &str, dir: &tempfile::TempDir) -> PathBuf {
    let path = dir.path().join(name);
    fs::write(&path, fs::read(repository().join("../shared/released").join(name)).unwrap()).unwrap();
    path
}

fn header(path: &PathBuf) -> Value {
    let frame = zstd::decode_all(&fs::read(path).unwrap()[20..]).unwrap();
    serde_json::Deserializer::from_slice(&frame[4..]).into_iter().next().unwrap().unwrap()
}

#[test_with::file(../shared/released/session.fbs)]
#[test]
fn a_session_of_abi_1_goes_on_and_is_saved_again_under_it() {
    let code = r#"log.write("after"); log.close(); print(next(squares), grid[1, 2], open("log.txt").read())"#;
    let dir = tempfile::tempdir().unwrap();
    let path = copy_of("session.fbs", &dir);
    let released_id = header(&path)["history"]["origin"]["runtime_id"].clone();
    let mut ids = Vec::new();
    for _ in 0..2 {
        let mut session = engine().load_session(&path, Options::new()).unwrap();
        let outcome = session.fork().unwrap().run(&request(json!({ "code": code }))).unwrap();
        assert_eq!(outcome.stdout, "4 kept before after\n", "{}", outcome.stderr);
        ids.push(outcome.runtime_id);
        let clock: f64 = turn(&mut session, "import time; print(time.time())").trim().parse().unwrap();
        assert!((clock - Timestamp::now().as_second() as f64).abs() < 600.0, "{clock}");

        assert!(session.run(&request(json!({"code": "grid = None; bytes(1 << 30)"}))).unwrap().undone);
        assert_eq!(
            turn(&mut session, "import threading; threading.Thread(target=print, args=[1]).start()"),
            "1\n"
        );
        let shell = session.run(&request(json!({"code": "ls", "runtime": "shell"}))).unwrap();
        assert_eq!(shell.stdout, "log.txt\n");
        session.save(&path).unwrap();
        assert_eq!(header(&path)["abi"], 1);
    }
    // It is the old runner on this build's host, which is neither the release's runtime nor this build's.
    assert!(ids[0] == ids[1] && ids[0] != released_id && ids[0] != engine().runtime_id(), "{ids:?}");

    let strict = Options::new().policy(policy("imports.deny = ['os']").unwrap());
    let mut session = engine().load_session(&path, strict).unwrap();
    assert_eq!(session.run(&request(json!({"code": "import os"}))).unwrap().status, Status::PolicyViolation);
}

#[test_with::file(../shared/released/metrics.db)]
#[test]
fn a_database_of_schema_1_opens_with_its_audits() {
    let dir = tempfile::tempdir().unwrap();
    let url = format!("sqlite:{}", copy_of("metrics.db", &dir).display());
    let engine = Engine::builder().data_dir(dir.path()).database_url(url).build().unwrap();
    let store = Store::open(&engine.database().unwrap()).unwrap();
    let rows = store.history(&Filter::default()).unwrap();
    let statuses: Vec<_> = rows.iter().rev().map(|row| row.status).collect();
    assert_eq!(statuses, [Status::Success, Status::Success, Status::Failure, Status::MemoryLimit]);
    // The oldest row is the turn that made the saved session.
    assert!(rows[3].session_id.is_some());
    for row in &rows[..3] {
        assert_eq!(row.metadata["user"], "ann");
        // Getting as far as the ids shows that the audit was read.
        let refusal = engine.replay(&row.execution_id).unwrap_err().to_string();
        assert!(refusal.contains(&format!("it ran on the runtime {}", row.runtime_id)), "{refusal}");
    }
}
