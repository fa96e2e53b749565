//! Timeouts, cancellation and streams. How soon a timeout lands is measured in `benches/`.

use std::io::Write;
use std::sync::mpsc::channel;
use std::sync::{Arc, Mutex};

use fuelbox::{Cancel, Control, Options, Status, Stream};
use serde_json::json;

use crate::support::{engine, request, run};

/// Calls `then` once the program has printed something.
fn after_output(then: impl FnOnce() + Send + 'static) -> Control {
    let mut then = Some(then);
    Control::new().on_output(move |_, _| then.take().into_iter().for_each(|then| then()))
}

const ENDLESS: [&str; 6] = [
    "while True: pass",
    "import time; time.sleep(1e6)",
    "10 ** 10 ** 7",
    "import os; [os.stat('.') and 0 for _ in iter(int, 1) if os.stat('.').st_size < 0]",
    "b = bytearray(20 << 20); any(b.__setitem__(slice(None), b[:]) for _ in iter(int, 1))",
    "import threading; threading.Event().wait(1e6)",
];

#[test]
fn time_runs_out_whatever_the_program_does() {
    for code in ENDLESS {
        let outcome = run(json!({"code": format!("print('in')\n{code}"), "limits": {"timeout_s": 0.5}}));
        let error = outcome.error.unwrap();
        assert_eq!(
            (outcome.status, &*error.kind, error.line),
            (Status::Timeout, "TimeoutError", Some(2)),
            "{code}"
        );
        assert_eq!((&*outcome.stdout, outcome.exit_code), ("in\n", None));
        assert!(outcome.metrics.wall_ms >= 500.0 && outcome.metrics.fuel > 0);
    }
}

#[test]
fn cancelling_stops_it_whatever_it_does() {
    for code in ENDLESS {
        let cancel = Cancel::new();
        let flag = cancel.clone();
        let control = after_output(move || flag.cancel()).cancel(&cancel);
        let request = request(json!({"code": format!("print('in', end='')\n{code}")}));
        let outcome = engine().run_with(&request, &Options::new(), control).unwrap();
        assert_eq!((outcome.status, &*outcome.stdout), (Status::Cancelled, "in"), "{code}");
    }
}

#[test]
fn waiting_for_input_honours_the_timeout() {
    let (reader, _writer) = std::io::pipe().unwrap();
    let request = request(json!({"code": "\ninput()", "limits": {"timeout_s": 0.3}}));
    let outcome = engine().run_with(&request, &Options::new(), Control::new().stdin(reader)).unwrap();
    assert_eq!((outcome.status, outcome.error.unwrap().line), (Status::Timeout, Some(2)));
}

#[test]
fn a_prompt_arrives_before_its_answer_is_read() {
    let (reader, mut writer) = std::io::pipe().unwrap();
    let control = after_output(move || writer.write_all(b"Ada\n").unwrap()).stdin(reader);
    let request = request(json!({"code": "print('hello', input('name? '))"}));
    assert_eq!(engine().run_with(&request, &Options::new(), control).unwrap().stdout, "name? hello Ada\n");
}

#[test]
fn streamed_output_keeps_the_order_of_both_streams() {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let sink = Arc::clone(&seen);
    let control = Control::new().on_output(move |stream, bytes| {
        sink.lock().unwrap().extend(bytes.iter().map(|&byte| (stream, byte)))
    });
    let request =
        request(json!({"code": "import os\nfor n in range(200): os.write(1 + n % 3 // 2, bytes([n]))"}));
    engine().run_with(&request, &Options::new(), control).unwrap();
    let wanted: Vec<_> =
        (0..200).map(|n| (if n % 3 == 2 { Stream::Stderr } else { Stream::Stdout }, n)).collect();
    assert_eq!(*seen.lock().unwrap(), wanted);
}

#[test]
fn a_running_program_shows_its_fuel_and_memory() {
    let (cancel, (sender, receiver)) = (Cancel::new(), channel());
    let flag = cancel.clone();
    let control = after_output(move || {
        sender.send(engine().running()).unwrap();
        flag.cancel();
    });
    let code = "block = bytes(9 << 20)\nimport time\ntime.time()\nprint('in')\ntime.sleep(1e6)";
    let request = request(json!({"id": "watched", "code": code}));
    let outcome = engine().run_with(&request, &Options::new(), control.cancel(&cancel)).unwrap();
    let seen =
        receiver.recv().unwrap().into_iter().find(|seen| seen.execution_id == outcome.execution_id).unwrap();
    assert!(
        seen.fuel > 9 << 20 && seen.memory_used_mb > 8.0 && seen.label.as_deref() == Some("watched"),
        "{seen:?}"
    );
    assert!(engine().running().iter().all(|still| still.execution_id != outcome.execution_id));
}

#[test]
fn an_async_run_gives_its_outcome_and_dropping_one_stops_it() {
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    let quick = engine().run_async(request(json!({"code": "print(1)"})), Options::new(), Control::new());
    assert_eq!(runtime.block_on(quick).unwrap().stdout, "1\n");

    let (started, has_started) = tokio::sync::oneshot::channel();
    let control = after_output(move || started.send(()).unwrap());
    let endless = request(json!({"id": "dropped", "code": "print(1)\nwhile True: pass"}));
    let task = runtime.spawn(engine().run_async(endless, Options::new(), control));
    runtime.block_on(has_started).unwrap();
    let id = engine()
        .running()
        .into_iter()
        .find(|seen| seen.label.as_deref() == Some("dropped"))
        .unwrap()
        .execution_id;
    task.abort();
    drop(runtime);
    assert_eq!(crate::recording::row(&id).unwrap().status, Status::Cancelled);
}

#[test]
fn a_caller_with_a_small_stack_survives_any_recursion() {
    run(json!({"code": ""}));
    let code = "nest = ()\nfor _ in range(12_000_000): nest = nest,\nhash(nest)";
    let deep = move || run(json!({"code": code, "limits": {"memory_mb": 600}}));
    let outcome = std::thread::Builder::new().stack_size(128 << 10).spawn(deep).unwrap().join().unwrap();
    assert_eq!((outcome.status, outcome.error.unwrap().line), (Status::Crash, Some(3)));
}
