//! The embedded store as a file: its versions, its privacy, and what happens when it cannot be written.

use std::fs;
use std::path::PathBuf;

use fuelbox_metrics::{AlertKind, Error, Location, Recorder, Store};
use rusqlite::Connection;

use crate::records::full_record;
use crate::support::log::Log;
use crate::support::webhook::Webhook;
use crate::support::{Fixture, id, record, wait_until};

fn path(fixture: &Fixture) -> PathBuf {
    fixture.dir.path().join("metrics.db")
}

fn connect(fixture: &Fixture) -> Connection {
    Connection::open(path(fixture)).unwrap()
}

#[test]
fn a_version_1_database_is_read_and_written() {
    let fixture = Fixture::sqlite();
    connect(&fixture).execute_batch(include_str!("frozen/sqlite-v1.sql")).unwrap();
    fixture.write([record(2)]);
    assert_eq!(fixture.store().get(&id(1)).unwrap(), Some(full_record()));
    assert_eq!(fixture.store().get(&id(2)).unwrap(), Some(record(2)));
}

#[test]
fn a_newer_schema_is_refused_and_its_rows_wait() {
    let fixture = Fixture::sqlite();
    fixture.store();
    connect(&fixture).execute_batch("INSERT INTO sandbox_schema VALUES (99)").unwrap();
    let error = Store::open(&fixture.location).unwrap_err();
    assert!(
        matches!(error, Error::NewerSchema { found: 99, .. })
            && error.to_string().contains("upgrade Fuelbox")
    );
    fixture.write([record(1)]);
    assert_eq!(fixture.location.waiting_rows(), 1);
}

#[test]
fn users_own_queries_work() {
    let fixture = Fixture::sqlite();
    fixture.write([full_record()]);
    let query = "SELECT concat_ws('|', id, success, timeout_limit_s, memory_limit_mb, metadata ->> 'user', date(timestamp))
                 FROM sandbox_metrics WHERE created_at > datetime('now', '-1 hour') AND timestamp < '2025-01-01 00:01'";
    let row: String = connect(&fixture).query_row(query, [], |row| row.get(0)).unwrap();
    assert_eq!(row, "1|0|9|10|zoë|2025-01-01");
}

#[test]
fn rows_arrive_without_a_flush() {
    let fixture = Fixture::sqlite();
    let recorder = fixture.recorder();
    recorder.record(record(1));
    wait_until("the row arrives", || fixture.all() == [1]);
}

#[test]
fn an_outage_across_many_recorders_is_one_episode_and_loses_nothing() {
    let (log, webhook, fixture) = (Log::capture(), Webhook::start(&[]), Fixture::sqlite());
    fs::write(fixture.dir.path().join("alerts.toml"), format!("webhook = {:?}", webhook.url)).unwrap();
    fs::write(path(&fixture), "not a database, but long enough to be taken for one").unwrap();

    let recorder = fixture.recorder();
    for record in [record(0), full_record()] {
        recorder.record(record);
        recorder.flush();
    }
    drop(recorder);
    let warnings = log.warnings(&fixture.url);
    assert!(
        matches!(&warnings[..], [one] if one.contains("not a database; move the file away")),
        "{warnings:?}"
    );
    fixture.write([record(2)]);
    assert_eq!((fixture.location.waiting_rows(), log.warnings(&fixture.url).len()), (3, 2));
    assert!(fixture.location.outage().unwrap().active);

    fs::remove_file(path(&fixture)).unwrap();
    fixture.write([record(3)]);
    assert_eq!(fixture.all(), [0, full_record().seed, 2, 3]);
    assert_eq!(fixture.store().get(&id(1)).unwrap(), Some(full_record()));
    assert_eq!((fixture.location.waiting_rows(), fixture.location.outage()), (0, None));
    let alerts = fixture.store().alerts(10).unwrap();
    assert_eq!(
        Vec::from_iter(alerts.iter().map(|a| (a.kind, a.active))),
        [(AlertKind::StoreUnwritable, false)]
    );
    assert_eq!(
        Vec::from_iter(webhook.bodies().iter().map(|body| &body["alert"]["kind"])),
        ["store_unwritable"]
    );
}

#[test]
fn rows_wait_while_another_program_holds_the_lock() {
    let fixture = Fixture::sqlite();
    fixture.store();
    let other = connect(&fixture);
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    let recorder = fixture.recorder();
    recorder.record(record(1));
    wait_until("the row is on disk", || fixture.location.waiting_rows() == 1);
    drop(other);
    wait_until("the row arrives", || fixture.all() == [1]);
}

#[test]
fn losing_rows_is_loud() {
    let (log, dir) = (Log::capture(), tempfile::tempdir().unwrap());
    let not_a_folder = dir.path().join("file");
    fs::write(&not_a_folder, "").unwrap();
    let recorder = Recorder::new(Location::in_data_dir(&not_a_folder));
    for n in 0..3 {
        recorder.record(record(n));
        recorder.flush();
    }
    let warnings = log.warnings(not_a_folder.to_str().unwrap());
    assert!(matches!(&warnings[..], [_, lost] if lost.contains("rows are being lost")), "{warnings:?}");
}

#[test]
fn the_log_stays_short_over_many_short_lives() {
    let fixture = Fixture::sqlite();
    (0..60).for_each(|n| fixture.write([record(n)]));
    assert!(fs::metadata(fixture.dir.path().join("metrics.db-wal")).unwrap().len() < 700 * 1024);
    assert_eq!(fixture.all().len(), 60);
}

#[cfg(unix)]
#[test]
fn a_database_deleted_under_a_recorder_is_made_again() {
    let fixture = Fixture::sqlite();
    let recorder = fixture.recorder();
    recorder.record(record(1));
    recorder.flush();
    fs::remove_file(path(&fixture)).unwrap();
    recorder.record(record(2));
    recorder.flush();
    assert_eq!(fixture.all(), [2]);
}

#[cfg(unix)]
#[test]
fn every_file_is_private() {
    use std::os::unix::fs::PermissionsExt;

    fn private_files(path: &std::path::Path) -> usize {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{}", path.display());
        path.read_dir().map_or(1, |entries| entries.map(|entry| private_files(&entry.unwrap().path())).sum())
    }

    let dir = tempfile::tempdir().unwrap();
    let data = dir.path().join("data");
    Recorder::new(Location::in_data_dir(&data)).record(full_record());
    Recorder::new(Location::parse(&format!("sqlite:{}", data.display()), &data).unwrap())
        .record(full_record());
    // The database with its two side files, a file of waiting rows and the note of the outage.
    assert_eq!(private_files(&data), 5);
}
