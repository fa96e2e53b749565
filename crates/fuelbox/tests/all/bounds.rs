//! What the host does for a guest is charged, bounded and in proportion to the job.

use fuelbox::{Limits, Mount, Options, Outcome, Status, Stream};
use serde_json::{Value, json};

use crate::support::{engine, request, run, run_with, turn};

/// A program that sends this Python expression's bytes as its result.
fn forged_result(bytes: &str) -> String {
    format!("import _host\n_host.call((5, {bytes}))")
}

fn fuel(keys: Value) -> u64 {
    let outcome = run(keys);
    assert!(outcome.success, "{:?}", outcome.error);
    outcome.metrics.fuel
}

#[track_caller]
fn assert_linear(name: &str, keys: impl Fn(usize) -> Value) {
    let (small, large) = (fuel(keys(1000)), fuel(keys(10_000)));
    assert!(large < 13 * small, "{name}: {small} fuel for 1,000, and {large} for 10,000");
}

#[test]
fn the_values_in_a_result_are_bounded_by_the_limits() {
    let limits = json!({"memory_mb": 6, "disk_mb": 1, "output_kb": 1024});
    let most = 8 * 16_384;
    let zeros = |count: usize| {
        run(
            json!({"code": forged_result(&format!("b'[' + b'0,' * {} + b'0]'", count - 1)), "limits": limits}),
        )
    };
    // The list itself counts as two.
    assert_eq!(zeros(most - 2).result.as_array().map(Vec::len), Some(most - 2));
    let refused = zeros(most - 1);
    assert_eq!((refused.status, refused.result), (Status::OutputLimit, Value::Null));
    assert!(refused.error.unwrap().message.contains(&format!("more than {most} values")));
}

#[test]
fn the_default_limits_allow_ordinary_results_up_to_the_output_limit() {
    let numbers = run(json!({"code": "list(range(1_000_000))", "result": "_"}));
    assert_eq!(numbers.result[999_999], 999_999);
    let code = "[{'id': n, 'name': f'user{n}', 'tags': ['a']} for n in range(100_000)]";
    assert_eq!(run(json!({"code": code, "result": "_"})).result[99_999]["name"], "user99999");
}

#[test]
fn reading_a_result_is_charged_by_its_values() {
    let with =
        |item: &str| fuel(json!({"code": forged_result(&format!("b'[' + b'{item},' * 50_000 + b'0]'"))}));
    // Both items have five bytes, and the first has four more nodes.
    assert!(with("[[0]]") - with("12345") >= 50_000 * 60);
}

#[test]
fn the_arguments_of_a_host_function_are_bounded_in_values() {
    let options = Options::new().function("count", |call| Ok(call.args[0].as_array().map(Vec::len).into()));
    let limits = json!({"memory_mb": 15, "disk_mb": 0, "output_kb": 1024});
    let call = |count| {
        run_with(&options, json!({"code": format!("count([0] * {count})"), "result": "_", "limits": limits}))
    };
    assert_eq!(call(130_000).result, 130_000);
    let error = call(132_000).error.unwrap();
    assert!(error.kind == "HostError" && error.message.contains("at most 131072 values"), "{error:?}");
}

#[test]
fn a_compact_outcome_is_written_the_same() {
    let code = "import sys\nsys.stdout.buffer.write(b'a\\xff\\xe2\\x82\\n')\nopen('f', 'wb').truncate(100_001)\n\
                {'data': bytes(range(200)), 'big': 1e15, 'text': 'é\\n'}";
    let keys = json!({"code": code, "result": "_", "seed": 1, "start_time": "2030-01-01T00:00:00Z"});
    let written = |outcome: &Outcome| {
        let mut outcome = outcome.clone();
        outcome.execution_id.clear();
        outcome.metrics.wall_ms = 0.0;
        serde_json::to_string(&outcome).unwrap()
    };
    let whole = run(keys.clone());
    let mut compact = run_with(&Options::new().compact_outcome(true), keys);
    assert_eq!(written(&compact), written(&whole));
    assert_eq!((&whole.result["big"], whole.stdout.as_str()), (&json!(1e15), "a\u{fffd}\u{fffd}\n"));
    assert_eq!((&compact.result, compact.stdout.as_str()), (&Value::Null, ""));
    assert_eq!(compact.result_json(), whole.result_json());
    assert_eq!(&*compact.take_output(Stream::Stdout), b"a\xff\xe2\x82\n");
    assert_eq!(*compact.files["f"], [0; 100_001]);
}

#[test]
fn a_result_is_kept_on_one_line() {
    let outcome =
        run_with(&Options::new().compact_outcome(true), json!({"code": forged_result(r"b'[1,\n 2]'")}));
    assert_eq!(outcome.result_json(), "[1,2]");
}

#[test]
fn a_hole_that_comes_back_costs_fuel() {
    let outcome = run(json!({"code": "open('a', 'wb').truncate(60 << 20)", "limits": {"fuel": "5M"}}));
    assert_eq!(outcome.status, Status::CpuLimit);
    assert!(outcome.files.values().all(|content| content.is_empty()));
}

