//! Fixtures and helpers that the tests share.

#[cfg(all(unix, feature = "postgres"))]
pub(crate) mod cluster;
pub(crate) mod log;
pub(crate) mod webhook;

use std::time::{Duration, Instant};

use fuelbox_metrics::{Filter, Location, Record, Recorder, Status, Store};
use jiff::{SignedDuration, Timestamp};
use tempfile::TempDir;

/// An empty store with a data folder of its own.
pub(crate) struct Fixture {
    pub(crate) dir: TempDir,
    pub(crate) url: String,
    pub(crate) location: Location,
}

impl Fixture {
    pub(crate) fn sqlite() -> Self {
        let dir = tempfile::tempdir().unwrap();
        let url = format!("sqlite:{}", dir.path().join("metrics.db").display());
        Self { location: Location::parse(&url, dir.path()).unwrap(), url, dir }
    }

    #[cfg(all(unix, feature = "postgres"))]
    pub(crate) fn at(url: &str) -> Self {
        let dir = tempfile::tempdir().unwrap();
        Self { location: Location::parse(url, dir.path()).unwrap(), url: url.into(), dir }
    }

    pub(crate) fn recorder(&self) -> Recorder {
        Recorder::new(self.location.clone())
    }

    pub(crate) fn write(&self, records: impl IntoIterator<Item = Record>) {
        let recorder = self.recorder();
        records.into_iter().for_each(|record| recorder.record(record));
    }

    pub(crate) fn store(&self) -> Store {
        Store::open(&self.location).unwrap()
    }

    /// Runs SQL as another program would, in the store's own dialect.
    pub(crate) fn execute(&self, sqlite: &str, postgres: &str) {
        self.store();
        match self.url.strip_prefix("sqlite:") {
            Some(path) => rusqlite::Connection::open(path).unwrap().execute_batch(sqlite).unwrap(),
            #[cfg(all(unix, feature = "postgres"))]
            None => drop(cluster::Cluster::shared().sql(&self.url, postgres)),
            #[cfg(not(all(unix, feature = "postgres")))]
            None => unreachable!("no server here runs {postgres}"),
        }
    }

    /// The numbers of the stored records that pass the filter, oldest first.
    pub(crate) fn find(&self, set: impl FnOnce(&mut Filter)) -> Vec<u64> {
        let filter = filter(|filter| {
            filter.limit = Some(usize::MAX);
            set(filter);
        });
        self.store().history(&filter).unwrap().iter().rev().map(|record| record.seed).collect()
    }

    pub(crate) fn all(&self) -> Vec<u64> {
        self.find(|_| {})
    }
}

pub(crate) fn filter(set: impl FnOnce(&mut Filter)) -> Filter {
    let mut filter = Filter::default();
    set(&mut filter);
    filter
}

pub(crate) fn wait_until(what: &str, mut is_so: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !is_so() {
        assert!(Instant::now() < deadline, "waited in vain until {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

pub(crate) fn id(number: u64) -> String {
    format!("019b53a7-6f00-7000-8000-{number:012}")
}

/// Returns the time `seconds` after the start of 2025.
pub(crate) fn time(seconds: u64) -> Timestamp {
    "2025-01-01T00:00:00Z".parse::<Timestamp>().unwrap() + SignedDuration::from_secs(seconds as i64)
}

/// Returns a successful record that started at `time(number)` and has `number` as its seed.
pub(crate) fn record(number: u64) -> Record {
    let mut record = Record::default();
    record.execution_id = id(number);
    record.timestamp = time(number);
    record.seed = number;
    record.code_hash = "ab".repeat(32);
    record.timeout_s = 5.0;
    record.memory_mb = 100.0;
    record.disk_limit_mb = 64.0;
    record
}

pub(crate) fn record_with(number: u64, set: impl FnOnce(&mut Record)) -> Record {
    let mut record = record(number);
    set(&mut record);
    record
}

pub(crate) fn fail(record: &mut Record, error_type: &str, message: &str) {
    record.status = Status::Failure;
    record.error_type = Some(error_type.into());
    record.error_message = Some(message.into());
}

/// Runs each function, which takes a `&Fixture`, as one test for each kind of store.
macro_rules! on_both_stores {
    ($($test:ident),+ $(,)?) => {
        mod sqlite {
            $(#[test]
            fn $test() {
                super::$test(&crate::support::Fixture::sqlite());
            })+
        }

        #[cfg(all(unix, feature = "postgres"))]
        mod postgres {
            $(#[test_with::path(/usr/lib/postgresql, /usr/bin/openssl)]
            #[test]
            fn $test() {
                let cluster = crate::support::cluster::Cluster::shared();
                super::$test(&crate::support::Fixture::at(&cluster.new_database()));
            })+
        }
    };
}
pub(crate) use on_both_stores;
