//! `--mount`, a policy's `mounts` and `--out-dir`, with the real guest.

use std::fs;

use serde_json::json;

use crate::user::User;

/// Builds a program that evaluates each expression, and prints `ok` or the name of the error.
fn attempts(expressions: &[&str]) -> String {
    let lambdas: Vec<_> = expressions.iter().map(|expression| format!("lambda: {expression}")).collect();
    format!(
        "import errno, os
def attempt(action):
    try:
        action()
    except OSError as error:
        return errno.errorcode[error.errno]
    return 'ok'
print(*map(attempt, [{}]))",
        lambdas.join(", ")
    )
}

/// A user with `box/shown/inside.txt` to mount, beside `box/secret.txt`.
fn user_with_a_secret() -> User {
    let user = User::new();
    user.write("box/shown/inside.txt", "inside");
    user.write("box/secret.txt", "secret");
    user
}

#[track_caller]
fn assert_the_secret_is_untouched(user: &User) {
    assert_eq!(user.list("box"), ["secret.txt", "shown"]);
    assert_eq!(user.read("box/secret.txt"), "secret");
}

#[test]
fn a_mount_is_read_only_unless_it_says_rw() {
    let user = User::new();
    user.write("data/a.txt", "old");
    user.write("data/b.txt", "");
    user.write("data/c.txt", "");
    let changes = attempts(&[
        "open('/data/a.txt', 'a').write('er')",
        "os.utime('/data/a.txt', (0, 0))",
        "os.mkdir('/data/folder')",
        "open('/data/new', 'x')",
        "os.rename('/data/b.txt', '/data/moved')",
        "os.remove('/data/c.txt')",
    ]);
    for flag in ["data::/data", "data::/data::ro"] {
        user.run(&format!("--mount {flag}"), &changes).printed("EROFS EROFS EROFS EROFS EROFS EROFS\n");
    }
    assert_eq!(user.list("data"), ["a.txt", "b.txt", "c.txt"]);
    assert_eq!(user.read("data/a.txt"), "old");

    user.run("--mount data::/data::rw", &changes).printed("ok ok ok ok ok ok\n");
    assert_eq!(user.list("data"), ["a.txt", "folder", "moved", "new"]);
    assert_eq!(user.read("data/a.txt"), "older");
}

#[test]
fn one_file_is_mounted_without_its_neighbours() {
    let user = user_with_a_secret();
    let code = "import os\nprint(open('/in/a.txt').read(), os.listdir('/in'), os.path.exists('/in/shown'))";
    user.run("--mount box/secret.txt::/in/a.txt", code).printed("secret ['a.txt'] False\n");
}

#[test]
fn a_bad_mount_is_refused_with_its_cause() {
    let user = User::new();
    user.write("data/a.txt", "");
    for (flag, why) in [
        ("data:/data", "double colons"),
        ("data::/data::write", "HOST::GUEST::rw"),
        ("absent::/data", "absent"),
        ("data::data", "cannot mount at data"),
        ("data::/", "cannot mount at /"),
    ] {
        user.run(&format!("--mount {flag}"), "print('ran')").refused(why);
    }
}

#[test]
fn a_policy_mounts_paths_from_its_own_folder() {
    let user = User::new();
    user.write("team/data/in.txt", "given");
    user.write("team/out/.keep", "");
    user.write("team/policy.toml", "mounts = ['data::/data', 'out::/out::rw']");
    let code =
        attempts(&["open('/out/copy', 'w').write(open('/data/in.txt').read())", "os.mkdir('/data/no')"]);
    user.run("--policy team/policy.toml", &code).printed("ok EROFS\n");
    assert_eq!(user.read("team/out/copy"), "given");
}

#[test]
fn a_request_cannot_ask_for_a_mount() {
    let user = user_with_a_secret();
    user.write("grant.toml", "mounts = ['box::/box']");
    for request in [json!({"code": "", "mounts": ["box::/box"]}), json!({"code": "", "policy": "grant.toml"})]
    {
        let answer = user.fuelbox_fed("batch", &[], &request.to_string()).json();
        assert!(answer["engine_error"].is_object(), "{answer}");
    }
}

