//! Behaviour specific to PostgreSQL: the table's types, adopting an existing table, poolers and outages.

use std::net::TcpListener;
use std::thread;

use fuelbox_metrics::{AlertKind, Error, Filter, Retention, Status, Store};

use crate::records::full_record;
use crate::support::cluster::{Cluster, PASSWORD};
use crate::support::log::Log;
use crate::support::{Fixture, fail, id, record, record_with, wait_until};

const INDEXES: &str = "SELECT regexp_replace(indexdef, 'CREATE (UNIQUE )?.* USING ', '\\1') COLLATE \"C\"
                       FROM pg_indexes WHERE tablename = 'sandbox_metrics' ORDER BY 1";
const WANTED_INDEXES: &str = r#"UNIQUE btree (execution_id)
UNIQUE btree (id)
btree ("timestamp" DESC)
btree ("timestamp", status)
btree (code_hash)
btree (error_type) WHERE (error_type IS NOT NULL)
btree (status)
btree (success, "timestamp")
gin (metadata)"#;

/// Under CI, a missing package is a failure, so that the tests which need it cannot be ignored unnoticed.
#[test_with::env(CI)]
#[test]
fn ci_has_the_packages_that_the_tests_need() {
    for path in ["/usr/lib/postgresql", "/usr/sbin/pgbouncer", "/usr/bin/openssl"] {
        assert!(
            std::path::Path::new(path).exists(),
            "{path} is missing; install postgresql, pgbouncer and openssl"
        );
    }
}

#[test_with::path(/usr/lib/postgresql, /usr/bin/openssl)]
#[test]
fn the_table_is_as_users_queries_expect() {
    let cluster = Cluster::shared();
    let fixture = Fixture::at(&cluster.new_database());
    fixture.write([full_record()]);

    let query =
        "SELECT pg_typeof(id), pg_typeof(timestamp), created_at > timestamp, pg_typeof(code_length), success,
                 pg_typeof(memory_peak_mb), timeout_limit_s, memory_limit_mb, fuel
                 FROM sandbox_metrics WHERE metadata @> '{\"user\": \"zoë\"}'";
    let row = "bigint|timestamp with time zone|t|integer|f|double precision|9|10|10000000000";
    assert_eq!(cluster.sql(&fixture.url, query), row);
    assert_eq!(cluster.sql(&fixture.url, INDEXES), WANTED_INDEXES);
    let check =
        "SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE conname = 'sandbox_metrics_status_check'";
    let check = cluster.sql(&fixture.url, check);
    assert!(Status::ALL.iter().all(|status| check.contains(status.as_str())), "{check}");
}

#[test_with::path(/usr/lib/postgresql, /usr/bin/openssl)]
#[test]
fn a_table_with_just_the_fixed_columns_is_adopted_with_its_rows() {
    let cluster = Cluster::shared();
    let fixture = Fixture::at(&cluster.new_database());
    cluster.sql(
        &fixture.url,
        "CREATE TABLE sandbox_metrics (
             id BIGSERIAL PRIMARY KEY, execution_id TEXT UNIQUE, timestamp TIMESTAMPTZ, created_at TIMESTAMPTZ,
             code_hash TEXT, code_length INTEGER, status TEXT CHECK (status IN ('SUCCESS', 'TIMEOUT', 'ERROR')),
             success BOOLEAN, execution_time_ms DOUBLE PRECISION, memory_used_mb DOUBLE PRECISION,
             memory_peak_mb DOUBLE PRECISION, timeout_limit_s INTEGER, memory_limit_mb INTEGER, error_type TEXT,
             error_message TEXT, metadata JSONB
         );
         CREATE INDEX their_own ON sandbox_metrics (timestamp DESC);
         INSERT INTO sandbox_metrics (execution_id, timestamp, status, execution_time_ms, timeout_limit_s, metadata)
         VALUES ('old-1', '2020-01-01Z', 'SUCCESS', 12.5, 5, '{\"a\": 1}'), ('old-2', '2020-01-02Z', 'ERROR', NULL, NULL, '[]')",
    );
    fixture.write([full_record()]);

    let store = fixture.store();
    assert_eq!(store.get(&id(1)[..24]).unwrap(), Some(full_record()));
    let old = store.get("old-1").unwrap().unwrap();
    assert_eq!((old.execution_time_ms, old.timeout_s, &old.metadata["a"]), (12.5, 5.0, &1.into()));
    let stats = store.stats(&Filter::default()).unwrap();
    assert_eq!(
        Vec::from_iter(stats.by_status),
        [(Status::Success, 1), (Status::Failure, 1), (Status::CpuLimit, 1)]
    );
    assert_eq!(stats.fuel.unwrap().p50, 1e10);
    assert_eq!(cluster.sql(&fixture.url, INDEXES), WANTED_INDEXES);
}

