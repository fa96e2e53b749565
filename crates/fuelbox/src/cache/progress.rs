//! Telling the user about slow, one-time work.

use std::sync::Arc;
use std::time::Duration;

/// A step of installing a runtime or building an image. Each step is done once on a machine.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Progress {
    /// A step has begun.
    #[non_exhaustive]
    Started {
        /// What is being done, as a phrase for the user.
        step: String,
        /// About how long it takes, where that can be told.
        estimate: Option<Duration>,
    },
    /// The step has ended, whether or not it succeeded.
    #[non_exhaustive]
    Finished {
        /// The phrase that it started with.
        step: String,
    },
}

type Callback = Arc<dyn Fn(&Progress) + Send + Sync>;

/// Passes each step to the caller's callback, if there is one.
#[derive(Clone, Default)]
pub(crate) struct Reporter(pub(crate) Option<Callback>);

impl Reporter {
    pub(crate) fn step<T>(&self, step: &str, estimate: Option<Duration>, work: impl FnOnce() -> T) -> T {
        let _span = tracing::info_span!("install", step).entered();
        self.report(&Progress::Started { step: step.to_owned(), estimate });
        let result = work();
        self.report(&Progress::Finished { step: step.to_owned() });
        result
    }

    fn report(&self, progress: &Progress) {
        tracing::debug!(?progress);
        if let Some(callback) = &self.0 {
            callback(progress);
        }
    }
}
