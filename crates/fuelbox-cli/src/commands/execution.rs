//! One execution from the terminal: what `run` and `sh` share.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use fuelbox::{Cancel, Control, Engine, Options, Outcome, Request, Status, Stream};
use jiff::Timestamp;

use super::inputs;
use super::saved::Saved;
use crate::console::for_any_bytes;
use crate::flags::{Grants, pair};
use crate::terminal::{fail, print_json, say};
use crate::{INTERRUPTED, STOPPED, interrupt, profile};

#[derive(Args)]
pub(super) struct Execution {
    /// The program's arguments
    #[arg(last = true, value_name = "ARG")]
    args: Vec<String>,
    /// Set an environment variable; none is inherited
    #[arg(long, value_name = "K=V", value_parser = pair)]
    env: Vec<(String, String)>,
    /// Copy a file or folder into /workspace, the working directory
    #[arg(long, value_name = "[NAME=]PATH")]
    pub(super) file: Vec<String>,
    /// Save the files and figures that the program made
    #[arg(long, value_name = "DIR")]
    out_dir: Option<PathBuf>,
    /// Have a library imported already, where the source does not show it
    #[arg(long, value_name = "MODULE")]
    preload: Vec<String>,
    /// The seed of all randomness
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Where the program's clock starts, as 2025-01-31T12:00:00Z
    #[arg(long, value_name = "TIME")]
    start_time: Option<Timestamp>,
    /// Store a note with the metrics
    #[arg(long, value_name = "K=V", value_parser = pair)]
    meta: Vec<(String, String)>,
    /// Print this variable as JSON at the end; _ is the last expression
    #[arg(long, value_name = "NAME")]
    result: Option<String>,
    /// Run as one turn of the session in this file, which is created if need be
    #[arg(long, value_name = "FILE")]
    session: Option<PathBuf>,
    /// Report fuel and memory by line
    #[arg(long)]
    profile: bool,
    /// Print the outcome as JSON, in place of the program's output
    #[arg(long)]
    pub(super) json: bool,
    #[command(flatten)]
    pub(super) grants: Grants,
}

impl Execution {
    /// Adds what the flags say to `request`, runs it and reports on it. Returns the exit code too.
    pub(super) fn run(
        &self,
        engine: &Engine,
        mut request: Request,
        options: &Options,
    ) -> Result<(Outcome, i32)> {
        self.fill(&mut request)?;
        if let Some(dir) = &self.out_dir {
            // Found out now, and not when the program's files have nowhere to go.
            std::fs::create_dir_all(dir)
                .with_context(|| format!("cannot create --out-dir {}", dir.display()))?;
        }
        let mut saved =
            self.session.as_ref().map(|path| Saved::open(engine, path, options.clone())).transpose()?;
        let interrupt = interrupt::watch(engine);
        let control = if self.json { Control::new().cancel(&interrupt) } else { streaming(&interrupt) };
        let control = inputs::connect_stdin(&mut request, control)?;
        let outcome = match &mut saved {
            Some(saved) => saved.session.run_with(&request, control)?,
            None => engine.run_with(&request, options, control)?,
        };

        let kept = saved.iter_mut().try_for_each(Saved::save);
        let written = self.out_dir.iter().try_for_each(|dir| outcome.save_files(dir));
        self.report(&request, &outcome)?;
        kept.and(written.map_err(Into::into))?;
        let code = outcome.exit_code.unwrap_or(if interrupt.is_cancelled() { INTERRUPTED } else { STOPPED });
        Ok((outcome, code))
    }

    fn fill(&self, request: &mut Request) -> Result<()> {
        request.args = self.args.clone();
        request.env = self.env.iter().cloned().collect();
        request.files = inputs::files(&self.file)?;
        request.preload = self.preload.clone();
        request.seed = self.seed;
        request.start_time = self.start_time;
        request.metadata =
            self.meta.iter().map(|(key, value)| (key.clone(), value.as_str().into())).collect();
        request.profile = self.profile;
        request.result = self.result.clone();
        Ok(())
    }

    fn report(&self, request: &Request, outcome: &Outcome) -> Result<()> {
        if self.json {
            return print_json(outcome);
        }
        if self.result.is_some() && outcome.success {
            print_json(&outcome.result)?;
        }
        explain_stop(outcome);
        if let Some(lines) = &outcome.profile {
            profile::print(lines, &request.code)?;
        }
        let made = outcome.files.len() + outcome.displays.len();
        if made > 0 && self.out_dir.is_none() && self.session.is_none() && io::stderr().is_terminal() {
            say(format_args!("the program made {made} file(s) or figure(s); --out-dir DIR saves them"));
        }
        Ok(())
    }
}

/// Passes the program's output on as it comes. When nobody reads it any more, the program is stopped.
pub(crate) fn streaming(interrupt: &Cancel) -> Control {
    let cancel = interrupt.child();
    let (mut stdout, mut stderr) = (for_any_bytes(io::stdout()), for_any_bytes(io::stderr()));
    Control::new().cancel(&cancel).on_output(move |stream, bytes| {
        let written = match stream {
            Stream::Stdout => stdout.write_all(bytes).and_then(|()| stdout.flush()),
            Stream::Stderr => stderr.write_all(bytes),
        };
        if let Err(error) = written
            && !cancel.is_cancelled()
        {
            if error.kind() != io::ErrorKind::BrokenPipe {
                fail(format_args!("cannot write the program's output: {error}"));
            }
            cancel.cancel();
        }
    })
}

/// Says why the sandbox stopped a program. One that ended by itself has said so itself.
pub(crate) fn explain_stop(outcome: &Outcome) {
    let Some(error) = outcome.error.as_ref().filter(|_| outcome.exit_code.is_none()) else { return };
    let line = error.line.map(|line| format!(" at line {line}")).unwrap_or_default();
    let remedy = match outcome.status {
        Status::Timeout => "; --timeout raises it",
        Status::CpuLimit => "; --fuel raises it",
        Status::MemoryLimit => "; --memory raises it",
        Status::OutputLimit => "; --output raises it",
        Status::DiskLimit => "; --disk raises it",
        _ => "",
    };
    let unfinished = |text: &str| !text.is_empty() && !text.ends_with('\n');
    if unfinished(&outcome.stderr) || unfinished(&outcome.stdout) && io::stdout().is_terminal() {
        let _ = writeln!(io::stderr());
    }
    say(format_args!("{}{line}: {}{remedy}", outcome.status, error.message));
}
