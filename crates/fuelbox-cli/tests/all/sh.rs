//! `sh` and `check`.

use serde_json::json;

use crate::user::{Done, User};

fn sh(user: &User, flags: &str, command: &str) -> Done {
    user.fuelbox_fed(&format!("sh {flags}"), &[command], "")
}

#[test]
fn the_folder_is_read_only_unless_it_is_made_writable() {
    let user = User::new();
    user.write("a.txt", "b\na\n");
    for flags in ["", "--readonly"] {
        sh(&user, flags, "sort a.txt > /tmp/s && cat /tmp/s; pwd").printed("a\nb\n/workspace\n");
        for change in ["echo x > a.txt", "rm a.txt", "touch a.txt", "mkdir d", "mv a.txt /tmp", "cp a.txt b"]
        {
            let done = sh(&user, flags, change);
            assert!(done.code != 0 && done.stderr.contains("Read-only file system"), "{change}: {done:?}");
        }
    }
    assert_eq!(user.read("a.txt"), "b\na\n");
    sh(&user, "--writable", "sort a.txt > /tmp/s; mv /tmp/s s.txt; rm a.txt").printed("");
    assert_eq!((user.read("s.txt").as_str(), user.path("a.txt").exists()), ("a\nb\n", false));
    sh(&user, "--writable --readonly", "true").refused("cannot be used with");
}

#[cfg(unix)]
#[test]
fn links_lead_neither_out_of_the_folder_nor_round_in_circles() {
    let user = User::new();
    user.write("project/d/f", "inside\n");
    user.write("secret", "outside\n");
    for (link, target) in
        [("absolute", user.path("secret")), ("relative", "../secret".into()), ("d/up", "..".into())]
    {
        std::os::unix::fs::symlink(target, user.path("project").join(link)).unwrap();
    }
    let done =
        sh(&user, "--mount project::/workspace", "grep -R side; find -L . -name f; cat absolute relative");
    assert_eq!((done.code, &*done.stdout), (1, "d/f:inside\n./d/f\n"), "{}", done.stderr);
}

#[test]
fn it_takes_the_flags_of_run() {
    let user = User::new();
    user.write("data/in.txt", "given\n");
    for name in ["sh", "sandbox", "sb", "safe"] {
        let outcome = user.fuelbox(&format!("{name} --json false")).json();
        assert_eq!([&outcome["runtime"], &outcome["limits"]["timeout_s"]], [&json!("shell"), &json!(30)]);
    }
    let words = ["cat - copy.txt; echo $A $1; exit 3", "--", "arg"];
    let done = user.fuelbox_fed("sh --env A=b --file copy.txt=data/in.txt", &words, "piped\n");
    assert_eq!((done.code, &*done.stdout, &*done.stderr), (3, "piped\ngiven\nb arg\n", ""));
    assert!(!user.path("copy.txt").exists());
    sh(&user, "--mount data::/workspace", "ls").printed("in.txt\n");
    user.fuelbox_fed("sh -", &[], "echo read\n").printed("read\n");
    let stopped = sh(&user, "--timeout 0.2", "sleep 99");
    assert!(stopped.code == 124 && stopped.stderr.contains("TIMEOUT"), "{stopped:?}");
    user.fuelbox("sh echo hi").refused("as one argument");
    sh(&user, "--result x", "x=1").refused("does not apply");
}

#[cfg(target_os = "linux")]
#[test]
fn on_a_terminal_it_ends_with_a_summary() {
    let user = User::new();
    let fuelbox = user.command("");
    let mut python = std::process::Command::new("python3");
    python.args(["-c", "import pty, sys; pty.spawn(sys.argv[1:])"]).arg(fuelbox.get_program());
    let done = python.args(["sh", "--no-record", "printf hi; exit 3"]).current_dir(user.path("")).output();
    let shown = String::from_utf8(done.unwrap().stdout).unwrap();
    let summary = shown.split_once("hi\r\nfuelbox: FAILURE (exit code 3), time ").expect(&shown).1;
    assert!(summary.contains(", fuel ") && summary.ends_with(" MB\r\n"), "{shown}");
}

#[test]
fn check_reports_without_running_or_recording() {
    let user = User::new();
    user.write("job.sh", "\u{feff}echo a\r\ncat ../secret\r\n");
    user.write("job.py", "import os\n");
    user.write("strict.toml", "[shell]\naction = \"refuse\"\n");
    let done = user.fuelbox("check job.sh");
    let warning = "line 2: the path ../secret climbs out of the workspace [path-traversal]\n";
    assert_eq!((done.code, &*done.stdout), (1, warning));
    assert_eq!(user.fuelbox("check job.sh --policy strict.toml --json").json()["refused"], true);
    user.fuelbox("check --shell -c ls").printed("");
    user.fuelbox("check job.py").printed("");
    let report = user.fuelbox("check job.py --policy analysis --json");
    assert_eq!((report.code, &report.json()["findings"][0]["rule"]), (1, &json!("forbidden-import")));
    assert!(!user.path("state/metrics.db").exists());

    let warned = sh(&user, "", "echo a\ncat ../secret");
    assert!(warned.stdout == "a\n" && warned.stderr.starts_with(&format!("fuelbox: warning: {warning}")));
    let refused = sh(&user, "--policy strict.toml", "echo a\ncat ../secret");
    assert!(refused.code == 124 && refused.stdout.is_empty() && refused.stderr.contains("POLICY_VIOLATION"));
}
