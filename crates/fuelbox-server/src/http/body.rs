//! Reads a request's body, within the limits of size, nesting and time.

use std::time::Duration;

use axum::body::{Body, HttpBody};
use serde_json::Value;
use tokio_stream::StreamExt;

use crate::buffers::Charge;
use crate::refusal::{Kind, Refusal};
use crate::service::{Service, unblock};

pub(super) const MAX_DEPTH: usize = 120;
/// Parsed, a value takes many times the two bytes that it may take in the text.
pub(super) const MAX_VALUES: usize = 1_000_000;
const PATIENCE: Duration = Duration::from_secs(60);
/// A longer body is parsed where that holds up no other client.
const QUICK_BYTES: usize = 128 << 10;

/// The body, and what it counts for while it is held in parsed form.
pub(crate) async fn read_body(service: &Service, body: Body) -> Result<(Vec<u8>, Charge), Refusal> {
    let most = service.config.max_body_bytes;
    let too_large = || {
        let why = format!("the body is over {most} bytes; send less, or raise the server's --max-body");
        Kind::TooLarge.because(why)
    };
    if body.size_hint().lower() > most as u64 {
        return Err(too_large());
    }
    let read = async {
        let (mut bytes, mut charge, mut shape) = (Vec::new(), service.buffers.charge(0), Shape::default());
        let mut chunks = body.into_data_stream();
        while let Some(chunk) = chunks.next().await {
            let chunk = chunk
                .map_err(|error| Kind::InvalidRequest.because(format!("the body broke off: {error}")))?;
            if bytes.len() + chunk.len() > most {
                return Err(too_large());
            }
            charge.add(chunk.len() + shape.scan(&chunk)? * size_of::<Value>());
            service.buffers.check()?;
            bytes.extend_from_slice(&chunk);
        }
        Ok((bytes, charge))
    };
    let slow = |_| Kind::RequestTimeout.because(format!("the body did not arrive within {PATIENCE:?}"));
    tokio::time::timeout(PATIENCE, read).await.map_err(slow)?
}

/// Reads a body as JSON, whatever its `Content-Type`, and hands it to `convert`. An empty body is `{}`.
pub(super) async fn read_json<T: Send + 'static>(
    service: &Service,
    body: Body,
    convert: fn(Value) -> Result<T, Refusal>,
) -> Result<(T, Charge), Refusal> {
    let (bytes, charge) = read_body(service, body).await?;
    let quick = bytes.len() <= QUICK_BYTES;
    let read = move || convert(parse(&bytes)?);
    Ok((if quick { read() } else { unblock(read).await }?, charge))
}

fn parse(bytes: &[u8]) -> Result<Value, Refusal> {
    match bytes {
        [] => Ok(Value::Object(Default::default())),
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [_, 0, ..] => {
            Err(Kind::InvalidRequest.because("the body looks like UTF-16; send it as UTF-8"))
        }
        [0xef, 0xbb, 0xbf, json @ ..] | json => serde_json::from_slice(json)
            .map_err(|error| Kind::InvalidRequest.because(format!("the body is not valid JSON: {error}"))),
    }
}

/// Follows the nesting of JSON and counts its values, before anything is allocated for them.
#[derive(Default)]
struct Shape {
    depth: usize,
    values: usize,
    in_string: bool,
    escaped: bool,
}

impl Shape {
    /// Returns how many values the chunk adds.
    fn scan(&mut self, chunk: &[u8]) -> Result<usize, Refusal> {
        let before = self.values;
        for byte in chunk {
            match byte {
                _ if self.escaped => self.escaped = false,
                b'"' => self.in_string = !self.in_string,
                b'\\' => self.escaped = true,
                _ if self.in_string => {}
                b'[' | b'{' if self.depth == MAX_DEPTH => {
                    let why = format!("the body is nested more than {MAX_DEPTH} deep; flatten it");
                    return Err(Kind::InvalidRequest.because(why));
                }
                b'[' | b'{' => (self.depth, self.values) = (self.depth + 1, self.values + 1),
                b']' | b'}' => self.depth = self.depth.saturating_sub(1),
                b',' => self.values += 1,
                _ => {}
            }
        }
        if self.values > MAX_VALUES {
            let why = format!("the body has over {MAX_VALUES} values; pass large data in `files` or `stdin`");
            return Err(Kind::TooLarge.because(why));
        }
        Ok(self.values - before)
    }
}
