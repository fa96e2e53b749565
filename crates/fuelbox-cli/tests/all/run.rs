//! `fuelbox run`

use std::fs::File;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::user::User;

#[test]
fn streams_and_the_exit_code_pass_through() {
    let code = "import sys; print(input()[::-1], sys.argv[1:]); sys.stderr.write('aside'); sys.exit(7)";
    let done = User::new().fuelbox_fed("run --timeout 100 -c", &[code, "--", "--flag", "a b"], "olá\n");
    assert_eq!((done.code, &*done.stdout), (7, "álo ['--flag', 'a b']\n"));
    assert!(done.stderr.ends_with("aside"), "{done:?}");
}

#[test]
fn a_stopped_program_exits_124_and_says_where_and_what_to_do() {
    let user = User::new();
    let done = user.run("--memory 5M", "print('so far')\nbytes(9 << 20)");
    assert_eq!((done.code, &*done.stdout), (124, "so far\n"));
    assert!(done.stderr.contains("MEMORY_LIMIT at line 2") && done.stderr.contains("--memory"), "{done:?}");
    let done = user.run("--json --fuel 5M", "while True: pass");
    assert_eq!((done.code, &done.json()["status"]), (124, &json!("CPU_LIMIT")));
}

#[test]
fn repeated_failures_add_nothing_to_the_programs_stderr() {
    let user = User::new();
    user.run("", "");
    for _ in 0..7 {
        assert_eq!(user.run("", "exit('again')").stderr, "again\n");
    }
    assert!(user.fuelbox("alerts").stdout.contains("recurring_failure"));
}

#[test]
fn each_flag_reaches_the_request() {
    let user = User::new();
    user.write("in/a.txt", "A");
    user.write("b.txt", "B");
    let flags = "--env K=v=w --file in --file c.txt=b.txt --seed 4 --start-time 2030-01-02T03:04:05Z --meta who=me \
                 --result seen --fuel 2G --memory 50M --output 64K --disk 1G --policy agent";
    let code = "import os, time\nseen = [os.environ['K'], open('in/a.txt').read(), open('c.txt').read(), time.strftime('%F')]";
    let outcome = user.outcome(flags, code);
    assert_eq!(outcome["result"], json!(["v=w", "A", "B", "2030-01-02"]));
    let limits =
        json!({"timeout_s": 100, "fuel": 2_000_000_000, "memory_mb": 50, "output_kb": 64, "disk_mb": 1024});
    assert_eq!(
        (&outcome["limits"], &outcome["seed"], &outcome["policy"]),
        (&limits, &json!(4), &json!("agent"))
    );
    user.run("--no-record --result _", "[1, None]").printed("[1,null]\n");
    let history = user.fuelbox("history --json").json();
    assert_eq!((history.as_array().unwrap().len(), &history[0]["metadata"]), (1, &json!({"who": "me"})));
}

#[test]
fn a_program_has_one_hash_and_one_fuel_however_it_arrives() {
    let user = User::new();
    let source = "text = 'año'\nprint(text)\n";
    user.write("plain.py", source);
    let powershell = format!("\u{feff}{}", source.replace('\n', "\r\n"));
    user.write("a much longer name.PY", Vec::from_iter(powershell.encode_utf16().flat_map(u16::to_le_bytes)));
    let run = |program: &str, stdin: &str| {
        let outcome = user.fuelbox_fed("run --json --policy judge", &[program], stdin).json();
        [&outcome["stdout"], &outcome["code_hash"], &outcome["metrics"]["fuel"]].map(Clone::clone)
    };
    let plain = run("plain.py", "");
    assert_eq!(plain[0], "año\n");
    assert_eq!([run("a much longer name.PY", ""), run("-", source)], [plain.clone(), plain]);
}

#[test]
fn out_dir_gets_the_files_and_figures() {
    let user = User::new();
    let code = "import os, matplotlib.pyplot as plt\nos.mkdir('d')\nopen('d/t.txt', 'w').write('made')\nplt.plot([1, 2])";
    user.run("--out-dir new/out", code).printed("");
    assert_eq!(
        (user.list("new/out"), &*user.read("new/out/d/t.txt")),
        (vec!["d".into(), "figure-1.png".into()], "made")
    );
    assert!(std::fs::read(user.path("new/out/figure-1.png")).unwrap().starts_with(b"\x89PNG"));
}

#[test]
fn the_profile_is_a_table_on_stderr() {
    let done = User::new().run("--profile", "print(1)\nsum(range(300_000))  # \x1b[2J");
    done.printed("1\n");
    let row = done.stderr.lines().find(|line| line.contains("sum(range")).unwrap();
    assert!(row.trim_start().starts_with("2 ") && row.contains('%') && !row.contains('\x1b'), "{row}");
}

