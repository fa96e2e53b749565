//! `run` with JavaScript and modules, and `call`.

use serde_json::json;

use crate::user::User;

/// `(module (func (export "_start") unreachable))`
const TRAP: &[u8] =
    b"\0asm\x01\0\0\0\x01\x04\x01\x60\0\0\x03\x02\x01\0\x07\x0a\x01\x06_start\0\0\x0a\x05\x01\x03\0\0\x0b";

#[test]
fn a_file_chooses_its_runtime() {
    let user = User::new();
    user.write(
        "Hello.JS",
        "\u{feff}#!/usr/bin/env node\r\nconsole.log(process.argv[2])\r\nprocess.exitCode = 3",
    );
    let done = user.fuelbox("run Hello.JS -- hi");
    assert_eq!((done.code, &*done.stdout), (3, "hi\n"), "{done:?}");
    user.write("trap", TRAP);
    let done = user.fuelbox("run trap --json");
    assert_eq!(
        (done.code, &done.json()["runtime"], &done.json()["status"]),
        (124, &json!("wasm"), &json!("CRASH"))
    );
    user.write("text.wasm", "(module)");
    user.fuelbox("run text.wasm").refused("not binary WebAssembly");
}

#[test]
fn call_prints_the_result_alone_on_stdout() {
    let user = User::new();
    user.write("p/plugin.toml", "entry = 'p.py'");
    user.write("p/p.py", "print('loaded')\ndef less(a, b=1):\n    print('called')\n    return a - b");
    for (arguments, result) in [("[5,2]", "3\n"), (r#"{"b":5,"a":2}"#, "-3\n"), ("-5", "-6\n")] {
        let done = user.fuelbox(&format!("call --timeout 60 p less {arguments}"));
        assert_eq!((done.code, &*done.stdout, &*done.stderr), (0, result, "loaded\ncalled\n"));
    }
    let done = user.fuelbox("call --timeout 60 p less [null]");
    assert!(done.code == 1 && done.stdout.is_empty() && done.stderr.contains("p.py\", line 4"), "{done:?}");
    user.fuelbox("call p less five").refused("not JSON");
    user.fuelbox("call nowhere less").refused("plugin.toml");
}
