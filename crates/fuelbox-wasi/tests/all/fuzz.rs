//! Random arguments for every call.

use fuelbox_wasi::{CALLS, Param, Stdin, Turn, World};
use proptest::prelude::*;
use proptest::sample::select;

use crate::guest::*;
use crate::sessions::saved;

const LIMIT: u64 = 60_000;
const NAMES: [&str; 12] =
    ["a", "b", "a/b", "a/", "../tmp/a", "..", ".", "m/a", "m/b", "../usr/file", "../dev/urandom", "a/../b"];
const NAME_AT: u64 = 1024;
const VECTORS_AT: u64 = 512;

/// One value, or an address and a length, of the kinds that get past a call's first checks.
fn arguments() -> impl Strategy<Value = Vec<u64>> {
    let edges =
        [MB - 1, MB, 0x7fff_ffff, 0xffff_ffff, i64::MAX as u64, 1 << 63, u64::MAX, 66, 20_000, BUFFER];
    let name = (0..NAMES.len()).prop_map(|n| vec![NAME_AT + 32 * n as u64, NAMES[n].len() as u64]);
    let piece = prop_oneof![
        4 => (0..9u64).prop_map(|small| vec![small]),
        3 => (name.clone(), any::<bool>()).prop_map(|(name, lookup)| [&[4, 1][..=lookup as usize], &name].concat()),
        1 => name,
        2 => (0..9u64, 0..4u64).prop_map(|(fd, count)| vec![fd, VECTORS_AT, count]),
        2 => select(edges.to_vec()).prop_map(|edge| vec![edge]),
        1 => any::<u64>().prop_map(|any| vec![any]),
    ];
    prop::collection::vec(piece, 9).prop_map(|pieces| pieces.concat())
}

fn remove_all(guest: &mut Guest, folder: &str) {
    for name in guest.list(folder).unwrap() {
        let path = format!("{folder}/{name}");
        if guest.stat(&path).unwrap().kind == FOLDER {
            remove_all(guest, &path);
            guest.rmdir(&path).unwrap();
        } else {
            guest.unlink(&path).unwrap();
        }
    }
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn no_arguments_break_the_world(calls in prop::collection::vec((0..CALLS.len(), arguments()), 400)) {
        let host = tempfile::tempdir().unwrap();
        let mut world = World::new(1, START);
        world.attach("/usr", pack(&[("file", "packed")])).unwrap();
        world.mount("/workspace/m", host.path(), true).unwrap();
        let stdin = Stdin::Bytes([7; 100].into());
        let mut guest = Guest::start(world, Turn { disk_limit: LIMIT, output_limit: LIMIT, stdin, ..turn() });
        for (path, mode) in [("workspace", "rd"), ("workspace/b", "rwc"), ("workspace/m/b", "rwc"), ("usr/file", "r")] {
            guest.open(path, mode).unwrap();
        }

        for (index, args) in calls {
            let call = &CALLS[index];
            let mut args = Vec::from_iter(
                call.params.iter().zip(args).map(|(param, arg)| if *param == Param::I32 { arg & 0xffff_ffff } else { arg }),
            );
            // The checks at the end need the root.
            if matches!(call.name, "fd_close" | "fd_renumber") {
                args.iter_mut().filter(|fd| **fd == 3).for_each(|fd| *fd = 8);
            }
            (0..).zip(NAMES).for_each(|(n, name)| _ = guest.put(NAME_AT + 32 * n, name));
            guest.put(VECTORS_AT, [BUFFER | 10 << 32, BUFFER | 9000 << 32, MB | 1 << 32].map(u64::to_le_bytes).concat());
            let before = guest.fuel.used;
            _ = guest.call(call.name, &args);
            prop_assert!(guest.fuel.used > before);
        }

        let report = guest.next_turn();
        let reported: usize = report.files.iter().map(|(name, data)| name.len() + data.len()).sum();
        prop_assert!(reported as u64 <= report.disk_peak && report.disk_peak <= LIMIT);
        prop_assert!((report.stdout.len() + report.stderr.len()) as u64 <= LIMIT);
        let bytes = saved(&guest.world);
        prop_assert_eq!(saved(&World::load(&bytes[..], LIMIT).unwrap()), bytes);

        // With everything closed and removed, nothing may count any more.
        (4..256).for_each(|fd| _ = guest.close(fd));
        remove_all(&mut guest, "tmp");
        remove_all(&mut guest, "workspace/m");
        for name in guest.list("workspace").unwrap().iter().filter(|name| *name != "m") {
            guest.rename(&format!("workspace/{name}"), "tmp/last").unwrap();
            remove_all(&mut guest, "tmp");
        }
        guest.next_turn();
        prop_assert_eq!(guest.finish().disk_peak, 0);
    }
}
