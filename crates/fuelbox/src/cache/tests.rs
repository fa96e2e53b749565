use std::io::Write;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, SystemTime};

use super::*;

struct Fixture {
    _root: tempfile::TempDir,
    cache: Cache,
    builds: AtomicU32,
}

impl Fixture {
    fn new() -> Self {
        let root = tempfile::tempdir().unwrap();
        Self { cache: Cache::new(root.path(), Reporter::default()), _root: root, builds: AtomicU32::new(0) }
    }

    /// Gets the entry, checks what it holds, and returns how often it has been built.
    fn get(&self) -> u32 {
        let build = |entry: &Entry| {
            self.builds.fetch_add(1, Ordering::SeqCst);
            std::thread::sleep(Duration::from_millis(20));
            entry.write(|mut file| file.write_all(b"sound"))
        };
        assert_eq!(fs::read(self.cache.get_or_build("entry", build).unwrap()).unwrap(), b"sound");
        self.builds.load(Ordering::SeqCst)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.cache.dir().unwrap().join(name)
    }
}

#[test]
fn callers_that_start_at_once_build_once() {
    let fixture = Fixture::new();
    std::thread::scope(|scope| (0..6).for_each(|_| drop(scope.spawn(|| assert_eq!(fixture.get(), 1)))));
}

#[test]
fn every_kind_of_damage_gives_a_rebuild() {
    let fixture = Fixture::new();
    fixture.get();
    fs::write(fixture.path("entry"), b"sou").unwrap();
    assert_eq!(fixture.get(), 2);
    std::thread::sleep(Duration::from_millis(20));
    fs::write(fixture.path("entry"), b"sOund").unwrap();
    assert_eq!(fixture.get(), 3);
    fs::remove_file(fixture.path("entry")).unwrap();
    assert_eq!(fixture.get(), 4);
    fs::write(fixture.path("entry.stamp"), b"\xff").unwrap();
    assert_eq!(fixture.get(), 5);
}

#[test]
fn a_copied_entry_is_kept() {
    let fixture = Fixture::new();
    fixture.get();
    File::options().write(true).open(fixture.path("entry")).unwrap().set_modified(SystemTime::now()).unwrap();
    assert_eq!(fixture.get(), 1);
}

#[test]
fn a_thorough_check_finds_damage_that_kept_the_time() {
    let mut fixture = Fixture::new();
    fixture.get();
    let mut file = File::options().write(true).open(fixture.path("entry")).unwrap();
    let time = file.metadata().unwrap().modified().unwrap();
    file.write_all(b"S").and_then(|()| file.set_modified(time)).unwrap();
    drop(file);
    fixture.cache.verify = true;
    assert_eq!(fixture.get(), 2);
}

#[test]
fn what_a_killed_build_left_is_not_used() {
    let fixture = Fixture::new();
    fs::write(fixture.path("entry.part"), b"half of something long").unwrap();
    fs::write(fixture.path("entry"), b"renamed, never stamped").unwrap();
    assert_eq!(fixture.get(), 1);
}

#[test]
fn a_full_disk_is_named_and_leaves_nothing_behind() {
    let fixture = Fixture::new();
    let full =
        fixture.cache.get_or_build("entry", |entry| entry.write(|_| Err(io::ErrorKind::StorageFull.into())));
    assert!(full.unwrap_err().to_string().contains("Free about 2 GB"));
    assert!(!fixture.path("entry.part").exists() && !fixture.path("entry").exists());
}

#[cfg(unix)]
#[test]
fn a_folder_that_others_can_write_is_refused() {
    use std::os::unix::fs::PermissionsExt;
    let fixture = Fixture::new();
    fs::set_permissions(fixture.cache.dir().unwrap(), fs::Permissions::from_mode(0o777)).unwrap();
    assert!(fixture.cache.dir().unwrap_err().to_string().contains("other users can write"));
}

/// Builds entries of a kilobyte, each last used this many days ago. This release can use those that start with `own`.
fn with_entries(ages: &[(&str, u64)]) -> Fixture {
    let mut fixture = Fixture::new();
    for &(name, days) in ages {
        fixture.cache.get_or_build(name, |entry| entry.write(|mut file| file.write_all(&[0; 1000]))).unwrap();
        for file in [name.to_owned(), format!("{name}.stamp")] {
            let file = File::options().write(true).open(fixture.path(&file)).unwrap();
            file.set_modified(days_ago(days)).unwrap();
        }
    }
    fixture.cache.usable = Some(|| vec!["own".to_owned()]);
    fixture
}

fn days_ago(days: u64) -> SystemTime {
    SystemTime::now() - Duration::from_secs(days * 86_400)
}

fn entries(fixture: &Fixture) -> Vec<String> {
    let files =
        fs::read_dir(fixture.path("")).unwrap().map(|file| file.unwrap().file_name().display().to_string());
    BTreeSet::from_iter(files.map(|name| name.split('.').next().unwrap().to_owned())).into_iter().collect()
}

#[test]
fn pruning_keeps_what_any_release_still_uses() {
    let fixture = with_entries(&[("own", 90), ("stale", 8), ("recent", 6), ("building", 90), ("used", 90)]);
    fs::write(fixture.path("note"), "not an entry").unwrap();
    let _lock = fixture.cache.lock(&fixture.path("building")).unwrap();
    Stamp::note_use(&fixture.path("used"));
    let usage = fixture.cache.prune(days_ago(7)).unwrap();
    assert_eq!(entries(&fixture), ["building", "note", "own", "recent", "used"]);
    assert_eq!(
        [usage.own_bytes, usage.other_bytes, usage.removed_bytes].map(|bytes| bytes / 1000),
        [1, 3, 1]
    );
}

#[test]
fn beyond_the_cap_the_entries_that_were_used_longest_ago_go() {
    let fixture = with_entries(&[("own", 9), ("oldest", 3), ("newest", 1), ("middle", 2)]);
    fixture.cache.prune_to(2500).unwrap();
    assert_eq!(entries(&fixture), ["middle", "newest", "own"]);
}

#[test]
fn whoever_waited_for_a_lock_that_was_pruned_still_keeps_others_out() {
    let mut fixture = Fixture::new();
    let path = fixture.path("entry");
    let pruner = fixture.cache.lock(&path).unwrap();
    let (waits, is_waiting) = std::sync::mpsc::channel();
    fixture.cache.reporter = Reporter(Some(Arc::new(move |_| waits.send(()).unwrap())));
    std::thread::scope(|scope| {
        let waiter = scope.spawn(|| fixture.cache.lock(&path).unwrap());
        is_waiting.recv().unwrap();
        fs::remove_file(fixture.path("entry.lock")).unwrap();
        drop(pruner);
        let _held = waiter.join().unwrap();
        assert!(matches!(Lock::open(&path).unwrap().try_lock(), Err(TryLockError::WouldBlock)));
    });
}

#[test]
fn a_cancelled_caller_stops_waiting_and_the_entry_is_still_built() {
    let fixture = Fixture::new();
    let cancel = fuelbox_wasi::Cancel::new();
    let (release, released) = std::sync::mpsc::channel();
    let (released, canceller) = (Mutex::new(released), cancel.clone());
    let waited = fixture.cache.cancelled_by(&cancel).interruptibly(move |cache| {
        cache.get_or_build("entry", |entry| {
            canceller.cancel();
            lock(&released).recv().unwrap();
            entry.write(|mut file| file.write_all(b"sound"))
        })
    });
    assert!(waited.unwrap_err().is_caused_by::<Cancelled>());
    release.send(()).unwrap();
    assert_eq!(fixture.get(), 0);
}
