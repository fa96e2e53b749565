//! Counts the nodes of a document as it is read, and stops the reading at a bound.

use serde::de::DeserializeSeed;
use serde_json::Deserializer;
use serde_json::de::SliceRead;

/// What a list or an object counts for, without its contents.
pub const CONTAINER_NODES: u64 = 2;
/// No runner nests values this deep, and serde_json can still read an outcome that holds such a value.
const MAX_DEPTH: u8 = 120;
/// The caller is asked whether to go on after this many nodes, a fraction of a millisecond.
const POLL_INTERVAL: u64 = 4096;

/// Why a document was not read.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// It is not JSON, or is nested too deep.
    #[error(transparent)]
    Malformed(#[from] serde_json::Error),
    /// It has more nodes than the meter allows.
    #[error("it has too many values")]
    TooManyNodes,
    /// The meter's callback said to stop.
    #[error("reading it was interrupted")]
    Interrupted,
}

/// The bounds on reading one document, and how much of it has been read.
pub struct Meter<'a> {
    nodes: u64,
    max_nodes: u64,
    next_poll: u64,
    depth: u8,
    may_continue: &'a dyn Fn() -> bool,
    /// Why the meter stopped the reading. A serde error can hold only text.
    refusal: Option<Error>,
}

impl<'a> Meter<'a> {
    /// A meter that allows this many nodes, for as long as `may_continue` returns true.
    pub fn new(max_nodes: u64, may_continue: &'a dyn Fn() -> bool) -> Self {
        Self { nodes: 0, max_nodes, next_poll: POLL_INTERVAL, depth: 0, may_continue, refusal: None }
    }

    /// A meter for a document whose nodes have been counted already.
    pub fn unlimited() -> Self {
        Self::new(u64::MAX, &|| true)
    }

    /// The nodes that have been read.
    pub fn nodes(&self) -> u64 {
        self.nodes
    }

    pub(crate) fn count<E: serde::de::Error>(&mut self, nodes: u64) -> Result<(), E> {
        self.nodes += nodes;
        if self.nodes > self.max_nodes {
            return Err(E::custom(self.refusal.insert(Error::TooManyNodes)));
        }
        if self.nodes >= self.next_poll {
            self.next_poll += POLL_INTERVAL;
            if !(self.may_continue)() {
                return Err(E::custom(self.refusal.insert(Error::Interrupted)));
            }
        }
        Ok(())
    }

    /// Counts the start of a list or an object.
    pub(crate) fn enter<E: serde::de::Error>(&mut self) -> Result<(), E> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(E::custom(format_args!("nested beyond the recursion limit of {MAX_DEPTH}")));
        }
        self.count(CONTAINER_NODES)
    }

    pub(crate) fn leave(&mut self) {
        self.depth -= 1;
    }

    /// Returns the reason why reading failed with this error.
    pub(crate) fn explain(&mut self, error: serde_json::Error) -> Error {
        self.refusal.take().unwrap_or(Error::Malformed(error))
    }
}

/// Reads one value, which nothing but white space may follow.
pub(crate) fn read_whole<'de, S: DeserializeSeed<'de>>(
    json: &'de [u8],
    seed: S,
) -> serde_json::Result<S::Value> {
    let mut input = Deserializer::new(SliceRead::new(json));
    let value = seed.deserialize(&mut input)?;
    input.end()?;
    Ok(value)
}
