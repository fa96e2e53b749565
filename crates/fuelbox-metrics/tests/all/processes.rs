//! Several processes on one store, forked ones included.

use std::env;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use fuelbox_metrics::{Location, Recorder};

use crate::support::{Fixture, on_both_stores, record};

on_both_stores!(processes_create_and_share_a_store);

/// Runs the test binary again, as [`subprocess`].
fn spawn(fixture: &Fixture, task: &str) -> Child {
    Command::new(env::current_exe().unwrap())
        .args(["--ignored", "--exact", "processes::subprocess", "--nocapture"])
        .env("FUELBOX_DATABASE_URL", &fixture.url)
        .env("TEST_DATA_DIR", fixture.dir.path())
        .env("TEST_TASK", task)
        .stdout(Stdio::null())
        .spawn()
        .unwrap()
}

#[test]
#[ignore = "the other tests here run it as a process of its own"]
fn subprocess() {
    let (Ok(task), Ok(data_dir)) = (env::var("TEST_TASK"), env::var("TEST_DATA_DIR")) else { return };
    let recorder = Recorder::new(Location::from_env(Path::new(&data_dir)).unwrap());
    match task.parse::<u64>() {
        Ok(first) => (first..first + 100).for_each(|n| {
            recorder.record(record(n));
            if n % 10 == 0 {
                recorder.flush();
            }
        }),
        #[cfg(unix)]
        Err(_) => forks::fork_while_busy(recorder),
        #[cfg(not(unix))]
        Err(_) => unreachable!("only Unix forks"),
    }
}

fn processes_create_and_share_a_store(fixture: &Fixture) {
    let children: Vec<_> = (0..6).map(|n| spawn(fixture, &(n * 100).to_string())).collect();
    assert!(children.into_iter().all(|mut child| child.wait().unwrap().success()));
    assert_eq!(fixture.all(), Vec::from_iter(0..600));
    assert_eq!(fixture.store().alerts(10).unwrap(), []);
}

#[cfg(unix)]
#[allow(unsafe_code)]
mod forks {
    use std::panic::{AssertUnwindSafe, catch_unwind};
    use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
    use std::thread;

    use fuelbox_metrics::{Recorder, Store};

    use crate::support::{Fixture, id, on_both_stores, record};

    on_both_stores!(a_forked_child_goes_on_recording);

    fn a_forked_child_goes_on_recording(fixture: &Fixture) {
        assert!(super::spawn(fixture, "fork").wait().unwrap().success());
        assert_eq!(fixture.all(), Vec::from_iter(0..1020));
        assert_eq!(fixture.store().alerts(10).unwrap(), []);
    }

    /// Records 0 to 1019: twenty of them from children, forked while another thread writes and reads.
    pub(super) fn fork_while_busy(recorder: Recorder) {
        let store = Store::open(recorder.location()).unwrap();
        let done = AtomicBool::new(false);
        let record_and_find = |n| {
            recorder.record(record(n));
            recorder.flush();
            assert!(store.get(&id(n)).unwrap().is_some());
        };
        thread::scope(|scope| {
            scope.spawn(|| {
                (0..).take_while(|n| *n < 990 || !done.load(Relaxed)).for_each(|n| record_and_find(n % 990))
            });
            let succeeded = (1000..1010).all(|n| {
                in_child(|| {
                    record_and_find(n);
                    assert!(in_child(|| record_and_find(n + 10)));
                })
            });
            done.store(true, Relaxed);
            assert!(succeeded);
        });

        // A child that only drops the recorder does not wait for a writer that it does not have.
        (990..1000).for_each(|n| recorder.record(record(n)));
        let mut recorder = Some(recorder);
        assert!(in_child(|| drop(recorder.take())));
    }

    fn in_child(work: impl FnOnce()) -> bool {
        // SAFETY: the child runs only the code under test, which is meant to bear this, and never returns.
        unsafe {
            let child = libc::fork();
            if child == 0 {
                libc::alarm(60);
                libc::_exit(catch_unwind(AssertUnwindSafe(work)).is_err().into());
            }
            let mut status = -1;
            child > 0 && libc::waitpid(child, &mut status, 0) == child && status == 0
        }
    }
}
