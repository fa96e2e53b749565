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
