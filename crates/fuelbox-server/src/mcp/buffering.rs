//! Charges the results that the HTTP transport keeps in memory to the buffer budget.

use std::io;

use axum::http::request::Parts;
use rmcp::RoleServer;
use rmcp::model::CallToolResult;
use rmcp::service::RequestContext;

use crate::buffer_budget::{BufferBudget, SharedCharge};
use crate::mcp_clients::RESUME_WINDOW;
use crate::sync::lock;

/// Charges for both copies of a result: the one that is being sent, and the one that is kept for a client that resumes.
pub(super) fn charge_result(
    budget: &BufferBudget,
    context: &RequestContext<RoleServer>,
    result: &CallToolResult,
) {
    let http = context.extensions.get::<Parts>();
    let Some(until_sent) = http.and_then(|parts| parts.extensions.get::<SharedCharge>()) else { return };
    let mut length = Length(0);
    serde_json::to_writer(&mut length, result).expect("a result serializes to JSON");
    lock(until_sent).add(length.0);
    let kept = budget.charge(length.0);
    tokio::spawn(async move {
        tokio::time::sleep(RESUME_WINDOW).await;
        drop(kept);
    });
}

/// Counts the bytes that are written to it.
struct Length(usize);

impl io::Write for Length {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0 += bytes.len();
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
