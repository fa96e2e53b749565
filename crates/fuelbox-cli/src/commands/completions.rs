//! `fuelbox completions`

use std::io::{self, Write};

use anyhow::Result;
use clap::{Args, CommandFactory};
use clap_complete::Shell;

use super::Cli;

/// Print the completion script for a shell
#[derive(Args)]
#[command(after_help = "\
Examples:
  fuelbox completions bash > ~/.local/share/bash-completion/completions/fuelbox
  fuelbox completions zsh > ~/.zfunc/_fuelbox    # a folder on $fpath
  fuelbox completions fish > ~/.config/fish/completions/fuelbox.fish
  fuelbox completions powershell >> $PROFILE")]
pub(crate) struct Completions {
    /// The shell that will read the script
    shell: Shell,
}

impl Completions {
    pub(crate) fn run(self) -> Result<i32> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "fuelbox", &mut script);
        io::stdout().write_all(&script)?;
        Ok(0)
    }
}
