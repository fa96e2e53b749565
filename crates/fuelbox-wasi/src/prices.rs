//! The fuel prices of the host's work. One unit of fuel stands for about a quarter of a nanosecond.

/// The version of this crate's behaviour. Increment it whenever a price, or anything else that a guest can
/// observe, changes.
pub const BEHAVIOUR_VERSION: u32 = 2;

/// The base price of every call.
pub(crate) const CALL: u64 = 300;
/// A byte copied to or from the guest.
pub(crate) const BYTE: u64 = 1;
/// Generating one random byte, in addition to copying it.
pub(crate) const RANDOM_BYTE: u64 = 2;
/// One buffer of a read or write, one argument, or one subscription of a poll.
pub(crate) const ITEM: u64 = 100;
/// One component of a path.
pub(crate) const COMPONENT: u64 = 400;
/// One entry of a directory, listed or visited.
pub(crate) const ENTRY: u64 = 1_000;
/// Creating, removing or renaming an entry.
pub(crate) const CHANGE: u64 = 3_000;
/// Looking up one name in a host mount.
pub(crate) const HOST_LOOKUP: u64 = 12_000;
/// One name read from a directory of the host.
pub(crate) const HOST_ENTRY: u64 = 3_000;
/// One operation on an open file of the host, in addition to the bytes that it transfers.
pub(crate) const HOST_IO: u64 = 2_000;
/// Creating, removing, renaming or resizing something in a mount.
pub(crate) const HOST_CHANGE: u64 = 80_000;
/// One name read from a directory of the host for another purpose than to start a listing.
pub(crate) const HOST_SCAN: u64 = 600;
/// One component of a deep path in a mount, in each operation on that path.
pub(crate) const HOST_COMPONENT: u64 = 500;
/// One read from a pipe, which another thread serves.
pub(crate) const PIPE_READ: u64 = 6_000;
/// A byte of a report that the guest did not write in this turn: a hole, or old contents under a new name or next
/// to new ones. It pays for the embedder to encode the byte.
pub(crate) const REPORTED_BYTE: u64 = 1;
/// The bytes of a shared chunk that one unit of fuel copies.
pub(crate) const COPIED_BYTES_PER_FUEL: u64 = 4;
/// One chunk that is cut off the end of an in-memory file.
pub(crate) const DROPPED_CHUNK: u64 = 400;
/// One step from an in-memory file or directory to its parent.
pub(crate) const ANCESTOR: u64 = 200;
