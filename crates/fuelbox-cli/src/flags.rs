//! Flags that several commands share.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use clap::{Arg, Args, ValueHint};
use fuelbox::{Batch, Fuel, Limits, Mount, Options, Package, Policy};

const KB: f64 = 1024.0;
const MB: f64 = KB * KB;

/// What a program is granted, and its limits.
#[derive(Args)]
#[command(next_help_heading = "Limits and grants")]
pub(crate) struct Grants {
    /// default, agent, judge, analysis, plugin, or a policy file
    #[arg(long, value_name = "NAME|FILE", value_hint = ValueHint::FilePath)]
    pub(crate) policy: Option<String>,
    /// Wall time, in seconds or as 500ms or 2m
    #[arg(long, value_name = "SECONDS", value_parser = seconds, allow_negative_numbers = true)]
    pub(crate) timeout: Option<f64>,
    /// CPU work, as 500M or 10G, or "unlimited"
    #[arg(long, value_name = "AMOUNT")]
    fuel: Option<Fuel>,
    /// Memory beyond the interpreter's own, as 50M or 1G
    #[arg(long, value_name = "SIZE", value_parser = memory_size)]
    memory: Option<f64>,
    /// Output of all kinds together, as 64K or 1M
    #[arg(long, value_name = "SIZE", value_parser = size, alias = "output-limit")]
    output: Option<f64>,
    /// Files, as 64M
    #[arg(long, value_name = "SIZE", value_parser = size)]
    disk: Option<f64>,
    /// Show a host folder or file to the program, read-only unless ::rw follows
    #[arg(long, value_name = "HOST::GUEST[::rw]", value_hint = ValueHint::AnyPath)]
    pub(crate) mount: Vec<Mount>,
    /// Make a pure-Python wheel or folder importable
    #[arg(long, value_name = "WHEEL|DIR")]
    package: Vec<PathBuf>,
    /// Leave no row in the metrics
    #[arg(long)]
    no_record: bool,
}

impl Grants {
    /// The options, under the policy named `default` unless the user chose another.
    pub(crate) fn options(&self, default: &str) -> Result<Options> {
        let mut limits = Limits::default();
        limits.timeout_s = self.timeout;
        limits.fuel = self.fuel;
        limits.memory_mb = self.memory.map(|bytes| bytes / MB);
        limits.output_kb = self.output.map(|bytes| bytes / KB);
        limits.disk_mb = self.disk.map(|bytes| bytes / MB);
        let policy = Policy::load(self.policy.as_deref().unwrap_or(default))?;
        let options = Options::new().policy(policy).limits(limits).record(!self.no_record);
        let options = self.mount.iter().cloned().fold(options, Options::mount);
        self.package.iter().try_fold(options, |options, path| Ok(options.package(Package::open(path)?)))
    }
}

/// For a command whose `--output` names a file: gives the limit its other name alone.
pub(crate) fn output_is_a_file(limit: Arg) -> Arg {
    limit.alias(None).long("output-limit")
}

/// How many executions run at once.
#[derive(Args)]
pub(crate) struct Jobs {
    /// How many run at once [default: one for each core]
    #[arg(short, long, value_name = "N", aliases = ["n_workers", "n-workers"], value_parser = clap::value_parser!(u16).range(1..=4096))]
    jobs: Option<u16>,
}

impl Jobs {
    pub(crate) fn batch(&self) -> Batch {
        Batch::new().jobs(self.jobs.map(usize::from))
    }
}

/// A number and the unit after it, in lower case.
fn quantity(text: &str) -> Option<(f64, String)> {
    let number = text.trim().trim_end_matches(char::is_alphabetic);
    let unit = text.trim()[number.len()..].to_lowercase();
    number.trim().parse().ok().filter(|number| *number >= 0.0).map(|number| (number, unit))
}

pub(crate) fn seconds(text: &str) -> Result<f64> {
    let scale = |unit: &str| {
        [("", 1.0), ("s", 1.0), ("ms", 1e-3), ("m", 60.0), ("min", 60.0)]
            .into_iter()
            .find(|known| known.0 == unit)
    };
    let seconds = quantity(text).and_then(|(number, unit)| Some(number * scale(&unit)?.1));
    seconds.filter(|seconds| *seconds > 0.0).context("give a time above zero, such as 2.5, 500ms or 2m")
}

/// Bytes. The units are binary.
pub(crate) fn size(text: &str) -> Result<f64> {
    let bytes = quantity(text).and_then(|(number, unit)| {
        let unit = unit.strip_suffix("ib").or(unit.strip_suffix('b')).unwrap_or(&unit);
        Some(number * KB.powi(["", "k", "m", "g"].iter().position(|known| *known == unit)? as i32))
    });
    bytes.context("give a size such as 64K, 50M or 1G")
}

fn memory_size(text: &str) -> Result<f64> {
    match size(text)? {
        bytes if bytes < 64.0 * KB => {
            bail!("that is {bytes} bytes, less than a page; give a unit, as in 50M")
        }
        bytes => Ok(bytes),
    }
}

pub(crate) fn pair(text: &str) -> Result<(String, String)> {
    let (key, value) = text.split_once('=').filter(|(key, _)| !key.is_empty()).context("write KEY=VALUE")?;
    Ok((key.to_owned(), value.to_owned()))
}
