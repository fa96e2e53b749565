//! What the targets share: a guest without WebAssembly, and what must hold for its world whatever it did.

#[allow(dead_code)]
#[path = "../../crates/fuelbox-wasi/tests/all/guest.rs"]
mod guest;

pub mod calls;
pub mod paths;

use fuelbox_wasi::{Stdin, Turn, World};
use guest::{Guest, pack, turn};

/// For files, and for output.
const LIMIT: u64 = 100_000;
/// Room for the longest transfer of `guest.rs` that a target makes.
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

/// Ends the turn. It must have kept to its limits, and its world must survive saving and loading.
fn finish(guest: &mut Guest) {
    let report = guest.finish();
    let reported: usize = report.files.values().map(Vec::len).sum();
    assert!(reported as u64 <= report.disk_peak && report.disk_peak <= LIMIT);
    assert!((report.stdout.len() + report.stderr.len()) as u64 <= LIMIT);
    let bytes = saved(&guest.world);
    assert!(saved(&World::load(&bytes[..], LIMIT).unwrap()) == bytes);
}

/// Uses every descriptor and top-level name of a world that came from a file.
pub fn use_loaded(world: World) {
    if world.disk_used() > LIMIT {
        return;
    }
    let mut guest = start(world);
    for name in guest.world.workspace_names().iter().take(8) {
        let path = format!("workspace/{name}");
        _ = (guest.stat(&path), guest.open(&path, "rw"), guest.rename(&path, "tmp/x"), guest.unlink("tmp/x"));
    }
    _ = (guest.call("random_get", &[0, 70]), guest.sleep(1), guest.mkdir("tmp/new"));
    for fd in 0..12 {
        _ = (guest.read(fd, 9), guest.write(fd, "x"), guest.readdir(fd, &mut 3), guest.seek(fd, 1, 1));
        _ = (guest.fstat(fd), guest.resize(fd, 5), guest.close(fd));
    }
    finish(&mut guest);
}
