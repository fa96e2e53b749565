//! Turns, undoing and forking.

use std::time::Duration;

use fuelbox::{Mount, Options, Policy, Session, Status, Timestamp};
use serde_json::{Value, json};

use crate::support::{engine, policy, request, turn};

fn session() -> Session {
    engine().session(Options::new())
}

fn status(session: &mut Session, keys: Value) -> Status {
    session.run(&request(keys)).unwrap().status
}

#[test]
fn a_turn_that_is_stopped_is_undone_with_its_files() {
    // The second size is past the point where the session gets a file of its own.
    for size in [1, 20 << 20] {
        let mut session = session();
        turn(
            &mut session,
            &format!("data = bytearray({size}); log = open('log', 'w'); log.write('one'); log.flush()"),
        );
        let spoil =
            "import os; data[0] = data[-1] = 9; new = 1; log.write('two'); log.flush(); os.mkdir('made')";
        for (ending, limits, wanted) in [
            ("while True: pass", json!({"timeout_s": 0.3}), Status::Timeout),
            ("while True: pass", json!({"fuel": "20M"}), Status::CpuLimit),
            ("kept = []\nwhile True: kept.append(bytes(1 << 20))", json!({}), Status::MemoryLimit),
            ("print('x' * 5000)", json!({"output_kb": 1}), Status::OutputLimit),
            ("log.write('x' * (2 << 20))", json!({"disk_mb": 1}), Status::DiskLimit),
            ("os.abort()", json!({}), Status::Crash),
            ("os._exit(0)", json!({}), Status::Success),
        ] {
            let outcome = session
                .run(&request(json!({"code": format!("{spoil}\n{ending}"), "limits": limits})))
                .unwrap();
            assert_eq!((outcome.status, outcome.files.len()), (wanted, 0), "{ending}");
            let look = "import os; print(data[0], data[-1], 'new' in dir(), log.tell(), os.listdir(), open('log').read())";
            assert_eq!(turn(&mut session, look), "0 0 False 3 ['log'] one\n", "{ending}");
        }
    }
}

#[test]
fn a_failure_or_an_exit_is_kept() {
    let mut session = session();
    turn(&mut session, "def half(n):\n    return 1 / n");
    let failed = session.run(&request(json!({"code": "a = 1\n\nhalf(0)"}))).unwrap();
    assert!(failed.stderr.contains("return 1 / n") && failed.stderr.contains("half(0)"), "{}", failed.stderr);
    assert_eq!(failed.error.unwrap().line, Some(3));
    assert_eq!(status(&mut session, json!({"code": "b = 2; exit(3)"})), Status::Failure);
    turn(&mut session, "import sys; sys.stdout.close()");
    assert_eq!(turn(&mut session, "print(a, b)"), "1 2\n");
}

#[test]
fn memory_is_limited_for_the_session_and_the_rest_for_each_turn() {
    let mut session = session();
    let step = json!({"code": "kept.append(bytes(8 << 20)); print('x' * 900)", "limits": {"memory_mb": 20, "fuel": "15M", "output_kb": 1}});
    turn(&mut session, "kept = []");
    let statuses = [(); 3].map(|()| status(&mut session, step.clone()));
    assert_eq!(statuses, [Status::Success, Status::Success, Status::MemoryLimit]);
}

#[test]
fn each_turn_has_its_own_input_and_reports_its_own_files() {
    let mut session = session();
    let mut step = |stdin: &str, name: &str| {
        let keys = json!({"code": "open(input(), 'w').write('')", "stdin": stdin, "files": {name: ""}});
        Vec::from_iter(session.run(&request(keys)).unwrap().files.into_keys())
    };
    assert_eq!((step("a\nleft over\n", "x"), step("b\n", "y")), (vec!["a".to_owned()], vec!["b".to_owned()]));
    assert_eq!(session.read_file("x").unwrap(), b"");
}

#[test]
fn the_clock_and_the_random_stream_go_on() {
    let draw = "import random, time; time.sleep(100); print(random.random(), round(time.monotonic()))";
    let two_turns = || {
        let mut session = engine().session(Options::new().policy(Policy::named("judge").unwrap()));
        let mut step = || session.run(&fuelbox::Request::new(draw)).unwrap().stdout;
        [step(), step()]
    };
    let [first, second] = two_turns();
    assert!(first.ends_with(" 100\n") && second.ends_with(" 200\n") && first[..9] != second[..9]);
    assert_eq!(two_turns(), [first, second]);

    let mut session = session();
    turn(&mut session, "import random; random.seed(1)");
    assert_eq!(turn(&mut session, "print(random.random())"), "0.13436424411240122\n");
}

