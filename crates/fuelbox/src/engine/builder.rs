//! An engine's settings.

use std::path::PathBuf;
use std::sync::Arc;

use fuelbox_metrics::Location;

use super::Engine;
use crate::cache::{Cache, Progress, Reporter, folders};
use crate::guests::Languages;
use crate::util::{Error, Result};

/// Settings for an [`Engine`], in place of those from the environment.
#[derive(Default)]
pub struct EngineBuilder {
    cache_dir: Option<PathBuf>,
    data_dir: Option<PathBuf>,
    database_url: Option<String>,
    reporter: Reporter,
}

impl EngineBuilder {
    /// The folder for guests, compiled code and images. No other user may be able to write to it.
    pub fn cache_dir(mut self, dir: impl Into<PathBuf>) -> Self {
        self.cache_dir = Some(dir.into());
        self
    }

    /// The folder for the default metrics database, and for rows that wait until another database can be reached.
    pub fn data_dir(mut self, dir: impl Into<PathBuf>) -> Self {
        self.data_dir = Some(dir.into());
        self
    }

    /// Where metrics go, in place of `FUELBOX_DATABASE_URL`.
    pub fn database_url(mut self, url: impl Into<String>) -> Self {
        self.database_url = Some(url.into());
        self
    }

    /// Calls `callback` around each slow step of installing, on the thread that does it.
    pub fn on_progress(mut self, callback: impl Fn(&Progress) + Send + Sync + 'static) -> Self {
        self.reporter = Reporter(Some(Arc::new(callback)));
        self
    }

    /// Makes the engine. Nothing is loaded or opened until it is needed.
    pub fn build(self) -> Result<Engine> {
        fuelbox_fork::watch();
        let mut cache = Cache::new(&self.cache_dir.map_or_else(folders::cache_dir, Ok)?, self.reporter);
        cache.usable = Some(|| Languages::unloaded().cache_entries());
        // A bad setting for the metrics does not keep programs from running, so its error is kept for later.
        let database = self.data_dir.map_or_else(folders::data_dir, Ok).and_then(|dir| {
            let location = match &self.database_url {
                Some(url) => Location::parse(url, &dir),
                None => Location::from_env(&dir),
            };
            location.map_err(Error::host_fault)
        });
        Ok(Engine::from_parts(cache, database))
    }
}
