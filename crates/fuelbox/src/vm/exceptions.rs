//! Collects the heap that holds thrown exceptions, at moments that no guest can notice.
//!
//! wasmtime yields while it collects, just as it does when an interval of fuel is used up, and the two cannot be told
//! apart. When it collects depends on what the instance has run before. So a guest whose scheduler acts on yields calls
//! the host before each throw, and the host collects often enough that wasmtime never has to.

use wasmtime::Caller;

use super::StoreData;
use super::run::block_on;

/// The exceptions of this many throws fill a fraction of the smallest heap, which is one page.
const THROWS_PER_COLLECTION: u32 = 256;

/// Counts a throw that the guest is about to make, and collects if it is time.
pub(crate) fn before_throw(caller: &mut Caller<'_, StoreData>) -> wasmtime::Result<()> {
    let throws = &mut caller.data_mut().throws_since_collection;
    *throws = (*throws + 1) % THROWS_PER_COLLECTION;
    if *throws == 0 { block_on(caller.gc_async(None), || Ok(())) } else { Ok(()) }
}
