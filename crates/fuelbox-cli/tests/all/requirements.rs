//! Packages by name. The user's own pip resolves them, from an index that is a folder of wheels.

use std::fs;
use std::io::{Cursor, Write};
use std::process::Stdio;

use zip::write::SimpleFileOptions;

use crate::setup::borrowing;
use crate::user::{Done, User};

/// A user with a cache and an index of their own.
struct Host(User);

impl Host {
    fn new() -> Self {
        let host = Self(borrowing(|_| true));
        host.publish("shop", "1.0", &["coins<2"]);
        host.publish(
            "shop",
            "2.0",
            &["coins>=2", "numpy", "winshop; os_name == 'nt'", "fancy; extra == 'fancy'"],
        );
        host.publish("coins", "1.0", &[]);
        host.publish("coins", "2.0", &[]);
        host
    }

    /// Adds a pure-Python wheel to the index. Its module has its version as `V`.
    fn publish(&self, name: &str, version: &str, needs: &[&str]) {
        self.publish_as("py3-none-any", name, version, needs);
    }

    fn publish_as(&self, tag: &str, name: &str, version: &str, needs: &[&str]) {
        let needs: String = needs.iter().map(|need| format!("Requires-Dist: {need}\n")).collect();
        let info = format!("{name}-{version}.dist-info");
        let mut wheel = zip::ZipWriter::new(Cursor::new(Vec::new()));
        for (path, text) in [
            (format!("{name}.py"), format!("V = '{version}'")),
            (
                format!("{info}/METADATA"),
                format!("Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{needs}"),
            ),
            (format!("{info}/WHEEL"), format!("Wheel-Version: 1.0\nTag: {tag}\n")),
        ] {
            wheel.start_file(path, SimpleFileOptions::default()).unwrap();
            wheel.write_all(text.as_bytes()).unwrap();
        }
        self.0.write(&format!("index/{name}-{version}-{tag}.whl"), wheel.finish().unwrap().into_inner());
    }

    fn fuelbox(&self, words: &str, more: &[&str]) -> Done {
        let mut command = self.0.command(words);
        command.args(more).stdin(Stdio::null()).env("FUELBOX_CACHE", self.0.path("cache"));
        command.env("PIP_NO_INDEX", "1").env("PIP_FIND_LINKS", "index").output().unwrap().into()
    }

    fn run(&self, flags: &str, code: &str) -> Done {
        self.fuelbox(&format!("run --timeout 100 {flags} -c"), &[code])
    }
}

const VERSIONS: &str = "import shop, coins; print(shop.V, coins.V)";

#[test]
fn a_name_brings_its_dependencies_and_resolves_the_same_way_offline_and_in_a_replay() {
    let host = Host::new();
    let first = host.run("--json --policy agent --with Shop", VERSIONS).json();
    assert_eq!(first["stdout"], "2.0 2.0\n", "{first}");

    host.publish("shop", "3.0", &[]);
    let id = first["execution_id"].as_str().unwrap();
    assert_eq!(host.fuelbox("replay", &[id]).code, 0);
    let shown = host.fuelbox("show --json", &[id]).json();
    assert_eq!(shown["wheels"][1]["package"], "shop", "{shown}");
    assert_eq!(shown["wheels"][1]["sha256"].as_str().map(str::len), Some(64));

    fs::remove_dir_all(host.0.path("index")).unwrap();
    let again = host.run("--with Shop", VERSIONS);
    assert_eq!((&*again.stdout, &*again.stderr), ("2.0 2.0\n", ""));
}

#[test]
fn an_older_version_is_taken_where_the_newest_conflicts() {
    let host = Host::new();
    host.run("--with shop --with coins<2", VERSIONS).printed("1.0 1.0\n");
    host.run("--with shop==2.0 --with coins<2", "").refused("coins>=2, which shop 2.0 needs");
}

#[test]
fn what_cannot_be_installed_is_named_with_who_needs_it() {
    let host = Host::new();
    host.publish_as("cp315-cp315-manylinux_2_17_x86_64", "fancy", "1.0", &[]);
    host.run("--with shop[fancy]", "").refused("fancy, which shop 2.0 needs. It has native code");
    host.run("--with numpy<2", "").refused("The sandbox has numpy 2.");
    host.run("--with ./index", "").refused("is not a package's name");
    host.run("--with shop@file:///shop.whl", "").refused("a URL is not taken");

    host.0.write("index/risky-1.0/setup.py", "open('ran', 'w')");
    let tar = std::process::Command::new("tar")
        .args(["czf", "risky-1.0.tar.gz", "risky-1.0"])
        .current_dir(host.0.path("index"))
        .status();
    assert!(tar.unwrap().success());
    host.run("--with risky", "").refused("there is no pure-Python wheel of risky");
}

#[test]
fn requirements_come_from_files_and_policies_and_never_from_a_request() {
    let host = Host::new();
    let text = "\u{feff}# The shop.\r\n\r\nshop==1.0  # An old one.\r\n";
    host.0.write("utf-8.txt", text);
    host.0.write("utf-16.txt", Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes)));
    host.0.write("policy.toml", "requirements = ['shop==1.0']");
    for flags in ["--with-requirements utf-8.txt", "--with-requirements utf-16.txt", "--policy policy.toml"] {
        host.run(flags, VERSIONS).printed("1.0 1.0\n");
    }
    host.fuelbox("sh --with shop==1.0", &[&format!("python -c '{VERSIONS}'")]).printed("1.0 1.0\n");

    host.0.write("options.txt", "shop\n-r other.txt");
    host.run("--with-requirements options.txt", "").refused("line 2 of options.txt has an option");
    let reply = host.0.fuelbox_fed("batch", &[], r#"{"code": "", "requirements": ["shop"]}"#).json();
    assert_eq!(reply["engine_error"]["type"], "InvalidRequest");
}