#[test]
fn a_mistake_exits_125_and_names_the_remedy() {
    let user = User::new();
    user.write("latin.py", b"print('\xe9')");
    for (words, why) in [
        ("run", "nothing to run"),
        ("run absent.py", "cannot read the program absent.py"),
        ("run latin.py", "line 1 is not valid UTF-8"),
        ("run -c 1 --memory 50", "give a unit"),
        ("run -c 1 --memory 9G", "allows at most 2048"),
        ("run -c 1 --timeout -1", "above zero"),
        ("run -c 1 --policy agnt", "did you mean `agent`"),
        ("run -c 1 --policy absent.toml", "absent.toml"),
        ("run -c 1 --env K", "KEY=VALUE"),
        ("run -c 1 --file absent.csv", "absent.csv"),
        ("run -c 1 --out-dir latin.py", "cannot create --out-dir"),
        ("run -c 1 --session latin.py", "not a saved Fuelbox session"),
        ("run -c 1 --colour", "unexpected argument"),
    ] {
        user.fuelbox(words).refused(why);
    }
}

#[test]
fn batch_exits_0_only_if_every_line_got_an_outcome() {
    let user = User::new();
    user.write("good.jsonl", "{\"code\": \"1 / 0\"}\n{\"code\": \"\", \"limits\": {\"memory_mb\": 7}}\n");
    let done = user.fuelbox("batch good.jsonl -j 2 --policy judge --memory 9M");
    let memory =
        |line| serde_json::from_str::<serde_json::Value>(line).unwrap()["limits"]["memory_mb"].clone();
    assert_eq!((done.code, Vec::from_iter(done.stdout.lines().map(memory))), (0, vec![json!(9), json!(7)]));
    let done = user.fuelbox_fed("batch -", &[], "nonsense\n{\"code\": \"\"}\n");
    assert_eq!((done.code, done.stdout.lines().count()), (125, 2));
}

#[test]
fn a_session_file_carries_on_between_commands_and_into_the_repl() {
    let user = User::new();
    user.run("--session chat.fbs", "total = 1").printed("");
    assert_eq!(user.run("--session chat.fbs --fuel 9M", "total = 0\nwhile True: pass").code, 124);
    let typed = "def add(n):\n    return total + n\n\n    # unreachable\nrows = [\n  add(1)]\nif rows: print('a:')\n\
                 else: print('b')\ntotal = 5; bytes(1 << 30)\n'''x\ny'''\nrows\nexit(3)\nprint('never')\n";
    let done = user.fuelbox_fed("repl --timeout 100 --session chat.fbs", &[], typed);
    assert_eq!((done.code, &*done.stdout), (3, "a:\n'x\\ny'\n[2]\n"), "{}", done.stderr);
    assert!(done.stderr.contains("undone"));
    user.run("--session chat.fbs", "print(add(10))").printed("11\n");
}

#[cfg(unix)]
#[test]
fn ctrl_c_stops_the_program_and_is_recorded() {
    use std::io::Read;
    use std::process::{Command, Stdio};

    let user = User::new();
    let mut command = user.command("run --timeout 100 -c");
    let mut child =
        command.arg("print(end='!')\ninput()").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let _open = child.stdin.take();
    child.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
    assert!(
        Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap().success()
    );
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert_eq!(user.fuelbox("history --json").json()[0]["status"], "CANCELLED");
}

#[test]
fn without_input_a_run_costs_the_fuel_that_it_does_in_a_batch() {
    let user = User::new();
    user.write("empty", "");
    let start = "2026-01-01T00:00:00Z";
    let in_batch = |code| {
        let request = json!({"code": code, "seed": 5, "start_time": start, "limits": {"timeout_s": 100}});
        user.fuelbox_fed("batch", &[], &request.to_string()).json()["metrics"]["fuel"].take()
    };
    let run = |code, stdin: Stdio| {
        let mut command = user.command(&format!("run --json --timeout 100 --seed 5 --start-time {start} -c"));
        let output = command.arg(code).stdin(stdin).output().unwrap();
        serde_json::from_slice::<Value>(&output.stdout).unwrap()["metrics"]["fuel"].take()
    };
    assert_eq!(run("print(1)", Stdio::piped()), in_batch("print(1)"));
    for code in ["print(1)", "import sys; print(sys.stdin.read())"] {
        assert_eq!(run(code, Stdio::null()), in_batch(code));
        assert_eq!(run(code, File::open(user.path("empty")).unwrap().into()), in_batch(code));
    }
}

#[test]
fn a_pipe_on_stdin_cannot_seek() {
    let code = "import sys; print(sys.stdin.seekable(), sys.stdin.readline(), list(sys.stdin))";
    User::new().fuelbox_fed("run --timeout 100 -c", &[code], "a\nb").printed("False a\n ['b']\n");
}

#[test]
fn a_file_over_the_disk_limit_is_refused_by_its_size() {
    let user = User::new();
    File::create(user.path("big")).unwrap().set_len(3 << 20).unwrap();
    user.run("--file big --disk 2M", "").refused("disk limit of 2 MB; raise --disk");
    user.run("--file big --disk 4M", "import os; print(os.path.getsize('big') >> 20)").printed("3\n");
    #[cfg(unix)]
    user.run("--file endless=/dev/zero --disk 2M", "").refused("disk limit of 2 MB");
}
