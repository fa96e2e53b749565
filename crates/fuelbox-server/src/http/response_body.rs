//! The body of a response that has an outcome or a file. As JSON, an outcome can take seven times what its program wrote, so a
//! large one waits for its client in a temporary file.

use std::fs::File;
use std::io::{self, BufWriter, Read, Seek};

use axum::body::{Body, Bytes};
use axum::http::{HeaderValue, header};
use axum::response::Response;
use tempfile::{SpooledData, SpooledTempFile};

use crate::api_error::{ApiError, ErrorType};
use crate::buffer_budget::BufferCharge;
use crate::service::Service;

/// A body stays in memory up to the first size, and up to the second if the buffer budget has room.
const ALWAYS_IN_MEMORY: usize = 64 << 10;
const MAX_IN_MEMORY: usize = 16 << 20;
const CHUNK_BYTES: u64 = 64 << 10;

/// It counts against one of the service's budgets until it has been sent. Iterating gives its bytes, in chunks.
pub(super) enum ResponseBody {
    InMemory(Option<Bytes>),
    InFile { file: File, length: u64, _charge: BufferCharge },
}

impl ResponseBody {
    pub(super) fn write(
        service: &Service,
        write: impl FnOnce(&mut BufWriter<SpooledTempFile>) -> io::Result<()>,
    ) -> Result<Self, ApiError> {
        let spool = || {
            let in_memory = service.buffer_budget.free_bytes().clamp(ALWAYS_IN_MEMORY, MAX_IN_MEMORY);
            let mut writer = BufWriter::new(SpooledTempFile::new(in_memory));
            write(&mut writer)?;
            io::Result::Ok(match writer.into_inner()?.into_inner() {
                SpooledData::InMemory(bytes) => {
                    service.buffer_budget.charge_response(bytes.into_inner()).into()
                }
                SpooledData::OnDisk(mut file) => {
                    let length = file.stream_position()?;
                    file.rewind()?;
                    Self::InFile { file, length, _charge: service.spool_budget.charge(length as usize) }
                }
            })
        };
        spool().map_err(|error| {
            let message = format!(
                "the request was carried out, but its large answer cannot be kept in the temporary folder: {error}"
            );
            ApiError::new(ErrorType::HostFault, message)
        })
    }

    pub(super) fn into_json_response(self) -> Response {
        self.into_response("application/json")
    }

    pub(super) fn into_response(self, media_type: &'static str) -> Response {
        let mut response = match self {
            Self::InMemory(bytes) => Response::new(Body::from(bytes.unwrap_or_default())),
            Self::InFile { length, .. } => {
                let mut response = Response::new(Body::from_stream(tokio_stream::iter(self)));
                response.headers_mut().insert(header::CONTENT_LENGTH, length.into());
                response
            }
        };
        response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(media_type));
        response
    }
}

impl From<Bytes> for ResponseBody {
    fn from(bytes: Bytes) -> Self {
        Self::InMemory(Some(bytes))
    }
}

impl Iterator for ResponseBody {
    type Item = io::Result<Bytes>;

    /// The file has just been written, so a read comes from the page cache and does not hold up the event loop.
    fn next(&mut self) -> Option<Self::Item> {
        match self {
            Self::InMemory(bytes) => bytes.take().map(Ok),
            Self::InFile { file, .. } => {
                let mut chunk = Vec::with_capacity(CHUNK_BYTES as usize);
                let read = Read::take(file, CHUNK_BYTES).read_to_end(&mut chunk);
                read.map(|count| (count > 0).then(|| chunk.into())).transpose()
            }
        }
    }
}
