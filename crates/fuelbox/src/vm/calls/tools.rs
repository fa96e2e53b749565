//! The calls to tools that are under way. A guest starts several, and takes their replies in the same order.
//!
//! Waiting moves neither the guest's clock nor its deadline, so nothing that it does depends on how long a tool took.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use fuelbox_wasi::{Cancel, Fuel, Stop, Watch};

use super::reply::{Reply, ReplyLog, bounded};
use super::{BadCall, CALL_FUEL, Callee, HostCalls, MAX_BYTES, parse_call};
use crate::api::{Answer, StartedCall, Tools};
use crate::util::shorten;
use crate::vm::Abort;

/// The most calls that overlap.
const MAX_UNDER_WAY: usize = 32;
/// The price of one comparison in the check of a call's arguments.
const FUEL_PER_STEP: u64 = 40;

pub(super) struct ToolCalls {
    tools: Tools,
    under_way: VecDeque<UnderWay>,
    /// How many replies the guest has taken.
    taken: u64,
    waited: Duration,
    log: Option<ReplyLog>,
}

/// A call whose reply the guest has not taken.
struct UnderWay {
    progress: Progress,
    /// The size of its message, and of the arguments that its tool holds.
    bytes: usize,
    nodes: u64,
}

enum Progress {
    /// It has reached its tool, and has this place in the list of calls.
    Started(StartedCall, usize),
    Refused(Reply),
}

impl ToolCalls {
    pub(super) fn new(tools: Tools, log: Option<ReplyLog>) -> Self {
        Self { tools, under_way: VecDeque::new(), taken: 0, waited: Duration::ZERO, log }
    }
}

impl HostCalls {
    /// Starts a call to a tool. Returns its number, or 0 if there is no room for it until the guest has taken a reply.
    /// A call that is refused gets that as its reply, in its turn.
    pub(in crate::vm) fn start_tool(
        &mut self,
        message: &[u8],
        fuel: &mut Fuel,
        watch: &Watch,
    ) -> wasmtime::Result<u64> {
        // A session's earlier turn may have kept a tool that this one lacks.
        let calls = match &mut self.tools {
            Some(calls) => calls,
            none => none.insert(ToolCalls::new(Tools::new([])?, None)),
        };
        let is_first = calls.under_way.is_empty();
        let bytes: usize = calls.under_way.iter().map(|call| call.bytes).sum();
        let nodes: u64 = calls.under_way.iter().map(|call| call.nodes).sum();
        if !is_first && (calls.under_way.len() == MAX_UNDER_WAY || bytes + message.len() > MAX_BYTES) {
            return Ok(0);
        }
        let tools = calls.tools.clone();
        let refused = |reply| UnderWay { progress: Progress::Refused(reply), bytes: 0, nodes: 0 };
        let found = self.admit(message, Callee::Tool).and_then(|header| {
            let tool = tools.granted().iter().find(|tool| tool.declaration.name == header.name);
            tool.ok_or_else(|| format!("there is no tool named {} now", shorten(&header.name)))
        });
        let call = match found {
            Err(refusal) => refused(Reply::Error(refusal)),
            Ok(tool) => match parse_call(message, self.max_nodes - nodes, fuel, watch)? {
                Err(BadCall::TooManyNodes) if !is_first => {
                    self.count -= 1;
                    return Ok(0);
                }
                Err(error) => refused(Reply::Error(self.refusal(error, Callee::Tool))),
                Ok((mut call, nodes)) => {
                    let mut steps = 0;
                    let checked = tool
                        .signature
                        .as_ref()
                        .map_or(Ok(()), |signature| signature.check(&mut call, &mut steps));
                    fuel.charge(CALL_FUEL + steps * FUEL_PER_STEP)?;
                    match checked {
                        Err(mistake) => refused(Reply::Invalid(mistake)),
                        Ok(()) => {
                            call.parameters = tool.parameters.clone();
                            let index = self.note_start(&call.name);
                            let progress = Progress::Started(tool.function.start(call), index);
                            UnderWay { progress, bytes: message.len(), nodes }
                        }
                    }
                }
            },
        };
        let calls = self.tools.as_mut().expect("it was set above");
        calls.under_way.push_back(call);
        Ok(calls.taken + calls.under_way.len() as u64)
    }

    /// Waits for the oldest call, and returns the JSON of its number and its reply. There is none if no call is under way.
    pub(in crate::vm) fn next_reply(&mut self, cancel: &Cancel) -> wasmtime::Result<Option<String>> {
        let Some(calls) = &mut self.tools else { return Ok(None) };
        let Some(oldest) = calls.under_way.pop_front() else { return Ok(None) };
        calls.taken += 1;
        let number = calls.taken;
        let (mut call, index) = match oldest.progress {
            Progress::Refused(reply) => return Ok(Some(format!("[{number},{}]", reply.to_json()))),
            Progress::Started(call, index) => (call, index),
        };
        let (started, budget) = (Instant::now(), calls.tools.wait());
        let watch = Watch { deadline: started + budget.saturating_sub(calls.waited), cancel: cancel.clone() };
        let answer = call.wait(&watch);
        calls.waited += started.elapsed();
        match answer {
            Ok(answer) => Ok(Some(format!("[{number},{}]", self.note_tools_answer(index, answer)))),
            Err(Stop::Timeout) => {
                let tool =
                    self.summaries[index].as_ref().map(|summary| summary.name.clone()).unwrap_or_default();
                Err(Abort::WaitLimit { tool, budget }.into())
            }
            Err(stop) => Err(stop.into()),
        }
    }

    pub(crate) fn has_tools_under_way(&self) -> bool {
        self.tools.as_ref().is_some_and(|calls| !calls.under_way.is_empty())
    }

    fn note_tools_answer(&mut self, index: usize, answer: Answer) -> String {
        let show_errors = self.tools.as_ref().is_some_and(|calls| calls.tools.show_errors);
        let json = self.note_answer(index, answer, Callee::Tool, show_errors).to_json();
        if let Some(log) = self.tools.as_ref().and_then(|calls| calls.log.as_ref()) {
            log.add(&json);
        }
        bounded(json, Callee::Tool)
    }

    /// Lists the answers that have come, and waits for no more.
    pub(super) fn abandon_tools(&mut self) {
        let under_way = self.tools.as_mut().map(|calls| std::mem::take(&mut calls.under_way));
        for UnderWay { progress, .. } in under_way.into_iter().flatten() {
            if let Progress::Started(mut call, index) = progress
                && let Some(answer) = call.try_take()
            {
                self.note_tools_answer(index, answer);
            }
        }
    }
}
