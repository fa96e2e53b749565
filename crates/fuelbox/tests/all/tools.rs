//! Tools, as a Rust host gives them.

use std::sync::{Arc, Barrier, Mutex};

use fuelbox::{CallStyle, Control, FunctionError, Limits, Options, Outcome, Policy, Status, Tool, Tools};
use serde_json::{Value, json};

use crate::support::{engine, repository, request, run_with};

fn echo(schema: Value) -> Tool {
    Tool::new("echo", |call| Ok(call.input().into())).input_schema(schema)
}

fn run(tools: impl IntoIterator<Item = Tool>, code: &str) -> Outcome {
    run_with(&Options::new().tools(Tools::new(tools).unwrap()), json!({"code": code, "result": "_"}))
}

#[test]
fn async_tools_overlap_on_tokio() {
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).build().unwrap();
    let barrier = Arc::new(Barrier::new(5));
    let meet = Tool::new_async("meet", runtime.handle().clone(), move |call| {
        let barrier = Arc::clone(&barrier);
        async move {
            tokio::task::spawn_blocking(move || barrier.wait()).await?;
            Ok(call.args[0].clone())
        }
    });
    let outcome = run([meet], "import asyncio\nawait asyncio.gather(*map(meet, range(5)))");
    assert_eq!((outcome.result, outcome.calls.len()), (json!([0, 1, 2, 3, 4]), 5));
}

#[test]
fn stubs_are_valid_python_whatever_a_schema_says() {
    let text = "a \"\"\" b \\ \0 \r c\nimport os\"";
    let schema = json!({"required": ["class", "a-b"], "additionalProperties": {"type": "integer"}, "properties": {
        "mode": {"enum": [text, 1, null], "default": text, "description": text},
        "class": {"type": ["string", "null"]},
        "a-b": {"properties": {"__x": {"description": text}, text: {"$ref": "#"}}},
        "a_b": {"anyOf": [{"type": "boolean"}, {"type": "array", "items": {"type": "number"}}], "default": [1.5]},
        "others": true,
    }});
    let code = "import inspect
parameters = inspect.signature(echo).parameters
[*parameters], parameters['mode'].default, echo(None, {}, n=1), echo.__doc__.split('\\n')[1]";
    let outcome = run([echo(schema).description(text).output_schema(json!({"type": "object"}))], code);
    let names = ["class_", "a_b_7", "mode", "a_b", "others", "others_6"];
    let input = json!({"class": null, "a-b": {}, "n": 1});
    assert_eq!(outcome.result["items"], json!([names, text, input, "import os\""]), "{}", outcome.stderr);
}

#[test]
fn a_host_may_send_records_and_declare_their_classes() {
    let user =
        Tool::new("user", |_| Ok(json!({"$fuelbox": "record", "type": "User", "fields": {"name": "Ann"}})));
    let stubs =
        "from dataclasses import dataclass\n@dataclass\nclass User:\n    name: str\ndef user() -> User: ...";
    let options = Options::new().tools(Tools::new([user]).unwrap().with_stubs(stubs).unwrap());
    let outcome = run_with(&options, json!({"code": "print(user().name, user() == User('Ann'))"}));
    assert_eq!(outcome.stdout, "Ann True\n");
}

#[test]
fn each_kind_of_failure_reaches_the_program_as_it_should() {
    let fail = Tool::new("fail", |call| match call.args[0].as_str() {
        Some("shown") => Err(FunctionError::shown("for you")),
        Some("invalid") => Err(FunctionError::invalid_arguments("try again")),
        Some("large") => Ok("x".repeat(17 << 20).into()),
        _ => Err(FunctionError::hidden("secret")),
    });
    let code = "for kind in 'shown', 'invalid', 'large', 'hidden':
    try: fail(kind)
    except Exception as error: print(repr(error))";
    let tools = Tools::new([fail]).unwrap();
    let outcome = run_with(&Options::new().tools(tools.clone()), json!({"code": code}));
    let expected = "HostError('for you')\nTypeError('try again')\nHostError(\"the tool's reply is larger than 16 MB\")\n\
                    HostError('the tool fail failed')\n";
    assert_eq!(outcome.stdout, expected);
    assert_eq!(outcome.calls.iter().map(|call| call.ok).collect::<Vec<_>>(), [false, true, false]);
    assert!(
        run_with(&Options::new().tools(tools.show_errors(true)), json!({"code": code}))
            .stdout
            .contains("secret")
    );
}

#[test]
fn calls_that_are_under_way_share_one_bound_on_their_size() {
    let held = Arc::new(Mutex::new(Vec::new()));
    let holder = Arc::clone(&held);
    let hold = Tool::forwarded("hold", move |call, responder| holder.lock().unwrap().push((call, responder)));
    let tools = Tools::new([hold.style(CallStyle::Async)]).unwrap().wait_s(0.2).unwrap();
    let code = "import asyncio\nawait asyncio.gather(*(hold('x' * 5_000_000) for _ in range(8)))";
    let outcome =
        run_with(&Options::new().tools(tools).limits(Limits::new().memory_mb(256.0)), json!({"code": code}));
    assert_eq!((outcome.status, outcome.calls.len()), (Status::Timeout, 3));
    assert!(held.lock().unwrap().iter().all(|(call, _)| call.abandoned.is_cancelled()));
}

#[test]
fn an_audit_replays_calls_and_a_notebooks_cell() {
    let schema = json!({"properties": {"n": {"type": "integer"}}});
    let control = Control::new().tools(Tools::new([echo(schema)]).unwrap());
    let code = "try: echo('1')\nexcept TypeError: pass\n!echo {echo(2)['n']}\nwhile True: pass";
    let cell = request(json!({"code": code, "notebook": true, "limits": {"fuel": "1G"}}));
    let outcome =
        engine().run_with(&cell, &Options::new().policy(Policy::named("agent").unwrap()), control).unwrap();
    assert_eq!((outcome.status, outcome.stdout.as_str()), (Status::CpuLimit, "2\n"));
    let replay = engine().replay(&outcome.execution_id).unwrap();
    assert!(replay.matched && replay.outcome.calls == outcome.calls, "{:?}", replay.differences);
}

#[test]
fn what_cannot_have_tools_refuses_them() {
    let options = Options::new().tools(Tools::new([echo(json!({}))]).unwrap());
    let wasm = engine().run_with(&request(json!({"wat": ""})), &options, Control::new());
    assert_eq!(wasm.unwrap_err().key(), Some("tools"));
    let plugin = engine().plugin(repository().join("examples/plugins/stats"), options);
    assert!(plugin.is_err_and(|error| error.to_string().contains("`tools` do not apply to a plugin")));
}
