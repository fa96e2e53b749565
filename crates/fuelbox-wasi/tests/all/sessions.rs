//! Forking, saving and loading.

use fuelbox_wasi::{Error, World};

use crate::guest::*;

const PACK: &[(&str, &str)] = &[("file", "packed")];

pub(crate) fn saved(world: &World) -> Vec<u8> {
    let mut bytes = Vec::new();
    world.save(&mut bytes).unwrap();
    bytes
}

/// Leaves these descriptors open: 4 is a file with two hard links, 5 an unlinked file, 6 a file in a pack,
/// and 7 a directory that is partly listed.
fn busy_world() -> World {
    let mut world = World::new(1, START);
    world.attach("/usr", pack(PACK)).unwrap();
    let mut guest = Guest::start(world, turn());
    guest.mkdir("workspace/d").unwrap();
    guest.store("workspace/d/file", "abcdef").unwrap();
    guest.link("workspace/d/file", "tmp/twin").unwrap();
    guest.symlink("d/file", "workspace/link").unwrap();
    guest.store("tmp/removed", "still here").unwrap();
    for path in ["workspace/d/file", "tmp/removed", "usr/file"] {
        let fd = guest.open(path, if path == "usr/file" { "r" } else { "rw" }).unwrap();
        guest.read(fd, 2).unwrap();
    }
    guest.pwrite(5, "far", 40_000).unwrap();
    guest.unlink("tmp/removed").unwrap();
    let folder = guest.open("workspace", "rd").unwrap();
    guest.readdir(folder, &mut 0).unwrap();
    guest.set_modified("tmp/twin", 77).unwrap();
    guest.random(5);
    guest.sleep(1_000_000_000).unwrap();
    guest.finish();
    guest.world
}

fn check_busy_world(world: World) {
    let mut guest = Guest::start(world, turn());
    assert_eq!(guest.clock(0) / 1_000_000_000, START / 1_000_000_000 + 1);
    assert_eq!(guest.random(8), Guest::new().random(16)[8..]);
    assert_eq!(guest.fstat(4).map(|stat| (stat.links, stat.modified)), Ok((2, 77)));
    guest.write(4, "!").unwrap();
    assert_eq!(guest.text("workspace/link").unwrap(), "ab!def");
    assert_eq!(guest.text("tmp/twin").unwrap(), "ab!def");
    assert_eq!(guest.read(5, 8).unwrap(), b"ill here");
    assert_eq!(guest.pread(5, 9, 39_999).unwrap(), b"\0far");
    assert_eq!(guest.read(6, 9).unwrap(), b"cked");
    guest.mkdir("workspace/a").unwrap();
    assert_eq!(guest.readdir(7, &mut 3).unwrap(), ["link"]);
    assert_eq!(Vec::from_iter(guest.finish().files.into_keys()), ["d/file"]);
}

fn load(bytes: &[u8]) -> World {
    let mut world = World::load(bytes, MB).unwrap();
    world.attach("/usr", pack(PACK)).unwrap();
    world
}

#[test]
fn a_fork_is_independent() {
    let world = busy_world();
    let before = saved(&world);
    check_busy_world(world.fork());
    assert_eq!(saved(&world), before);
    check_busy_world(world);
}

#[test]
fn a_loaded_world_goes_on_where_it_was() {
    let bytes = saved(&busy_world());
    assert_eq!(saved(&load(&bytes)), bytes);
    check_busy_world(load(&bytes));
}

#[test]
fn a_world_saved_in_the_first_format_still_loads() {
    check_busy_world(load(include_bytes!("../data/world-v1.bin")));
}

#[test]
fn loading_stops_at_the_end_of_the_world() {
    let bytes = [saved(&busy_world()), b"more".into()].concat();
    let mut rest = &bytes[..];
    World::load(&mut rest, MB).unwrap();
    assert_eq!(rest, b"more");
}

#[test]
fn a_saved_descriptor_grants_no_mount() {
    let host = tempfile::tempdir().unwrap();
    let mut guest = Guest::mounting("/m", host.path(), true, turn());
    let fd = guest.open("m/log", "wc").unwrap();
    guest.write(fd, "one ").unwrap();
    guest.finish();
    let bytes = saved(&guest.world);
    assert!(!String::from_utf8_lossy(&bytes).contains(host.path().file_name().unwrap().to_str().unwrap()));
    for (writable, answer) in [(None, Err(EBADF)), (Some(false), Err(EBADF)), (Some(true), Ok(()))] {
        let mut world = World::load(&bytes[..], MB).unwrap();
        writable.inspect(|&writable| world.mount("/m", host.path(), writable).unwrap());
        let mut guest = Guest::start(world, turn());
        assert_eq!(guest.write(fd, "two"), answer);
        assert_eq!(guest.close(fd), Ok(()));
    }
    assert_eq!(std::fs::read(host.path().join("log")).unwrap(), b"one two");
}

#[test]
fn a_foreign_short_or_oversized_save_gets_a_reason() {
    let bytes = saved(&busy_world());
    let reason = |bytes: &[u8]| World::load(bytes, MB).err().unwrap().to_string();
    (0..bytes.len()).step_by(7).for_each(|length| assert!(reason(&bytes[..length]).contains("cut short")));
    assert!(reason(b"PK\x03\x04 a zip file").contains("not saved by Fuelbox"));
    assert!(reason(b"FBXWASI\x02").contains("upgrade"));
    assert!(matches!(World::load(&bytes[..], 40_000), Err(Error::DiskFull)));
}

#[test]
fn a_damaged_save_is_refused_or_gives_a_sound_world() {
    let good = saved(&busy_world());
    let mut refused = 0;
    let outside_holes =
        (0..good.len()).filter(|&at| good[at.saturating_sub(16)..=at].iter().any(|&byte| byte != 0));
    for (at, mask) in outside_holes.flat_map(|at| [1, 2, 0x80, 0xff].map(|mask| (at, mask))) {
        let mut bytes = good.clone();
        bytes[at] ^= mask;
        let Ok(world) = World::load(&bytes[..], MB) else {
            refused += 1;
            continue;
        };
        let mut guest = Guest::start(world, turn());
        for fd in 0..8 {
            _ = (guest.read(fd, 9), guest.write(fd, "x"), guest.readdir(fd, &mut 3));
        }
        guest.finish();
        assert!(World::load(&saved(&guest.world)[..], 64 * MB).is_ok());
    }
    assert!(refused > 100);
}
