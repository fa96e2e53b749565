//! What a policy forbids the user's code. The Python runner and the shell enforce it.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Rules {
    /// If set, only these modules and their submodules may be imported.
    pub(crate) allow_imports: Option<Vec<String>>,
    pub(crate) deny_imports: Vec<String>,
    pub(crate) deny_builtins: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) shell: ShellRules,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct ShellRules {
    /// If set, the allowlist in place of the shell's own commands.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) allow: Option<Vec<String>>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) also_allow: Vec<String>,
    /// Whether a finding of the safety report stops the command, or only warns.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) refuse: bool,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Rules {
    /// These rules, unless they allow Python everything.
    pub(crate) fn for_python(&self) -> Option<&Self> {
        let forbids = !self.deny_imports.is_empty() || !self.deny_builtins.is_empty();
        (forbids || self.allow_imports.is_some()).then_some(self)
    }

    /// The rules that forbid whatever either of these does. The allowlist of commands is `other`'s, since a request
    /// can name only a built-in policy, and none of those has its own.
    pub(super) fn and(&self, other: &Self) -> Self {
        let allow_imports = match (&self.allow_imports, &other.allow_imports) {
            (Some(own), Some(others)) => {
                let from_own = own.iter().filter(|name| covers(others, name));
                let from_others = others.iter().filter(|name| covers(own, name) && !own.contains(name));
                Some(from_own.chain(from_others).cloned().collect())
            }
            (own, others) => own.clone().or_else(|| others.clone()),
        };
        Self {
            allow_imports,
            deny_imports: [&self.deny_imports[..], &other.deny_imports].concat(),
            deny_builtins: [&self.deny_builtins[..], &other.deny_builtins].concat(),
            shell: ShellRules { refuse: self.shell.refuse || other.shell.refuse, ..other.shell.clone() },
        }
    }
}

/// Whether `list` has this module, or a package that it is in.
fn covers(list: &[String], module: &str) -> bool {
    list.iter()
        .any(|name| module.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with('.')))
}
