//! An outcome follows from the request and the policy alone.

use std::io::Read;

use fuelbox::{Batch, Options, Outcome, Request, Status};
use serde_json::{Value, json};

use crate::support::{engine, repository, request, run};

const BUSY: &str = "
import os, random, threading, time, uuid
seen = []
def note(name):
    for n in range(40_000): seen.append(name)
threads = [threading.Thread(target=note, args=(name,)) for name in 'ab']
for thread in threads: thread.start()
for thread in threads: thread.join()
open('f', 'w').write(str(random.random()))
print(hash(tuple(seen)), time.time(), os.stat('f').st_mtime_ns, uuid.uuid4(), id(object()))
";

fn fixed(mut keys: Value) -> Value {
    (keys["seed"], keys["start_time"]) = (7.into(), "2030-05-06T07:08:09Z".into());
    keys
}

fn essence(outcome: Outcome) -> String {
    let metrics = outcome.metrics;
    format!("{:?}", (outcome.status, outcome.stdout, outcome.files, metrics.fuel, metrics.memory_peak_mb))
}

#[test]
fn labels_and_the_size_of_limits_change_nothing() {
    let plain = essence(run(fixed(json!({"code": BUSY}))));
    let limits = json!({"timeout_s": 99, "fuel": "77G", "memory_mb": 333, "output_kb": 5, "disk_mb": 3});
    assert_eq!(
        essence(run(fixed(json!({"code": BUSY, "id": "x", "metadata": {"a": 1}, "limits": limits})))),
        plain
    );
    assert_eq!(essence(run(fixed(json!({"code": BUSY, "profile": true})))), plain);
}

#[test]
fn exactly_the_fuel_that_it_used_is_enough() {
    let code = "print(sum(range(10_000)))";
    let fuel = run(fixed(json!({ "code": code }))).metrics.fuel;
    assert_eq!(run(fixed(json!({"code": code, "limits": {"fuel": fuel}}))).status, Status::Success);
    let short = run(fixed(json!({"code": code, "limits": {"fuel": fuel - 1}})));
    assert_eq!((short.status, short.metrics.fuel), (Status::CpuLimit, fuel - 1));
}

#[test]
fn exactly_the_memory_that_it_used_is_enough() {
    let code = "rows = [str(n) for n in range(100_000)]";
    let used = run(json!({ "code": code })).metrics.memory_used_mb;
    assert_eq!(run(json!({"code": code, "limits": {"memory_mb": used}})).status, Status::Success);
    assert_eq!(run(json!({"code": code, "limits": {"memory_mb": used - 0.01}})).status, Status::MemoryLimit);
}

#[test]
fn a_run_without_a_seed_differs_and_repeats_under_the_one_that_it_reports() {
    let (first, second) = (run(json!({"code": BUSY})), run(json!({"code": BUSY})));
    assert_ne!(first.files, second.files);
    let again = run(json!({"code": BUSY, "seed": first.seed, "start_time": first.start_time}));
    assert_eq!(essence(again), essence(first));
}

#[test]
fn one_engine_serves_many_threads_and_no_run_sees_another() {
    let code = "import builtins, os, sys
print(hasattr(builtins, 'left'), os.listdir('/tmp'), 'MARK' in os.environ, sys.getrecursionlimit(), me)
builtins.left = open('/tmp/left', 'w'); os.environ['MARK'] = '1'; sys.setrecursionlimit(99); os.chdir('/tmp')";
    std::thread::scope(|scope| {
        for me in 0..6 {
            scope.spawn(move || {
                for _ in 0..20 {
                    let outcome = run(json!({"code": code, "globals": {"me": me}}));
                    assert_eq!(outcome.stdout, format!("False [] False 1000 {me}\n"));
                }
            });
        }
    });
}

#[test_with::file(../shared/data/HumanEval.jsonl.gz)]
#[test]
fn humaneval_has_the_same_verdicts_and_fuel_in_any_order() {
    let file = std::fs::File::open(repository().join("../shared/data/HumanEval.jsonl.gz")).unwrap();
    let mut text = String::new();
    flate2::read::GzDecoder::new(file).read_to_string(&mut text).unwrap();
    let problems: Vec<Value> = text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let program = |problem: &Value, body: Option<&str>| {
        let [prompt, solution, test, entry] =
            ["prompt", "canonical_solution", "test", "entry_point"].map(|key| problem[key].as_str().unwrap());
        let code = format!("{prompt}{}\n{test}\ncheck({entry})\n", body.unwrap_or(solution));
        request(json!({"code": code, "policy": "judge"}))
    };
    let verdicts = |requests: &[Request], jobs| -> Vec<(Status, u64)> {
        let outcomes = engine().run_many(requests, &Options::new().record(false), &Batch::new().jobs(jobs));
        outcomes
            .into_iter()
            .map(Result::unwrap)
            .map(|outcome| (outcome.status, outcome.metrics.fuel))
            .collect()
    };

    let right = problems.iter().map(|problem| program(problem, None));
    let empty = problems.iter().map(|problem| program(problem, Some("    pass\n")));
    let mut requests: Vec<_> = right.chain(empty).collect();
    let mut forwards = verdicts(&requests, 1);
    let statuses: Vec<_> = forwards.iter().map(|verdict| verdict.0).collect();
    assert_eq!(statuses, [[Status::Success; 164], [Status::Failure; 164]].concat());
    requests.reverse();
    forwards.reverse();
    assert_eq!(verdicts(&requests, 4), forwards);
}

/// Each `affine_transform` throws a C++ exception, while a timer and a second thread act on the clock.
const THROWING: &str = "
import numpy as np, signal, threading
from matplotlib import _path
bad, eye, seen = np.zeros((2, 3)), np.eye(3), []
def throw(name):
    for n in range(700):
        try: _path.affine_transform(bad, eye)
        except ValueError: seen.append(name)
signal.signal(signal.SIGALRM, lambda *_: seen.append(len(seen)))
signal.setitimer(signal.ITIMER_REAL, 0.001, 0.001)
other = threading.Thread(target=throw, args=(-1,))
other.start(); throw(-2); other.join()
signal.setitimer(signal.ITIMER_REAL, 0)
print(hash(tuple(seen)), len(seen) > 1400)
";

#[test]
fn native_exceptions_give_one_outcome_whatever_the_instance_ran_before() {
    let short = THROWING.replace("range(700)", "range(90)");
    let first = run(fixed(json!({ "code": short })));
    assert!(first.success, "{:?}", first.error);
    let first = essence(first);
    for _ in 0..30 {
        assert_eq!(essence(run(fixed(json!({ "code": short })))), first);
    }

    // A fork and a loaded session have new instances, and the session itself has a used one.
    let mut session = engine().session(Options::new());
    for _ in 0..5 {
        assert!(session.run(&request(fixed(json!({ "code": short })))).unwrap().success);
    }
    let dir = tempfile::tempdir().unwrap();
    session.save(dir.path().join("s")).unwrap();
    let loaded = engine().load_session(dir.path().join("s"), Options::new()).unwrap();
    let outcomes = [session.fork().unwrap(), loaded, session].map(|mut each| {
        let outcome = each.run(&request(json!({ "code": THROWING }))).unwrap();
        assert!(outcome.stdout.ends_with("True\n"), "{outcome:?}");
        essence(outcome)
    });
    assert_eq!([&outcomes[1], &outcomes[2]], [&outcomes[0]; 2]);
}
