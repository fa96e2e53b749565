//! The target for saved sessions.

use fuelbox_wasi::World;

use crate::Policy;
use crate::session::file::{MAGIC, VERSION, read_header, read_world};

/// Reads the bytes as a file, and then as a header line and a world. Those are packed into a file first, since no
/// fuzzer would get past the compression. `WORLD` in the header stands for the length of the world.
pub fn session_file(bytes: &[u8]) -> Option<World> {
    read(bytes);
    let (header, world) = bytes.split_at(memchr::memchr(b'\n', bytes)? + 1);
    let header = String::from_utf8_lossy(header).replace("WORLD", &world.len().to_string());
    let frame = [&(header.len() as u32).to_le_bytes(), header.as_bytes(), world].concat();
    read(&[&MAGIC[..], &VERSION.to_le_bytes(), &zstd::bulk::compress(&frame, -50).unwrap()].concat())
}

fn read(file: &[u8]) -> Option<World> {
    let (header, frame) = read_header(file).ok()?;
    read_world(&header, header.history.as_ref()?, frame, &Policy::default().limits().resolve()).ok()
}
