//! `fuelbox repl`

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use fuelbox::{Engine, Outcome, Request, Session};

use super::execution::{explain_stop, streaming};
use super::saved::Saved;
use crate::flags::Grants;
use crate::interrupt;
use crate::prompt::Prompt;
use crate::terminal::say;

/// Type Python into a session that survives its limits
#[derive(Args)]
#[command(after_help = "\
Each statement is a turn. One that hits a limit, or that Ctrl-C stops, is undone. Ctrl-D or exit() leaves.

Example:
  fuelbox repl --session notes.fbs --preload pandas --mount data::/data")]
pub(crate) struct Repl {
    /// Keep the session in this file, which is created if need be and saved after each turn
    #[arg(long, value_name = "FILE")]
    session: Option<PathBuf>,
    /// Start a new session with this library imported already
    #[arg(long, value_name = "MODULE")]
    preload: Vec<String>,
    /// Save the files and figures that each turn makes
    #[arg(long, value_name = "DIR")]
    out_dir: Option<PathBuf>,
    #[command(flatten)]
    grants: Grants,
}

impl Repl {
    pub(crate) fn run(self, engine: &Engine) -> Result<i32> {
        let options = self.grants.options("default")?;
        let mut saved =
            self.session.as_ref().map(|path| Saved::open(engine, path, options.clone())).transpose()?;
        let (mut unsaved, mut prompt) = (engine.session(options), Prompt::new()?);
        if io::stdin().is_terminal() {
            say("Python in a sandbox. A statement that hits a limit is undone. Ctrl-D leaves.");
        }
        while let Some(code) = prompt.statement()? {
            let outcome =
                self.turn(engine, saved.as_mut().map_or(&mut unsaved, |saved| &mut saved.session), &code)?;
            saved.iter_mut().try_for_each(Saved::save)?;
            let exited = outcome.error.as_ref().is_some_and(|error| error.kind == "SystemExit");
            if exited || ["exit(", "quit(", "sys.exit("].iter().any(|call| code.starts_with(call)) {
                return Ok(outcome.exit_code.unwrap_or_default());
            }
        }
        Ok(0)
    }

    fn turn(&self, engine: &Engine, session: &mut Session, code: &str) -> Result<Outcome> {
        let mut request = Request::new(code);
        (request.echo, request.preload) = (true, self.preload.clone());
        let outcome = session.run_with(&request, streaming(&interrupt::watch(engine)))?;
        // The interrupt has had its effect, and must not end the process.
        interrupt::watch(engine);
        explain_stop(&outcome);
        if outcome.exit_code.is_none() {
            say("that statement was undone");
        }
        self.out_dir.iter().filter_map(|dir| outcome.save_files(dir).err()).for_each(say);
        Ok(outcome)
    }
}
