//! One engine for all tests, with the user's cache and a database of its own.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use fuelbox::{Engine, Outcome, Request};
use serde_json::Value;

pub(crate) fn engine() -> &'static Engine {
    static ENGINE: LazyLock<Engine> = LazyLock::new(|| {
        let data = Path::new(env!("CARGO_TARGET_TMPDIR")).join("engine");
        let _ = std::fs::remove_dir_all(&data);
        let database = format!("sqlite:{}", data.join("metrics.db").display());
        Engine::builder().data_dir(data).database_url(database).build().unwrap()
    });
    &ENGINE
}

/// A request from JSON. Unless it sets a timeout, it gets one that a busy machine does not reach.
pub(crate) fn request(keys: Value) -> Request {
    let mut request = Request::from_json(keys).unwrap();
    request.limits.timeout_s.get_or_insert(100.0);
    request
}

pub(crate) fn run(keys: Value) -> Outcome {
    engine().run(&request(keys)).unwrap()
}

pub(crate) fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}
