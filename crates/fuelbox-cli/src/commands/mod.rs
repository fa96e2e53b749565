//! The command line. Each subcommand has a module, which only translates between the terminal and the library.

mod alerts;
mod batch;
mod cache;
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
mod repl;
mod replay;
mod run;
mod serve;
mod session_file;
mod setup;
mod sh;
mod show;
mod stats;
mod store;

use anyhow::Result;
use clap::{Parser, Subcommand};
use fuelbox::Engine;

/// Runs untrusted Python in WebAssembly, under limits that give the same verdict on every machine.
#[derive(Parser)]
#[command(
    name = "fuelbox",
    bin_name = "fuelbox",
    version,
    max_term_width = 110,
    after_help = "\
Examples:
  fuelbox run -c 'print(2 + 2)'
  fuelbox run report.py --file sales.csv --out-dir results --timeout 30
  fuelbox sh 'grep -rn TODO . | head'
  fuelbox batch requests.jsonl > outcomes.jsonl
  fuelbox history

State lives under FUELBOX_HOME if that is set. FUELBOX_LOG=info logs each execution."
)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Command,
}

#[derive(Subcommand)]
#[allow(clippy::large_enum_variant, reason = "a process has only one value of this type")]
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
    Cache(cache::Cache),
    History(history::History),
    Stats(stats::Stats),
    Alerts(alerts::Alerts),
    Prune(prune::Prune),
    Show(show::Show),
    Replay(replay::Replay),
    Completions(completions::Completions),
}

impl Command {
    /// Runs the subcommand, and returns its exit code.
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
            Self::Cache(command) => command.run(engine),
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
