//! Wheels and folders that the host adds.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use fuelbox::{Options, Package, Policy};
use serde_json::json;
use zip::write::SimpleFileOptions;

use crate::support::run_with;

fn wheel(dir: &Path, files: &[(&str, &str)]) -> PathBuf {
    let path = dir.join("greet-1.2-py3-none-any.whl");
    let mut archive = zip::ZipWriter::new(fs::File::create(&path).unwrap());
    for (name, text) in files {
        archive.start_file(name, SimpleFileOptions::default()).unwrap();
        archive.write_all(text.as_bytes()).unwrap();
    }
    archive.finish().unwrap();
    path
}

fn printed(package: &Path, code: &str) -> String {
    let outcome = run_with(&Options::new().package(Package::open(package).unwrap()), json!({ "code": code }));
    outcome.error.map_or(outcome.stdout, |error| error.message)
}

#[test]
fn a_wheel_brings_its_code_data_and_metadata_read_only() {
    let dir = tempfile::tempdir().unwrap();
    let path = wheel(
        dir.path(),
        &[
            (
                "greet/__init__.py",
                "from importlib.resources import files\nWORD = files('greet').joinpath('w.txt').read_text()",
            ),
            ("greet/w.txt", "hi"),
            ("greet-1.2.data/purelib/extra.py", "N = 1"),
            ("greet-1.2.dist-info/METADATA", "Name: greet\nVersion: 1.2\n"),
        ],
    );
    let code = "import extra, greet, importlib.metadata as m; print(greet.WORD, extra.N, m.version('greet'))";
    assert_eq!(printed(&path, code), "hi 1 1.2\n");
    assert!(printed(&path, "import greet; open(greet.__file__, 'w')").contains("Read-only"));
}

#[test]
fn a_folder_is_a_package_or_holds_some_and_hides_its_dotfiles() {
    let dir = tempfile::tempdir().unwrap();
    fs::create_dir(dir.path().join("mine")).unwrap();
    fs::write(dir.path().join("mine/__init__.py"), "import numpy\nN = 7").unwrap();
    fs::write(dir.path().join("mine/.env"), "secret").unwrap();
    for path in [dir.path(), &dir.path().join("mine")] {
        assert_eq!(
            printed(path, "import mine, os; print(mine.N, os.listdir(mine.__path__[0]))"),
            "7 ['__init__.py', '__pycache__']\n"
        );
    }
    fs::write(dir.path().join("p.toml"), "packages = ['mine']").unwrap();
    let options = Options::new().policy(Policy::from_file(dir.path().join("p.toml")).unwrap());
    let outcome = run_with(&options, json!({"code": "import mine"}));
    assert_eq!((outcome.success, &*outcome.image), (true, "numpy"));
}

#[test]
fn what_cannot_work_says_why() {
    let dir = tempfile::tempdir().unwrap();
    let refusal = |path: &Path| Package::open(path).unwrap_err().to_string();
    assert!(
        refusal(&wheel(dir.path(), &[("fast/_core.cpython-313-x86_64-linux-gnu.so", "")]))
            .contains("is native code")
    );
    assert!(refusal(&wheel(dir.path(), &[("../out.py", "")])).contains("cannot use the path"));
    fs::write(dir.path().join("source.tar.gz"), "not a zip").unwrap();
    assert!(refusal(&dir.path().join("source.tar.gz")).contains("neither a wheel nor a folder"));
}

/// A folder as `pip install --target` makes it, with these distributions and their files.
fn installed(distributions: &[(&str, &[(&str, &str)])]) -> tempfile::TempDir {
    let dir = tempfile::tempdir().unwrap();
    for (name, files) in distributions {
        let record: String = files.iter().map(|(path, _)| format!("{path},,\n")).collect();
        for (path, text) in files.iter().chain([&(&*format!("{name}-1.0.dist-info/RECORD"), &*record)]) {
            fs::create_dir_all(dir.path().join(path).parent().unwrap()).unwrap();
            fs::write(dir.path().join(path), text).unwrap();
        }
    }
    dir
}

#[test]
fn an_installed_folder_does_without_its_native_files() {
    let optional = "try:\n    from ._fast import KIND\nexcept ImportError:\n    KIND = 'plain'";
    let dir = installed(&[
        ("quick", &[("quick/__init__.py", optional), ("quick/_fast.cpython-311-x86_64-linux-gnu.so", "")]),
        ("needy", &[("needy/__init__.py", "from ._core import *"), ("needy/_core.cp311-win_amd64.pyd", "")]),
        ("numpy", &[("numpy/__init__.py", "from ._core import *"), ("numpy/_core.abi3.so", "")]),
    ]);
    assert_eq!(printed(dir.path(), "import numpy, quick; print(quick.KIND, numpy.sum([1, 2]))"), "plain 3\n");
    let options = Options::new().package(Package::open(dir.path()).unwrap());
    assert!(run_with(&options, json!({"code": "import needy"})).stderr.contains("It is native code"));
}

#[test]
fn a_warm_library_finds_an_added_package_that_it_looks_for() {
    let dir = installed(&[("wcwidth", &[("wcwidth.py", "def wcswidth(text): return 2 * len(text)")])]);
    let options = Options::new().package(Package::open(dir.path()).unwrap());
    let outcome =
        run_with(&options, json!({"code": "import tabulate; print(tabulate.wcwidth.wcswidth('ab'))"}));
    assert_eq!((&*outcome.stdout, &*outcome.image), ("4\n", "pandas+packages"), "{}", outcome.stderr);
}

#[test]
fn a_preloaded_package_costs_no_fuel_and_its_generators_follow_the_seed() {
    let source = "import random\nTOTAL = sum(range(10**6))\nfresh, fixed = random.Random(), random.Random(1)";
    let dir = installed(&[("heavy", &[("heavy.py", source)])]);
    let options = Options::new().package(Package::open(dir.path()).unwrap());
    let code = "import heavy; [heavy.fresh.random(), heavy.fixed.random()]";
    let run = |seed: u64, preload: &[&str]| {
        run_with(&options, json!({"code": code, "result": "_", "seed": seed, "preload": preload}))
    };
    let [cold, warm, again, other] =
        [run(1, &[]), run(1, &["heavy"]), run(1, &["heavy"]), run(2, &["heavy"])];
    assert!(warm.metrics.fuel * 20 < cold.metrics.fuel, "{:?} {:?}", warm.metrics, cold.metrics);
    assert_eq!((&warm.result, &cold.result[1]), (&again.result, &other.result[1]));
    assert_ne!(warm.result[0], other.result[0]);
}
