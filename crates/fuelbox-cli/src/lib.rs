//! The `fuelbox` command. It is a library only so that the Python package can install the command too.

mod commands;
mod console;
mod flags;
#[cfg(test)]
mod help_tests;
mod interrupt;
mod logs;
mod process;
mod profile;
mod progress;
mod prompt;
mod report;
mod signals;
mod tally;
mod terminal;

use std::ffi::OsString;
use std::io;

use clap::Parser;
use fuelbox::Engine;
use tracing_subscriber::EnvFilter;

/// The sandbox stopped the program.
const STOPPED: i32 = 124;
/// An error of Fuelbox's own, such as a bad flag.
const OWN_ERROR: i32 = 125;
/// Ctrl-C.
const INTERRUPTED: i32 = 130;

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
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

/// Runs the command with these arguments, the first being its name, and returns its exit code.
pub fn main(args: impl IntoIterator<Item = OsString>) -> i32 {
    let cli = match Cli::try_parse_from(args) {
        Ok(cli) => cli,
        Err(error) => {
            let _ = error.print();
            return if error.use_stderr() { OWN_ERROR } else { 0 };
        }
    };
    process::prepare();
    let logs = matches!(cli.command, commands::Command::Serve(_)).then(logs::start);
    start_logging(&cli.command);
    let engine =
        Engine::builder().on_progress(if logs.is_some() { logs::progress } else { progress::show }).build();
    engine.map_err(Into::into).and_then(|engine| finish(cli, &engine)).unwrap_or_else(|error| {
        // A reader such as `head` has seen enough.
        if error.downcast_ref::<io::Error>().is_none_or(|error| error.kind() != io::ErrorKind::BrokenPipe) {
            terminal::say(format_args!("{error:#}"));
        }
        OWN_ERROR
    })
}

fn finish(cli: Cli, engine: &Engine) -> anyhow::Result<i32> {
    let code = cli.command.run(engine);
    engine.flush();
    code.map(|code| if terminal::has_failed() { OWN_ERROR } else { code })
}

fn start_logging(command: &commands::Command) {
    use commands::Command::{Eval, Judge, Repl, Run, Sh};
    // These share stderr with the program, or expect failures. Their alerts are left to `fuelbox alerts`.
    let quiet = matches!(command, Run(_) | Sh(_) | Repl(_) | Judge(_) | Eval(_));
    let default = if quiet { "warn,fuelbox_metrics::alert=off" } else { "warn" };
    let filter = EnvFilter::try_from_env("FUELBOX_LOG").unwrap_or_else(|_| EnvFilter::new(default));
    let logger = tracing_subscriber::fmt().with_env_filter(filter).with_writer(io::stderr);
    let _ = logger.without_time().with_target(false).with_ansi(false).try_init();
}
