//! The implementation of each tool.

use std::sync::Arc;

use fuelbox::{Control, Outcome, Request, SessionDefaults};
use rmcp::model::{CallToolResult, ContentBlock, JsonObject};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::handler::McpHandler;
use super::{results, tools};
use crate::api_error::{ApiError, ErrorType, truncate};
use crate::service::run_blocking;
use crate::sessions::SessionHandle;
use crate::sync::lock;

const MAX_FILE_BYTES: usize = 16 << 20;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ExecuteArgs {
    code: String,
    timeout: Option<f64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WriteArgs {
    path: String,
    text: Option<String>,
    base64: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ReadArgs {
    path: String,
}

impl McpHandler {
    /// Runs a tool. The caller has checked that `tool` is one of the four.
    pub(super) async fn call(&self, tool: &str, arguments: JsonObject) -> Result<CallToolResult, ApiError> {
        match tool {
            tools::EXECUTE_CODE => self.execute(parse_arguments(arguments)?).await,
            tools::WRITE_FILE => self.write(parse_arguments(arguments)?).await,
            tools::READ_FILE => self.read(parse_arguments(arguments)?).await,
            _ => Ok(self.reset()),
        }
    }

    fn reset(&self) -> CallToolResult {
        lock(&self.session).take();
        text_result("The sandbox is as new: it has no variables and no files.")
    }

    async fn execute(&self, ExecuteArgs { code, timeout }: ExecuteArgs) -> Result<CallToolResult, ApiError> {
        if timeout.is_some_and(|seconds| seconds <= 0.0) {
            return Err(ApiError::invalid_field("timeout", "give a number of seconds above 0"));
        }
        let tool = self.server.execute.clone();
        self.run_turn(tool.request(&code, timeout), move |outcome| results::from_outcome(&tool, outcome))
            .await
    }

    async fn write(&self, WriteArgs { path, text, base64 }: WriteArgs) -> Result<CallToolResult, ApiError> {
        let content = match (text, base64) {
            (Some(text), None) => Value::from(text),
            (None, Some(base64)) => json!({"base64": base64}),
            _ => {
                return Err(ApiError::new(
                    ErrorType::InvalidRequest,
                    "give the content either as `text` or as `base64`",
                ));
            }
        };
        let path = relative_to_workspace(&path);
        let request = Request::from_json(json!({"code": "", "files": {path: content}}))?;
        let size: usize = request.files.values().map(|content| content.len()).sum();
        let tool = self.server.execute.clone();
        let confirmation = format!("Wrote {size} bytes to /workspace/{path}.");
        let render = move |outcome: Outcome| {
            if outcome.success { text_result(confirmation) } else { results::from_outcome(&tool, outcome) }
        };
        self.run_turn(request, render).await
    }

    async fn read(&self, ReadArgs { path }: ReadArgs) -> Result<CallToolResult, ApiError> {
        let state = Arc::clone(&self.session()?.state).lock_owned().await;
        let path = relative_to_workspace(&path).to_owned();
        let service = &self.server.service;
        // This covers the largest file and its base64.
        let _charge = service.buffer_budget.charge(3 * MAX_FILE_BYTES);
        service.check_memory()?;
        let read = move || {
            state
                .session
                .read_file_up_to(&path, MAX_FILE_BYTES as u64)
                .map(|content| results::from_file(&path, content))
        };
        run_blocking(move || Ok(read()?)).await
    }

    async fn run_turn(
        &self,
        request: Request,
        render: impl FnOnce(Outcome) -> CallToolResult + Send + 'static,
    ) -> Result<CallToolResult, ApiError> {
        let service = &self.server.service;
        let request = self.server.warmup.prepare(request, service.config.install_wait).await?;
        let admitted = service.admit(request, Some(self.session()?))?;
        service.run(admitted, Control::new(), |_, outcome| Ok(render(outcome))).await
    }

    /// Returns the client's session, and opens one if there is none.
    fn session(&self) -> Result<Arc<SessionHandle>, ApiError> {
        let mut slot = lock(&self.session);
        if let Some(session) = slot.as_ref() {
            return Ok(Arc::clone(session));
        }
        let session = self.server.service.open_session(&self.server.options, SessionDefaults::default())?;
        *slot = Some(Arc::clone(&session));
        Ok(session)
    }
}

fn parse_arguments<T: DeserializeOwned>(arguments: JsonObject) -> Result<T, ApiError> {
    serde_path_to_error::deserialize(Value::Object(arguments)).map_err(|error| {
        let problem = error.inner().to_string();
        let is_about_one_key = error.path().iter().next().is_some();
        if is_about_one_key {
            ApiError::invalid_field(truncate(&error.path().to_string()), truncate(&problem))
        } else {
            ApiError::new(ErrorType::InvalidRequest, truncate(&problem))
        }
    })
}

fn relative_to_workspace(path: &str) -> &str {
    path.strip_prefix("/workspace/").unwrap_or(path)
}

fn text_result(text: impl Into<String>) -> CallToolResult {
    CallToolResult::success(vec![ContentBlock::text(text)])
}
