//! The server's settings.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::time::Duration;

use fuelbox::{Options, Policy};

/// The settings of a server. Start from the default, and set fields.
#[derive(Clone)]
#[non_exhaustive]
pub struct Config {
    /// Options for HTTP requests. Their policy caps what a request may ask for, even one that names another policy.
    pub options: Options,
    /// Options for code that a language model runs over MCP. By default they have the policy `agent`.
    pub mcp_options: Options,
    /// The address to listen on. Any address but loopback needs a `token`.
    pub listen: SocketAddr,
    /// The bearer token that requests must carry.
    pub token: Option<String>,
    /// Host names that the `Host` and `Origin` headers may have, besides the server's own.
    pub allowed_hosts: Vec<String>,
    /// How many programs run at once. The default is one for each core.
    pub jobs: usize,
    /// How many requests may wait to run. Any more are answered with 429.
    pub queue: usize,
    /// The cap on what running programs reserve for their limits, plus the memory that sessions hold. The default
    /// is 4 GB, or 512 MB a job if that is more.
    pub memory_mb: Option<u64>,
    /// Whether the server has the process to itself. If so, on Linux it cancels programs whose native stacks and
    /// written library pages would take the process past 1.25 times `memory_mb` plus 640 MB.
    pub owns_process: bool,
    /// How many sessions may be open.
    pub max_sessions: usize,
    /// How long a session may go unused before it is deleted.
    pub session_idle: Duration,
    /// The size limit of a request's body.
    pub max_body_bytes: usize,
    /// How long requests in flight get to finish after `Shutdown::drain`, before they are cancelled.
    pub drain: Duration,
    /// How long an MCP tool call waits for the runtime to be installed, before the model is told to call again.
    pub install_wait: Duration,
    /// Whether MCP offers a notebook: each call is a cell, there are tools to list files and to run a shell command, and
    /// results have no structured content.
    pub notebook: bool,
    /// A file that lists other MCP servers, as `{"mcpServers": {…}}`. Every program gets their tools.
    pub connect: Option<PathBuf>,
    /// How long one run may wait for those tools, and for the tools of its HTTP client.
    pub tool_wait: Duration,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            options: Options::new(),
            mcp_options: Options::new().policy(Policy::named("agent").expect("the policy is built in")),
            listen: (Ipv4Addr::LOCALHOST, 8750).into(),
            token: None,
            allowed_hosts: Vec::new(),
            jobs: std::thread::available_parallelism().map_or(1, usize::from),
            queue: 256,
            memory_mb: None,
            owns_process: false,
            max_sessions: 64,
            session_idle: Duration::from_secs(30 * 60),
            max_body_bytes: 32 << 20,
            drain: Duration::from_secs(25),
            install_wait: Duration::from_secs(45),
            notebook: false,
            connect: None,
            tool_wait: Duration::from_secs(300),
        }
    }
}

impl Config {
    pub(crate) fn total_memory_mb(&self) -> u64 {
        self.memory_mb.unwrap_or((self.jobs as u64 * 512).max(4096))
    }
}
