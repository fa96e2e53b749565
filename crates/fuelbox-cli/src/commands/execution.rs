//! Runs one program from the terminal. `run` and `sh` share these flags and this code.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use fuelbox::{Cancel, Control, Engine, Options, Outcome, Request, Status, Stream};
use jiff::Timestamp;

use super::inputs;
use super::session_file::SessionFile;
use crate::console::lossy_writer;
use crate::flags::{SandboxFlags, parse_pair};
use crate::terminal::{print_json, print_message, print_result, report_failure};
use crate::{exit_code, interrupt, profile};

#[derive(Args)]
pub(super) struct ExecutionFlags {
    /// The program's arguments
    #[arg(last = true, value_name = "ARG")]
    args: Vec<String>,
    /// Set an environment variable; none is inherited
    #[arg(long, value_name = "K=V", value_parser = parse_pair)]
    env: Vec<(String, String)>,
    /// Copy a file or folder into /workspace, the working directory
    #[arg(long, value_name = "[NAME=]PATH")]
    pub(super) file: Vec<String>,
    /// Save the files and figures that the program made
    #[arg(long, value_name = "DIR")]
    out_dir: Option<PathBuf>,
    /// Start with this library already imported, when the source does not show that it is needed
    #[arg(long, value_name = "MODULE")]
    preload: Vec<String>,
    /// The seed of all randomness
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Where the program's clock starts, as 2025-01-31T12:00:00Z
    #[arg(long, value_name = "TIME")]
    start_time: Option<Timestamp>,
    /// Store a note with the metrics
    #[arg(long, value_name = "K=V", value_parser = parse_pair)]
    meta: Vec<(String, String)>,
    /// Print this variable as JSON at the end; _ is the last expression
    #[arg(long, value_name = "NAME")]
    result: Option<String>,
    /// Run as one turn of the session in this file, which is created if need be
    #[arg(long, value_name = "FILE")]
    session: Option<PathBuf>,
    /// Run the program as a notebook's cell: show its last expression, and understand %magics and !commands
    #[arg(long)]
    notebook: bool,
    /// Report fuel and memory by line
    #[arg(long)]
    profile: bool,
    /// Print the outcome as JSON, in place of the program's output
    #[arg(long)]
    pub(super) json: bool,
    #[command(flatten)]
    pub(super) sandbox: SandboxFlags,
}

impl ExecutionFlags {
    /// Applies the flags to `request`, runs it and prints the report. Returns the outcome and the exit code.
    pub(super) fn run(
        &self,
        engine: &Engine,
        mut request: Request,
        options: &Options,
    ) -> Result<(Outcome, i32)> {
        let options = &options.clone().compact_outcome(true);
        self.apply_to(&mut request, options)?;
        if let Some(dir) = &self.out_dir {
            // The folder is created first, so that a bad path fails before the program has run.
            std::fs::create_dir_all(dir)
                .with_context(|| format!("cannot create --out-dir {}", dir.display()))?;
        }
        let mut session_file =
            self.session.as_ref().map(|path| SessionFile::open(engine, path, options.clone())).transpose()?;
        let interrupt = interrupt::new_cancel(engine);
        let control =
            if self.json { Control::new().cancel(&interrupt) } else { streaming_control(&interrupt) };
        let control = inputs::connect_stdin(&mut request, control)?;
        let outcome = match &mut session_file {
            Some(file) => file.session.run_with(&request, control)?,
            None => engine.run_with(&request, options, control)?,
        };

        // The outcome is reported even if saving fails, so these errors are returned only afterwards.
        let session_saved = match &mut session_file {
            Some(file) => file.save(),
            None => Ok(()),
        };
        let files_saved = match &self.out_dir {
            Some(dir) => outcome.save_files(dir),
            None => Ok(()),
        };
        self.report(&request, &outcome)?;
        session_saved?;
        files_saved?;
        let code = exit_code::for_outcome(&outcome, &interrupt);
        Ok((outcome, code))
    }

    fn apply_to(&self, request: &mut Request, options: &Options) -> Result<()> {
        request.args = self.args.clone();
        request.env = self.env.iter().cloned().collect();
        request.files = inputs::read_files(&self.file, options)?;
        request.preload = self.preload.clone();
        request.seed = self.seed;
        request.start_time = self.start_time;
        request.metadata =
            self.meta.iter().map(|(key, value)| (key.clone(), value.as_str().into())).collect();
        request.notebook = self.notebook;
        request.profile = self.profile;
        request.result = self.result.clone();
        Ok(())
    }

    fn report(&self, request: &Request, outcome: &Outcome) -> Result<()> {
        if self.json {
            return print_json(outcome);
        }
        if self.result.is_some() && outcome.success {
            print_result(outcome)?;
        }
        explain_stop(outcome);
        if let Some(lines) = &outcome.profile {
            profile::print(lines, &request.code)?;
        }
        let made = outcome.files.len() + outcome.displays.len();
        if made > 0 && self.out_dir.is_none() && self.session.is_none() && io::stderr().is_terminal() {
            print_message(format_args!(
                "the program made {made} file(s) or figure(s); --out-dir DIR saves them"
            ));
        }
        Ok(())
    }
}

/// Returns a `Control` that forwards the program's output as it is written. If a write fails, for example because
/// the pipe is closed, the program is cancelled.
pub(super) fn streaming_control(interrupt: &Cancel) -> Control {
    let cancel = interrupt.child();
    let mut stdout = lossy_writer(io::stdout());
    let mut stderr = lossy_writer(io::stderr());
    Control::new().cancel(&cancel).on_output(move |stream, bytes| {
        let written = match stream {
            Stream::Stdout => stdout.write_all(bytes).and_then(|()| stdout.flush()),
            Stream::Stderr => stderr.write_all(bytes),
        };
        if let Err(error) = written
            && !cancel.is_cancelled()
        {
            if error.kind() != io::ErrorKind::BrokenPipe {
                report_failure(format_args!("cannot write the program's output: {error}"));
            }
            cancel.cancel();
        }
    })
}

/// Prints why the sandbox stopped a program. A program that exited by itself has already printed its own error.
pub(super) fn explain_stop(outcome: &Outcome) {
    if outcome.exit_code.is_some() {
        return;
    }
    let Some(error) = &outcome.error else { return };
    let line = error.line.map(|line| format!(" at line {line}")).unwrap_or_default();
    let remedy = match outcome.status {
        Status::Timeout => "; --timeout raises it",
        Status::CpuLimit => "; --fuel raises it",
        Status::MemoryLimit => "; --memory raises it",
        Status::OutputLimit => "; --output raises it",
        Status::DiskLimit => "; --disk raises it",
        _ => "",
    };
    finish_last_line(outcome);
    print_message(format_args!("{}{line}: {}{remedy}", outcome.status, error.message));
}

/// Prints a line break on stderr if the program's output stopped in the middle of a line, so that the next message
/// starts on a line of its own.
pub(super) fn finish_last_line(outcome: &Outcome) {
    let ends_mid_line = |bytes: &[u8]| bytes.last().is_some_and(|last| *last != b'\n');
    if ends_mid_line(outcome.stderr_bytes())
        || (ends_mid_line(outcome.stdout_bytes()) && io::stdout().is_terminal())
    {
        let _ = writeln!(io::stderr());
    }
}