#[test_with::path(/usr/lib/postgresql, /usr/bin/openssl)]
#[test]
fn the_roles_of_a_public_api_get_no_access() {
    let cluster = Cluster::shared();
    let fixture = Fixture::at(&cluster.new_database());
    cluster.sql(
        &fixture.url,
        "CREATE ROLE anon; ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO anon; CREATE TABLE theirs ()",
    );
    fixture.store();
    let readable = "SELECT tablename FROM pg_tables
                    WHERE schemaname = 'public' AND has_table_privilege('anon', schemaname || '.' || tablename, 'SELECT')";
    assert_eq!(cluster.sql(&fixture.url, readable), "theirs");
}

#[test_with::path(/usr/lib/postgresql, /usr/bin/openssl)]
#[test]
fn a_database_without_an_encoding_cuts_no_character_in_two() {
    let cluster = Cluster::shared();
    let create =
        "CREATE DATABASE bytes TEMPLATE template0 ENCODING SQL_ASCII LOCALE_PROVIDER libc LOCALE 'C'";
    cluster.sql(&cluster.url("postgres"), create);
    let fixture = Fixture::at(&cluster.url("bytes"));
    let start = format!("\n{}", "é".repeat(199));
    fixture.write((0..5).map(|n| {
        record_with(n, |r| {
            r.timestamp = jiff::Timestamp::now();
            fail(r, "KeyError", &format!("{start}{n}"));
        })
    }));
    let errors = fixture.store().stats(&Filter::default()).unwrap().top_errors;
    assert_eq!((&errors[0].error_message, errors[0].executions), (&start, 5));
    assert_eq!(fixture.store().alerts(10).unwrap()[0].subject, format!("KeyError: {start}"));
}

#[test_with::path(/usr/lib/postgresql, /usr/bin/openssl)]
#[test]
fn row_level_security_is_explained() {
    let cluster = Cluster::shared();
    let owner = Fixture::at(&cluster.new_database());
    owner.store();
    let guard = format!(
        "CREATE ROLE app LOGIN PASSWORD '{PASSWORD}' IN ROLE pg_read_all_data, pg_write_all_data;
         ALTER TABLE sandbox_metrics ENABLE ROW LEVEL SECURITY"
    );
    cluster.sql(&owner.url, &guard);
    let fixture = Fixture::at(&owner.url.replace("//fuelbox:", "//app:"));
    fixture.write([record(1)]);
    assert!(fixture.location.outage().unwrap().message.ends_with("give the user a policy on it"));
}

#[test_with::path(/usr/lib/postgresql, /usr/bin/openssl)]
#[test]
fn a_newer_schema_is_refused() {
    let cluster = Cluster::shared();
    let fixture = Fixture::at(&cluster.new_database());
    fixture.store();
    cluster.sql(&fixture.url, "INSERT INTO sandbox_schema VALUES (99)");
    assert!(matches!(Store::open(&fixture.location), Err(Error::NewerSchema { found: 99, .. })));
}

#[test_with::path(/usr/lib/postgresql, /usr/bin/openssl)]
#[test]
fn a_refused_row_holds_up_no_other() {
    let cluster = Cluster::shared();
    let (log, fixture) = (Log::capture(), Fixture::at(&cluster.new_database()));
    fixture.store();
    cluster.sql(&fixture.url, "ALTER TABLE sandbox_metrics ADD CONSTRAINT no_threes CHECK (seed <> 3)");
    fixture.write((0..6).map(record));

    assert_eq!(fixture.all(), [0, 1, 2, 4, 5]);
    assert_eq!((log.warnings("no_threes").len(), fixture.location.waiting_rows()), (1, 0));

    cluster.sql(&fixture.url, "ALTER TABLE sandbox_metrics DROP CONSTRAINT no_threes");
    let only_entry = |dir: std::path::PathBuf| dir.read_dir().unwrap().next().unwrap().unwrap().path();
    let kept = only_entry(only_entry(fixture.dir.path().join("metrics-spool")));
    std::fs::rename(&kept, kept.with_extension("jsonl")).unwrap();
    assert_eq!(fixture.store().deliver_waiting().unwrap(), 1);
    assert_eq!(fixture.all(), [0, 1, 2, 3, 4, 5]);
}

#[test_with::path(/usr/lib/postgresql, /usr/bin/openssl, /usr/sbin/pgbouncer)]
#[test]
fn works_behind_a_transaction_pooler() {
    let cluster = Cluster::shared();
    let (port, _pooler) = cluster.pooler();
    let url = cluster.new_database().replace(&format!(":{}/", cluster.port), &format!(":{port}/"));
    let (log, fixture) = (Log::capture(), Fixture::at(&format!("{url}?pgbouncer=true")));
    thread::scope(|scope| {
        for writer in 0..5 {
            let fixture = &fixture;
            scope.spawn(move || {
                let (recorder, store) = (fixture.recorder(), fixture.store());
                for n in writer * 10..writer * 10 + 10 {
                    recorder.record(record_with(n, |r| r.audit = Some(n.to_string())));
                    recorder.flush();
                    assert_eq!(store.get(&id(n)).unwrap().unwrap().audit, Some(n.to_string()));
                }
            });
        }
    });

    let store = fixture.store();
    assert_eq!(store.stats(&Filter::default()).unwrap().executions, 50);
    let mut retention = Retention::default();
    retention.newest = Some(20);
    assert_eq!(store.prune(&retention).unwrap(), 30);
    assert_eq!(log.warnings(&fixture.location.to_string()), [""; 0]);
}