#[test]
fn instructions_that_call_the_host_cost_the_fuel_of_their_work() {
    let prices = [
        ("(block $caught (try_table (catch_all $caught) (throw $e)))", 255),
        ("(drop (memory.grow (i32.const 0)))", 255),
        ("(drop (table.grow (ref.null func) (i32.const 0)))", 64),
        ("(drop (ref.func $start))", 32),
        ("(elem.drop $functions)", 16),
    ];
    for (instruction, price) in prices {
        let wat = format!(
            r#"(memory (export "memory") 1) (table 1 funcref) (tag $e) (elem $functions func $start)
            (func $start (export "_start") (local $left i32) (local.set $left (i32.const 1000))
              (loop $again
                {instruction}
                (br_if $again (local.tee $left (i32.sub (local.get $left) (i32.const 1))))))"#
        );
        assert!(fuel(json!({ "wat": wat })) > 1000 * price, "{instruction}");
    }
}

#[test]
fn ten_times_the_variables_cost_about_ten_times_the_fuel() {
    let env = |count| Value::from_iter((0..count).map(|n| (format!("X{n}"), "1")));
    let reads_last = [
        ("python", "import os; assert os.environ['X999'] == '1'"),
        ("javascript", "if (std.getenv('X999') + process.env.X999 !== '11') throw 1"),
        ("shell", "python -c 'import os; os.environ[\"X999\"]'"),
    ];
    for (runtime, code) in reads_last {
        assert_linear(runtime, |count| json!({"runtime": runtime, "code": code, "env": env(count)}));
    }
    for line in ["var xN = N;", "let xN = N;", "function xN() {}", "const xN = import.meta;"] {
        let code =
            |count| (0..count).map(|n: usize| line.replace('N', &n.to_string()) + "\n").collect::<String>();
        assert_linear(line, |count| json!({"runtime": "javascript", "code": code(count)}));
    }
}

#[test]
fn many_top_level_variables_keep_their_meaning() {
    let many = |line: &str| (0..100).map(|n| line.replace('N', &n.to_string()) + "\n").collect::<String>();
    let sum = many("total += xN;");
    for declaration in ["var xN = N;", "const xN = N;", "export let xN = N;"] {
        let code = format!(
            "{}let total = 0;\n{sum}console.log(total, (() => x37)(), typeof x100)",
            many(declaration)
        );
        assert_eq!(run(json!({"runtime": "javascript", "code": code})).stdout, "4950 37 undefined\n");
    }
    for (again, is_allowed) in
        [("var x50", true), ("let x50", false), ("function x0() {}", true), ("let y; var y", false)]
    {
        let outcome = run(json!({"runtime": "javascript", "code": many("var xN = N;") + again}));
        assert_eq!(
            outcome.error.map(|error| error.kind),
            (!is_allowed).then(|| "SyntaxError".to_owned()),
            "{again}"
        );
    }
}

#[test]
fn a_turn_does_not_pay_for_the_files_that_it_leaves_alone() {
    let cost_beside = |count: usize| {
        let mut session = engine().session(Options::new());
        turn(&mut session, &format!("for n in range({count}): open(str(n), 'w').close()"));
        turn(&mut session, "open('json.py', 'w').write('mine = 1')");
        assert_eq!(turn(&mut session, "import json; print(json.mine)"), "1\n");
        // This turn frees the listing that the import made.
        turn(&mut session, "");
        session.run(&request(json!({"code": "open('z', 'w').close()"}))).unwrap().metrics.fuel
    };
    assert!(cost_beside(20_000) < cost_beside(2000) * 11 / 10);
}

#[test]
fn a_session_keeps_only_the_sources_that_it_may_show() {
    let mut session = engine().session(Options::new().limits(Limits::new().memory_mb(8.0)));
    turn(
        &mut session,
        "def fail():\n    raise ValueError('kept')\nclass Box:\n    def get(self): return 'kept too'",
    );
    for start in ["x = 1", "x = ", "1 / 0", "def f(): pass"].iter().cycle().take(160) {
        let outcome =
            session.run(&request(json!({"code": format!("{start} #{}", "a".repeat(100_000))}))).unwrap();
        assert!(!outcome.undone, "{:?}", outcome.error);
    }
    let failed = session.run(&request(json!({"code": "fail()"}))).unwrap();
    assert!(failed.stderr.contains("raise ValueError('kept')") && failed.stderr.contains("    fail()"));
    assert!(turn(&mut session, "import inspect; print(inspect.getsource(Box.get))").contains("kept too"));
}

#[test]
fn a_link_to_a_large_mounted_file_is_refused_by_its_size() {
    let dir = tempfile::tempdir().unwrap();
    std::fs::File::create(dir.path().join("big")).unwrap().set_len(3 << 20).unwrap();
    let options =
        Options::new().mount(Mount::read_only(dir.path(), "/data")).limits(Limits::new().disk_mb(2.0));
    let mut session = engine().session(options);
    turn(&mut session, "import os; os.symlink('/data/big', 'link')");
    let refusal = session.read_file("link").unwrap_err().to_string();
    assert!(refusal.contains("3145728 bytes, and the most is 2 MB"), "{refusal}");
    assert_eq!(session.read_file_up_to("link", 3 << 20).unwrap().len(), 3 << 20);
}
