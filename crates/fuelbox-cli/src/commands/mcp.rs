//! `fuelbox mcp`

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
  {\"mcpServers\": {\"fuelbox\": {\"command\": \"fuelbox\", \"args\": [\"mcp\"]}}}

Example:
  fuelbox mcp --mount data::/data --mount reports::/reports::rw")]
pub(crate) struct Mcp {
    /// How long a call waits for the first install to finish, before the model is told to call again
    #[arg(long, value_name = "SECONDS", default_value = "45", value_parser = parse_duration)]
    install_wait: Duration,
    #[command(flatten)]
    sandbox: SandboxFlags,
}

impl Mcp {
    pub(crate) fn run(self, engine: &Engine) -> Result<i32> {
        let mut config = Config::default();
        config.mcp_options = self.sandbox.options("agent")?;
        config.install_wait = self.install_wait;
        signals::serve(async |shutdown| Ok(serve_stdio(engine.clone(), config, shutdown).await?))
    }
}
