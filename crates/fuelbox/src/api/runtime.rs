//! The runtimes, and what the engine needs from the adapter of each.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use fuelbox_wasi::World;

use crate::error::Flaw;
use crate::memory::Image;
use crate::plan::Plan;
use crate::sandbox::{Finished, Origin, Sandbox, Scene};
use crate::strict::{shorten, suggest};
use crate::{Control, Result, javascript, python, wasm};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub(crate) enum Runtime {
    #[default]
    Python,
    JavaScript,
    /// Written in Python, and run by that guest.
    Shell,
    /// The user's own module.
    Wasm,
}

impl Runtime {
    pub(crate) const ALL: [Self; 4] = [Self::Python, Self::JavaScript, Self::Shell, Self::Wasm];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Python => "python",
            Self::JavaScript => "javascript",
            Self::Shell => "shell",
            Self::Wasm => "wasm",
        }
    }

    /// The runtime that a request's key names.
    pub(crate) fn named(name: Option<&str>) -> Result<Self, Flaw> {
        let Some(name) = name else { return Ok(Self::default()) };
        Self::ALL.into_iter().find(|runtime| runtime.name() == name).ok_or_else(|| {
            let advice = suggest(name, Self::ALL.map(Self::name));
            Flaw::at("runtime", format!("`runtime`: there is no `{}`; {advice}", shorten(name)))
        })
    }

    /// The runtime for a file, by its extension.
    pub(crate) fn of_file(path: &Path) -> Option<Self> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "py" => Some(Self::Python),
            "js" | "mjs" | "cjs" => Some(Self::JavaScript),
            "sh" => Some(Self::Shell),
            "wasm" => Some(Self::Wasm),
            _ => None,
        }
    }

    /// Identifies everything that a program's fuel depends on.
    pub(crate) fn id(self) -> &'static str {
        match self {
            Self::Python | Self::Shell => python::manifest().runtime_id(),
            Self::JavaScript => javascript::runtime_id(),
            Self::Wasm => wasm::runtime_id(),
        }
    }
}

/// Which kind of run a job is.
#[derive(Clone, Copy)]
pub(crate) enum Part<'a> {
    /// A whole program.
    Script,
    /// A turn of a session, counted from 1.
    Turn { number: u32, reseed: bool },
    /// The top-level code of a plugin, whose entry is this file of the workspace.
    Load { file: &'a str },
    /// A call to a function of that plugin. The request's `globals` are its `args` and `kwargs`.
    Call { file: &'a str, function: &'a str, reseed: bool },
}

/// A guest whose state between runs is its memory and a [`Scene`], so that it can start from an image, be kept as
/// a session and be loaded as a plugin.
pub(crate) trait Adapter: Send + Sync {
    /// Puts the guest's own files into a world.
    fn furnish(&self, _world: &mut World) -> Result<()> {
        Ok(())
    }

    /// The image for a program. It must follow from the plan and the world alone, or fuel would not.
    fn image_for(&self, plan: &Plan, world: &World) -> Result<(Arc<Image>, Origin)>;

    /// An instance of the guest over a fresh view of `image`.
    fn sandbox(&self, image: Arc<Image>) -> Result<Sandbox>;

    /// Runs one job, and returns the scene as it is afterwards.
    fn run(
        &self,
        sandbox: &mut Sandbox,
        scene: Scene,
        plan: &Plan,
        control: Control,
        part: Part,
    ) -> Result<(Finished, Scene)>;

    /// The image and the scene that this plan starts from.
    fn start(&self, plan: &Plan) -> Result<(Arc<Image>, Scene)> {
        let mut world = plan.new_world();
        self.furnish(&mut world)?;
        plan.grant(&mut world)?;
        let (image, origin) = self.image_for(plan, &world)?;
        Ok((image, Scene::new(world, origin)))
    }
}

/// The value in `cell`, made now if need be. Unlike `get_or_init` this holds no lock meanwhile, which the child of
/// a fork could inherit. The cache's own locks see to it that slow work is done once.
pub(crate) fn get_or_make<T>(cell: &OnceLock<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(value) => Ok(value),
        None => make().map(|value| cell.get_or_init(|| value)),
    }
}
