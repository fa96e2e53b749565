//! The handle through which a store is queried.

use std::fmt;

use crate::Location;
use crate::db::{self, Database};
use crate::error::Result;

/// An open store, for queries and pruning. Threads can share it, and its methods block.
pub struct Store {
    pub(crate) db: Box<dyn Database>,
    pub(crate) location: Location,
}

impl Store {
    /// Opens the store, creating or migrating its tables where that is needed.
    pub fn open(location: &Location) -> Result<Self> {
        Ok(Self { db: db::open(&location.target)?, location: location.clone() })
    }
}

impl fmt::Debug for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Store").field(&self.location).finish()
    }
}
