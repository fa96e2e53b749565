//! Streams an execution as server-sent events: its output as it is written, its calls to the client's tools, and then
//! its outcome.
//!
//! The program never waits for the client. Its output is queued here as raw bytes, which the output limit bounds, and
//! is turned into events only as fast as the client reads them.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::io::{self, Write};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::http::{HeaderName, header};
use axum::response::{IntoResponse, Response};
use fuelbox::{Control, Outcome, Stream, Tools};
use fuelbox_text::StreamDecoder;
use serde::Serialize;
use serde_json::Value;
use tokio::sync::{Notify, mpsc};
use tokio_stream::StreamExt;
use tokio_stream::wrappers::ReceiverStream;

use super::response_body::ResponseBody;
use crate::api_error::ApiError;
use crate::buffer_budget::BufferCharge;
use crate::client_tools::{CallEvent, RunCalls, ToolDefinition};
use crate::service::{AdmittedRequest, Service};
use crate::sync::lock;

pub(super) const MEDIA_TYPE: &str = "text/event-stream";
/// A comment is sent after this much silence, because proxies close idle connections.
const KEEP_ALIVE_INTERVAL: Duration = Duration::from_secs(15);
const KEEP_ALIVE_COMMENT: Bytes = Bytes::from_static(b":\n\n");
const MAX_CHUNK_BYTES: usize = 64 << 10;
/// Once this many chunks are queued, new output joins the last chunk of its own stream even if that puts it ahead of
/// the other stream's output. This bounds the number of chunks for a slow client.
const MAX_ORDERED_CHUNKS: usize = 4096;

/// The data of a `stdout` or `stderr` event.
#[derive(Serialize, schemars::JsonSchema)]
#[schemars(rename = "Output", description = "A piece of a stream, with U+FFFD for bytes that are not UTF-8.")]
pub(super) struct OutputEvent {
    text: String,
}

/// Runs a request in a task of its own, and returns the response that streams its events. `charge` covers the
/// request's body, and the program's output is added to it.
pub(super) fn stream(
    service: Arc<Service>,
    admitted: AdmittedRequest,
    tools: Vec<ToolDefinition>,
    id: Value,
    charge: BufferCharge,
) -> Result<Response, ApiError> {
    let relay =
        Arc::new(OutputRelay { queue: Mutex::default(), charge: Mutex::new(charge), changed: Notify::new() });
    let producer = Arc::clone(&relay);
    let mut control = Control::new().on_output(move |stream, bytes| producer.push(stream, bytes));
    if !tools.is_empty() {
        let producer = Arc::clone(&relay);
        let calls = RunCalls::new(&service.pending_calls, move |call| producer.push_call(&call));
        let connected = service.connections.tools.iter().flat_map(Tools::iter);
        let tools = Tools::new(tools.into_iter().map(|tool| calls.tool(tool)).chain(connected))?;
        control = control.tools(tools.wait_s(service.config.tool_wait.as_secs_f64())?);
    }
    let (sender, receiver) = mpsc::channel(1);
    tokio::spawn(async move {
        let render = |service: &Service, outcome: Outcome| {
            ResponseBody::write(service, |writer| write_event(writer, "outcome", &outcome))
        };
        // Returning early drops the run's future, which cancels the program when the client has gone.
        let result = tokio::select! {
            result = service.run(admitted, control, render) => result,
            () = sender.closed() => return,
            never = relay.send_continuously(&sender) => match never {},
        };
        lock(&relay.queue).finish();
        relay.send_queued(&sender).await;
        let last_event = result.unwrap_or_else(|error| encode_event("error", &error.with_id(id)).into());
        for chunk in last_event.map_while(Result::ok) {
            if sender.send(chunk).await.is_err() {
                return;
            }
        }
    });
    let headers = [(header::CONTENT_TYPE, MEDIA_TYPE), (HeaderName::from_static("x-accel-buffering"), "no")];
    Ok((headers, Body::from_stream(ReceiverStream::new(receiver).map(Ok::<_, Infallible>))).into_response())
}

/// Compact JSON has no line breaks, so nothing that a program prints can end this event or start another.
fn write_event(writer: &mut impl Write, name: &str, data: &impl Serialize) -> io::Result<()> {
    write!(writer, "event: {name}\ndata: ")?;
    serde_json::to_writer(&mut *writer, data)?;
    writer.write_all(b"\n\n")
}

fn encode_event(name: &str, data: &impl Serialize) -> Bytes {
    let mut event = Vec::new();
    write_event(&mut event, name, data).expect("the data of an event serializes to JSON");
    event.into()
}

/// Carries output from the worker thread that runs the program to the task that writes the response.
struct OutputRelay {
    queue: Mutex<OutputQueue>,
    charge: Mutex<BufferCharge>,
    changed: Notify,
}