#[test]
fn a_mounted_workspace_lasts_and_its_modules_can_change() {
    let user = User::new();
    user.write("project/tool.py", "N = 1");
    let code = "import tool\nprint(tool.N)\nopen('tool.py', 'w').write(f'N = {tool.N + 1}')";
    for n in 1..=3 {
        let outcome = user.outcome("--mount project::/workspace::rw", code);
        assert_eq!((&outcome["stdout"], &outcome["files"]), (&json!(format!("{n}\n")), &json!({})));
    }
    assert_eq!(user.list("project"), ["tool.py"]);
}

#[test]
fn a_mounted_module_wins_over_a_preloaded_one() {
    let user = User::new();
    user.write("project/random.py", "MINE = True");
    user.run("--mount project::/workspace", "import random\nprint(random.MINE)").printed("True\n");
}

#[test]
fn a_session_keeps_a_mount_only_while_it_is_granted() {
    let user = User::new();
    user.write("data/a.txt", "first second");
    let granted = "--session chat.fbs --mount data::/data";
    user.run(granted, "print(open('/data/a.txt').read(5))").printed("first\n");
    user.run("--session chat.fbs", &attempts(&["open('/data/a.txt')"])).printed("ENOENT\n");
    user.run(granted, &attempts(&["open('/data/a.txt')"])).printed("ok\n");
}

#[test]
fn writes_count_against_the_disk_limit_and_old_files_do_not() {
    let flags = "--disk 1M --mount work::/workspace::rw";
    for code in [
        "with open('log', 'wb', buffering=0) as file:\n    while True: file.write(bytes(10_000))",
        "import os\nopen('hole', 'w').close()\nos.truncate('hole', 2**31 - 1)",
        "for n in range(10**6): open(str(n), 'w').close()",
        "import os\nos.remove('old')\nopen('new', 'wb').write(bytes(2 << 20))",
        "for name in ('/tmp/half', 'half'): open(name, 'wb').write(bytes(600_000))",
    ] {
        let user = User::new();
        user.write("work/old", vec![1; 3 << 20]);
        user.run(flags, "print(len(open('old', 'rb').read()) >> 20)").printed("3\n");
        assert_eq!(user.outcome(flags, code)["status"], "DISK_LIMIT", "{code}");
        let new: Vec<_> = user.list("work").into_iter().filter(|name| name != "old").collect();
        let bytes = new.iter().map(|name| fs::metadata(user.path("work").join(name)).unwrap().len());
        assert!(bytes.sum::<u64>() <= 1 << 20 && new.len() <= 1024, "{code}");
    }
}

#[test]
fn a_file_larger_than_the_memory_limit_is_read_in_pieces() {
    let user = User::new();
    user.write("data/big", vec![b'x'; 24 << 20]);
    let code =
        "file = open('/data/big', 'rb')\nprint(sum(map(len, iter(lambda: file.read(1 << 16), b''))) >> 20)";
    user.run("--memory 2M --disk 0 --mount data::/data", code).printed("24\n");
}

#[test]
fn no_name_leads_out_of_a_mount() {
    let user = user_with_a_secret();
    let up = attempts(&[
        "open('/data/../secret.txt')",
        "os.open('../secret.txt', os.O_RDONLY, dir_fd=os.open('/data', os.O_RDONLY))",
        "os.symlink('../secret.txt', '/data/link')",
        "os.link('/data/inside.txt', '/data/link')",
    ]);
    user.run("--mount box/shown::/data::rw", &up).printed("ENOENT ENOENT EPERM EPERM\n");

    let names =
        [r"..\secret.txt", "C:secret.txt", "inside.txt:stream", "NUL", "com1.txt", "inside.txt.", ".. "];
    for name in names {
        let path = format!("r'/data/{name}'");
        let uses = [
            format!("open({path})"),
            format!("open({path}, 'w')"),
            format!("os.mkdir({path})"),
            format!("os.rename('/data/inside.txt', {path})"),
        ];
        let code = attempts(&uses.each_ref().map(String::as_str));
        user.run("--mount box/shown::/data::rw", &code).printed("EINVAL EINVAL EINVAL EINVAL\n");
    }
    assert_eq!(user.list("box/shown"), ["inside.txt"]);
    assert_the_secret_is_untouched(&user);
}

