//! `fuelbox repl`

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use fuelbox::{Engine, Outcome, Request, Session};

use super::execution::{explain_stop, streaming_control};
use super::session_file::SessionFile;
use crate::flags::SandboxFlags;
use crate::interrupt;
use crate::prompt::Prompt;
use crate::terminal::print_message;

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
    sandbox: SandboxFlags,
}

impl Repl {
    pub(crate) fn run(self, engine: &Engine) -> Result<i32> {
        let options = self.sandbox.options("default")?.compact_outcome(true);
        let mut session_file =
            self.session.as_ref().map(|path| SessionFile::open(engine, path, options.clone())).transpose()?;
        let mut temporary_session = engine.session(options);
        let mut prompt = Prompt::new()?;
        if io::stdin().is_terminal() {
            print_message("Python in a sandbox. A statement that hits a limit is undone. Ctrl-D leaves.");
        }
        while let Some(code) = prompt.read_statement()? {
            let session = match &mut session_file {
                Some(file) => &mut file.session,
                None => &mut temporary_session,
            };
            let outcome = self.run_turn(engine, session, &code)?;
            if let Some(file) = &mut session_file {
                file.save()?;
            }
            let exited = outcome.error.as_ref().is_some_and(|error| error.kind == "SystemExit");
            if exited || ["exit(", "quit(", "sys.exit("].iter().any(|call| code.starts_with(call)) {
                return Ok(outcome.exit_code.unwrap_or_default());
            }
        }
        Ok(0)
    }

    fn run_turn(&self, engine: &Engine, session: &mut Session, code: &str) -> Result<Outcome> {
        let mut request = Request::new(code);
        request.echo = true;
        request.preload = self.preload.clone();
        let outcome = session.run_with(&request, streaming_control(&interrupt::new_cancel(engine)))?;
        // Ctrl-C should stop only the turn. Replacing the flag keeps it from ending the process too.
        interrupt::new_cancel(engine);
        explain_stop(&outcome);
        if outcome.undone {
            print_message("that statement was undone");
        }
        if let Some(dir) = &self.out_dir
            && let Err(error) = outcome.save_files(dir)
        {
            print_message(error);
        }
        Ok(outcome)
    }
}
