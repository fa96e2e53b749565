//! Reads a plugin's folder, runs its top-level code, and keeps the state that it leaves.

use std::path::Path;
use std::sync::{Arc, Mutex};

use super::Plugin;
use super::manifest::Manifest;
use crate::plan::Plan;
use crate::runtime::{Adapter, Part, Runtime};
use crate::sandbox::{Pool, image_of};
use crate::strict::shorten;
use crate::wasm::WasmPlugin;
use crate::{
    Control, Engine, Error, ErrorKind, Options, Outcome, Package, Request, Result, decode_source, verdict,
};

impl Engine {
    /// Loads the plugin in a folder, and runs its top-level code under the limits of `options`.
    ///
    /// `options` must grant every mount and host function that the plugin's `plugin.toml` asks for. It gets no others.
    pub fn plugin(&self, folder: impl AsRef<Path>, options: Options) -> Result<Plugin> {
        let folder = folder.as_ref();
        self.load_plugin(folder, &options).map_err(|error| match error.kind() {
            ErrorKind::InvalidRequest => Error::new(
                ErrorKind::InvalidPlugin,
                format!("cannot load the plugin {}: {error}", folder.display()),
            ),
            _ => error,
        })
    }

    fn load_plugin(&self, folder: &Path, offered: &Options) -> Result<Plugin> {
        let manifest = Manifest::read(folder).map_err(Error::request)?;
        let runtime = manifest.runtime().map_err(Error::request)?;
        let files = Package::of_folder(folder).map_err(Error::request)?;
        let (digest, entry) = (Arc::clone(&files.digest), manifest.entry.clone());
        let options = Options { workspace: Some(files), ..manifest.grants(offered).map_err(Error::request)? };
        let own_name = || folder.canonicalize().ok()?.file_name()?.to_str().map(str::to_owned);
        let name = manifest.name.or_else(own_name).unwrap_or_default();

        let code = read_entry(&options, &entry)?;
        let source = if runtime == Runtime::Wasm { digest.to_string() } else { decode_source(&code)? };
        let request = Request { id: name.clone().into(), ..Request::new(source) };
        let plan = Plan { runtime, ..Plan::new(&request, &options)? };
        let adapter: Arc<dyn Adapter> = match runtime {
            Runtime::Wasm => Arc::new(WasmPlugin::load(self.cache(), &code, &plan.limits)?),
            _ => self.adapter(runtime)?,
        };

        let (image, scene) = adapter.start(&plan)?;
        let (mut sandbox, mut loaded) = (adapter.sandbox(image)?, None);
        let loading = self.execute(&plan, || {
            let (finished, scene) =
                adapter.run(&mut sandbox, scene, &plan, Control::new(), Part::Load { file: &entry })?;
            loaded = finished.at_rest.then_some(scene);
            Ok(verdict::outcome(&plan, finished))
        })?;
        let scene = loaded.filter(|_| loading.success).ok_or_else(|| failure(&loading))?;
        let mut saved_world = plan.mounts().next().map(|_| Vec::new());
        saved_world.iter_mut().try_for_each(|saved| scene.world.save(saved)).map_err(Error::host)?;
        let (engine, image) = (self.clone(), image_of(self.cache(), sandbox.slot.bytes())?);
        let (scene, pool, kept) = (Mutex::new(scene), Pool::default(), None);
        drop(plan);
        Ok(Plugin {
            engine,
            options,
            name,
            entry,
            digest,
            runtime,
            adapter,
            image,
            scene,
            saved_world,
            loading,
            pool,
            kept,
        })
    }
}

/// The entry as the guest sees it, so that it cannot be a link or a path out of the folder.
fn read_entry(options: &Options, entry: &str) -> Result<Vec<u8>> {
    let (request, mut world) = (Request::default(), fuelbox_wasi::World::new(0, 0));
    Plan::new(&request, options)?.grant(&mut world)?;
    world.read_file(entry).map_err(|_| {
        let entry = shorten(entry);
        Error::request(format!("its entry {entry:?} is not a file in its folder; mind the letter case"))
    })
}

fn failure(loading: &Outcome) -> Error {
    let Some(error) = &loading.error else {
        return Error::request("its top-level code exited, or left a thread running");
    };
    let line = error.line.map(|line| format!(" at line {line}")).unwrap_or_default();
    let (status, message) = (loading.status, shorten(&error.message));
    Error::request(format!("its top-level code ended in {status}{line}: {}: {message}", shorten(&error.kind)))
}