impl OutputRelay {
    fn push(&self, stream: Stream, bytes: &[u8]) {
        lock(&self.charge).add(bytes.len());
        lock(&self.queue).push(stream, bytes);
        self.changed.notify_one();
    }

    fn push_call(&self, call: &CallEvent) {
        let event = encode_event("call", call);
        lock(&self.charge).add(event.len());
        lock(&self.queue).calls.push_back(event);
        self.changed.notify_one();
    }

    /// Sends events until the queue is empty or the client has gone.
    async fn send_queued(&self, sender: &mpsc::Sender<Bytes>) {
        // Room in the channel is reserved first, so that no event is lost if this future is dropped while it waits.
        while let Ok(permit) = sender.reserve().await {
            let mut queue = lock(&self.queue);
            let event = queue.next_event();
            lock(&self.charge).remove(std::mem::take(&mut queue.taken_bytes));
            let Some(event) = event else { return };
            permit.send(event);
        }
    }

    /// Sends output as it arrives, and a keep-alive comment whenever there has been none for a while.
    async fn send_continuously(&self, sender: &mpsc::Sender<Bytes>) -> Infallible {
        loop {
            self.send_queued(sender).await;
            if tokio::time::timeout(KEEP_ALIVE_INTERVAL, self.changed.notified()).await.is_err() {
                let _ = sender.try_send(KEEP_ALIVE_COMMENT);
            }
        }
    }
}

/// Output that has not been sent to the client yet.
#[derive(Default)]
struct OutputQueue {
    /// An empty chunk marks the end of its stream.
    chunks: VecDeque<(Stream, Vec<u8>)>,
    /// The events for calls. They go first, since the program may be waiting for them.
    calls: VecDeque<Bytes>,
    /// The bytes that have left the queue, and are still charged.
    taken_bytes: usize,
    stdout_decoder: StreamDecoder,
    stderr_decoder: StreamDecoder,
}

impl OutputQueue {
    fn push(&mut self, stream: Stream, output: &[u8]) {
        for bytes in output.chunks(MAX_CHUNK_BYTES) {
            let lookback = if self.chunks.len() < MAX_ORDERED_CHUNKS { 1 } else { MAX_ORDERED_CHUNKS };
            match self.chunks.iter_mut().rev().take(lookback).find(|(other, _)| *other == stream) {
                Some((_, last)) if last.len() + bytes.len() <= MAX_CHUNK_BYTES => {
                    last.extend_from_slice(bytes)
                }
                _ => self.chunks.push_back((stream, bytes.to_vec())),
            }
        }
    }

    /// Marks the end of both streams, and drops the calls that can no longer be answered.
    fn finish(&mut self) {
        self.taken_bytes += self.calls.drain(..).map(|event| event.len()).sum::<usize>();
        self.chunks.extend([(Stream::Stdout, Vec::new()), (Stream::Stderr, Vec::new())]);
    }

    fn next_event(&mut self) -> Option<Bytes> {
        if let Some(event) = self.calls.pop_front() {
            self.taken_bytes += event.len();
            return Some(event);
        }
        loop {
            let (stream, chunk) = self.chunks.pop_front()?;
            self.taken_bytes += chunk.len();
            let (name, decoder) = match stream {
                Stream::Stdout => ("stdout", &mut self.stdout_decoder),
                Stream::Stderr => ("stderr", &mut self.stderr_decoder),
            };
            let text = if chunk.is_empty() { decoder.finish() } else { decoder.push(&chunk) };
            if !text.is_empty() {
                return Some(encode_event(name, &OutputEvent { text }));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn alternating_streams_do_not_take_a_chunk_for_each_byte() {
        let mut queue = OutputQueue::default();
        for _ in 0..100_000 {
            queue.push(Stream::Stdout, b"o");
            queue.push(Stream::Stderr, b"e");
        }
        assert!(queue.chunks.len() < MAX_ORDERED_CHUNKS + 10);
        let bytes_of =
            |stream| queue.chunks.iter().filter(move |chunk| chunk.0 == stream).flat_map(|chunk| &chunk.1);
        assert!(
            bytes_of(Stream::Stdout).eq(&[b'o'; 100_000]) && bytes_of(Stream::Stderr).eq(&[b'e'; 100_000])
        );
    }

    #[test]
    fn a_character_may_be_split_by_the_other_stream_or_cut_off_at_the_end() {
        let mut queue = OutputQueue::default();
        queue.push(Stream::Stdout, b"\xe2\x82");
        queue.push(Stream::Stderr, b"e\xc3");
        queue.push(Stream::Stdout, b"\xac");
        queue.finish();
        let events: Vec<_> = std::iter::from_fn(|| queue.next_event()).collect();
        let expected = [("stderr", "e"), ("stdout", "€"), ("stderr", "\u{fffd}")]
            .map(|(name, text)| format!("event: {name}\ndata: {{\"text\":\"{text}\"}}\n\n"));
        assert_eq!(events, expected);
    }
}
