//! Links the guest's parts and its extension modules, and mounts its pinned packages, when a program needs them.
//!
//! The guest's memory has a word for each of them, which says whether it is needed. Whenever an instance runs, it has
//! the modules that those words name and no others. So an image, an undo, a fork, a saved session and a new thread all
//! get the right ones, and nothing that a guest can see depends on what had to be compiled or fetched.

mod catalog;
mod code;
mod package;

use std::sync::Arc;

pub(super) use catalog::Catalog;
pub(super) use code::{compile_module, compiled_entry};
use wasmtime::AsContextMut;

use super::PythonGuest;
use super::hostcall::PythonHooks;
use crate::cache::Cache;
use crate::util::Result;
use crate::vm::memory::words::{set_word, slice};
use crate::vm::{Run, Sandbox, StoreData};

/// The longest name or path that is looked up in the catalog.
const MAX_NAME: u32 = 256;

impl PythonGuest {
    /// Compiles the modules and fetches the packages that a memory needs, if the cache lacks them.
    pub(in crate::guests) fn install_needed(self: &Arc<Self>, cache: &Cache, memory: &[u8]) -> Result<()> {
        let catalog = self.spec.catalog();
        let engine = self.compiled(cache)?.large_stack.engine();
        for (number, _) in catalog.needed_modules(memory) {
            compile_module(cache, self.spec, engine, number)?;
        }
        catalog.needed_packages(memory).try_for_each(|number| self.package(cache, number).map(drop))
    }
}

fn catalog(run: &mut Run) -> &'static Catalog {
    PythonHooks::of(&mut *run.hooks).guest.spec.catalog()
}

/// The run's guest, and the cache that it comes from.
fn source(run: &mut Run) -> (Arc<PythonGuest>, Cache) {
    let hooks = PythonHooks::of(&mut *run.hooks);
    (Arc::clone(&hooks.guest), hooks.cache.clone())
}

/// Loads something that the run needs. That takes none of its time, and ends at once if it is cancelled.
pub(super) fn load(
    run: &mut Run,
    work: impl Fn(&Arc<PythonGuest>, &Cache) -> Result<()> + Send + 'static,
) -> Result<()> {
    let (guest, cache) = source(run);
    run.while_paused(|cancel| {
        let _fork_guard = fuelbox_fork::guard();
        cache.cancelled_by(cancel).interruptibly(move |cache| work(&guest, cache))
    })
}

/// Makes a sandbox's main instance, and the run's world, agree with the sandbox's memory.
pub(super) fn begin(sandbox: &mut Sandbox, run: &mut Run) -> Result<()> {
    let catalog = catalog(run);
    let memory = sandbox.slot.bytes();
    catalog.needed_packages(memory).try_for_each(|number| mount(run, number))?;
    let needed = catalog.needed_modules(memory);
    let linked = &sandbox.main.store.data().linked;
    let linked = (1..catalog.len()).filter_map(|number| Some((number, linked.memory_base(number)?)));
    if linked.clone().eq(needed.iter().copied()) {
        return Ok(());
    }
    // A module cannot be taken out of an instance, and one that an earlier run linked would change this run's fuel.
    let is_stale = linked.clone().any(|module| !needed.contains(&module));
    if is_stale {
        run.while_paused(|_| sandbox.replace_instance())?;
    }
    let (guest, cache) = source(run);
    let modules = &guest.compiled(&cache)?.large_stack;
    let load_ahead = |cache: &Cache| {
        let _fork_guard = fuelbox_fork::guard();
        needed.iter().try_for_each(|&(number, _)| guest.side_module(cache, modules, number).map(drop))
    };
    std::thread::scope(|scope| {
        // Loading takes as long as linking, so another thread goes ahead with what is compiled. If none can be
        // started, this one does both.
        if needed.iter().filter(|&&(number, _)| modules.sides[number].get().is_none()).count() > 1 {
            let _ = std::thread::Builder::new().spawn_scoped(scope, || cache.has_all_for(load_ahead));
        }
        needed.chunks(1).try_for_each(|module| {
            load_modules(run, modules.engine(), module)?;
            run.while_paused(|_| link(&guest, &cache, &mut sandbox.main.store, module))
        })
    })
}

/// Links the modules that the memory needs and this store lacks. The store must not hold the run's fuel.
pub(super) fn link_needed(store: impl AsContextMut<Data = StoreData>, run: &mut Run) -> Result<()> {
    let context = store.as_context();
    let memory = context.data().memory.map_or(&[][..], |memory| memory.data(&context));
    let mut needed = catalog(run).needed_modules(memory);
    needed.retain(|&(number, _)| context.data().linked.memory_base(number).is_none());
    if needed.is_empty() {
        return Ok(());
    }
    load_modules(run, context.engine(), &needed)?;
    let (guest, cache) = source(run);
    link(&guest, &cache, store, &needed)
}

/// Loads these modules one at a time, so that a cancellation leaves only one of them compiling.
fn load_modules(run: &mut Run, engine: &wasmtime::Engine, needed: &[(usize, u32)]) -> Result<()> {
    needed.iter().try_for_each(|&(number, _)| {
        let engine = engine.clone();
        load(run, move |guest, cache| {
            guest.side_module(cache, guest.compiled(cache)?.modules_of(&engine), number).map(drop)
        })
    })
}

/// Links those of these loaded modules that the store lacks. Each is a number, with the address of its data.
fn link(
    guest: &PythonGuest,
    cache: &Cache,
    mut store: impl AsContextMut<Data = StoreData>,
    needed: &[(usize, u32)],
) -> Result<()> {
    let modules = guest.compiled(cache)?.modules_of(store.as_context().engine());
    for &(number, memory_base) in needed {
        if store.as_context().data().linked.memory_base(number).is_none() {
            guest.side_module(cache, modules, number)?.link(&mut store, number, memory_base)?;
        }
    }
    Ok(())
}

/// Puts the files of the package with this number into the run's world, unless they are there.
fn mount(run: &mut Run, number: usize) -> Result<()> {
    let folder = catalog(run).package(number).folder();
    if run.world.is_mounted(&folder) {
        return Ok(());
    }
    load(run, move |guest, cache| guest.package(cache, number).map(drop))?;
    let (guest, cache) = source(run);
    guest.mount_package(&cache, number, &mut run.world)
}

fn text(memory: &[u8], address: u32, length: u32) -> Option<&str> {
    str::from_utf8(slice(memory, address, length).filter(|_| length <= MAX_NAME)?).ok()
}

/// Answers the message `MOUNT_PACKAGE`.
pub(super) fn mount_package(run: &mut Run, memory: &mut [u8], name: u32, length: u32) -> Result<String> {
    let catalog = catalog(run);
    let Some(number) = text(memory, name, length).and_then(|name| catalog.find_package(name)) else {
        return Ok(String::new());
    };
    mount(run, number)?;
    set_word(memory, catalog.word_of(number), 1);
    Ok(catalog.package(number).folder())
}

/// Does the operation `FIND_EXTENSION`.
pub(super) fn find_extension(run: &mut Run, memory: &mut [u8], path: u32, length: u32, answer: u32) -> u32 {
    let catalog = catalog(run);
    let Some((number, extension)) = text(memory, path, length).and_then(|path| catalog.find_extension(path))
    else {
        return 0;
    };
    set_word(memory, answer, extension.first_slot);
    set_word(memory, answer.saturating_add(4), extension.bytes);
    number as u32
}
