//! The MCP clients that reach the server over HTTP. Many never say that they have gone, so when the server is full, the
//! one that has been away for longest makes room.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::streamable_http_server::session::{SessionId, SessionManager};

use crate::config::Config;
use crate::sync::lock;

/// How long the transport keeps a result, for a client whose connection broke. Clients reconnect after three seconds.
pub(crate) const RESUME_WINDOW: Duration = Duration::from_secs(10);

pub(crate) struct McpClients {
    pub(crate) manager: Arc<LocalSessionManager>,
    /// When each client's last request ended. Each request that is still open holds a [`Presence`] with it.
    last_seen: Mutex<HashMap<SessionId, Arc<Mutex<Instant>>>>,
}

/// Keeps a client from being evicted, for as long as it has a request or a stream open.
pub(crate) struct Presence(Arc<Mutex<Instant>>);

impl Drop for Presence {
    fn drop(&mut self) {
        *lock(&self.0) = Instant::now();
    }
}

impl McpClients {
    pub(crate) fn new(config: &Config) -> Self {
        let mut manager = LocalSessionManager::default();
        manager.session_config.keep_alive = Some(config.session_idle);
        manager.session_config.completed_cache_ttl = RESUME_WINDOW;
        Self { manager: Arc::new(manager), last_seen: Mutex::default() }
    }

    pub(crate) async fn count(&self) -> usize {
        self.manager.sessions.read().await.len()
    }

    /// Notes a client that has just been given this id, and forgets those whose sessions have ended.
    pub(crate) async fn register(&self, id: &str) -> Presence {
        let sessions = self.manager.sessions.read().await;
        let mut last_seen = lock(&self.last_seen);
        last_seen.retain(|id, _| sessions.contains_key(id));
        Presence(Arc::clone(
            last_seen.entry(id.into()).or_insert_with(|| Arc::new(Mutex::new(Instant::now()))),
        ))
    }

    pub(crate) fn presence(&self, id: &str) -> Option<Presence> {
        lock(&self.last_seen).get(id).cloned().map(Presence)
    }

    /// Ends the session of the client that has been away for longest. Returns false if all are connected.
    pub(crate) async fn evict_idle(&self) -> bool {
        let id = {
            let sessions = self.manager.sessions.read().await;
            let mut last_seen = lock(&self.last_seen);
            let away = last_seen
                .iter()
                .filter(|(id, seen)| Arc::strong_count(seen) == 1 && sessions.contains_key(*id));
            let Some(id) = away.min_by_key(|(_, seen)| *lock(seen)).map(|(id, _)| id.clone()) else {
                return false;
            };
            last_seen.remove(&id);
            id
        };
        tracing::info!("ended the session of an idle MCP client, to make room for another");
        let _ = self.manager.close_session(&id).await;
        true
    }
}
