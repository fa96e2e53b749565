//! Code that the fuzz targets share: a fake guest without WebAssembly, and the invariants that its world must
//! keep whatever the guest does.

#[allow(dead_code)]
#[path = "../../crates/fuelbox-wasi/tests/all/guest.rs"]
mod guest;

pub mod calls;
pub mod paths;

use fuelbox_wasi::{FileContent, Stdin, Turn, World};
use guest::{Guest, pack, turn};

/// The disk limit and the output limit, in bytes.
const LIMIT: u64 = 100_000;
/// The size of the guest's memory. It is enough for the longest read or write that a target makes through
/// `guest.rs`.
const MEMORY: usize = 64 << 10;

fn limited() -> Turn {
    Turn { disk_limit: LIMIT, output_limit: LIMIT, stdin: Stdin::Bytes([7; 100].into()), ..turn() }
}

fn start(mut world: World) -> Guest {
    world.attach("/usr", pack(&[("file", "packed")])).unwrap();
    world.begin(limited());
    Guest { world, memory: vec![0; MEMORY], fuel: fuelbox_wasi::Fuel { used: 0, limit: 1 << 40 }, base: 3 }
}

fn saved(world: &World) -> Vec<u8> {
    let mut bytes = Vec::new();
    world.save(&mut bytes).unwrap();
    bytes
}

/// Ends the turn. Checks that it stayed within its limits, and that its world survives saving and loading.
fn finish(guest: &mut Guest) {
    let report = guest.finish();
    let reported: u64 = report.files.values().map(FileContent::len).sum();
    assert!(reported <= report.disk_peak && report.disk_peak <= LIMIT);
    assert!((report.stdout.len() + report.stderr.len()) as u64 <= LIMIT);
    let bytes = saved(&guest.world);
    assert!(saved(&World::load(&bytes[..], LIMIT).unwrap()) == bytes);
}

/// Exercises the first descriptors and top-level names of a world that was loaded from a file. The calls may
/// fail, but must not panic.
pub fn use_loaded(world: World) {
    if world.disk_used() > LIMIT {
        return;
    }
    let mut guest = start(world);
    for name in guest.world.workspace_names(usize::MAX).unwrap().iter().take(8) {
        let path = format!("workspace/{name}");
        _ = guest.stat(&path);
        _ = guest.open(&path, "rw");
        _ = guest.rename(&path, "tmp/x");
        _ = guest.unlink("tmp/x");
    }
    _ = guest.call("random_get", &[0, 70]);
    _ = guest.sleep(1);
    _ = guest.mkdir("tmp/new");
    for fd in 0..12 {
        _ = guest.read(fd, 9);
        _ = guest.write(fd, "x");
        _ = guest.readdir(fd, &mut 3);
        _ = guest.seek(fd, 1, 1);
        _ = guest.fstat(fd);
        _ = guest.resize(fd, 5);
        _ = guest.close(fd);
    }
    finish(&mut guest);
}
