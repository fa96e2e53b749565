//! Fetches, patches and compiles QuickJS, and builds its one image.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use fuelbox_guests::{BULK, javascript_file, javascript_files};
use fuelbox_wasi::{Pack, PackBuilder, World};
use serde::Deserialize;

use crate::install::{Cache, Recipe, Wheel, digest, initial_memory, prepare, wheel_member};
use crate::memory::Image;
use crate::sandbox::{
    self, Builder, Linked, Sandbox, Settings, cached_image, drive_alone, image_of, link_door,
};
use crate::{Error, Result};

/// The guest checks its own 8 MiB of C stack, and that check has to trip first.
const SETTINGS: Settings = Settings { stack: 64 << 20, canonical_nans: true };
/// Where the guest finds the runner while the image is built. `patches.wat` has the same path.
const RUNNER: &str = "/fuelbox";

#[derive(Deserialize)]
pub(super) struct Manifest {
    wheel: Artifacts,
    pub(super) symbols: BTreeMap<String, u32>,
}

#[derive(Deserialize)]
struct Artifacts {
    #[serde(flatten)]
    pin: Wheel,
    module: String,
}

pub(super) static MANIFEST: LazyLock<Manifest> =
    LazyLock::new(|| toml::from_str(source("manifest.toml")).expect("the built-in manifest is valid"));

fn source(path: &str) -> &'static str {
    javascript_file(path).unwrap_or_else(|| panic!("{path} is built in"))
}

pub(crate) fn wheel() -> &'static Wheel {
    &MANIFEST.wheel.pin
}

fn code_id() -> String {
    digest([source("manifest.toml"), source("patches.wat"), source("patches.toml"), BULK])
}

pub(crate) fn runtime_id() -> &'static str {
    static ID: LazyLock<String> = LazyLock::new(|| {
        let (code_id, runner) = (code_id(), javascript_files("runner", "js"));
        sandbox::runtime_id(runner.into_iter().flat_map(|(name, text)| [name, text]).chain([&*code_id]))
    });
    &ID
}

fn module(cache: &Cache) -> Result<Vec<u8>> {
    wheel_member(cache, wheel(), &MANIFEST.wheel.module)
}

pub(super) fn code(cache: &Cache) -> Result<Linked<()>> {
    let engine = sandbox::engine(SETTINGS)?;
    let code = sandbox::compile(cache, &engine, "JavaScript", &code_id(), || {
        let (functions, patches) = (vec![BULK, source("patches.wat")], vec![source("patches.toml")]);
        let recipe = Recipe {
            functions,
            patches,
            symbols: &MANIFEST.symbols,
            door: Some("environ_get"),
            tuning: None,
        };
        prepare(&module(cache)?, &recipe)
            .map_err(|error| Error::install(format!("cannot patch the JavaScript guest: {error:#}")))
    })?;
    Linked::load(&engine, &code, link_door)
}

pub(super) fn image(cache: &Cache, linked: &Linked<()>) -> Result<Arc<Image>> {
    cached_image(cache, &format!("quickjs-{}-javascript.image", runtime_id()), || {
        let memory = initial_memory(&module(cache)?).map_err(Error::install)?;
        let mut sandbox = Sandbox::new(linked, image_of(cache, &memory)?)?;
        let builder = Builder::<()>::new(&[], Default::default(), attach_runner)?;
        let ending = drive_alone(&builder.0, sandbox.parts().1.call(&builder.0, "fuelbox_boot", ()))?;
        builder.finish("JavaScript", ending).map(|_| sandbox)
    })
}

fn attach_runner(world: &mut World) -> Result<()> {
    let (mut builder, mut bytes) = (PackBuilder::new(), Vec::new());
    for (name, text) in javascript_files("runner", "js") {
        builder.add(&format!("{name}.js"), text.into()).map_err(Error::host)?;
    }
    builder.write(&mut bytes).map_err(Error::host)?;
    Pack::new(Arc::new(bytes)).and_then(|pack| world.attach(RUNNER, pack)).map_err(Error::host)
}
