//! The result cache.

use std::sync::mpsc::channel;

use fuelbox::{Control, Mount, Options, Outcome};
use serde_json::{Value, json};

use crate::recording::row;
use crate::support::{engine, policy, request, run_with};

fn caching() -> Options {
    Options::new().policy(policy("extends = 'judge'\ncache = true\nreal_sleep = true").unwrap())
}

/// A request that no earlier run of the tests has left in the cache.
fn new(code: &str) -> Value {
    json!({"code": format!("{code}\n# {}", uuid::Uuid::now_v7())})
}

fn twice(options: &Options, keys: &Value) -> [Outcome; 2] {
    [run_with(options, keys.clone()), run_with(options, keys.clone())]
}

#[test]
fn a_hit_is_the_same_outcome_marked_streamed_and_recorded() {
    let mut keys = new("import os\nos.write(1, b'\\xff')\nopen('f', 'w').write('x')\n1 / 0");
    let first = run_with(&caching(), keys.clone());
    (keys["id"], keys["metadata"]) = (json!("second"), json!({"try": 2}));
    let (sender, streamed) = channel();
    let control = Control::new().on_output(move |_, bytes| sender.send(bytes.to_vec()).unwrap());
    let second = engine().run_with(&request(keys), &caching(), control).unwrap();

    assert_eq!((first.cached, second.cached, &second.id), (false, true, &json!("second")));
    assert_eq!(
        (second.stdout_bytes(), &second.files, &second.error),
        (&b"\xff"[..], &first.files, &first.error)
    );
    assert_eq!((second.metrics.fuel, streamed.recv().unwrap()), (first.metrics.fuel, b"\xff".to_vec()));
    assert!(row(&second.execution_id).unwrap().cached && !row(&first.execution_id).unwrap().cached);
}

#[test]
fn any_change_that_a_program_could_see_is_a_miss() {
    let keys = new("pass");
    run_with(&caching(), keys.clone());
    for (key, value) in
        [("stdin", json!("x")), ("seed", json!(1)), ("args", json!(["a"])), ("limits", json!({"fuel": 5}))]
    {
        let mut changed = keys.clone();
        changed[key] = value;
        assert_eq!(twice(&caching(), &changed).map(|outcome| outcome.cached), [false, true], "{key}");
    }
    let stricter = policy("extends = 'judge'\ncache = true\nreal_sleep = true\nimports.allow = []").unwrap();
    assert!(!run_with(&Options::new().policy(stricter), keys).cached);
}

#[test]
fn what_is_not_pure_or_not_asked_for_is_never_cached() {
    let dir = tempfile::tempdir().unwrap();
    let mut slow = new("import time; time.sleep(9)");
    slow["limits"] = json!({"timeout_s": 0.05});
    for (options, keys) in [
        (Options::new().policy(policy("extends = 'judge'").unwrap()), new("pass")),
        (Options::new().policy(policy("cache = true\nseed = 1").unwrap()), new("pass")),
        (caching().mount(Mount::read_only(dir.path(), "/data")), new("pass")),
        (caching().function("f", |_| Ok(json!(1))), new("pass")),
        (caching(), slow),
    ] {
        assert!(!twice(&options, &keys)[1].cached);
    }
    let reads = request(new("print(input())"));
    for word in ["one\n", "two\n"] {
        assert_eq!(
            engine().run_with(&reads, &caching(), Control::new().stdin(word.as_bytes())).unwrap().stdout,
            word
        );
    }
}
