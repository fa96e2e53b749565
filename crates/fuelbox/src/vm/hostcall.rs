//! What a guest's runner and the host say to each other, through the one import that is not WASI.
//!
//! The program can send any of these messages itself, so all that arrives is bounded and parsed as data.

use serde::de::DeserializeOwned;
use serde_json::Value;
use wasmtime::{Caller, Linker};

use super::{Guest, Halt, Host, Run};
use crate::functions::Calls;
use crate::guest_json::GuestValue;
use crate::memory::words::slice;
use crate::{Bytes, ProgramError};

const CALL_FUEL: u64 = 500;
/// The deadline is checked between the pieces of a long reply.
const PIECE: usize = 1 << 20;
/// The least that a message which is kept counts against the output limit, so that their number is bounded too.
const SMALLEST_OUTPUT: u64 = 32;
/// The most that a message may hold if it does not count against the output limit.
const CONTROL_BYTES: usize = 16 << 10;

/// The kinds of message that every language has. The numbers between them are a language's own.
pub(crate) struct Message;

impl Message {
    pub(crate) const JOB: u32 = 0;
    const BUFFER: u32 = 1;
    const READY: u32 = 2;
    const DONE: u32 = 3;
    const ERROR: u32 = 4;
    pub(crate) const RESULT: u32 = 5;
    const ATTACH: u32 = 6;
    const FIGURE: u32 = 7;
    const VIOLATION: u32 = 8;
    pub(crate) const CALL: u32 = 12;
}

#[derive(Default)]
pub(crate) struct Conversation {
    pub(crate) job: Bytes,
    /// The raw data that the job's values refer to.
    pub(super) buffers: Vec<Bytes>,
    pub(super) calls: Calls,
    /// The answer to the last message, until the guest has made room for it.
    pub(super) reply: Bytes,
    pub(crate) findings: Findings,
}

/// What the runner has reported.
#[derive(Default)]
pub(crate) struct Findings {
    pub(crate) exit_code: Option<i32>,
    pub(crate) error: Option<ProgramError>,
    pub(crate) result: Value,
    pub(crate) buffers: Vec<Bytes>,
    pub(crate) figures: Vec<Bytes>,
    /// What it said when its image was ready.
    pub(super) ready: Option<u32>,
}

/// Links `host.call(operation, a, b, c)` for a guest that needs only the common operations.
pub(crate) fn link_door<G: Guest>(linker: &mut Linker<Host<G>>) -> wasmtime::Result<()> {
    linker.func_wrap("host", "call", |mut caller: Caller<'_, Host<G>>, operation, a, b, c| {
        knock(&mut caller, |run, memory| operate(run, memory, (operation, a, b, c)).map(Some))
            .map(Option::unwrap_or_default)
    })?;
    Ok(())
}

/// Charges for a request to the host, and does it. Without an answer, the guest is to wait.
pub(crate) fn knock<G: Guest>(
    caller: &mut Caller<'_, Host<G>>,
    work: impl FnOnce(&mut Run<G>, &mut [u8]) -> wasmtime::Result<Option<u32>>,
) -> wasmtime::Result<Option<u32>> {
    Host::visit(caller, |run, memory| {
        run.fuel.charge(CALL_FUEL)?;
        run.world.watch().check()?;
        work(run, memory)
    })
}

/// The operations that every guest has: send a message, take its reply, and run out of memory.
pub(crate) fn operate<G: Guest>(
    run: &mut Run<G>,
    memory: &mut [u8],
    (operation, a, b, c): (u32, u32, u32, u32),
) -> wasmtime::Result<u32> {
    match operation {
        1 => send(run, memory, a, b, c),
        2 => take_reply(run, memory, a).map(|()| 0),
        3 => Err(Halt::Memory.into()),
        _ => Err(Halt::Misuse("an unknown request to the host").into()),
    }
}

/// Answers the message at `address`, and returns the length of the reply.
pub(crate) fn send<G: Guest>(
    run: &mut Run<G>,
    memory: &[u8],
    kind: u32,
    address: u32,
    length: u32,
) -> wasmtime::Result<u32> {
    let message = slice(memory, address, length).ok_or(Halt::Misuse("a message outside the memory"))?;
    run.fuel.charge(length.into())?;
    run.conversation.reply = answer(run, kind, message)?;
    Ok(i32::try_from(run.conversation.reply.len()).map_err(|_| Halt::Memory)? as u32)
}

pub(crate) fn take_reply<G>(run: &mut Run<G>, memory: &mut [u8], address: u32) -> wasmtime::Result<()> {
    let reply = std::mem::take(&mut run.conversation.reply);
    let target = memory.get_mut(address as usize..).and_then(|rest| rest.get_mut(..reply.len()));
    let target = target.ok_or(Halt::Misuse("a reply outside the memory"))?;
    for (to, from) in target.chunks_mut(PIECE).zip(reply.chunks(PIECE)) {
        run.fuel.charge(from.len() as u64)?;
        run.world.watch().check()?;
        to.copy_from_slice(from);
    }
    Ok(())
}

fn parse<T: DeserializeOwned>(message: &[u8]) -> Result<T, Halt> {
    serde_json::from_slice(message).map_err(|_| Halt::Misuse("a malformed message to the host"))
}

/// Reads a message that does not count against the output limit.
pub(crate) fn control<T: DeserializeOwned>(message: &[u8]) -> Result<T, Halt> {
    parse(message.get(..CONTROL_BYTES).unwrap_or(message))
}

fn answer<G: Guest>(run: &mut Run<G>, kind: u32, message: &[u8]) -> wasmtime::Result<Bytes> {
    let conversation = &mut run.conversation;
    let findings = &mut conversation.findings;
    let mut output = |least| run.world.charge_output((message.len() as u64).max(least)).map(|()| message);
    match kind {
        Message::JOB => return Ok(conversation.job.clone()),
        Message::BUFFER => {
            let buffer = conversation.buffers.get(control::<usize>(message)?);
            return Ok(buffer.ok_or(Halt::Misuse("a value refers to a buffer that is not there"))?.clone());
        }
        Message::READY => findings.ready = Some(control(message)?),
        Message::DONE => findings.exit_code = Some(control::<u8>(message)?.into()),
        Message::ERROR => findings.error = Some(parse(output(0)?)?),
        Message::RESULT => findings.result = parse::<GuestValue>(output(0)?)?.0,
        Message::ATTACH => findings.buffers.push(output(SMALLEST_OUTPUT)?.to_vec().into()),
        Message::FIGURE => findings.figures.push(output(SMALLEST_OUTPUT)?.to_vec().into()),
        Message::VIOLATION => {
            let (message, line) = control(message)?;
            return Err(Halt::Violation { message, line }.into());
        }
        Message::CALL => return Ok(conversation.calls.answer(message, run.world.watch())?.into()),
        _ => return Ok(G::answer(run, kind, message)?.ok_or(Halt::Misuse("an unknown message to the host"))?),
    }
    Ok(Bytes::default())
}
