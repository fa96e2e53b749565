//! What can go wrong with a store.

/// A failure of the metrics store, or an invalid request to it. No message contains a password.
#[non_exhaustive]
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A URL, filter, name or rules file is not valid, or needs a cargo feature that this build lacks.
    #[error("{0}")]
    Invalid(String),

    /// The store cannot be reached, read or written.
    #[error("cannot use the metrics store {location}: {cause}; {remedy}")]
    #[non_exhaustive]
    Store {
        /// The store, without its password.
        location: String,
        /// The database's error message.
        cause: String,
        /// What to do about it.
        remedy: &'static str,
    },

    /// The store works, but refuses a row.
    #[error(
        "the metrics store refuses a row: {0}; check the constraints and triggers on sandbox_metrics, and that the database holds UTF-8"
    )]
    Refused(String),

    /// A later release has migrated the store.
    #[error(
        "the metrics store {location} has schema version {found}, and this Fuelbox knows up to {supported}; \
         upgrade Fuelbox, or set FUELBOX_DATABASE_URL to another database"
    )]
    #[non_exhaustive]
    NewerSchema {
        /// The store, without its password.
        location: String,
        /// The store's version.
        found: i64,
        /// The newest version that this release knows.
        supported: i64,
    },

    /// More than one execution has an id that starts with this prefix.
    #[error("more than one execution has an id that starts with {0:?}; give more of the id")]
    AmbiguousId(String),
}

impl Error {
    /// The error for something that needs a cargo feature which this build lacks.
    pub(crate) fn missing_feature(what: &str, feature: &str) -> Self {
        Self::Invalid(format!("{what} needs the cargo feature `{feature}`, and Fuelbox was built without it"))
    }
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;
