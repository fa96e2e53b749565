//! `fuelbox completions`

use std::io::{self, Write};

use anyhow::Result;
use clap::{Args, CommandFactory};
use clap_complete::Shell;

/// Print the completion script for a shell
#[derive(Args)]
#[command(after_help = "Example:\n  source <(fuelbox completions bash)")]
pub(crate) struct Completions {
    shell: Shell,
}

impl Completions {
    pub(crate) fn run(self) -> Result<i32> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut crate::Cli::command(), "fuelbox", &mut script);
        io::stdout().write_all(&script)?;
        Ok(0)
    }
}
