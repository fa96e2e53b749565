//! One client's side of the protocol: what it is told, and how a call is followed and cancelled.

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

use super::tools;
use super::warmup::Warmup;
use crate::lock;
use crate::refusal::{Refusal, shorten};
use crate::service::Service;
use crate::sessions::Kept;

const PROGRESS_INTERVAL: Duration = Duration::from_secs(1);

/// What all conversations share.
pub(super) struct Host {
    pub(super) service: Arc<Service>,
    pub(super) options: Arc<Options>,
    pub(super) execute: ExecuteCode,
    pub(super) warmup: Warmup,
    tools: Vec<Tool>,
    versions: &'static [ProtocolVersion],
}

impl Host {
    pub(super) fn new(service: &Arc<Service>, versions: &'static [ProtocolVersion]) -> Arc<Self> {
        let options = Arc::new(service.config.mcp_options.clone().ceiling(true));
        let execute = ExecuteCode::new(options.effective_policy()).stateful();
        Arc::new(Self {
            service: Arc::clone(service),
            warmup: Warmup::new(service.engine.clone(), Arc::clone(&options)),
            tools: tools::definitions(&execute, &options),
            options,
            execute,
            versions,
        })
    }
}

pub(super) struct Conversation {
    pub(super) host: Arc<Host>,
    /// Nothing until a call needs it.
    pub(super) session: Mutex<Option<Arc<Kept>>>,
    /// Calls take turns, the ones that run no code too.
    turn: tokio::sync::Mutex<()>,
}

impl Conversation {
    pub(super) fn new(host: Arc<Host>) -> Self {
        Self { host, session: Mutex::default(), turn: Default::default() }
    }

    /// Tells a client that asked for progress that its call goes on. It never ends.
    async fn report_progress(&self, context: &RequestContext<RoleServer>) -> std::convert::Infallible {
        let Some(token) = context.meta.get_progress_token() else { return std::future::pending().await };
        let started = Instant::now();
        loop {
            tokio::time::sleep(PROGRESS_INTERVAL).await;
            let seconds = started.elapsed().as_secs_f64();
            let doing = if self.host.warmup.is_under_way() { "Installing the sandbox" } else { "Running" };
            let progress = ProgressNotificationParam::new(token.clone(), seconds);
            let _ = context
                .peer
                .notify_progress(progress.with_message(format!("{doing} ({seconds:.0} s)")))
                .await;
        }
    }
}

impl Drop for Conversation {
    fn drop(&mut self) {
        lock(&self.session).iter().for_each(|kept| kept.cancel.cancel());
    }
}

impl ServerHandler for Conversation {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("fuelbox", env!("CARGO_PKG_VERSION")).with_title("Fuelbox"))
            .with_instructions("A Python sandbox for calculating, analysing data and drawing plots. Start with execute_code.")
    }

    fn supported_protocol_versions(&self) -> Cow<'static, [ProtocolVersion]> {
        self.host.versions.into()
    }

    async fn on_initialized(&self, _: NotificationContext<RoleServer>) {
        self.host.warmup.start();
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.host.tools.clone()))
    }

    fn get_tool(&self, name: &str) -> Option<Tool> {
        self.host.tools.iter().find(|tool| tool.name == name).cloned()
    }

    /// Whatever a model could put right is a result with `isError`, since clients do not show it protocol errors.
    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let Some(tool) = self.host.tools.iter().find(|tool| tool.name == call.name) else {
            let known: Vec<_> = self.host.tools.iter().map(|tool| &*tool.name).collect();
            let why = format!("there is no tool `{}`. Known: {}", shorten(&call.name), known.join(", "));
            return Err(ErrorData::invalid_params(why, None));
        };
        let answer = async {
            let ticket = self.host.service.admission.ticket()?;
            let _turn = self.turn.lock().await;
            drop(ticket);
            self.call(&tool.name, call.arguments.unwrap_or_default()).await
        };
        let result = tokio::select! {
            result = answer => result,
            () = context.ct.cancelled() => return Err(ErrorData::internal_error("the call was cancelled", None)),
            never = self.report_progress(&context) => match never {},
        };
        let explain =
            |refusal: Refusal| CallToolResult::error(vec![ContentBlock::text(refusal.engine_error.message)]);
        Ok(result.unwrap_or_else(explain).into())
    }
}
