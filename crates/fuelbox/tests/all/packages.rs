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
            "7 ['__init__.py']\n"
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
