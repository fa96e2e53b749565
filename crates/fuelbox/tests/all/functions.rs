//! Host functions.

use std::sync::Mutex;
use std::sync::mpsc::channel;
use std::time::Duration;

use fuelbox::{FunctionError, Options, Status};
use serde_json::json;

use crate::support::run_with;

#[test]
fn a_function_gets_and_gives_values() {
    let options = Options::new().function("mirror", |call| Ok(json!([call.name, call.args, call.kwargs])));
    let outcome = run_with(&options, json!({"code": "print(mirror(1, 'é', self=[None]))"}));
    assert_eq!(outcome.stdout, "['mirror', [1, 'é'], {'self': [None]}]\n");
}

#[test]
fn a_failure_is_an_exception_without_the_hosts_details() {
    let options = Options::new()
        .function("read", |_| Err(std::io::Error::other("/srv/secret").into()))
        .function("find", |_| Err(FunctionError::shown("no such customer")))
        .function("bug", |_| std::panic::resume_unwind(Box::new("secret")));
    let code = "for f in read, find, bug:\n    try: f()\n    except HostError as error: print(error)\nread()";
    let outcome = run_with(&options, json!({ "code": code }));
    assert_eq!(
        outcome.stdout,
        "the host function read failed\nno such customer\nthe host function bug failed\n"
    );
    assert_eq!(outcome.error.unwrap().line, Some(4));
    assert!(!outcome.stderr.contains("secret") && !outcome.stderr.contains("fuelbox"), "{}", outcome.stderr);
}

#[test]
fn calls_are_bounded_in_size_and_number() {
    let options = Options::new()
        .function("f", |call| Ok(json!("r".repeat(call.args[0].as_u64().unwrap_or(0) as usize))));
    for (code, wanted) in [
        ("f('a' * (17 << 20))", "at most 16 MB"),
        ("f(17 << 20)", "larger than 16 MB"),
        ("while True: f(0)", "at most 10000 times"),
        ("type(f)('other')()", "has not granted"),
    ] {
        let error = run_with(&options, json!({"code": code, "limits": {"memory_mb": 300}})).error.unwrap();
        assert!(error.kind == "HostError" && error.message.contains(wanted), "{error:?}");
    }
}

#[test]
fn the_timeout_holds_while_a_function_runs() {
    let ((sender, calls), (_release, released)) = (channel(), channel::<()>());
    let released = Mutex::new(released);
    let options = Options::new().function("stall", move |call| {
        sender.send(call.abandoned).unwrap();
        Ok(json!(released.lock().unwrap().recv().is_ok()))
    });
    let outcome = run_with(&options, json!({"code": "\nstall()", "limits": {"timeout_s": 0.5}}));
    assert_eq!((outcome.status, outcome.error.unwrap().line), (Status::Timeout, Some(2)));
    assert!(calls.recv().unwrap().is_cancelled());
}

#[test]
fn an_async_function_runs_on_its_runtime_and_is_aborted_with_the_program() {
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    let (handle, (stop, stopped)) = (runtime.handle().clone(), tokio::sync::oneshot::channel::<()>());
    std::thread::spawn(move || runtime.block_on(stopped));
    let (sender, tasks) = channel();
    let options = Options::new().async_function("fetch", handle, move |call| {
        let (alive, ended) = channel::<()>();
        sender.send(ended).unwrap();
        async move {
            let _alive = alive;
            if call.args.is_empty() { std::future::pending().await } else { Ok(json!("got")) }
        }
    });
    let outcome = run_with(&options, json!({"code": "print(fetch(1))\nfetch()", "limits": {"timeout_s": 1}}));
    assert_eq!((outcome.status, &*outcome.stdout), (Status::Timeout, "got\n"));
    let ended = tasks.iter().nth(1).unwrap().recv_timeout(Duration::from_secs(60));
    assert_eq!(ended, Err(std::sync::mpsc::RecvTimeoutError::Disconnected));
    drop(stop);
}
