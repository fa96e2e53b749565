//! What the host's work costs in fuel. A unit stands for about a quarter of a nanosecond.

/// Raised whenever a price, or anything else that a guest can observe, changes.
pub const BEHAVIOUR_VERSION: u32 = 1;

/// Every call.
pub(crate) const CALL: u64 = 300;
/// A byte copied to or from the guest.
pub(crate) const BYTE: u64 = 1;
/// A random byte, on top of its copy.
pub(crate) const RANDOM_BYTE: u64 = 2;
/// One buffer of a read or write, one argument, or one subscription of a poll.
pub(crate) const ITEM: u64 = 100;
/// One component of a path.
pub(crate) const COMPONENT: u64 = 400;
/// One entry of a folder, listed or visited.
pub(crate) const ENTRY: u64 = 1_000;
/// Creating, removing or renaming an entry.
pub(crate) const CHANGE: u64 = 3_000;
/// Asking the host about one name in a mount.
pub(crate) const HOST_LOOK: u64 = 12_000;
/// One name read from a folder of the host.
pub(crate) const HOST_ENTRY: u64 = 3_000;
/// One operation on an open file of the host, on top of its bytes.
pub(crate) const HOST_TRANSFER: u64 = 2_000;
/// Creating, removing, renaming or resizing something in a mount.
pub(crate) const HOST_CHANGE: u64 = 80_000;
