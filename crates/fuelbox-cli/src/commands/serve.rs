//! `fuelbox serve`

use std::net::{SocketAddr, ToSocketAddrs};
use std::time::Duration;

use anyhow::{Context, Result};
use clap::Args;
use fuelbox::Engine;
use fuelbox_server::{Config, Server};

use super::mcp::AgentFlags;
use crate::flags::{SandboxFlags, parse_duration, parse_size};
use crate::signals;

/// Serve executions and sessions over HTTP, with a dashboard at / and the Model Context Protocol at /mcp
#[derive(Args)]
#[command(after_help = "\
No request can pass the policy's max_limits or lift its rules. Limits given here apply to the requests that do not
set their own. Without --policy, the policy is `default`, and `agent` at /mcp.

Example:
  fuelbox serve &
  curl localhost:8750/v1/executions -d '{\"code\": \"print(2 + 2)\"}'")]
pub(crate) struct Serve {
    /// Where to listen. Any address but loopback needs a token
    #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:8750", value_parser = parse_address)]
    listen: SocketAddr,
    /// Require `Authorization: Bearer TOKEN`. Prefer the variable, which other users cannot see
    #[arg(long, env = "FUELBOX_TOKEN", hide_env_values = true)]
    token: Option<String>,
    /// A name under which clients reach this server, besides localhost
    #[arg(long, value_name = "NAME")]
    allow_host: Vec<String>,
    /// How many programs run at once [default: one for each core]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=4096))]
    jobs: Option<u16>,
    /// How many requests may wait to run; any more are answered with 429
    #[arg(long, value_name = "N", default_value_t = 256)]
    queue: u16,
    /// The cap on what running programs reserve for their limits, plus what sessions hold [default: 4G, or 512M a job]
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    total_memory: Option<f64>,
    /// How many sessions may be open
    #[arg(long, value_name = "N", default_value_t = 64)]
    max_sessions: u16,
    /// Delete a session that has not been used for this long
    #[arg(long, value_name = "SECONDS", default_value = "30m", value_parser = parse_duration)]
    session_idle: Duration,
    /// The largest request body
    #[arg(long, value_name = "SIZE", default_value = "32M", value_parser = parse_size)]
    max_body: f64,
    /// How long work may go on after SIGTERM or Ctrl-C, before it is cancelled
    #[arg(long, value_name = "SECONDS", default_value = "25", value_parser = parse_duration)]
    drain: Duration,
    #[command(flatten)]
    agent: AgentFlags,
    #[command(flatten)]
    sandbox: SandboxFlags,
}

impl Serve {
    pub(crate) fn run(self, engine: &Engine) -> Result<i32> {
        let mut config = Config::default();
        config.options = self.sandbox.options("default")?;
        config.mcp_options = self.sandbox.options("agent")?;
        config.listen = self.listen;
        config.token = self.token;
        config.allowed_hosts = self.allow_host;
        config.jobs = self.jobs.map_or(config.jobs, usize::from);
        config.queue = self.queue.into();
        config.memory_mb = self.total_memory.map(|bytes| bytes as u64 >> 20);
        config.owns_process = true;
        config.max_sessions = self.max_sessions.into();
        config.session_idle = self.session_idle;
        config.max_body_bytes = self.max_body as usize;
        config.drain = self.drain;
        self.agent.apply_to(&mut config);
        signals::serve(async |shutdown| {
            Server::bind(engine.clone(), config).await?.run(shutdown).await;
            Ok(())
        })
    }
}

/// Resolves `HOST:PORT`. If the host has several addresses, an IPv4 one is preferred.
fn parse_address(text: &str) -> Result<SocketAddr> {
    let found = text.to_socket_addrs().ok().and_then(|all| all.min_by_key(SocketAddr::is_ipv6));
    found.context("give an address and a port, such as 127.0.0.1:8750 or [::1]:8750")
}
