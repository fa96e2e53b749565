//! The disk limit, in memory and in a mount.

use fuelbox_wasi::Turn;

use crate::guest::*;

fn limited(disk_limit: u64) -> Turn {
    Turn { disk_limit, ..turn() }
}

fn in_memory_and_mounted(limit: u64, test: impl Fn(&mut Guest)) {
    let host = tempfile::tempdir().unwrap();
    test(&mut Guest::with(limited(limit)));
    test(&mut Guest::mounting("/workspace", host.path(), true, limited(limit)));
}

#[test]
fn files_may_reach_the_limit_but_not_pass_it() {
    in_memory_and_mounted(1025 + 5000, |guest| {
        let fd = guest.open("workspace/f", "wc").unwrap();
        guest.write(fd, [1; 5000]).unwrap();
        guest.pwrite(fd, [2; 5000], 0).unwrap();
        assert_eq!(guest.write(fd, [1]), Err(DISK));
        assert_eq!(guest.finish().disk_peak, 6025);
    });
}

#[test]
fn a_limit_of_zero_allows_no_file() {
    in_memory_and_mounted(0, |guest| {
        assert_eq!(guest.store("workspace/f", ""), Err(DISK));
        assert_eq!(guest.mkdir("workspace/d"), Err(DISK));
        assert_eq!(guest.list("workspace"), Ok(vec![]));
    });
}

#[test]
fn holes_count() {
    in_memory_and_mounted(MB, |guest| {
        let fd = guest.open("workspace/f", "wc").unwrap();
        assert_eq!(guest.pwrite(fd, [1], 1 << 40), Err(DISK));
        assert_eq!(guest.resize(fd, MB), Err(DISK));
        assert_eq!(guest.call("fd_allocate", &[fd, MB, 1]), Err(DISK));
    });
}

#[test]
fn empty_files_count() {
    in_memory_and_mounted(100 * 1027, |guest| {
        (0..100).for_each(|n| guest.store(&format!("workspace/{n:03}"), "").unwrap());
        assert_eq!(guest.store("workspace/100", ""), Err(DISK));
    });
}

#[test]
fn a_removed_file_counts_until_it_is_closed() {
    in_memory_and_mounted(100_000, |guest| {
        guest.store("workspace/old", [1; 60_000]).unwrap();
        let held = guest.open("workspace/old", "r").unwrap();
        guest.unlink("workspace/old").unwrap();
        assert_eq!(guest.store("workspace/new", [1; 60_000]), Err(DISK));
        guest.close(held).unwrap();
        assert_eq!(guest.store("workspace/new", [1; 60_000]), Ok(()));
    });
}

#[test]
fn every_hard_link_counts() {
    let mut guest = Guest::with(limited(100_000));
    guest.store("workspace/a", [1; 40_000]).unwrap();
    guest.link("workspace/a", "workspace/b").unwrap();
    assert_eq!(guest.link("workspace/a", "workspace/c"), Err(DISK));
    let fd = guest.open("workspace/a", "wa").unwrap();
    assert_eq!(guest.write(fd, [1; 10_000]), Err(DISK));
}

#[test]
fn a_mount_s_old_files_neither_count_nor_buy_room() {
    let host = tempfile::tempdir().unwrap();
    std::fs::write(host.path().join("old"), [1; 200_000]).unwrap();
    let mut guest = Guest::mounting("/workspace", host.path(), true, limited(100_000));
    guest.store("workspace/one", [1; 60_000]).unwrap();
    guest.unlink("workspace/old").unwrap();
    assert_eq!(guest.store("tmp/two", [1; 60_000]), Err(DISK));
}

#[test]
fn undoing_a_turn_does_not_forget_what_it_wrote_to_a_mount() {
    let host = tempfile::tempdir().unwrap();
    let mut guest = Guest::mounting("/workspace", host.path(), true, limited(100_000));
    let before = guest.world.fork();
    guest.store("workspace/one", [1; 60_000]).unwrap();
    assert_eq!(Guest::start(before, limited(100_000)).store("workspace/two", [1; 60_000]), Err(DISK));
}

#[test]
fn a_report_stays_under_a_limit_that_was_lowered() {
    let mut guest = Guest::new();
    guest.store("workspace/big", [1; 60_000]).unwrap();
    guest.link("workspace/big", "workspace/twin").unwrap();
    guest.store("workspace/small", "old").unwrap();
    guest.finish();
    guest.world.begin(limited(100_000));
    let [big, small] = ["workspace/big", "workspace/small"].map(|path| guest.open(path, "w").unwrap());
    assert_eq!(guest.write(big, "x"), Err(DISK));
    assert_eq!(guest.rename("workspace/big", "workspace/new"), Err(DISK));
    guest.write(small, "new").unwrap();
    assert_eq!(Vec::from_iter(guest.finish().files.into_keys()), ["small"]);
}
