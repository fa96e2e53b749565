//! Time, randomness, fuel and the watch.

use std::thread;
use std::time::{Duration, Instant};

use fuelbox_wasi::{BEHAVIOUR_VERSION, Cancel, FUEL_PER_NS, Promise, Stop, Turn, Watch, World};

use crate::guest::*;

const SECOND: u64 = 1_000_000_000;

#[test]
fn clocks_follow_fuel_and_sleeps_across_turns() {
    let mut guest = Guest::new();
    guest.fuel.used = 8 * SECOND;
    guest.sleep(3600 * SECOND).unwrap();
    for (id, origin) in [(0, START + 3600 * SECOND), (1, 3600 * SECOND), (2, 0), (3, 0)] {
        assert_eq!(guest.clock(id), origin + guest.fuel.used / FUEL_PER_NS);
    }
    let before = guest.clock(1);
    assert_eq!(guest.world.monotonic_ns(guest.fuel.used), before);
    guest.next_turn();
    assert_eq!(guest.world.monotonic_ns(0), before);
    assert_eq!(guest.call("clock_time_get", &[4, 0, OUT]), Err(EINVAL));
}

#[test]
fn a_poll_gives_what_is_ready_first() {
    let mut guest = Guest::new();
    let (clock, read, write) = (0, 1, 2);
    let events = guest.poll(&[[clock, 1, SECOND, 0], [read, 0, 0, 0], [write, 1, 0, 0], [read, 99, 0, 0]]);
    assert_eq!(events, Ok(vec![(1, 0), (2, 0), (3, 8)]));
    assert!(guest.clock(1) < SECOND);
    assert_eq!(guest.poll(&[[clock, 1, 9 * SECOND, 0], [clock, 0, START + 5 * SECOND, 1]]), Ok(vec![(1, 0)]));
    assert_eq!(guest.clock(1) / SECOND, 5);
    assert_eq!(guest.poll(&[]), Err(EINVAL));
}

#[test]
fn a_real_sleep_takes_real_time_but_ends_at_the_deadline() {
    let started = Instant::now();
    Guest::with(Turn { real_sleep: true, ..turn() }).sleep(SECOND / 50).unwrap();
    assert!(started.elapsed() >= Duration::from_millis(20));
    let mut guest = Guest::with(Turn { real_sleep: true, watch: watch(Duration::from_millis(50)), ..turn() });
    assert_eq!(guest.sleep(u64::MAX), Err(Failure::Stop(Stop::Timeout)));
    assert_eq!(guest.call("sched_yield", &[]), Err(Failure::Stop(Stop::Timeout)));
}

#[test]
fn cancelling_a_parent_wakes_a_sleeping_child() {
    let parent = Cancel::new();
    let watch = Watch { cancel: parent.child().child(), ..turn().watch };
    let sleeper =
        thread::spawn(move || Guest::with(Turn { real_sleep: true, watch, ..turn() }).sleep(u64::MAX));
    thread::sleep(Duration::from_millis(20));
    parent.child().cancel();
    assert!(!parent.is_cancelled() && !sleeper.is_finished());
    parent.cancel();
    assert_eq!(sleeper.join().unwrap(), Err(Failure::Stop(Stop::Cancelled)));
    assert!(parent.child().is_cancelled());
}

#[test]
fn a_wait_ends_with_the_value_or_the_deadline() {
    let promise = Promise::new();
    assert_eq!(watch(Duration::from_millis(10)).wait(&promise), Err(Stop::Timeout));
    thread::scope(|scope| {
        scope.spawn(|| promise.resolve(5));
        assert_eq!(turn().watch.wait(&promise), Ok(5));
    });
}

#[test]
fn randomness_comes_from_the_seed() {
    let first = Guest::new().random(32);
    let mut other = Guest::start(World::new(2, START), turn());
    assert_ne!(other.random(32), first);
    other.world.reseed(1);
    let device = other.open("dev/urandom", "r").unwrap();
    assert_eq!(other.read(device, 32).unwrap(), first);
    assert_ne!(other.random(32), first);
}

#[test]
fn a_call_that_passes_the_fuel_limit_uses_exactly_the_limit() {
    let mut guest = Guest::new();
    guest.fuel.limit = 10_000;
    assert_eq!(guest.write(1, [0; 20_000]), Err(Failure::Stop(Stop::Fuel)));
    assert_eq!(guest.fuel.used, 10_000);
}

#[test]
fn the_size_of_a_limit_does_not_change_fuel() {
    let fuel = |limit| {
        let mut guest = Guest::with(Turn { disk_limit: limit, output_limit: limit, ..turn() });
        guest.store("tmp/file", [1; 50_000]).unwrap();
        guest.write(1, [1; 50_000]).unwrap();
        guest.fuel.used
    };
    assert_eq!(fuel(60_000), fuel(u64::MAX));
}

/// The fuel of these calls is the same on every system. If it changes, `BEHAVIOUR_VERSION` must change too.
#[test]
fn a_fixed_program_uses_a_fixed_amount_of_fuel() {
    let host = tempfile::tempdir().unwrap();
    let mut guest = Guest::mounting("/m", host.path(), true, turn());
    for folder in ["tmp", "m"] {
        guest.base = 3;
        guest.base = guest.open(folder, "rd").unwrap();
        guest.mkdir("Sub").unwrap();
        let (fd, bytes) = (guest.open("Sub/a", "rwc").unwrap(), guest.random(1000));
        guest.write(fd, bytes).unwrap();
        guest.rename("Sub/a", "Sub/A").unwrap();
        guest.stat("Sub/a").unwrap_err();
        guest.list("Sub").unwrap();
        guest.unlink("Sub/A").unwrap();
        guest.pread(fd, 2000, 0).unwrap();
        guest.rmdir("Sub").unwrap();
    }
    assert_eq!((BEHAVIOUR_VERSION, guest.fuel.used), (2, 738_024));
}