#[test]
fn a_turn_starts_at_the_present_and_never_before_the_last_one_ended() {
    let mut session = engine().session(Options::new().policy(policy("real_sleep = false").unwrap()));
    let now = json!({"code": "import time; time.time()", "result": "_"});
    session.run(&request(now.clone())).unwrap();
    std::thread::sleep(Duration::from_millis(50));
    let (mut twin, before) = (session.fork().unwrap(), Timestamp::now() - Duration::from_millis(1));
    let second = session.run(&request(now.clone())).unwrap();
    assert!((before..=Timestamp::now()).contains(&second.start_time));
    let seen = second.result.as_f64().unwrap() - second.start_time.as_duration().as_secs_f64();
    assert!((0.0..0.01).contains(&seen), "{seen}");
    let repeated = twin.run(&request(now.clone()).start_time(second.start_time)).unwrap();
    assert_eq!(repeated.result, second.result);

    turn(&mut session, "time.sleep(3600)");
    let later = session.run(&request(now.clone())).unwrap();
    assert!(later.start_time > second.start_time + Duration::from_secs(3600));
    let refusal = session.run(&request(now).start_time(second.start_time)).unwrap_err();
    assert!(refusal.to_string().contains("cannot go back"), "{refusal}");
}

#[test]
fn a_branch_is_independent_both_ways() {
    for size in [1, 20 << 20] {
        let mut trunk = session();
        turn(&mut trunk, &format!("data = bytearray({size}); open('f', 'w').write('0')"));
        let mut branch = trunk.fork().unwrap();
        let change = |n: u8| format!("data[:] = bytes([{n}]) * len(data); open('f', 'w').write('{n}')");
        let look = "print(set(data), open('f').read())";
        turn(&mut trunk, &change(1));
        assert_eq!(turn(&mut branch, look), "{0} 0\n");
        turn(&mut branch, &change(2));
        let mut twig = branch.fork().unwrap();
        turn(&mut branch, &change(3));
        let seen = [&mut trunk, &mut twig, &mut branch].map(|session| turn(session, look));
        assert_eq!(seen, ["{1} 1\n", "{2} 2\n", "{3} 3\n"]);
    }
}

#[test]
fn executors_and_tasks_last_and_daemons_end_with_their_turn() {
    let mut session = session();
    let start = "import asyncio, threading, time
from concurrent.futures import ThreadPoolExecutor
def spin():
    while True: time.sleep(0.001)
threading.Thread(target=spin, daemon=True).start()
threading.Thread(target=threading.Event().wait, daemon=True).start()
pool = ThreadPoolExecutor(2)
future = pool.submit(pow, 2, 3)
task = asyncio.create_task(asyncio.sleep(0.01, 'late'))
await asyncio.sleep(0)";
    turn(&mut session, start);
    let next =
        "print(threading.active_count(), future.result(), pool.submit(pow, 3, 2).result(), await task)";
    assert_eq!(turn(&mut session, next), "1 8 9 late\n");
}

#[test]
fn a_thread_that_will_not_end_undoes_its_turn() {
    let mut session = session();
    let code = "import threading, time
def stay():
    while True:
        try:
            while True:
                try: time.sleep(1)
                except BaseException: pass
        except BaseException: pass
x = 1
threading.Thread(target=stay, daemon=True).start()";
    let outcome = session.run(&request(json!({ "code": code }))).unwrap();
    assert_eq!(outcome.status, Status::Crash);
    assert!(outcome.error.unwrap().message.contains("would not end"));
    assert_eq!(turn(&mut session, "print('x' in dir())"), "False\n");
}

#[test]
fn the_sessions_rules_hold_for_every_turn() {
    let mut session = engine().session(Options::new().policy(Policy::named("analysis").unwrap()));
    turn(&mut session, "from re import compile");
    assert_eq!(turn(&mut session, "print(compile('a').pattern)"), "a\n");
    for keys in [json!({"code": "__import__('os')"}), json!({"code": "import os", "policy": "default"})] {
        assert_eq!(status(&mut session, keys), Status::PolicyViolation);
    }
}

#[test]
fn a_write_to_a_mount_is_not_undone() {
    let dir = tempfile::tempdir().unwrap();
    let mut session = engine().session(Options::new().mount(Mount::writable(dir.path(), "/out")));
    let code = "import os\nwith open('/out/f', 'w') as f: f.write('stays')\nos.abort()";
    assert_eq!(status(&mut session, json!({ "code": code })), Status::Crash);
    assert_eq!(turn(&mut session, "print(open('/out/f').read())"), "stays\n");
}
