//! What a guest is told of a call, and the log of that which an audit keeps.

use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Callee, MAX_BYTES};
use crate::api::{Answer, FunctionError};
use crate::util::lock;

/// `{"value": …}`, `{"error": "…"}`, or for arguments that do not fit a tool, `{"invalid": "…"}`.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Reply {
    Value(Value),
    Error(String),
    Invalid(String),
}

impl Reply {
    pub(super) fn to_json(&self) -> String {
        serde_json::to_string(self).expect("a value serializes to JSON")
    }

    /// The JSON that the guest gets, which is an error in place of a reply that is too large.
    pub(super) fn into_json(self, callee: Callee) -> String {
        bounded(self.to_json(), callee)
    }
}

pub(super) fn bounded(json: String, callee: Callee) -> String {
    if json.len() <= MAX_BYTES {
        return json;
    }
    Reply::Error(format!("the {}'s reply is larger than 16 MB", callee.noun())).to_json()
}

/// The answer that gives a reply from a [`ReplyLog`] again.
pub(crate) fn recorded_answer(json: &str) -> Answer {
    match serde_json::from_str(json)? {
        Reply::Value(value) => Ok(value),
        Reply::Error(message) => Err(FunctionError::shown(message)),
        Reply::Invalid(message) => Err(FunctionError::invalid_arguments(message)),
    }
}

/// The replies of a run's tools as JSON, in the order of the calls. Clones share it.
#[derive(Clone)]
pub(crate) struct ReplyLog(Arc<Mutex<Replies>>);

struct Replies {
    each: Vec<String>,
    /// How many more bytes may be kept. It is `None` once there have been too many.
    room: Option<usize>,
}

impl ReplyLog {
    pub(crate) fn new(max_bytes: usize) -> Self {
        Self(Arc::new(Mutex::new(Replies { each: Vec::new(), room: Some(max_bytes) })))
    }

    pub(super) fn add(&self, json: &str) {
        let replies = &mut *lock(&self.0);
        replies.room = replies.room.and_then(|room| room.checked_sub(json.len()));
        match replies.room {
            Some(_) => replies.each.push(json.to_owned()),
            None => replies.each.clear(),
        }
    }

    /// The replies, unless they were too large to keep.
    pub(crate) fn take(&self) -> Option<Vec<String>> {
        let replies = &mut *lock(&self.0);
        replies.room.map(|_| std::mem::take(&mut replies.each))
    }
}
