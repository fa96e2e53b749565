//! What the operator decides.

use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use fuelbox::{Options, Policy};

/// The settings of a server. Start from the default, and set fields.
#[derive(Clone)]
#[non_exhaustive]
pub struct Config {
    /// What HTTP requests are granted. Its policy is a ceiling, whatever policy a request names.
    pub options: Options,
    /// What a model's code is granted. By default that is the policy `agent`.
    pub mcp_options: Options,
    /// Where to listen. Any address but loopback needs a `token`.
    pub listen: SocketAddr,
    /// The bearer token that requests must carry.
    pub token: Option<String>,
    /// Names that `Host` and `Origin` may have, besides the server's own.
    pub allowed_hosts: Vec<String>,
    /// How many programs run at once: by default, one for each core.
    pub jobs: usize,
    /// How many more may wait.
    pub queue: usize,
    /// The most that the memory and disk limits of running programs, and what sessions hold, may add up to. By
    /// default 4 GB, or 512 MB a job if that is more.
    pub memory_mb: Option<u64>,
    /// How many sessions may be open.
    pub max_sessions: usize,
    /// How long a session lasts without being used.
    pub session_idle: Duration,
    /// The largest request.
    pub max_body_bytes: usize,
    /// How long work may go on after [`Shutdown::drain`](crate::Shutdown::drain).
    pub drain: Duration,
    /// How long a model's call waits for the runtime to be installed, before it is told to call again.
    pub install_wait: Duration,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            options: Options::new(),
            mcp_options: Options::new().policy(Policy::named("agent").expect("it is built in")),
            listen: (Ipv4Addr::LOCALHOST, 8750).into(),
            token: None,
            allowed_hosts: Vec::new(),
            jobs: std::thread::available_parallelism().map_or(1, usize::from),
            queue: 256,
            memory_mb: None,
            max_sessions: 64,
            session_idle: Duration::from_secs(30 * 60),
            max_body_bytes: 32 << 20,
            drain: Duration::from_secs(25),
            install_wait: Duration::from_secs(45),
        }
    }
}

impl Config {
    pub(crate) fn total_memory_mb(&self) -> u64 {
        self.memory_mb.unwrap_or((self.jobs as u64 * 512).max(4096))
    }
}
