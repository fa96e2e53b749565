//! Every execution leaves a row.

use fuelbox::{Engine, Options, Status};
use fuelbox_metrics::{Record, Store};
use serde_json::json;

use crate::support::{engine, request, run, run_with};

pub(crate) fn row(id: &str) -> Option<Record> {
    engine().flush();
    Store::open(&engine().database().unwrap()).unwrap().get(id).unwrap()
}

#[test]
fn a_row_says_what_the_outcome_says() {
    let keys = json!({"id": 9, "code": "'é'\nbytes(9 << 20)", "limits": {"memory_mb": 2.5}, "metadata": {"user": "ada"}});
    let outcome = run(keys);
    let row = row(&outcome.execution_id).unwrap();
    assert_eq!(
        (row.status, row.error_type.as_deref(), row.error_line),
        (Status::MemoryLimit, Some("MemoryLimitError"), Some(2))
    );
    assert_eq!(
        (row.fuel, row.seed, row.start_time),
        (outcome.metrics.fuel, outcome.seed, outcome.start_time)
    );
    assert_eq!((row.code_hash, row.code_length, row.memory_mb), (outcome.code_hash, 18, 2.5));
    assert_eq!((row.label.as_deref(), &row.metadata["user"], row.audit), (Some("9"), &json!("ada"), None));
}

#[test]
fn turns_are_recorded_with_their_session() {
    let mut session = engine().session(Options::new());
    let outcome = session.run(&request(json!({"code": "1 / 0"}))).unwrap();
    assert_eq!(row(&outcome.execution_id).unwrap().session_id.as_deref(), Some(session.id()));
}

#[test]
fn recording_can_be_turned_off() {
    run(json!({"code": ""}));
    assert_eq!(row(&run_with(&Options::new().record(false), json!({"code": ""})).execution_id), None);
}

#[test]
fn a_store_that_cannot_work_does_not_fail_the_execution() {
    let dir = tempfile::tempdir().unwrap();
    for url in [format!("sqlite:{}", dir.path().display()), "nonsense".to_owned()] {
        let engine = Engine::builder().data_dir(dir.path()).database_url(url).build().unwrap();
        assert_eq!(engine.run(&request(json!({"code": "print(1)"}))).unwrap().stdout, "1\n");
    }
}
