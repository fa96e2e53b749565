//! The format in which a world is saved between turns.
//!
//! [`MAGIC`] and [`VERSION`] are followed by records. Each is a little-endian `u32` length and that many
//! bytes of postcard. The records build the tree from the top down, so a reader can validate each one as it
//! arrives.

mod read;
mod write;

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::clock::Clock;
use crate::fs::{DirCursor, Ino};

const MAGIC: &[u8; 7] = b"FBXWASI";
/// The format's version, stored in the byte after the magic.
const VERSION: u8 = 1;

#[derive(Serialize, Deserialize)]
enum Record<'a> {
    Start {
        clock: Clock,
        seed: [u8; 32],
        position: u128,
        next_ino: Ino,
    },
    Inode {
        ino: Ino,
        body: SavedBody<'a>,
        accessed: u64,
        modified: u64,
        changed: u64,
    },
    /// A chunk of the contents of the inode in the most recent `Inode` record.
    Chunk {
        index: u64,
        #[serde(serialize_with = "as_bytes")]
        bytes: &'a [u8],
    },
    Entry {
        directory: Ino,
        name: &'a str,
        ino: Ino,
    },
    Descriptor(SavedDescriptor<'a>),
    End,
    /// More about the descriptor in the record before, if it has been duplicated or is an end of a pipe.
    Sharing {
        group: Option<u32>,
        is_pipe: bool,
    },
}

#[derive(Serialize, Deserialize)]
enum SavedBody<'a> {
    File { size: u64 },
    Directory,
    Symlink(Cow<'a, str>),
}

#[derive(Serialize, Deserialize)]
struct SavedDescriptor<'a> {
    fd: u32,
    target: SavedTarget<'a>,
    read: bool,
    write: bool,
    preopen: bool,
    flags: u16,
    offset: u64,
    cursor: Cow<'a, DirCursor>,
}

#[derive(Serialize, Deserialize)]
enum SavedTarget<'a> {
    Stdin,
    Stdout,
    Stderr,
    Memory(Ino),
    Path { path: Cow<'a, str>, directory: bool },
    Stale,
}

/// Serialises a slice as one byte string. By default serde would visit each byte in turn.
fn as_bytes<S: serde::Serializer>(bytes: &&[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_bytes(bytes)
}
