//! Reads the file that lists MCP servers. It is in the form that clients use, so keys for other programs are ignored.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::error::Error;

const MAX_BYTES: u64 = 16 << 20;
const EXAMPLE: &str = r#"{"mcpServers": {"NAME": {"command": "PROGRAM", "args": []}}}"#;
/// The files that this process's ancestors have connected with, as a list of paths. A server gets it with one more.
const ANCESTORS: &str = "FUELBOX_CONNECTED_WITH";

#[derive(Deserialize)]
struct File {
    /// VS Code calls it `servers`.
    #[serde(rename = "mcpServers", alias = "servers")]
    servers: BTreeMap<String, Entry>,
}

/// One server: a program to start, or the URL of one that is running.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Entry {
    pub(super) command: Option<String>,
    pub(super) args: Vec<String>,
    pub(super) env: BTreeMap<String, String>,
    pub(super) cwd: Option<PathBuf>,
    #[serde(alias = "serverUrl", alias = "httpUrl")]
    pub(super) url: Option<String>,
    pub(super) headers: BTreeMap<String, String>,
    #[serde(rename = "type")]
    pub(super) transport: String,
    disabled: bool,
}

/// The servers to connect to. A client's own file lists this very server too, which is left out.
pub(super) fn read(path: &Path) -> Result<BTreeMap<String, Entry>, Error> {
    let invalid =
        |problem: String| Error::Invalid(format!("cannot use {} for --connect: {problem}", path.display()));
    let text = fuelbox_text::read_settings(path, MAX_BYTES).map_err(|error| invalid(error.to_string()))?;
    let file: File = serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(&text))
        .map_err(|error| invalid(format!("{error}; it should look like {EXAMPLE}")))?;

    let own = path.canonicalize().map_err(|error| invalid(error.to_string()))?;
    let mut ancestors: Vec<_> = std::env::var_os(ANCESTORS).iter().flat_map(std::env::split_paths).collect();
    if ancestors.contains(&own) {
        return Err(invalid("it starts this server again; take that entry out".to_owned()));
    }
    let is_own = |arg: &String| {
        Path::new(arg.trim_start_matches("--connect=")).canonicalize().is_ok_and(|path| path == own)
    };
    let is_this_server = |entry: &Entry| {
        entry.args.iter().any(|arg| arg.starts_with("--connect")) && entry.args.iter().any(is_own)
    };
    let mut servers = file.servers;
    servers.retain(|_, entry| !entry.disabled && !is_this_server(entry));

    ancestors.push(own.clone());
    let ancestors = std::env::join_paths(ancestors).unwrap_or_default().to_string_lossy().into_owned();
    for (name, entry) in &mut servers {
        let texts = entry.command.iter_mut().chain(&mut entry.url).chain(&mut entry.args);
        for text in texts.chain(entry.env.values_mut()).chain(entry.headers.values_mut()) {
            *text = expand(text).map_err(|problem| Error::Connect(name.clone(), problem))?;
        }
        entry.env.insert(ANCESTORS.to_owned(), ancestors.clone());
    }
    Ok(servers)
}

/// Replaces `${NAME}`, `${env:NAME}` and `${NAME:-DEFAULT}` with environment variables, as clients do.
fn expand(mut text: &str) -> Result<String, String> {
    let mut expanded = String::new();
    while let Some((before, (inside, after))) =
        text.split_once("${").and_then(|(before, rest)| Some((before, rest.split_once('}')?)))
    {
        let (name, default) =
            inside.split_once(":-").map_or((inside, None), |(name, default)| (name, Some(default)));
        let name = name.strip_prefix("env:").unwrap_or(name);
        let value = std::env::var(name).ok().or(default.map(str::to_owned));
        expanded += before;
        expanded += &value
            .ok_or_else(|| format!("its entry needs the environment variable {name}, which is not set"))?;
        text = after;
    }
    Ok(expanded + text)
}
