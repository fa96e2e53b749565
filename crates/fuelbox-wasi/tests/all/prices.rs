//! The host's work is either paid for in fuel or not done. `benches/prices.rs` measures how well the prices fit.

use std::fs;

use fuelbox_wasi::{Stdin, Stop, Turn};
use tempfile::TempDir;

use crate::guest::*;

/// An upper bound on the fuel of a few calls in memory that move no bytes.
const SMALL: u64 = 20_000;

fn cost<T>(guest: &mut Guest, work: impl FnOnce(&mut Guest) -> T) -> u64 {
    let before = guest.fuel.used;
    work(guest);
    guest.fuel.used - before
}

/// Mounts at `/m` a directory whose subdirectory `d` holds `count` files, named from `f0` on.
fn mount_files(count: u64) -> (TempDir, Guest) {
    let host = tempfile::tempdir().unwrap();
    fs::create_dir(host.path().join("d")).unwrap();
    (0..count).for_each(|n| fs::write(host.path().join(format!("d/f{n}")), "").unwrap());
    let guest = Guest::mounting("/m", host.path(), true, turn());
    (host, guest)
}

fn make_twin(guest: &mut Guest) {
    assert_eq!(guest.mkdir("m/d/F1"), Err(EEXIST));
}

#[test]
fn a_mounted_directory_is_paid_for_each_time_that_it_is_read() {
    let (host, mut guest) = mount_files(100);
    let first = cost(&mut guest, make_twin);
    // The directory is not read again, so a name that the host adds meanwhile is not charged for yet.
    fs::write(host.path().join("d/late"), "").unwrap();
    assert_eq!(first - cost(&mut guest, make_twin), 100 * 600);
    guest.rename("m/d", "m/e").unwrap();
    guest.rename("m/e", "m/d").unwrap();
    assert_eq!(cost(&mut guest, make_twin), first + 600);
    guest.next_turn();
    assert_eq!(cost(&mut guest, make_twin), first + 600);
}

#[test]
fn a_twin_that_the_host_has_removed_is_no_conflict() {
    let (host, mut guest) = mount_files(2);
    make_twin(&mut guest);
    fs::remove_file(host.path().join("d/f1")).unwrap();
    assert_eq!(guest.mkdir("m/d/F1"), Ok(()));
}

#[test]
fn a_name_that_needs_a_listing_pays_for_it() {
    let (_host, mut guest) = mount_files(100);
    let digits = cost(&mut guest, |guest| guest.stat("m/d/123456"));
    assert_eq!(cost(&mut guest, |guest| guest.stat("m/d/日本")), digits + 100 * 600);
    assert_eq!(cost(&mut guest, |guest| guest.stat("m/d/日本")), digits);
}

#[cfg(target_os = "linux")]
#[test]
fn a_name_that_is_there_in_both_cases_pays_for_the_listing() {
    let (host, mut guest) = mount_files(99);
    fs::write(host.path().join("d/F1"), "").unwrap();
    let single = cost(&mut guest, |guest| guest.stat("m/d/f2").unwrap());
    assert_eq!(cost(&mut guest, |guest| guest.stat("m/d/f1").unwrap()), single + 100 * 600);
}

#[test]
fn neither_a_fork_nor_the_embedder_changes_the_fuel_in_a_mount() {
    let (_host, mut guest) = mount_files(100);
    let first = cost(&mut guest, make_twin);
    let second = cost(&mut guest, make_twin);
    guest.next_turn();
    let mut fork = Guest::start(guest.world.fork(), turn());
    make_twin(&mut fork);
    guest.symlink("/m/d", "workspace/d").unwrap();
    guest.world.put_file("d/F1", b"").unwrap_err();
    assert_eq!(cost(&mut guest, make_twin), first);
    fork.next_turn();
    assert_eq!(cost(&mut guest, make_twin), second);
}

