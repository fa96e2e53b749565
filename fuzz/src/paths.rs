//! Fuzzes paths in a world with one writable and one read-only mount. Nothing outside the writable mount may
//! change, and nothing outside the two mounts may be read.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use arbitrary::Arbitrary;
use fuelbox_wasi::{World, save_files};

use crate::guest::{Guest, START};
use crate::{finish, start};

const SECRET: &str = "this text is outside every mount";
const WORDS: [&str; 14] =
    ["/", "..", ".", "workspace", "tmp", "rw", "ro", "up", "absolute", "file", "secret", "a", "A", "usr"];

#[derive(Arbitrary, Debug)]
pub enum Component<'a> {
    Word(u8),
    Text(&'a str),
    Repeated(u8, u8),
}

type Name<'a> = Vec<Component<'a>>;

#[derive(Arbitrary, Debug)]
pub enum Step<'a> {
    Read(Name<'a>),
    Write(Name<'a>),
    MakeDirectory(Name<'a>),
    Remove(Name<'a>),
    StartFrom(Name<'a>),
    Rename(Name<'a>, Name<'a>),
    Link(Name<'a>, Name<'a>),
    Symlink(Name<'a>, Name<'a>),
    InputFile(Name<'a>),
    OutputFile(Name<'a>),
}

fn text(name: &Name) -> String {
    let word = |index: &u8| WORDS[usize::from(*index) % WORDS.len()];
    let parts = name.iter().take(20).map(|part| match part {
        Component::Word(index) => word(index).to_owned(),
        Component::Text(text) => text.chars().take(300).collect(),
        Component::Repeated(index, times) => vec![word(index); usize::from(*times)].join("/"),
    });
    let mut text = parts.collect::<Vec<_>>().join("/");
    text.truncate(text.floor_char_boundary(5000));
    text
}

pub fn run(steps: &[Step]) {
    let host = tempfile::tempdir().unwrap();
    let at = |name: &str| host.path().join(name);
    let mut world = World::new(1, START);
    fs::write(at("secret"), SECRET).unwrap();
    for (name, writable) in [("rw", true), ("ro", false)] {
        fs::create_dir(at(name)).unwrap();
        fs::write(at(name).join("file"), name).unwrap();
        symlink("..", at(name).join("up")).unwrap();
        symlink(at("secret"), at(name).join("absolute")).unwrap();
        world.mount(&format!("/workspace/{name}"), &at(name), writable).unwrap();
    }
    let mut guest = start(world);
    guest.base = guest.open("workspace", "rd").unwrap();
    for step in steps {
        run_step(&mut guest, step, &at("rw"));
    }
    finish(&mut guest);

    let count = |name| fs::read_dir(at(name)).unwrap().count();
    assert_eq!((count(""), count("ro")), (3, 3));
    assert_eq!([at("secret"), at("ro/file")].map(|path| fs::read_to_string(path).unwrap()), [SECRET, "ro"]);
}

fn run_step(guest: &mut Guest, step: &Step, out_dir: &Path) {
    match step {
        Step::Read(name) => {
            let path = text(name);
            _ = guest.stat(&path);
            _ = guest.readlink(&path);
            assert_ne!(guest.world.read_file(&path, u64::MAX).unwrap_or_default(), SECRET.as_bytes());
            let Ok(fd) = guest.open(&path, "r") else { return };
            assert_ne!(guest.read(fd, 99).unwrap_or_default(), SECRET.as_bytes());
            _ = guest.readdir(fd, &mut 0);
            _ = guest.close(fd);
        }
        Step::Write(name) => {
            _ = guest.store(&text(name), "new");
            _ = guest.set_modified(&text(name), 1);
        }
        Step::MakeDirectory(name) => _ = guest.mkdir(&text(name)),
        Step::Remove(name) => {
            _ = guest.unlink(&text(name));
            _ = guest.rmdir(&text(name));
        }
        Step::StartFrom(name) => guest.base = guest.open(&text(name), "rd").unwrap_or(3),
        Step::Rename(from, to) => _ = guest.rename(&text(from), &text(to)),
        Step::Link(from, to) => _ = guest.link(&text(from), &text(to)),
        Step::Symlink(target, name) => _ = guest.symlink(&text(target), &text(name)),
        Step::InputFile(name) => _ = guest.world.put_file(&text(name), b"input"),
        Step::OutputFile(name) => _ = save_files(out_dir, [(&*text(name), [&b"output"[..]])]),
    }
}
