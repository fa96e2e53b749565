//! `fuelbox compare`

use std::io::{self, Cursor, IsTerminal, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result};
use clap::Args;
use fuelbox::{Bytes, Control, Engine, Outcome, Request};
use indicatif::HumanCount;
use serde_json::{Value, json};

use super::inputs;
use crate::exit_code::INTERRUPTED;
use crate::flags::SandboxFlags;
use crate::terminal::{print_json, print_message};
use crate::{interrupt, report};

/// Memory use below this is too small to measure, so a change is computed as a percentage of at least this much.
const MIN_BASELINE_MB: f64 = 1.0;

/// Give the fuel and memory of two programs on the same input: a benchmark without noise
#[derive(Args)]
#[command(after_help = "\
The exit code is 1 if B passes a threshold or either program does not succeed. The policy is `judge` by default.

Example:
  fuelbox compare old.py new.py --input big.txt --threshold 2%")]
pub(crate) struct Compare {
    /// The baseline program
    a: PathBuf,
    /// The program to measure against the baseline
    b: PathBuf,
    /// The arguments of both programs
    #[arg(last = true, value_name = "ARG")]
    args: Vec<String>,
    /// The stdin of both programs [default: this command's]
    #[arg(long, value_name = "FILE", alias = "stdin")]
    input: Option<PathBuf>,
    /// Copy a file or folder into /workspace, for both programs
    #[arg(long, value_name = "[NAME=]PATH")]
    file: Vec<String>,
    /// Fail if B uses more than this much more fuel than A; a negative one demands a gain
    #[arg(long, value_name = "PERCENT", value_parser = parse_percent, allow_hyphen_values = true)]
    threshold: Option<f64>,
    /// Fail if B uses more than this much more memory than A
    #[arg(long, value_name = "PERCENT", value_parser = parse_percent, allow_hyphen_values = true)]
    memory_threshold: Option<f64>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    sandbox: SandboxFlags,
}

fn parse_percent(text: &str) -> Result<f64> {
    let number = text.trim().trim_end_matches('%').parse::<f64>().ok().filter(|number| number.is_finite());
    number.context("give a percentage such as 5 or 2.5%")
}

/// Lets each program read this process's stdin from its start. Stdin may never end, so it is not read until a program
/// asks for it.
#[derive(Clone, Default)]
struct SharedStdin {
    content: Arc<OnceLock<Bytes>>,
    position: u64,
}

impl Read for SharedStdin {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let content = self.content.get_or_init(|| {
            inputs::read_all(io::stdin()).unwrap_or_else(|error| {
                print_message(error);
                Bytes::default()
            })
        });
        let mut rest = Cursor::new(&**content);
        rest.set_position(self.position);
        let count = rest.read(buffer)?;
        self.position += count as u64;
        Ok(count)
    }
}

/// How much more B used than A, in percent.
struct Change {
    fuel: f64,
    memory: f64,
}

impl Change {
    fn between(a: &Outcome, b: &Outcome) -> Self {
        let added_fuel = b.metrics.fuel as f64 - a.metrics.fuel as f64;
        let added_mb = b.metrics.memory_used_mb - a.metrics.memory_used_mb;
        Self {
            fuel: 100.0 * added_fuel / a.metrics.fuel.max(1) as f64,
            memory: 100.0 * added_mb / a.metrics.memory_used_mb.max(MIN_BASELINE_MB),
        }
    }
}

impl Compare {
    pub(crate) fn run(self, engine: &Engine) -> Result<i32> {
        let options = self.sandbox.options("judge")?;
        let interrupt = interrupt::new_cancel(engine);
        let mut request = Request::default();
        request.args = self.args.clone();
        request.files = inputs::read_files(&self.file, &options)?;
        if let Some(path) = &self.input {
            let read = std::fs::File::open(path).map_err(Into::into).and_then(inputs::read_all);
            request.stdin = read.with_context(|| format!("cannot read {}", path.display()))?;
        }
        let stdin = (self.input.is_none() && !io::stdin().is_terminal()).then(SharedStdin::default);
        let mut run = |program: Request| {
            request.code = program.code;
            request.runtime = program.runtime;
            let mut control = Control::new().cancel(&interrupt);
            if let Some(stdin) = &stdin {
                control = control.stdin(stdin.clone());
            }
            engine.run_with(&request, &options, control)
        };
        let program_a = inputs::read_program(&self.a)?;
        let program_b = inputs::read_program(&self.b)?;
        let a = run(program_a)?;
        let b = run(program_b)?;
        if interrupt.is_cancelled() {
            return Ok(INTERRUPTED);
        }
        let passed = self.report(&a, &b)?;
        Ok(if passed { 0 } else { 1 })
    }

    /// Prints the comparison, and returns whether it passed.
    fn report(&self, a: &Outcome, b: &Outcome) -> Result<bool> {
        let change = Change::between(a, b);
        let failures = self.failures(a, b, &change);
        let same_output = a.stdout_bytes() == b.stdout_bytes();
        if self.json {
            print_json(&json!({
                "a": json_summary(&self.a, a),
                "b": json_summary(&self.b, b),
                "fuel_change_percent": change.fuel,
                "memory_change_percent": change.memory,
                "same_output": same_output,
                "passed": failures.is_empty(),
            }))?;
        } else {
            let percent = |change: f64| format!("{change:+.2}%");
            let rows = [
                table_row(&self.a, a),
                table_row(&self.b, b),
                ["change".to_owned(), String::new(), percent(change.fuel), percent(change.memory)],
            ];
            report::print_table(["program", "status", ">fuel", ">memory"], rows)?;
            if !same_output {
                print_message("the two print different output");
            }
        }
        failures.iter().for_each(print_message);
        Ok(failures.is_empty())
    }

    /// Returns a message for each program that did not succeed, and for each threshold that was exceeded.
    fn failures(&self, a: &Outcome, b: &Outcome, change: &Change) -> Vec<String> {
        let mut failures = Vec::new();
        for (path, outcome) in [(&self.a, a), (&self.b, b)] {
            if let Some(error) = &outcome.error {
                let error = report::error(&error.kind, &error.message);
                failures.push(format!("{} did not succeed: {error}", path.display()));
            }
        }
        for (measure, change, threshold) in
            [("fuel", change.fuel, self.threshold), ("memory", change.memory, self.memory_threshold)]
        {
            if let Some(threshold) = threshold
                && change > threshold
            {
                failures
                    .push(format!("{measure} changed by {change:+.2}%, past the threshold of {threshold}%"));
            }
        }
        failures
    }
}

fn json_summary(program: &Path, outcome: &Outcome) -> Value {
    json!({
        "program": program.display().to_string(),
        "status": outcome.status,
        "fuel": outcome.metrics.fuel,
        "memory_used_mb": outcome.metrics.memory_used_mb,
        "image": outcome.image,
    })
}

fn table_row(program: &Path, outcome: &Outcome) -> [String; 4] {
    [
        program.display().to_string(),
        outcome.status.to_string(),
        HumanCount(outcome.metrics.fuel).to_string(),
        report::megabytes(outcome.metrics.memory_used_mb),
    ]
}