#[test]
fn renaming_a_mounted_directory_costs_the_same_whatever_was_opened_in_it() {
    let (_host, mut guest) = mount_files(20);
    guest.list("m").unwrap();
    let untouched = cost(&mut guest, |guest| guest.rename("m/d", "m/e").unwrap());
    (0..20).for_each(|n| guest.store(&format!("m/e/f{n}"), "text").unwrap());
    assert_eq!(cost(&mut guest, |guest| guest.rename("m/e", "m/d").unwrap()), untouched);
    guest.next_turn();
    guest.unlink("m/d/f0").unwrap();
    assert_eq!(guest.world.disk_used(), 19 * 4);
}

#[test]
fn a_hole_is_paid_for_if_it_is_reported() {
    let mut guest = Guest::new();
    let [a, b, c, scratch] =
        ["workspace/a", "workspace/b", "workspace/c", "tmp/a"].map(|path| guest.open(path, "wc").unwrap());
    let costs = [
        cost(&mut guest, |guest| guest.resize(a, MB).unwrap()),
        cost(&mut guest, |guest| guest.pwrite(b, "x", MB).unwrap()),
        cost(&mut guest, |guest| guest.call("fd_allocate", &[c, 0, MB]).unwrap()),
    ];
    assert!(costs.iter().all(|cost| (MB..MB + SMALL).contains(cost)), "{costs:?}");
    assert!(cost(&mut guest, |guest| guest.resize(scratch, MB).unwrap()) < SMALL);
    assert!(cost(&mut guest, |guest| guest.rename("tmp/a", "workspace/d").unwrap()) > MB);

    guest.fuel.limit = guest.fuel.used + MB;
    assert_eq!(guest.resize(a, 10 * MB), Err(Failure::Stop(Stop::Fuel)));
    assert_eq!(guest.finish().files["a"].len(), MB);
}

#[test]
fn every_reported_byte_is_paid_for_once() {
    type Change = fn(&mut Guest) -> CallResult;
    let changes: [Change; 6] = [
        |guest| guest.open("workspace/d/f", "w").and_then(|fd| guest.write(fd, "x")),
        |guest| guest.open("workspace/d/f", "w").and_then(|fd| guest.resize(fd, MB / 2 - 1)),
        |guest| guest.rename("workspace/d/f", "workspace/d/g"),
        |guest| guest.rename("workspace/d", "workspace/e"),
        |guest| (0..9).try_for_each(|n| guest.link("workspace/d/f", &format!("workspace/{n}"))),
        |guest| {
            guest.link("workspace/d/f", "tmp/f")?;
            guest.open("tmp/f", "w").and_then(|fd| guest.write(fd, "x"))
        },
    ];
    for change in changes {
        let mut guest = Guest::new();
        guest.world.put_file("d/f", &[1; MB as usize / 2]).unwrap();
        let fuel = cost(&mut guest, |guest| change(guest).unwrap());
        let reported: u64 = guest.finish().files.values().map(|file| file.len()).sum();
        assert!(reported > 0 && fuel >= reported, "{fuel} fuel for {reported} bytes");
    }

    let mut guest = Guest::new();
    guest.store("workspace/part", [1; MB as usize / 2]).unwrap();
    guest.rename("workspace/part", "workspace/whole").unwrap();
    assert!(guest.fuel.used < MB / 2 + SMALL);
}

#[test]
fn a_small_write_pays_for_the_chunk_that_it_fills_or_copies() {
    let mut guest = Guest::new();
    let fd = guest.open("tmp/f", "wc").unwrap();
    let write = |guest: &mut Guest| cost(guest, |guest| guest.pwrite(fd, "x", 16_000).unwrap());
    let [filling, plain] = [write(&mut guest), write(&mut guest)];
    assert_eq!(filling - plain, 16_000);
    guest.next_turn();
    assert!(write(&mut guest) >= plain + 4_000);
    assert_eq!(write(&mut guest), plain);
}

#[test]
fn a_read_from_a_pipe_pays_for_the_other_thread() {
    let read = |stdin| cost(&mut Guest::with(Turn { stdin, ..turn() }), |guest| guest.read(0, 1).unwrap());
    assert_eq!(read(Stdin::Reader(Box::new(&b"x"[..]))) - read(Stdin::Bytes([1].into())), 6_000);
}
