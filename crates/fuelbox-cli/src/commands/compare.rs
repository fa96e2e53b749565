//! `fuelbox compare`

use std::io::{self, Cursor, IsTerminal, Read};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result};
use clap::Args;
use fuelbox::{Bytes, Control, Engine, Outcome, Request};
use indicatif::HumanCount;
use serde_json::json;

use super::inputs;
use crate::flags::Grants;
use crate::terminal::{print_json, say};
use crate::{INTERRUPTED, interrupt, report};

/// Memory below this does not show, so a change in it is taken as a share of this.
const SMALLEST_MB: f64 = 1.0;

/// Give the fuel and memory of two programs on the same input: a benchmark without noise
#[derive(Args)]
#[command(after_help = "\
The exit code is 1 if B passes a threshold or either program does not succeed. The policy is `judge` by default.

Example:
  fuelbox compare old.py new.py --input big.txt --threshold 2%")]
pub(crate) struct Compare {
    /// The program to compare with
    a: PathBuf,
    /// The program in question
    b: PathBuf,
    /// The arguments of both
    #[arg(last = true, value_name = "ARG")]
    args: Vec<String>,
    /// Their stdin [default: this command's]
    #[arg(long, value_name = "FILE", alias = "stdin")]
    input: Option<PathBuf>,
    /// Copy a file or folder into /workspace, for both
    #[arg(long, value_name = "[NAME=]PATH")]
    file: Vec<String>,
    /// Fail if B uses more than this much more fuel than A; a negative one demands a gain
    #[arg(long, value_name = "PERCENT", value_parser = percent, allow_hyphen_values = true)]
    threshold: Option<f64>,
    /// The same for memory
    #[arg(long, value_name = "PERCENT", value_parser = percent, allow_hyphen_values = true)]
    memory_threshold: Option<f64>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    grants: Grants,
}

fn percent(text: &str) -> Result<f64> {
    let number = text.trim().trim_end_matches('%').parse::<f64>().ok().filter(|number| number.is_finite());
    number.context("give a percentage such as 5 or 2.5%")
}

/// This process's stdin, for each program from its start. It is read when the first asks, since it may never end.
#[derive(Clone, Default)]
struct SharedStdin {
    whole: Arc<OnceLock<Bytes>>,
    position: u64,
}

impl Read for SharedStdin {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let whole = self
            .whole
            .get_or_init(|| inputs::whole(io::stdin()).inspect_err(|error| say(error)).unwrap_or_default());
        let mut rest = Cursor::new(&**whole);
        rest.set_position(self.position);
        rest.read(buffer).inspect(|&count| self.position += count as u64)
    }
}

impl Compare {
    pub(crate) fn run(self, engine: &Engine) -> Result<i32> {
        let (options, interrupt) = (self.grants.options("judge")?, interrupt::watch(engine));
        let mut request = Request::default();
        (request.args, request.files) = (self.args.clone(), inputs::files(&self.file)?);
        if let Some(path) = &self.input {
            let read = std::fs::File::open(path).map_err(Into::into).and_then(inputs::whole);
            request.stdin = read.with_context(|| format!("cannot read {}", path.display()))?;
        }
        let stdin = (self.input.is_none() && !io::stdin().is_terminal()).then(SharedStdin::default);
        let mut run = |program: Request| {
            (request.code, request.runtime) = (program.code, program.runtime);
            let control = stdin.iter().cloned().fold(Control::new().cancel(&interrupt), Control::stdin);
            engine.run_with(&request, &options, control)
        };
        let sources = (inputs::program(&self.a)?, inputs::program(&self.b)?);
        let (a, b) = (run(sources.0)?, run(sources.1)?);
        if interrupt.is_cancelled() {
            return Ok(INTERRUPTED);
        }
        self.report(&a, &b).map(|passed| i32::from(!passed))
    }

    fn report(&self, a: &Outcome, b: &Outcome) -> Result<bool> {
        let fuel = 100.0 * (b.metrics.fuel as f64 - a.metrics.fuel as f64) / a.metrics.fuel.max(1) as f64;
        let [before, after] = [a, b].map(|outcome| outcome.metrics.memory_used_mb);
        let memory = 100.0 * (after - before) / before.max(SMALLEST_MB);
        let programs = [(&self.a, a), (&self.b, b)];

        let mut faults = Vec::from_iter(programs.iter().filter_map(|(path, outcome)| {
            let error = outcome.error.as_ref()?;
            Some(format!(
                "{} did not succeed: {}",
                path.display(),
                report::error(&error.kind, &error.message)
            ))
        }));
        for (what, change, threshold) in
            [("fuel", fuel, self.threshold), ("memory", memory, self.memory_threshold)]
        {
            let passed = threshold.filter(|&most| change > most);
            faults.extend(
                passed.map(|most| format!("{what} changed by {change:+.2}%, past the threshold of {most}%")),
            );
        }

        let same_output = a.stdout_bytes() == b.stdout_bytes();
        if self.json {
            let [a, b] = programs.map(|(path, outcome)| {
                let (fuel, memory) = (outcome.metrics.fuel, outcome.metrics.memory_used_mb);
                json!({"program": path.display().to_string(), "status": outcome.status, "fuel": fuel, "memory_used_mb": memory, "image": outcome.image})
            });
            print_json(&json!({
                "a": a, "b": b, "fuel_change_percent": fuel, "memory_change_percent": memory,
                "same_output": same_output, "passed": faults.is_empty(),
            }))?;
        } else {
            let rows = programs.map(|(path, outcome)| {
                let (fuel, memory) =
                    (HumanCount(outcome.metrics.fuel), report::megabytes(outcome.metrics.memory_used_mb));
                [path.display().to_string(), outcome.status.to_string(), fuel.to_string(), memory]
            });
            let change =
                ["change".to_owned(), String::new(), format!("{fuel:+.2}%"), format!("{memory:+.2}%")];
            report::print_table(["program", "status", ">fuel", ">memory"], rows.into_iter().chain([change]))?;
            if !same_output {
                say("the two print different output");
            }
        }
        faults.iter().for_each(say);
        Ok(faults.is_empty())
    }
}
