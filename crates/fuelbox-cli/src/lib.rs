//! The `fuelbox` command. It is a library only so that the Python package can install the command too.

mod allocator;
mod batch_progress;
mod commands;
mod console;
mod exit_code;
mod flags;
#[cfg(test)]
mod help_tests;
mod install_progress;
mod interrupt;
mod profile;
mod prompt;
mod report;
mod resource_limits;
mod server_log;
mod signals;
mod terminal;

use std::ffi::OsString;
use std::io;

use clap::Parser;
use fuelbox::Engine;
use tracing_subscriber::EnvFilter;

use crate::commands::{Cli, Command};
use crate::exit_code::OWN_ERROR;

/// Runs the command and returns its exit code. The first argument is the command's own name.
pub fn main(args: impl IntoIterator<Item = OsString>) -> i32 {
    let command = match Cli::try_parse_from(args) {
        Ok(cli) => cli.command,
        Err(error) => {
            let _ = error.print();
            return if error.use_stderr() { OWN_ERROR } else { 0 };
        }
    };
    allocator::configure();
    resource_limits::configure();
    let _log_guard = start_logging(&command);
    run(command).unwrap_or_else(|error| {
        // A broken pipe only means that a reader such as `head` has seen enough, so it is not reported.
        if error.downcast_ref::<io::Error>().is_none_or(|error| error.kind() != io::ErrorKind::BrokenPipe) {
            terminal::print_message(describe(&error));
        }
        OWN_ERROR
    })
}

/// Joins the messages of an error and its causes. The engine's own message already has its causes in it.
fn describe(error: &anyhow::Error) -> String {
    let mut messages = Vec::new();
    for cause in error.chain() {
        messages.push(cause.to_string());
        if cause.is::<fuelbox::Error>() {
            break;
        }
    }
    messages.join(": ")
}

fn run(command: Command) -> anyhow::Result<i32> {
    let on_progress = match command {
        Command::Serve(_) => server_log::log_progress,
        _ => install_progress::show,
    };
    let engine = Engine::builder().on_progress(on_progress).build()?;
    let result = command.run(&engine);
    engine.flush();
    let code = result?;
    Ok(if terminal::has_failed() { OWN_ERROR } else { code })
}

/// Installs the `tracing` subscriber. For `serve`, whose log is buffered, this returns a guard that flushes it.
fn start_logging(command: &Command) -> Option<server_log::FlushGuard> {
    let default_filter = match command {
        Command::Serve(_) => return Some(server_log::start()),
        // These commands share stderr with the program, or expect it to fail, so they do not log alerts.
        // `fuelbox alerts` still lists them.
        Command::Run(_) | Command::Sh(_) | Command::Repl(_) | Command::Judge(_) | Command::Eval(_) => {
            "warn,fuelbox_metrics::alert=off"
        }
        _ => "warn",
    };
    let filter = EnvFilter::try_from_env("FUELBOX_LOG").unwrap_or_else(|_| EnvFilter::new(default_filter));
    let logger = tracing_subscriber::fmt().with_env_filter(filter).with_writer(io::stderr);
    let _ = logger.without_time().with_target(false).with_ansi(false).try_init();
    None
}
