//! Checks the help of every subcommand, so a new one fails these tests until it is documented.

use clap::{Command, CommandFactory, Parser};

use crate::commands::Cli;

/// Returns each `fuelbox` command line under "Example:" or "Examples:" in the help, split into words.
fn examples(command: &Command) -> Vec<Vec<String>> {
    let help = command.get_after_help().map(ToString::to_string).unwrap_or_default().replace("\\\n", "");
    let lines = help.lines().skip_while(|line| !line.starts_with("Example")).skip(1);
    let mut found = Vec::new();
    for line in lines.take_while(|line| line.starts_with("  ")) {
        let words = shlex::split(line).unwrap_or_else(|| panic!("a shell cannot read {line:?}"));
        for part in words.split(|word| ["|", "<", ">", ">>", "&", "&&", "||"].contains(&word.as_str())) {
            if let Some(start) = part.iter().position(|word| word == "fuelbox") {
                found.push(part[start..].to_vec());
            }
        }
    }
    found
}

fn check(command: &Command, path: &[&str]) {
    let examples = examples(command);
    let name = path.join(" ");
    let is_own = |words: &Vec<String>| words.get(..path.len()).is_some_and(|start| start == path);
    assert!(examples.iter().any(is_own), "`{name} --help` has no example of `{name}`");
    for words in examples {
        if let Err(error) = Cli::try_parse_from(&words) {
            panic!("`{name} --help` has the example {words:?}: {error}");
        }
    }
    assert!(command.get_about().is_some(), "`{name}` does not say what it does");
    for argument in command.get_arguments() {
        assert!(argument.get_help().is_some(), "`{name}` does not explain `{}`", argument.get_id());
    }
    for subcommand in command.get_subcommands() {
        check(subcommand, &[path, &[subcommand.get_name()]].concat());
    }
}

#[test]
fn every_command_is_explained_and_has_examples_that_parse() {
    check(&Cli::command(), &["fuelbox"]);
}

#[test]
fn the_flags_do_not_contradict_each_other() {
    Cli::command().debug_assert();
}
