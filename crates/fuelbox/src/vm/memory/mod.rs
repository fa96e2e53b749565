//! Linear memories: images on disk, and the slots that map them copy-on-write.
//!
//! All of the crate's `unsafe` is in this module: mapping memory and files, and loading compiled code.
#![allow(unsafe_code)]

mod creator;
mod files;
pub(crate) mod fork;
mod image;
#[cfg(target_os = "linux")]
mod pagemap;
mod slot;
#[cfg(windows)]
mod win32;
pub(crate) mod words;

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod os;

pub(crate) use creator::Creator;
pub(crate) use files::{load_code, map_file};
pub(crate) use image::{Image, ZEROS, set_length, write_sparse};
pub(crate) use slot::{Peek, Slot};

/// The size of a WebAssembly page. Every length that is mapped is a multiple of it.
pub(crate) const WASM_PAGE: usize = 64 << 10;
/// The address space of a linear memory, and of the guard region after it. Compiled code relies on both.
pub(crate) const RESERVATION: usize = 4 << 30;
pub(crate) const GUARD: usize = 32 << 20;
