//! What a policy forbids the user's code. The runner enforces it; see `runner/rules.py`.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Rules {
    /// If set, only these modules and what lies below them.
    pub(crate) allow_imports: Option<Vec<String>>,
    pub(crate) deny_imports: Vec<String>,
    pub(crate) deny_builtins: Vec<String>,
}

impl Rules {
    /// The rules that forbid whatever either of these does.
    pub(super) fn and(&self, other: &Self) -> Self {
        let allow_imports = match (&self.allow_imports, &other.allow_imports) {
            (Some(own), Some(others)) => {
                let both = own.iter().filter(|name| covers(others, name));
                Some(
                    both.chain(others.iter().filter(|name| covers(own, name) && !own.contains(name)))
                        .cloned()
                        .collect(),
                )
            }
            (own, others) => own.clone().or_else(|| others.clone()),
        };
        Self {
            allow_imports,
            deny_imports: [&self.deny_imports[..], &other.deny_imports].concat(),
            deny_builtins: [&self.deny_builtins[..], &other.deny_builtins].concat(),
        }
    }
}

fn covers(list: &[String], module: &str) -> bool {
    list.iter()
        .any(|name| module.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with('.')))
}
