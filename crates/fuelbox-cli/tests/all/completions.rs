//! `completions`

use std::process::Command;

use crate::user::User;

fn commands(user: &User) -> Vec<String> {
    let help = user.fuelbox("--help").stdout;
    let rows =
        help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    rows.filter_map(|row| Some(row.strip_prefix("  ")?.split_once(' ')?.0.to_owned()))
        .filter(|name| !name.is_empty())
        .collect()
}

#[test]
fn each_shells_script_has_every_command() {
    let user = User::new();
    let commands = commands(&user);
    assert!(commands.contains(&"replay".to_owned()), "{commands:?}");
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        let script = user.fuelbox(&format!("completions {shell}")).stdout;
        assert!(script.contains("start-time"), "{shell} lacks the flags");
        assert_eq!(commands.iter().find(|name| !script.contains(*name)), None, "{shell}");
    }
    user.fuelbox("completions dash").refused("possible values");
}

#[test]
fn bash_completes_commands_flags_and_files() {
    let user = User::new();
    user.write("script.bash", user.fuelbox("completions bash").stdout);
    user.write("strict.toml", "");
    let complete = |line: &str| {
        let press_tab = format!(
            "source script.bash; COMP_WORDS=({line}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
             _fuelbox fuelbox ${{COMP_WORDS[COMP_CWORD]}} ${{COMP_WORDS[COMP_CWORD - 1]}}; echo ${{COMPREPLY[@]}}"
        );
        let bash = Command::new("bash").args(["-c", &press_tab]).current_dir(user.path("")).output();
        String::from_utf8(bash.unwrap().stdout).unwrap()
    };
    assert_eq!(complete("fuelbox hist"), "history\n");
    assert_eq!(complete("fuelbox run --time"), "--timeout\n");
    assert_eq!(complete("fuelbox batch --policy stri"), "strict.toml\n");
}
