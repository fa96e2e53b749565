//! An execution as server-sent events: its output as it is written, then its outcome.
//!
//! The program never waits for the client. Its output waits here as plain text, which the output limit bounds, and
//! becomes events only as fast as the client takes them.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::http::{HeaderName, header};
use axum::response::{IntoResponse, Response};
use fuelbox::{Control, Outcome, Stream};
use serde::Serialize;
use serde_json::Value;
use tokio::sync::{Notify, mpsc};
use tokio_stream::StreamExt;
use tokio_stream::wrappers::ReceiverStream;

use crate::buffers::Charge;
use crate::lock;
use crate::service::{Accepted, Service};

pub(super) const MEDIA_TYPE: &str = "text/event-stream";
/// Proxies close a connection that is silent for long.
const KEEP_ALIVE: Duration = Duration::from_secs(15);
const MAX_EVENT_BYTES: usize = 64 << 10;
/// For a client that is further behind, output joins the last piece of its stream, ahead of the other stream's.
const MAX_PIECES: usize = 4096;

#[derive(Serialize, schemars::JsonSchema)]
#[schemars(rename = "Output", description = "A piece of a stream, with U+FFFD for bytes that are not UTF-8.")]
pub(super) struct Piece {
    text: String,
}

/// `charge` is that of the request's body, and the output is added to it.
pub(super) fn stream(service: Arc<Service>, accepted: Accepted, id: Value, charge: Charge) -> Response {
    let (sender, receiver) = mpsc::channel(1);
    tokio::spawn(async move {
        let shared = Arc::new((Mutex::new((Backlog::default(), charge)), Notify::new()));
        let theirs = Arc::clone(&shared);
        let control = Control::new().on_output(move |stream, bytes| {
            let (backlog, charge) = &mut *lock(&theirs.0);
            charge.add(bytes.len());
            backlog.push(stream, bytes);
            theirs.1.notify_one();
        });
        let answer = |service: &Service, outcome: Outcome| service.buffers.hold(event("outcome", &outcome));
        let forward = async || {
            while let Ok(place) = sender.reserve().await {
                let Some(event) = lock(&shared.0).0.next_event() else { return };
                place.send(event);
            }
        };
        let follow = async {
            loop {
                forward().await;
                if tokio::time::timeout(KEEP_ALIVE, shared.1.notified()).await.is_err() {
                    let _ = sender.try_send(Bytes::from_static(b":\n\n"));
                }
            }
        };
        let last = tokio::select! {
            last = service.run(accepted, control, answer) => last,
            () = sender.closed() => return,
            () = follow => return,
        };
        lock(&shared.0).0.finish();
        forward().await;
        let _ = sender.send(last.unwrap_or_else(|refusal| event("error", &refusal.id(id)).into())).await;
    });
    let headers = [(header::CONTENT_TYPE, MEDIA_TYPE), (HeaderName::from_static("x-accel-buffering"), "no")];
    (headers, Body::from_stream(ReceiverStream::new(receiver).map(Ok::<_, Infallible>))).into_response()
}

/// JSON has no line breaks, so nothing that a program prints can end the event or start another.
fn event(name: &str, data: &impl Serialize) -> Vec<u8> {
    let mut event = format!("event: {name}\ndata: ").into_bytes();
    serde_json::to_writer(&mut event, data).expect("it is JSON");
    event.extend_from_slice(b"\n\n");
    event
}

/// Output that the client has not taken yet.
#[derive(Default)]
struct Backlog {
    pieces: VecDeque<(Stream, Vec<u8>)>,
    /// For stdout and for stderr, the start of a character whose end has not come.
    unfinished: [Vec<u8>; 2],
}

impl Backlog {
    fn push(&mut self, stream: Stream, bytes: &[u8]) {
        for bytes in bytes.chunks(MAX_EVENT_BYTES) {
            let reach = if self.pieces.len() < MAX_PIECES { 1 } else { MAX_PIECES };
            match self.pieces.iter_mut().rev().take(reach).find(|(other, _)| *other == stream) {
                Some((_, last)) if last.len() + bytes.len() <= MAX_EVENT_BYTES => {
                    last.extend_from_slice(bytes)
                }
                _ => self.pieces.push_back((stream, bytes.to_vec())),
            }
        }
    }

    /// No more will come. An empty piece marks the end of each stream.
    fn finish(&mut self) {
        self.pieces.extend([(Stream::Stdout, Vec::new()), (Stream::Stderr, Vec::new())]);
    }

    fn next_event(&mut self) -> Option<Bytes> {
        loop {
            let (stream, piece) = self.pieces.pop_front()?;
            let (name, bytes) = match stream {
                Stream::Stdout => ("stdout", &mut self.unfinished[0]),
                Stream::Stderr => ("stderr", &mut self.unfinished[1]),
            };
            bytes.extend_from_slice(&piece);
            let tail = bytes.utf8_chunks().last().map_or(0, |chunk| chunk.invalid().len());
            let whole = bytes.len() - if piece.is_empty() { 0 } else { tail };
            let text = String::from_utf8_lossy(&bytes[..whole]).into_owned();
            bytes.drain(..whole);
            if !text.is_empty() {
                return Some(event(name, &Piece { text }).into());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn alternating_streams_do_not_take_a_piece_for_each_byte() {
        let mut backlog = Backlog::default();
        for _ in 0..100_000 {
            backlog.push(Stream::Stdout, b"o");
            backlog.push(Stream::Stderr, b"e");
        }
        assert!(backlog.pieces.len() < MAX_PIECES + 10);
        let of =
            |stream| backlog.pieces.iter().filter(move |piece| piece.0 == stream).flat_map(|piece| &piece.1);
        assert!(of(Stream::Stdout).eq(&[b'o'; 100_000]) && of(Stream::Stderr).eq(&[b'e'; 100_000]));
    }
}
