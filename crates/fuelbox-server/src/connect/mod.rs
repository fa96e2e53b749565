//! Connects to other MCP servers, and makes their tools into tools of the sandbox.

mod file;
mod results;
mod transport;

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::Duration;

use fuelbox::{CallStyle, FunctionError, Tool, Tools};
use rmcp::model::{self, CallToolRequestParams};
use rmcp::service::RunningService;
use rmcp::{Peer, RoleClient};
use tokio::task::JoinSet;

use crate::admission::Loan;
use crate::config::Config;
use crate::error::Error;
use crate::sync::lock;

/// How long a server has to start and to list its tools. `npx` and `uvx` may first have to download it.
const START_TIMEOUT: Duration = Duration::from_secs(60);

type Client = RunningService<RoleClient, ()>;

#[derive(Default)]
pub(crate) struct Connections {
    clients: Mutex<Vec<Client>>,
    /// The tools of all the servers, if any are connected.
    pub(crate) tools: Option<Tools>,
}

impl Connections {
    /// Connects to every server of [`Config::connect`], all at once. It is an error if one of them fails.
    pub(crate) async fn open(config: &Config) -> Result<Self, Error> {
        let Some(path) = &config.connect else { return Ok(Self::default()) };
        let mut attempts = JoinSet::new();
        for (name, entry) in file::read(path)? {
            attempts.spawn(async move {
                let late = |_| format!("it did not list its tools within {} s", START_TIMEOUT.as_secs());
                let opened =
                    tokio::time::timeout(START_TIMEOUT, open_one(entry)).await.map_err(late).flatten();
                opened.map(|opened| (name.clone(), opened)).map_err(|problem| Error::Connect(name, problem))
            });
        }
        let servers: BTreeMap<_, _> = attempts.join_all().await.into_iter().collect::<Result<_, _>>()?;

        let all_names: Vec<_> = servers.values().flat_map(|(_, tools)| tools).map(usable_name).collect();
        let mut tools = Vec::new();
        for (server, (client, listed)) in &servers {
            for tool in listed {
                let mut name = usable_name(tool);
                if all_names.iter().filter(|other| **other == name).count() > 1 {
                    name = Tool::usable_name(&format!("{server}_{}", tool.name));
                }
                tools.push(forwarded(name, tool, client.peer().clone(), config.tool_wait));
            }
        }
        let tools = Tools::new(tools).and_then(|tools| tools.wait_s(config.tool_wait.as_secs_f64()));
        let tools = tools.map_err(|error| Error::Invalid(format!("{}: {error}", path.display())))?;
        Ok(Self {
            clients: Mutex::new(servers.into_values().map(|(client, _)| client).collect()),
            tools: Some(tools),
        })
    }

    /// Ends the connections, and the servers that were started for them.
    pub(crate) async fn close(&self) {
        let clients = std::mem::take(&mut *lock(&self.clients));
        clients.into_iter().map(Client::cancel).collect::<JoinSet<_>>().join_all().await;
    }
}

async fn open_one(entry: file::Entry) -> Result<(Client, Vec<model::Tool>), String> {
    let client = transport::connect(entry).await?;
    let has_tools = client.peer_info().is_none_or(|info| info.capabilities.tools.is_some());
    let tools = if has_tools { client.list_all_tools().await } else { Ok(Vec::new()) };
    Ok((client, tools.map_err(|error| format!("it did not list its tools: {error}"))?))
}

fn usable_name(tool: &model::Tool) -> String {
    Tool::usable_name(&tool.name)
}

/// A tool that passes its calls to a server. It gives up on one only when its program surely has.
fn forwarded(name: String, listed: &model::Tool, peer: Peer<RoleClient>, wait: Duration) -> Tool {
    let runtime = tokio::runtime::Handle::current();
    let own_name = listed.name.clone();
    let results::Output { schema: output_schema, is_wrapped } = results::Output::of(listed);
    let tool = Tool::forwarded(name, move |call, responder| {
        let request = CallToolRequestParams::new(own_name.clone()).with_arguments(call.input());
        let (peer, loan) = (peer.clone(), Loan::of_this_job());
        runtime.spawn(async move {
            let answer = match tokio::time::timeout(wait.saturating_mul(2), peer.call_tool(request)).await {
                Ok(Ok(result)) => results::to_answer(result, is_wrapped),
                Ok(Err(error)) => Err(FunctionError::shown(format!("the tool's server failed: {error}"))),
                Err(_) => Err(FunctionError::shown("the tool's server did not answer")),
            };
            drop(loan);
            responder.send(answer);
        });
    });
    let tool = tool
        .style(CallStyle::Either)
        .description(listed.description.as_deref().unwrap_or_default())
        .input_schema(model::JsonObject::clone(&listed.input_schema).into());
    output_schema.into_iter().fold(tool, Tool::output_schema)
}
