//! One module for each subcommand. Each only translates between the terminal and the library.

mod alerts;
mod batch;
mod call;
mod check;
mod compare;
mod completions;
mod eval;
mod execution;
mod history;
mod inputs;
mod judge;
mod mcp;
mod prune;
mod records;
mod repl;
mod replay;
mod run;
mod saved;
mod serve;
mod setup;
mod sh;
mod show;
mod stats;

use anyhow::Result;
use clap::Subcommand;
use fuelbox::Engine;

#[derive(Subcommand)]
#[allow(clippy::large_enum_variant, reason = "there is one for the whole process")]
pub(crate) enum Command {
    Run(run::Run),
    Sh(sh::Sh),
    Check(check::Check),
    Batch(batch::Batch),
    Repl(repl::Repl),
    Call(call::Call),
    Judge(judge::Judge),
    Eval(eval::Eval),
    Compare(compare::Compare),
    Serve(serve::Serve),
    Mcp(mcp::Mcp),
    Setup(setup::Setup),
    History(history::History),
    Stats(stats::Stats),
    Alerts(alerts::Alerts),
    Prune(prune::Prune),
    Show(show::Show),
    Replay(replay::Replay),
    Completions(completions::Completions),
}

impl Command {
    /// Returns the exit code.
    pub(crate) fn run(self, engine: &Engine) -> Result<i32> {
        match self {
            Self::Run(command) => command.run(engine),
            Self::Sh(command) => command.run(engine),
            Self::Check(command) => command.run(engine),
            Self::Batch(command) => command.run(engine),
            Self::Repl(command) => command.run(engine),
            Self::Call(command) => command.run(engine),
            Self::Judge(command) => command.run(engine),
            Self::Eval(command) => command.run(engine),
            Self::Compare(command) => command.run(engine),
            Self::Serve(command) => command.run(engine),
            Self::Mcp(command) => command.run(engine),
            Self::Setup(command) => command.run(engine),
            Self::History(command) => command.run(engine),
            Self::Stats(command) => command.run(engine),
            Self::Alerts(command) => command.run(engine),
            Self::Prune(command) => command.run(engine),
            Self::Show(command) => command.run(engine),
            Self::Replay(command) => command.run(engine),
            Self::Completions(command) => command.run(),
        }
    }
}