#[test_with::path(/usr/lib/postgresql)]
#[test]
fn a_crash_of_the_server_in_mid_stream_loses_and_repeats_nothing() {
    let cluster = Cluster::private();
    let (log, fixture) = (Log::capture(), Fixture::at(&cluster.url("postgres")));
    let (recorder, store) = (fixture.recorder(), fixture.store());
    let stored = || store.count(&Filter::default()).unwrap();

    let mut recorded = 0;
    let mut keep_recording = |what: &str, until: &dyn Fn() -> bool| {
        wait_until(what, || {
            for _ in 0..20 {
                recorder.record(record(recorded));
                recorded += 1;
            }
            until()
        });
    };
    keep_recording("rows arrive", &|| stored() > 0);
    thread::scope(|scope| {
        scope.spawn(|| cluster.stop());
        keep_recording("rows wait", &|| fixture.location.waiting_rows() > 1000);
    });
    assert_eq!(fixture.location.outage().unwrap().kind, AlertKind::StoreUnwritable);
    cluster.start();
    keep_recording("the outage is over", &|| fixture.location.outage().is_none());
    recorder.flush();

    assert_eq!(fixture.all(), Vec::from_iter(0..recorded));
    assert_eq!((stored(), fixture.location.waiting_rows()), (recorded, 0));
    assert_eq!(log.warnings(&fixture.location.to_string()).len(), 1);
    let alerts = store.alerts(10).unwrap();
    assert_eq!(
        Vec::from_iter(alerts.iter().map(|a| (a.kind, a.active))),
        [(AlertKind::StoreUnwritable, false)]
    );
}

#[test_with::path(/usr/lib/postgresql, /usr/bin/openssl)]
#[test]
fn a_connection_that_the_server_closed_is_replaced_quietly() {
    let cluster = Cluster::shared();
    let (log, fixture) = (Log::capture(), Fixture::at(&cluster.new_database()));
    let recorder = fixture.recorder();
    recorder.flush();
    let close = "SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity
                 WHERE datname = current_database() AND application_name = 'fuelbox'";
    assert_eq!(cluster.sql(&fixture.url, close), "t");
    recorder.record(record(1));
    recorder.flush();
    assert_eq!(fixture.all(), [1]);
    assert_eq!(log.warnings(&fixture.location.to_string()), [""; 0]);
}

#[test]
fn a_flush_gives_up_on_a_server_that_never_answers() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("postgres://fuelbox@{}/db?connect_timeout=600", silent.local_addr().unwrap());
    let (log, fixture) = (Log::capture(), Fixture::at(&url));
    let recorder = fixture.recorder();

    // More than the queue holds, so that the caller has to put some on disk before any flush.
    for n in 0..10 {
        recorder.record(record_with(n, |r| r.audit = Some(String::with_capacity(10 << 20))));
    }
    assert!((1..10).contains(&fixture.location.waiting_rows()));
    drop(recorder);
    assert_eq!(fixture.location.waiting_rows(), 10);
    assert_eq!(log.warnings(&fixture.location.to_string()).len(), 1);
}

#[test_with::path(/usr/lib/postgresql, /usr/bin/openssl)]
#[test]
fn a_wrong_password_is_explained_and_not_logged() {
    let cluster = Cluster::shared();
    let right = cluster.new_database();
    let (log, fixture) = (Log::capture(), Fixture::at(&right.replace(PASSWORD, "hunter2")));
    fixture.write([record(1)]);

    let warning = log.warnings(&fixture.location.to_string()).concat();
    assert!(
        warning.contains("password authentication failed") && warning.contains("check the user"),
        "{warning}"
    );
    assert!(!format!("{} {:?}", log.text(), fixture.location.outage()).contains("hunter2"));

    let store = Store::open(&fuelbox_metrics::Location::parse(&right, fixture.dir.path()).unwrap()).unwrap();
    assert_eq!(store.deliver_waiting().unwrap(), 1);
    assert!(!log.text().contains(PASSWORD));
}

#[test_with::path(/usr/lib/postgresql, /usr/bin/openssl)]
#[test]
fn a_store_can_be_used_inside_an_async_task() {
    let cluster = Cluster::shared();
    let fixture = Fixture::at(&cluster.new_database());
    fixture.write([record(1)]);
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    assert_eq!(runtime.block_on(async { fixture.all() }), [1]);
}

#[cfg(not(feature = "tls"))]
#[test_with::path(/usr/lib/postgresql, /usr/bin/openssl)]
#[test]
fn a_server_that_requires_tls_is_explained_in_a_build_without_it() {
    let cluster = Cluster::shared();
    cluster.sql(&cluster.url("postgres"), "CREATE DATABASE only_tls");
    let error = Store::open(&Fixture::at(&cluster.url("only_tls")).location).unwrap_err().to_string();
    assert!(error.contains("cargo feature `tls`"), "{error}");
}