#[test]
fn out_dir_writes_the_good_files_and_names_the_others() {
    let user = user_with_a_secret();
    let code = r"
import os
os.mkdir('sub')
os.symlink('../secret.txt', 'link')
for name in ('sub/good', r'..\secret.txt', 'C:up', 'aux.txt', 'dot.'): open(name, 'w').write('mine')";
    let done = user.run("--out-dir box/shown", code);
    ["secret.txt", "C:up", "aux.txt", "dot."].into_iter().for_each(|name| done.refused(name));
    assert_eq!(user.list("box/shown"), ["inside.txt", "sub"]);
    assert_eq!(user.read("box/shown/sub/good"), "mine");
    assert_the_secret_is_untouched(&user);
}

/// Makes a symbolic link on the host. Windows allows that only to administrators, or in developer mode.
fn link(user: &User, name: &str, target: impl AsRef<std::path::Path>) {
    let (name, target) = (user.path(name), target.as_ref().components().collect::<std::path::PathBuf>());
    let made = cfg_select! {
        windows => match name.with_file_name("").join(&target).is_dir() {
            true => std::os::windows::fs::symlink_dir(target, name),
            false => std::os::windows::fs::symlink_file(target, name),
        },
        _ => std::os::unix::fs::symlink(target, name),
    };
    made.expect("this test needs the right to make links");
}

#[test]
fn no_link_leads_out_of_a_mount() {
    let user = user_with_a_secret();
    link(&user, "box/shown/near", "inside.txt");
    link(&user, "box/shown/up", "../secret.txt");
    link(&user, "box/shown/parent", "..");
    link(&user, "box/shown/absolute", user.path("box/secret.txt"));
    let code = attempts(&[
        "open('/data/near')",
        "open('/data/up')",
        "open('/data/up', 'w')",
        "open('/data/parent/secret.txt')",
        "os.remove('/data/parent/secret.txt')",
        "open('/data/absolute')",
        "os.readlink('/data/absolute')",
    ]);
    user.run("--mount box/shown::/data::rw", &code).printed("ok ENOENT EROFS ENOENT ENOENT EACCES EACCES\n");
    assert_the_secret_is_untouched(&user);
}

#[test]
fn no_link_leads_out_of_out_dir() {
    let user = user_with_a_secret();
    link(&user, "box/shown/up", "../secret.txt");
    link(&user, "box/shown/parent", "..");
    fs::hard_link(user.path("box/secret.txt"), user.path("box/shown/twin")).unwrap();
    let code = "import os\nos.mkdir('parent')\nfor name in ('up', 'parent/new', 'twin'): open(name, 'w').write('mine')";
    let done = user.run("--out-dir box/shown", code);
    ["up", "parent/new"].into_iter().for_each(|name| done.refused(name));
    assert_eq!(user.read("box/shown/twin"), "mine");
    assert_the_secret_is_untouched(&user);
}

#[cfg(unix)]
#[test]
fn a_fifo_blocks_nothing() {
    let user = user_with_a_secret();
    assert!(
        std::process::Command::new("mkfifo").arg(user.path("box/shown/pipe")).status().unwrap().success()
    );
    let code = attempts(&["os.stat('/data/pipe')", "open('/data/pipe')", "open('/data/pipe', 'w')"]);
    user.run("--mount box/shown::/data::rw", &code).printed("ok EACCES EACCES\n");
    user.run("--mount box/shown/pipe::/pipe", "").refused("only a folder or a regular file");
    user.run("--out-dir box/shown", "open('pipe', 'w').write('x')").refused("a folder, link or device");
}
