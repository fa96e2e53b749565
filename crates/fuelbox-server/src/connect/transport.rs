//! Opens the connection to one MCP server, on the pipes of a new process or over streamable HTTP.

use axum::http::{HeaderName, HeaderValue};
use rmcp::ServiceExt;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{StreamableHttpClientTransport, TokioChildProcess, which_command};

use super::Client;
use super::file::Entry;

/// This server's own secrets, which a server that it starts has no use for.
const WITHHELD: [&str; 2] = ["FUELBOX_TOKEN", "FUELBOX_DATABASE_URL"];

/// The error is the end of a sentence about the server.
pub(super) async fn connect(entry: Entry) -> Result<Client, String> {
    let connected = match (&entry.command, &entry.url) {
        (Some(program), _) => {
            let cannot_start =
                |error| format!("`{program}` could not be started: {error}; give its full path");
            // On Windows, this finds `npx.cmd` for `npx`.
            let mut command = which_command(program).map_err(cannot_start)?;
            for name in WITHHELD {
                command.env_remove(name);
            }
            command.args(&entry.args).envs(&entry.env);
            if let Some(folder) = &entry.cwd {
                command.current_dir(folder);
            }
            ().serve(TokioChildProcess::new(command).map_err(cannot_start)?).await
        }
        (_, Some(_)) if entry.transport.eq_ignore_ascii_case("sse") => {
            return Err(
                "it uses the old transport `sse`; give the URL of its streamable HTTP endpoint".to_owned()
            );
        }
        (_, Some(url)) => {
            let header = |(name, value): (&String, &String)| {
                let parsed = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok());
                parsed.ok_or_else(|| format!("its header {name:?} has a character that HTTP does not allow"))
            };
            let headers = entry.headers.iter().map(header).collect::<Result<_, _>>()?;
            install_cryptography();
            let config = StreamableHttpClientTransportConfig::with_uri(url.as_str()).custom_headers(headers);
            ().serve(StreamableHttpClientTransport::from_config(config)).await
        }
        (None, None) => return Err("its entry has neither a `command` nor a `url`".to_owned()),
    };
    connected.map_err(|error| format!("the conversation did not begin: {error}"))
}

/// The HTTP client needs the process to have a provider of cryptography. If it has one already, that stays.
#[allow(deprecated, reason = "rustls deprecates it only for having no post-quantum key exchange")]
fn install_cryptography() {
    let _ = rustls::crypto::ring::default_provider().install_default();
}
