//! `fuelbox judge`

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use fuelbox::{Case, Comparison, Engine, Judgement, Verdict};
use serde_json::json;

use super::inputs;
use crate::exit_code::INTERRUPTED;
use crate::flags::{JobsFlag, SandboxFlags};
use crate::terminal::print_json;
use crate::{interrupt, report};

/// Run a program on each NAME.in of a folder, and compare its output with NAME.out or NAME.ans
#[derive(Args)]
#[command(after_help = "\
Each case gets AC, WA, TLE, MLE, OLE or RE. The exit code is 0 if all are AC, and else 1.
The policy is `judge` by default. Line ends, trailing space and the Unicode encoding are ignored unless --exact is given.

Example:
  fuelbox judge solve.py tests/ --fuel 5G --memory 64M")]
pub(crate) struct Judge {
    /// The program's file
    program: PathBuf,
    /// The folder of cases
    #[arg(value_name = "CASES_DIR")]
    cases: PathBuf,
    /// Compare byte for byte
    #[arg(long, conflicts_with = "tolerance")]
    exact: bool,
    /// Let numbers be off by this much, absolutely or relatively, as in 1e-6
    #[arg(long, value_name = "ERROR", alias = "float-tolerance")]
    tolerance: Option<f64>,
    /// Copy a file or folder into /workspace, for every case
    #[arg(long, value_name = "[NAME=]PATH")]
    file: Vec<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    jobs: JobsFlag,
    #[command(flatten)]
    sandbox: SandboxFlags,
}

impl Judge {
    pub(crate) fn run(self, engine: &Engine) -> Result<i32> {
        let mut program = inputs::read_program(&self.program)?;
        let cases = Case::from_dir(&self.cases)?;
        let options = self.sandbox.options("judge")?;
        program.files = inputs::read_files(&self.file, &options)?;
        let comparison = if self.exact {
            Comparison::Exact
        } else {
            self.tolerance.map_or(Comparison::Lines, Comparison::Floats)
        };
        let interrupt = interrupt::new_cancel(engine);
        let judged =
            engine.judge(&program, &cases, comparison, &options, &self.jobs.batch().cancel(&interrupt));
        if interrupt.is_cancelled() {
            return Ok(INTERRUPTED);
        }
        let judged = judged?;
        let verdicts = || judged.iter().map(|case| case.verdict);
        let accepted = verdicts().filter(|verdict| *verdict == Verdict::Accepted).count();
        let verdict = verdicts().find(|verdict| *verdict != Verdict::Accepted).unwrap_or(Verdict::Accepted);
        if self.json {
            print_json(
                &json!({"verdict": verdict, "accepted": accepted, "total": judged.len(), "cases": judged}),
            )?;
        } else {
            report::print_table(["case", "verdict", ">fuel", ">memory", ""], judged.iter().map(row))?;
            writeln!(io::stdout(), "{verdict}: {accepted} of {} accepted", judged.len())?;
        }
        Ok(if verdict == Verdict::Accepted { 0 } else { 1 })
    }
}

fn row(case: &Judgement) -> [String; 5] {
    let quote =
        |line: &Option<String>| line.as_ref().map_or("the end".to_owned(), |line| format!("{line:?}"));
    let detail = match (&case.difference, &case.error) {
        (Some(at), _) => {
            format!("line {}: expected {}, got {}", at.line, quote(&at.expected), quote(&at.got))
        }
        (_, Some(error)) => {
            let line = error.line.map(|line| format!("line {line} of the program: ")).unwrap_or_default();
            line + &report::error(&error.kind, &error.message)
        }
        _ => String::new(),
    };
    let fuel = report::fuel(case.metrics.fuel as f64);
    let memory = report::megabytes(case.metrics.memory_used_mb);
    [case.name.clone(), case.verdict.to_string(), fuel, memory, detail]
}
