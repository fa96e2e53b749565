//! What the runner and the host say to each other. `runner/door.py` is the other end.
//!
//! The program can send any of these itself, so all that arrives is bounded and parsed as data.

use fuelbox_wasi::FUEL_PER_NS;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::door::Door;
use super::threads::Timer;
use crate::functions::Calls;
use crate::sandbox::{Halt, Run};
use crate::{Bytes, ProgramError};

/// The least that a message which is kept counts against the output limit, so that their number is bounded too.
const SMALLEST_OUTPUT: u64 = 32;
/// The most that a message may hold if it does not count against the output limit.
const CONTROL_BYTES: usize = 16 << 10;

#[derive(Default)]
pub(super) struct Conversation {
    pub(super) job: Bytes,
    /// The raw data that the job's values refer to.
    pub(super) buffers: Vec<Bytes>,
    pub(super) calls: Calls,
    /// The answer to the last message, until the guest has made room for it.
    pub(super) reply: Bytes,
    pub(super) findings: Findings,
}

/// What the runner has reported.
#[derive(Default)]
pub(crate) struct Findings {
    pub(crate) exit_code: Option<i32>,
    pub(crate) error: Option<ProgramError>,
    pub(crate) result: Value,
    pub(crate) buffers: Vec<Bytes>,
    pub(crate) figures: Vec<Bytes>,
    pub(super) entry: Option<u32>,
}

fn parse<T: DeserializeOwned>(message: &[u8]) -> Result<T, Halt> {
    serde_json::from_slice(message).map_err(|_| Halt::Misuse("a malformed message to the host"))
}

fn control<T: DeserializeOwned>(message: &[u8]) -> Result<T, Halt> {
    parse(message.get(..CONTROL_BYTES).unwrap_or(message))
}

pub(super) fn answer(run: &mut Run<Door>, kind: u32, message: &[u8]) -> wasmtime::Result<Bytes> {
    let now = run.now();
    let Door { conversation, scheduler, .. } = &mut run.guest;
    let findings = &mut conversation.findings;
    let mut output = |least| run.world.charge_output((message.len() as u64).max(least)).map(|()| message);
    match kind {
        0 => return Ok(conversation.job.clone()),
        1 => {
            let buffer = conversation.buffers.get(control::<usize>(message)?);
            return Ok(buffer.ok_or(Halt::Misuse("a value refers to a buffer that is not there"))?.clone());
        }
        2 => findings.entry = Some(control(message)?),
        3 => findings.exit_code = Some(control::<u8>(message)?.into()),
        4 => findings.error = Some(parse(output(0)?)?),
        5 => findings.result = parse(output(0)?)?,
        6 => findings.buffers.push(output(SMALLEST_OUTPUT)?.to_vec().into()),
        7 => findings.figures.push(output(SMALLEST_OUTPUT)?.to_vec().into()),
        8 => {
            let (message, line) = control(message)?;
            return Err(Halt::Violation { message, line }.into());
        }
        9 => {
            let left =
                scheduler.timer.map_or([0, 0], |timer| [timer.at.saturating_sub(now).max(1), timer.interval]);
            if let Some((delay, interval)) = control::<Option<(u64, u64)>>(message)? {
                scheduler.timer = (delay > 0).then(|| Timer { at: now.saturating_add(delay), interval });
            }
            return Ok(json!(left).to_string().into());
        }
        10 => return Ok((run.fuel.used / FUEL_PER_NS).to_string().into()),
        11 => {
            if let Some((ident, doomed)) = control(message)? {
                scheduler.doom(ident, doomed);
            }
            return Ok(scheduler.others().to_string().into());
        }
        12 => return Ok(conversation.calls.answer(message, run.world.watch())?.into()),
        _ => return Err(Halt::Misuse("an unknown message to the host").into()),
    }
    Ok(Bytes::default())
}
