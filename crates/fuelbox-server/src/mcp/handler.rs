//! Handles one MCP client: lists the tools, and reports on and cancels calls to them.

use std::borrow::Cow;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use fuelbox::{ExecuteCode, Options};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ProgressNotificationParam, ProtocolVersion, ServerCapabilities, ServerConfig,
    Tool,
};
use rmcp::service::{NotificationContext, RequestContext};
use rmcp::{ErrorData, RoleServer, ServerHandler};

use super::buffering::charge_result;
use super::tools;
use super::warmup::Warmup;
use crate::api_error::{ApiError, truncate};
use crate::queue_share::QueueShare;
use crate::service::Service;
use crate::sessions::SessionHandle;
use crate::sync::lock;

const PROGRESS_INTERVAL: Duration = Duration::from_secs(1);

/// The state that the handlers of all clients share.
pub(crate) struct McpServer {
    pub(super) service: Arc<Service>,
    pub(super) options: Arc<Options>,
    pub(super) execute: ExecuteCode,
    pub(super) warmup: Warmup,
    tools: Vec<Tool>,
    versions: &'static [ProtocolVersion],
}

impl McpServer {
    pub(crate) fn new(service: &Arc<Service>, versions: &'static [ProtocolVersion]) -> Arc<Self> {
        let options = Arc::new(service.config.mcp_options.clone().ceiling(true).compact_outcome(true));
        let mut execute = ExecuteCode::for_options(&options).stateful();
        if service.config.notebook {
            execute = execute.notebook();
        }
        Arc::new(Self {
            service: Arc::clone(service),
            warmup: Warmup::new(service.engine.clone(), Arc::clone(&options)),
            tools: tools::definitions(&execute, &options, &service.config),
            options,
            execute,
            versions,
        })
    }
}

/// Serves one client. Dropping it ends the client's session, and cancels any turn that is running.
pub(crate) struct McpHandler {
    pub(super) server: Arc<McpServer>,
    /// The client's sandbox session. It is opened by the first call that needs it.
    pub(super) session: Mutex<Option<Arc<SessionHandle>>>,
    /// Makes a client's calls run one at a time, including those that run no code.
    call_lock: tokio::sync::Mutex<()>,
    /// Bounds the calls that wait for that lock.
    share: QueueShare,
}

impl McpHandler {
    pub(crate) fn new(server: Arc<McpServer>) -> Self {
        let share = QueueShare::new(server.service.config.queue);
        Self { server, session: Mutex::default(), call_lock: Default::default(), share }
    }

    /// Sends progress notifications for a call, if the client asked for them. The future never completes.
    async fn report_progress(&self, context: &RequestContext<RoleServer>) -> std::convert::Infallible {
        let Some(token) = context.meta.get_progress_token() else { return std::future::pending().await };
        let started = Instant::now();
        loop {
            tokio::time::sleep(PROGRESS_INTERVAL).await;
            let seconds = started.elapsed().as_secs_f64();
            let activity =
                if self.server.warmup.is_in_progress() { "Installing the sandbox" } else { "Running" };
            let progress = ProgressNotificationParam::new(token.clone(), seconds);
            let _ = context
                .peer
                .notify_progress(progress.with_message(format!("{activity} ({seconds:.0} s)")))
                .await;
        }
    }
}

impl Drop for McpHandler {
    fn drop(&mut self) {
        if let Some(session) = lock(&self.session).as_ref() {
            session.cancel.cancel();
        }
    }
}

impl ServerHandler for McpHandler {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("fuelbox", env!("CARGO_PKG_VERSION")).with_title("Fuelbox"))
            .with_instructions("A Python sandbox for calculating, analysing data and drawing plots. Start with execute_code.")
    }

    fn supported_protocol_versions(&self) -> Cow<'static, [ProtocolVersion]> {
        self.server.versions.into()
    }

    async fn on_initialized(&self, _: NotificationContext<RoleServer>) {
        self.server.warmup.start();
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.server.tools.clone()))
    }

    fn get_tool(&self, name: &str) -> Option<Tool> {
        self.server.tools.iter().find(|tool| tool.name == name).cloned()
    }

    /// An error that the model could correct is returned as a result with `isError`, because clients do not show
    /// protocol errors to the model.
    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let Some(tool) = self.server.tools.iter().find(|tool| tool.name == call.name) else {
            let known: Vec<_> = self.server.tools.iter().map(|tool| &*tool.name).collect();
            let message = format!("there is no tool `{}`. Known: {}", truncate(&call.name), known.join(", "));
            return Err(ErrorData::invalid_params(message, None));
        };
        let run_call = async {
            // A call holds a queue permit while it waits for earlier ones, which bounds the number that can wait.
            let permit = self.server.service.admission.try_acquire()?;
            let _share = self.share.try_acquire()?;
            let _call_guard = self.call_lock.lock().await;
            drop(permit);
            self.call(&tool.name, call.arguments.unwrap_or_default()).await
        };
        let result = tokio::select! {
            result = run_call => result,
            () = context.ct.cancelled() => return Err(ErrorData::internal_error("the call was cancelled", None)),
            never = self.report_progress(&context) => match never {},
        };
        let error_result =
            |error: ApiError| CallToolResult::error(vec![ContentBlock::text(error.engine_error.message)]);
        let result = result.unwrap_or_else(error_result);
        charge_result(&self.server.service.buffer_budget, &context, &result);
        Ok(result.into())
    }
}
