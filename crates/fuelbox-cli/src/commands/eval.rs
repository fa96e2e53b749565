//! `fuelbox eval`

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use fuelbox::{Engine, Evaluation, Scores};
use serde_json::{Map, Value};

use crate::flags::{Grants, Jobs, output_is_a_file};
use crate::tally::Tally;
use crate::terminal::{print_json, say};
use crate::{INTERRUPTED, interrupt};

/// Test a model's samples against HumanEval or MBPP problems, and print pass@k
#[derive(Args)]
#[command(
    mut_arg("output", output_is_a_file),
    mut_arg("timeout", |arg| arg.help("A sample's time, given as 10G of fuel for each second [default: 3]")),
    after_help = "\
This takes the files and flags of HumanEval's evaluate_functional_correctness. The policy is `judge` by default.

Example:
  fuelbox eval samples.jsonl --problems HumanEval.jsonl.gz --k 1,10"
)]
pub(crate) struct Eval {
    /// JSON Lines with a task_id and a completion each; may be gzipped
    samples: PathBuf,
    /// The problems, as JSON Lines or a JSON array; may be gzipped
    #[arg(long, value_name = "FILE", visible_alias = "problem_file", alias = "problem-file")]
    problems: PathBuf,
    /// Report pass@k for those of these that every problem has enough samples for
    #[arg(long, value_delimiter = ',', default_value = "1,10,100", value_parser = clap::value_parser!(u64).range(1..))]
    k: Vec<u64>,
    /// Where the results go [default: SAMPLES_results.jsonl]
    #[arg(short, long = "output", value_name = "FILE")]
    results: Option<PathBuf>,
    /// Go on after the results that are there, and do not replace them
    #[arg(long)]
    resume: bool,
    /// Print the scores as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    jobs: Jobs,
    #[command(flatten)]
    grants: Grants,
}

impl Eval {
    pub(crate) fn run(mut self, engine: &Engine) -> Result<i32> {
        let mut evaluation = Evaluation::default();
        evaluation.timeout_s = self.grants.timeout.take().unwrap_or(evaluation.timeout_s);
        (evaluation.results, evaluation.resume) = (self.results.clone(), self.resume);
        let options = self.grants.options("judge")?;
        let (tally, interrupt) = (Tally::new(true, Some(0)), interrupt::watch(engine));
        let batch = tally.follow(self.jobs.batch().cancel(&interrupt));
        let scores = engine.evaluate(&self.samples, &self.problems, &evaluation, &options, &batch)?;
        drop(tally);
        if interrupt.is_cancelled() {
            say(format_args!("interrupted after {} samples; --resume goes on from here", scores.samples()));
            return Ok(INTERRUPTED);
        }
        let results = evaluation.results_path(&self.samples);
        say(format_args!(
            "{} of {} samples passed; results are in {}",
            scores.passed(),
            scores.samples(),
            results.display()
        ));
        self.report(&scores).map(|()| 0)
    }

    fn report(&self, scores: &Scores) -> Result<()> {
        if scores.unattempted() > 0 {
            let (missing, attempted) = (scores.unattempted(), scores.attempted());
            say(format_args!(
                "warning: {missing} problem(s) have no sample; the scores cover only the other {attempted}"
            ));
        }
        let estimates = self.k.iter().filter_map(|&k| Some((format!("pass@{k}"), scores.pass_at(k)?)));
        let fuel = scores
            .fuel_ratio()
            .map(|ratio| format!("fuel: {ratio:.3} times the canonical solution's (geometric mean)"));
        if self.json {
            fuel.inspect(|fuel| say(fuel));
            return print_json(&Map::from_iter(
                estimates.map(|(name, estimate)| (name, Value::from(estimate))),
            ));
        }
        let lines = estimates.map(|(name, estimate)| format!("{name}: {estimate:.4}")).chain(fuel);
        Ok(lines.into_iter().try_for_each(|line| writeln!(io::stdout(), "{line}"))?)
    }
}
