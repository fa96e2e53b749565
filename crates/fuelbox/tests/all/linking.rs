//! The guest's parts and its extension modules, wherever a sandbox's state is kept, copied or put back.

use fuelbox::{Options, Package, Status};
use serde_json::json;

use crate::support::{engine, request, run, run_with, turn};

/// A module is named so that the choice of image cannot see it, and so it is linked during the run.
const LOAD: &str = "load = lambda name: __builtins__.__dict__['__imp' + 'ort__'](name, fromlist=['_'])\n";
const ENCODE: &str = "print(load('msgspec.json').encode([1]), load('regex').sub('a', 'b', 'a'))";
const ENCODED: &str = "b'[1]' b\n";

fn quiet() -> Options {
    Options::new().record(false)
}

#[test]
fn each_part_works_with_only_the_parts_that_it_needs() {
    for (code, printed) in [
        (
            "np = load('numpy'); print(np.linalg.svd(np.eye(300) @ np.eye(300))[1][0], np.fft.fft([1.0])[0])",
            "1.0 (1+0j)",
        ),
        ("print(load('pandas').Series([1, 2, 4]).rolling(2).median().sum())", "4.5"),
        (
            "print(load('PIL.Image').new('L', (4, 4), 9).resize((2, 2)).convert('RGB').getpixel((0, 0)))",
            "(9, 9, 9)",
        ),
        ("print(load('lxml.etree').XML('<a>b</a>').xpath('string()'))", "b"),
        ("print(load('kiwisolver').Variable('x') + 1)", "1 * x + 1"),
        ("print(load('scipy.optimize').linprog([1], bounds=[(2, 3)]).x)", "[2.]"),
        ("print(load('sklearn.svm').SVC().fit([[0], [1]], [0, 1]).predict([[1]]))", "[1]"),
        ("print(load('statsmodels.nonparametric.linbin').__name__)", "statsmodels.nonparametric.linbin"),
    ] {
        let outcome = run(json!({ "code": format!("{LOAD}{code}"), "limits": { "memory_mb": 1000 } }));
        assert_eq!((outcome.stdout.trim_end(), &*outcome.image), (printed, "bare"), "{:?}", outcome.error);
    }
}

#[test]
fn a_reused_sandbox_does_not_keep_what_an_earlier_run_linked() {
    // The padding moves the extension module's data to another address.
    let outcome = |padding: u32| {
        let code = format!("{LOAD}padding = bytearray({padding})\n{ENCODE}");
        let outcome = run(json!({ "code": code, "seed": 1, "start_time": "2026-01-01T00:00:00Z" }));
        assert_eq!(outcome.stdout, ENCODED, "{:?}", outcome.error);
        (outcome.metrics.fuel, outcome.metrics.memory_used_mb)
    };
    let first = [outcome(100_000), outcome(900_000)];
    assert_eq!([outcome(100_000), outcome(900_000)], first);
}

#[test]
fn every_thread_has_what_any_thread_has_linked() {
    let code = format!(
        "{LOAD}import threading
go, done = threading.Event(), []
def early(): go.wait(); done.append(loaded.encode(1))
def link():
    global loaded
    loaded = load('msgspec.json'); go.set()
threads = [threading.Thread(target=work) for work in (early, early, link, early)]
for thread in threads: thread.start()
for thread in threads: thread.join()
print(done, loaded.encode(2))"
    );
    assert_eq!(run(json!({ "code": code })).stdout, "[b'1', b'1', b'1'] b'2'\n");
}

#[test]
fn an_undone_turn_takes_its_modules_with_it() {
    let mut session = engine().session(quiet());
    turn(&mut session, LOAD);
    let undone = session.run(&request(json!({ "code": format!("{ENCODE}\nbytearray(1 << 30)") }))).unwrap();
    assert_eq!((undone.status, &*undone.stdout), (Status::MemoryLimit, ENCODED));
    assert_eq!(turn(&mut session, &format!("padding = bytearray(500_000)\n{ENCODE}")), ENCODED);
}

#[test]
fn a_fork_and_a_saved_session_go_on_with_their_modules_and_packages() {
    let mut session = engine().session(quiet());
    let define =
        "class Order(load('pydantic').BaseModel):\n    id: int\nsource = open(load('msgspec').__file__)";
    turn(&mut session, &format!("{LOAD}{define}"));
    let folder = tempfile::tempdir().unwrap();
    session.save(folder.path().join("saved")).unwrap();
    let loaded = engine().load_session(folder.path().join("saved"), quiet()).unwrap();

    // `pydantic.networks` has not been imported yet, so its package must be mounted again.
    let code =
        "print(Order(id='7'), load('pydantic.networks').HttpUrl('http://a.b'), len(source.read()) > 0)";
    let fuel = [session.fork().unwrap(), loaded, session].map(|mut one| {
        let outcome = one.run(&request(json!({ "code": code }))).unwrap();
        assert_eq!(outcome.stdout, "id=7 http://a.b/ True\n", "{}", outcome.stderr);
        outcome.metrics.fuel
    });
    assert_eq!(fuel, [fuel[0]; 3]);
}

#[test]
fn a_plugin_keeps_its_modules_from_call_to_call() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("plugin.toml"), "entry = 'main.py'").unwrap();
    let source = "import msgspec\ndef size(): return len(msgspec.msgpack.encode([1, 2]))";
    std::fs::write(folder.path().join("main.py"), source).unwrap();
    let plugin = engine().plugin(folder.path(), quiet()).unwrap();
    for _ in 0..2 {
        assert_eq!(plugin.call("size", []).unwrap().result, json!(3));
    }
}

#[test]
fn a_package_of_the_hosts_takes_the_place_of_a_pinned_one() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("pydantic")).unwrap();
    std::fs::write(folder.path().join("pydantic/__init__.py"), "VERSION = 'mine'").unwrap();
    let options = quiet().package(Package::open(folder.path()).unwrap());
    let outcome = run_with(&options, json!({ "code": "import pydantic; print(pydantic.VERSION)" }));
    assert_eq!((&*outcome.stdout, &*outcome.image), ("mine\n", "bare"));
}

#[test]
fn a_program_that_forges_the_words_for_linking_harms_no_later_run() {
    // It asks for every module at a wrong address, has them linked by a wait, and then hides that.
    let forge = "import numpy as np, time
class Words: __array_interface__ = {'version': 3, 'typestr': '<u4', 'shape': (32,), 'data': (2048, False)}
words = np.asarray(Words()); before = words.copy()
words[before == 0] = 0xfffffff0; time.sleep(0.001); words[:] = before";
    let later = || run(json!({ "code": format!("{LOAD}import numpy\n{ENCODE}"), "seed": 1 }));
    let before = later();
    assert_eq!(run(json!({ "code": forge })).status, Status::Success);
    let after = later();
    assert_eq!((&*after.stdout, after.metrics.fuel), (ENCODED, before.metrics.fuel));
}
