//! The text that a language model gets.

use fuelbox::{ExecuteCode, Policy};

use crate::support::engine;

fn tool() -> ExecuteCode {
    ExecuteCode::new(Policy::named("agent").unwrap())
}

fn answer(code: &str, timeout: f64) -> String {
    tool().text(&engine().run(&tool().request(code, Some(timeout))).unwrap())
}

#[test]
fn stdout_comes_first_and_stderr_has_a_heading() {
    assert_eq!(answer("print(4)", 60.0), "4\n");
    assert_eq!(answer("import sys; sys.stderr.write('e'); print('o', end='')", 60.0), "o\nSTDERR:\ne");
    assert!(answer("x = 1", 60.0).contains("no output"));
    assert!(answer("exit(3)", 60.0).contains("exited with code 3"));
}

#[test]
fn a_long_answer_is_cut_and_keeps_its_error() {
    for code in [
        "print('é' * 50_000)\n{}['key']",
        "import sys\nprint('o' * 50_000)\nsys.stderr.write('e' * 50_000)\n{}['key']",
    ] {
        let text = answer(code, 60.0);
        assert!((9_000..=10_000).contains(&text.chars().count()) && text.contains("truncated"));
        assert!(text.ends_with("KeyError: 'key'\n"));
    }
}

#[test]
fn a_limit_comes_with_advice() {
    let text = answer("print('so far')\nwhile True: pass", 0.3);
    assert!(
        text.starts_with("so far\nTimeoutError at line 2") && text.contains("larger timeout (at most 120)"),
        "{text}"
    );
    assert_eq!(tool().request("", Some(500.0)).limits.timeout_s, Some(120.0));
}
