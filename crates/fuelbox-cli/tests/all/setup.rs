//! Installing, and a cache in a bad state. The compiled code is borrowed from the machine's own cache.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use crate::user::User;

const BUILDING: &str = "Preparing the bare image";

pub(crate) fn machines_cache() -> PathBuf {
    let variable = |name| std::env::var_os(name).map(PathBuf::from);
    let chosen = variable("FUELBOX_CACHE").or_else(|| Some(variable("FUELBOX_HOME")?.join("cache")));
    chosen.unwrap_or_else(|| dirs::cache_dir().unwrap().join("fuelbox/cache"))
}

/// Returns a user whose cache has the guest and its compiled code, but no image.
fn without_images() -> User {
    borrowing(|name| [".whl", ".pack", ".cwasm"].iter().any(|kind| name.ends_with(kind)))
}

/// Returns a user whose cache has those entries of the machine's for which `is_borrowed` holds.
pub(crate) fn borrowing(is_borrowed: impl Fn(&str) -> bool) -> User {
    let user = User::new();
    user.run("", "").printed("");
    let machines = machines_cache().join("v1");
    fs::create_dir_all(user.path("cache/v1")).unwrap();
    fs::set_permissions(user.path("cache/v1"), fs::metadata(&machines).unwrap().permissions()).unwrap();
    for entry in fs::read_dir(machines).unwrap().map(Result::unwrap) {
        let name = entry.file_name().display().to_string();
        if entry.path().with_added_extension("stamp").exists() && is_borrowed(&name) {
            for name in [format!("{name}.stamp"), name] {
                let original = entry.path().with_file_name(&name);
                std::os::unix::fs::symlink(original, user.path("cache/v1").join(name)).unwrap();
            }
        }
    }
    user
}

fn program(user: &User) -> Command {
    let mut command = user.command("run --timeout 100 -c print(2+2)");
    command
        .env("FUELBOX_CACHE", user.path("cache"))
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    command
}

/// Waits for a run, checks that it succeeded, and returns its stderr.
fn said(child: std::process::Child) -> String {
    let output = child.wait_with_output().unwrap();
    let said = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.stdout, b"4\n", "{said}");
    said
}

#[test]
fn an_image_is_built_once_and_again_after_a_kill_or_damage() {
    let user = without_images();
    let mut killed = program(&user).spawn().unwrap();
    assert!(
        BufReader::new(killed.stderr.take().unwrap()).lines().any(|line| line.unwrap().contains(BUILDING))
    );
    killed.kill().and_then(|()| killed.wait()).unwrap();

    let both = [(); 2].map(|()| program(&user).spawn().unwrap()).map(said);
    assert_eq!(both.concat().matches(BUILDING).count(), 1, "{both:?}");

    let image = user.list("cache/v1").into_iter().find(|name| name.ends_with("bare.image")).unwrap();
    let sound = fs::read(user.path("cache/v1").join(&image)).unwrap();
    user.write(&format!("cache/v1/{image}"), vec![0xcc; sound.len()]);
    assert!(said(program(&user).spawn().unwrap()).contains("damaged"));
    assert!(fs::read(user.path("cache/v1").join(&image)).unwrap() == sound, "an image is the same each time");
}

#[test]
fn a_wheel_that_is_not_the_pinned_one_is_refused() {
    let user = User::new();
    user.write("other.whl", "PK");
    user.fuelbox("setup --from other.whl").refused("is not the pinned wheel");
    user.fuelbox("setup --image panda").refused("did you mean `pandas`");
}

#[test]
fn without_pip_the_error_says_how_to_bring_the_wheel() {
    let output = program(&User::new()).env("PATH", "").output().unwrap();
    assert_eq!(output.status.code(), Some(125));
    assert!(String::from_utf8(output.stderr).unwrap().contains("fuelbox setup --from WHEEL"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_cap_on_address_space_is_named() {
    User::new().run("", "").printed("");
    let capped = "ulimit -v 3000000; exec \"$0\" run --no-record -c pass";
    let output = Command::new("sh").args(["-c", capped, env!("CARGO_BIN_EXE_fuelbox")]).output().unwrap();
    assert_eq!(output.status.code(), Some(125));
    assert!(String::from_utf8(output.stderr).unwrap().contains("ulimit -v"));
}

#[test]
fn an_export_installs_on_a_machine_without_pip_and_nothing_is_compiled() {
    let user = User::new();
    user.fuelbox("setup --image bare --export all.zip").printed("");
    let import = |file: &str, cpu: &str| {
        let mut command = user.command(&format!("setup --import {file}"));
        command.env("FUELBOX_CACHE", user.path("cache")).env("PATH", "");
        let output = command.envs((!cpu.is_empty()).then_some(("FUELBOX_CPU", cpu))).output().unwrap();
        (output.status.code(), String::from_utf8(output.stderr).unwrap())
    };
    let mut bytes = fs::read(user.path("all.zip")).unwrap();
    user.write("cut.zip", &bytes[..1 << 20]);
    bytes[1 << 20] ^= 1;
    user.write("damaged.zip", bytes);
    for (file, cpu, why) in
        [("cut.zip", "", "cut short"), ("damaged.zip", "", "damaged"), ("all.zip", "baseline", "or CPU")]
    {
        let (code, said) = import(file, cpu);
        assert!(code == Some(125) && said.contains(why), "{said}");
    }
    let (code, imported) = import("all.zip", "");
    assert!(code == Some(0) && !imported.contains("Compiling"), "{imported}");
    assert_eq!(said(program(&user).env("PATH", "").spawn().unwrap()), "");
}
