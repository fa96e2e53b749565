//! Reads a request's body, within the limits of size, nesting and time.

use std::time::Duration;

use axum::body::{Body, HttpBody};
use fuelbox_json::{BYTES_PER_NODE, CONTAINER_NODES, Meter};
use serde_json::Value;
use tokio_stream::StreamExt;

use crate::api_error::{ApiError, ErrorType};
use crate::buffer_budget::BufferCharge;
use crate::service::{Service, run_blocking};

pub(super) const MAX_DEPTH: usize = 120;
/// The number of JSON values is limited too, because one may take two bytes as text and many times that once parsed.
pub(super) const MAX_VALUES: usize = 1_000_000;
/// A body's text is in memory twice: as it arrived and as strings, and later as strings and as the guest's job.
const COPIES_OF_TEXT: usize = 2;
const READ_TIMEOUT: Duration = Duration::from_secs(60);
/// A longer body is parsed on a blocking thread, so that it does not hold up other clients.
const MAX_INLINE_PARSE_BYTES: usize = 128 << 10;

/// Reads a whole body. The charge covers its bytes and the JSON values that they will become, so the caller should
/// keep it for as long as the parsed body lives. Without `max_values`, the body is raw bytes and not JSON.
pub(super) async fn read_body(
    service: &Service,
    body: Body,
    max_values: Option<usize>,
) -> Result<(Vec<u8>, BufferCharge), ApiError> {
    let max_bytes = service.config.max_body_bytes;
    let too_large = || {
        let message =
            format!("the body is over {max_bytes} bytes; send less, or raise the server's --max-body");
        ApiError::new(ErrorType::TooLarge, message)
    };
    if body.size_hint().lower() > max_bytes as u64 {
        return Err(too_large());
    }
    let read = async {
        let mut bytes = Vec::new();
        let mut charge = service.buffer_budget.charge(0);
        let mut scanner = max_values.map(|max_values| JsonScanner { max_values, ..JsonScanner::default() });
        let mut chunks = body.into_data_stream();
        while let Some(chunk) = chunks.next().await {
            let chunk = chunk.map_err(|error| {
                ApiError::new(ErrorType::InvalidRequest, format!("the body broke off: {error}"))
            })?;
            if bytes.len() + chunk.len() > max_bytes {
                return Err(too_large());
            }
            let nodes = scanner.as_mut().map_or(Ok(0), |scanner| scanner.scan(&chunk))?;
            charge.add(COPIES_OF_TEXT * chunk.len() + BYTES_PER_NODE * nodes);
            service.check_memory()?;
            bytes.extend_from_slice(&chunk);
        }
        Ok((bytes, charge))
    };
    let timed_out = |_| {
        ApiError::new(ErrorType::RequestTimeout, format!("the body did not arrive within {READ_TIMEOUT:?}"))
    };
    tokio::time::timeout(READ_TIMEOUT, read).await.map_err(timed_out)?
}

/// Reads a body as JSON, whatever its `Content-Type`, and hands it to `convert`. An empty body is `{}`.
pub(super) async fn read_json<T: Send + 'static>(
    service: &Service,
    body: Body,
    convert: fn(Value) -> Result<T, ApiError>,
) -> Result<(T, BufferCharge), ApiError> {
    let (bytes, charge) = read_body(service, body, Some(MAX_VALUES)).await?;
    let is_small = bytes.len() <= MAX_INLINE_PARSE_BYTES;
    let parse_and_convert = move || convert(parse(bytes)?);
    let converted = if is_small { parse_and_convert()? } else { run_blocking(parse_and_convert).await? };
    Ok((converted, charge))
}

fn parse(bytes: Vec<u8>) -> Result<Value, ApiError> {
    if bytes.is_empty() {
        return Ok(Value::Object(Default::default()));
    }
    if fuelbox_text::is_utf16(&bytes) {
        return Err(ApiError::new(ErrorType::InvalidRequest, "the body looks like UTF-16; send it as UTF-8"));
    }
    fuelbox_json::parse(fuelbox_text::strip_bom_bytes(&bytes), &mut Meter::unlimited()).map_err(|error| {
        ApiError::new(ErrorType::InvalidRequest, format!("the body is not valid JSON: {error}"))
    })
}

/// Tracks the nesting depth of JSON and counts its values as the bytes arrive, before anything is allocated for them.
#[derive(Default)]
struct JsonScanner {
    depth: usize,
    values: usize,
    max_values: usize,
    in_string: bool,
    escaped: bool,
}

impl JsonScanner {
    /// Returns about how many nodes the chunk adds to the tree.
    fn scan(&mut self, chunk: &[u8]) -> Result<usize, ApiError> {
        let mut nodes = 0;
        for byte in chunk {
            match byte {
                _ if self.escaped => self.escaped = false,
                b'"' => self.in_string = !self.in_string,
                b'\\' => self.escaped = true,
                _ if self.in_string => {}
                b'[' | b'{' if self.depth == MAX_DEPTH => {
                    let message = format!("the body is nested more than {MAX_DEPTH} deep; flatten it");
                    return Err(ApiError::new(ErrorType::InvalidRequest, message));
                }
                b'[' | b'{' => {
                    self.depth += 1;
                    self.values += 1;
                    nodes += CONTAINER_NODES as usize;
                }
                b']' | b'}' => self.depth = self.depth.saturating_sub(1),
                b',' => {
                    self.values += 1;
                    nodes += 1;
                }
                b':' => nodes += 1,
                _ => {}
            }
        }
        let max_values = self.max_values;
        if self.values > max_values {
            let message =
                format!("the body has over {max_values} values; pass large data in `files` or `stdin`");
            return Err(ApiError::new(ErrorType::TooLarge, message));
        }
        Ok(nodes)
    }
}
