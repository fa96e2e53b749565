//! `fuelbox mcp`

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clap::Args;
use fuelbox::Engine;
use fuelbox_server::{Config, serve_stdio};

use crate::flags::{SandboxFlags, parse_duration};
use crate::signals;

/// Give a language model a Python sandbox, as a Model Context Protocol server on stdin and stdout
#[derive(Args)]
#[command(after_help = "\
The policy is `agent` unless --policy names another. In a client's configuration:
  {\"mcpServers\": {\"fuelbox\": {\"command\": \"fuelbox\", \"args\": [\"mcp\", \"--notebook\"]}}}

Example:
  fuelbox mcp --notebook --mount data::/data --mount reports::/reports::rw")]
pub(crate) struct Mcp {
    /// How long a call waits for the first install to finish, before the model is told to call again
    #[arg(long, value_name = "SECONDS", default_value = "45", value_parser = parse_duration)]
    install_wait: Duration,
    #[command(flatten)]
    agent: AgentFlags,
    #[command(flatten)]
    sandbox: SandboxFlags,
}

// The flags that `mcp` and `serve` share.
#[derive(Args)]
pub(crate) struct AgentFlags {
    /// Give MCP clients a notebook: the last expression is shown, and there are tools to list files and run a shell
    #[arg(long)]
    notebook: bool,
    /// Let programs call the tools of the MCP servers in this file, which has {"mcpServers": {…}}
    #[arg(long, value_name = "FILE")]
    connect: Option<PathBuf>,
    /// How long one run may wait for its tools in all. Its timeout stands still meanwhile
    #[arg(long, value_name = "SECONDS", default_value = "300", value_parser = parse_duration)]
    tool_wait: Duration,
}

impl AgentFlags {
    pub(crate) fn apply_to(self, config: &mut Config) {
        config.notebook = self.notebook;
        config.connect = self.connect;
        config.tool_wait = self.tool_wait;
    }
}

impl Mcp {
    pub(crate) fn run(self, engine: &Engine) -> Result<i32> {
        let mut config = Config::default();
        config.mcp_options = self.sandbox.options("agent")?;
        config.install_wait = self.install_wait;
        self.agent.apply_to(&mut config);
        signals::serve(async |shutdown| Ok(serve_stdio(engine.clone(), config, shutdown).await?))
    }
}
