//! Errors that stop a server, as opposed to those that fail one request.

use std::io;
use std::net::SocketAddr;

/// Why a server could not start, or could not go on.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The address is open to other machines, and there is no token.
    #[error(
        "{0} is open to other machines, so it needs a token; set FUELBOX_TOKEN to a long random secret, or listen \
         on 127.0.0.1"
    )]
    TokenNeeded(SocketAddr),

    /// A setting cannot be used.
    #[error("{0}")]
    Invalid(String),

    /// The address cannot be bound.
    #[error("cannot listen on {0}: {1}; choose another address or port with --listen")]
    Listen(SocketAddr, io::Error),

    /// The operating system could not start a worker thread.
    #[error("cannot start a thread for each job: {0}; ask for fewer with --jobs")]
    Threads(io::Error),

    /// One of the MCP servers whose tools are to be offered cannot be used.
    #[error("cannot connect to the MCP server `{0}`: {1}")]
    Connect(String, String),

    /// The peer on stdin and stdout did not complete MCP's handshake.
    #[error("the conversation did not begin: {0}; this command is for an MCP client to start")]
    Handshake(String),
}
