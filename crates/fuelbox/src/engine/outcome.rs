//! Turns the way that a run ended into its outcome.

use fuelbox_wasi::Stop;
use serde_json::Value;

use crate::bytes::inline_buffers;
use crate::limits::MB;
use crate::plan::Plan;
use crate::sandbox::{Ending, Finished, Halt};
use crate::{Bytes, Figure, Limits, Metrics, Outcome, ProgramError, Status};

pub(crate) fn outcome(plan: &Plan, run: Finished) -> Outcome {
    let Finished { ending, mut findings, report, .. } = run;
    let exit_code = match ending {
        Ending::Returned => findings.exit_code,
        Ending::Stopped(Stop::Exit(code)) => Some((code & 0xff) as i32),
        _ => None,
    };
    let (status, error) = match exit_code {
        Some(0) => (Status::Success, None),
        Some(code) => {
            let exit =
                || ProgramError::new("SystemExit", format!("the program exited with code {code}"), run.line);
            (Status::Failure, Some(findings.error.unwrap_or_else(exit)))
        }
        None => {
            findings.result = Value::Null;
            let (status, kind, message, line) = stopped(ending, &plan.limits);
            (status, Some(ProgramError::new(kind, message, line.or(run.line))))
        }
    };
    if !plan.options.raw_buffers {
        inline_buffers(&mut findings.result, &mut std::mem::take(&mut findings.buffers));
    }
    let ((stdout, raw_stdout), (stderr, raw_stderr)) = (text(report.stdout), text(report.stderr));
    Outcome {
        id: plan.request.id.clone(),
        execution_id: plan.execution_id.clone(),
        status,
        success: status == Status::Success,
        exit_code,
        stdout,
        stderr,
        raw_stdout,
        raw_stderr,
        result: findings.result,
        error,
        files: report.files.into_iter().map(|(name, content)| (name, content.into())).collect(),
        deleted: report.deleted,
        displays: findings
            .figures
            .into_iter()
            .map(|data| Figure { mime: "image/png".to_owned(), data })
            .collect(),
        metrics: Metrics {
            fuel: run.fuel,
            wall_ms: run.wall.as_micros() as f64 / 1000.0,
            memory_used_mb: run.memory.growth() as f64 / MB,
            memory_peak_mb: run.memory.size as f64 / MB,
            disk_used_mb: report.disk_peak as f64 / MB,
        },
        profile: run.profile,
        cached: false,
        policy: plan.policy.name().to_owned(),
        limits: plan.limits,
        seed: plan.seed,
        start_time: plan.start_time,
        runtime: plan.runtime.name().to_owned(),
        image: run.origin.image,
        code_hash: plan.code_hash.clone(),
        runtime_id: run.origin.runtime_id,
        buffers: findings.buffers,
    }
}

/// The status, error type and message of a program that did not exit, and its line if the guest named one.
fn stopped(ending: Ending, limits: &Limits) -> (Status, &'static str, String, Option<u32>) {
    let passed = |what: &str, limit: Option<f64>, unit: &str| {
        format!("the program passed its {what} limit of {} {unit}", limit.unwrap_or_default())
    };
    let (status, kind, message) = match ending {
        Ending::Stopped(Stop::Timeout) => {
            (Status::Timeout, "TimeoutError", passed("time", limits.timeout_s, "s"))
        }
        Ending::Stopped(Stop::Fuel) => (
            Status::CpuLimit,
            "CpuLimitError",
            passed("CPU", limits.fuel_cap().map(|cap| cap as f64), "fuel"),
        ),
        Ending::Halted(Halt::Memory) => {
            (Status::MemoryLimit, "MemoryLimitError", passed("memory", limits.memory_mb, "MB"))
        }
        Ending::Stopped(Stop::Output) => {
            (Status::OutputLimit, "OutputLimitError", passed("output", limits.output_kb, "kB"))
        }
        Ending::Stopped(Stop::Disk) => {
            (Status::DiskLimit, "DiskLimitError", passed("disk", limits.disk_mb, "MB"))
        }
        Ending::Stopped(Stop::Cancelled) => {
            (Status::Cancelled, "Cancelled", "the caller cancelled".to_owned())
        }
        Ending::Halted(Halt::Violation { message, line }) => {
            return (Status::PolicyViolation, "PolicyViolation", message, line);
        }
        Ending::Halted(Halt::Misuse(what)) => {
            (Status::Crash, "Crash", format!("the program crashed: {what}"))
        }
        Ending::Trapped(message) => (Status::Crash, "Crash", message),
        Ending::Returned | Ending::Stopped(Stop::Exit(_)) => {
            (Status::Crash, "Crash", "the program left the interpreter unable to finish".to_owned())
        }
    };
    (status, kind, message, None)
}

/// The text of a stream, and its bytes too if they are not UTF-8.
fn text(bytes: Vec<u8>) -> (String, Option<Bytes>) {
    match String::from_utf8(bytes) {
        Ok(text) => (text, None),
        Err(error) => {
            (String::from_utf8_lossy(error.as_bytes()).into_owned(), Some(error.into_bytes().into()))
        }
    }
}
