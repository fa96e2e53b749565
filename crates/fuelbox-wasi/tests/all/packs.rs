//! Read-only shared trees.

use std::sync::Arc;

use fuelbox_wasi::{Error, Pack, PackBuilder, World};

use crate::guest::*;

const FILES: &[(&str, &str)] =
    &[("lib/os.py", "os"), ("lib/json/a.py", "a"), ("lib-x", ""), ("README", "read me")];

#[test]
fn a_pack_is_the_same_in_any_order() {
    assert_eq!(pack_bytes(FILES), pack_bytes(&Vec::from_iter(FILES.iter().rev().copied())));
    let pack = pack(FILES);
    FILES.iter().for_each(|(path, text)| assert_eq!(pack.read(path), Some(text.as_bytes())));
    ["", "lib", "lib/os", "README/x", "zzz"].iter().for_each(|path| assert_eq!(pack.read(path), None));
}

#[test]
fn a_builder_refuses_bad_paths() {
    let mut builder = PackBuilder::new();
    builder.add("a/b", vec![]).unwrap();
    for path in ["a", "a/b/c", "../x", "/x", "x//y", "", &"d/".repeat(10_000)] {
        assert!(matches!(builder.add(path, vec![]), Err(Error::BadName { .. })), "{path}");
    }
}

#[test]
fn the_guest_reads_a_pack_and_cannot_change_it() {
    let mut world = World::new(1, START);
    world.attach("/packages/0", pack(FILES)).unwrap();
    assert!(world.attach("/packages/0", pack(FILES)).is_err());
    let mut guest = Guest::start(world, turn());
    assert_eq!(guest.list(".").unwrap(), ["dev", "packages", "tmp", "workspace"]);
    guest.base = guest.open("packages/0", "rd").unwrap();
    assert_eq!(guest.list(".").unwrap(), ["README", "lib", "lib-x"]);
    assert_eq!(guest.text("lib/json/../os.py").unwrap(), "os");
    assert_eq!(guest.stat("README").map(|stat| (stat.kind, stat.size)), Ok((FILE, 7)));
    assert_eq!(guest.open("README", "w"), Err(EROFS));
    assert_eq!(guest.open("README", "rt"), Err(EROFS));
    assert_eq!(guest.mkdir("lib/__pycache__"), Err(EROFS));
    assert_eq!(guest.rename("README", "../../tmp/x"), Err(EROFS));
}

#[test]
fn a_damaged_pack_is_refused_or_merely_wrong() {
    let good = pack_bytes(FILES);
    let flipped = (0..good.len()).flat_map(|at| [1, 0xff].map(|mask| (at, mask))).map(|(at, mask)| {
        let mut bytes = good.clone();
        bytes[at] ^= mask;
        bytes
    });
    let mut refused = 0;
    for bytes in flipped.chain((0..good.len()).map(|length| good[..length].into())) {
        let Ok(pack) = Pack::new(Arc::new(bytes)) else {
            refused += 1;
            continue;
        };
        let mut world = World::new(1, START);
        world.attach("/workspace", pack.clone()).unwrap();
        assert!(world.workspace_sources("").iter().all(|source| source.len() <= good.len()));
        assert!(FILES.iter().filter_map(|(path, _)| pack.read(path)).all(|data| data.len() <= good.len()));
    }
    assert!(refused >= 16);
}
