//! The adapter for the user's own WebAssembly: WASI commands, and plugins.

mod command;
mod imports;
mod inspect;
mod numbers;
mod plugin;
mod rewrite;

use std::sync::LazyLock;

pub(crate) use command::Commands;
pub(crate) use inspect::check_size;
pub(crate) use plugin::WasmPlugin;

use crate::install::Cache;
use crate::sandbox::{self, Guest, Linked, Settings};
use crate::{Error, Result};

const SETTINGS: Settings = Settings { stack: 32 << 20, canonical_nans: true };
/// Compiled modules are kept up to this size in all; those compiled longest ago go first.
const CACHE_BYTES: u64 = 1 << 30;

pub(crate) fn runtime_id() -> &'static str {
    static ID: LazyLock<String> = LazyLock::new(|| sandbox::runtime_id(["wasm", fuelbox_guests::BULK]));
    &ID
}

/// Loads the module with this key. Unless the cache has its code, `module` gives it.
fn load<G: Guest>(cache: &Cache, key: &str, module: impl FnOnce() -> Result<Vec<u8>>) -> Result<Linked<G>> {
    let (cache, engine) = (cache.below("modules")?, sandbox::engine(SETTINGS)?);
    let code = sandbox::compile(&cache, &engine, "module", key, || {
        let module = module()?;
        // Another process may be trimming too.
        let _ = crate::install::trim(cache.dir()?, CACHE_BYTES);
        Ok(module)
    })?;
    Linked::load(&engine, &code, imports::link)
}

fn refusal(why: impl std::fmt::Display) -> Error {
    Error::request(format!("cannot run the module: {}", crate::strict::shorten(&why.to_string())))
}
