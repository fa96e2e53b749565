//! The files that say how a guest is cut into parts, and what extension modules may use of it.

use std::collections::BTreeMap;

use serde::Deserialize;

/// The number of the core.
pub(super) const CORE: usize = 0;

/// Which functions of a guest belong to which part. The core has all the others.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Layout {
    /// The core enters a part only through the functions whose names start with this.
    pub(super) entry_prefix: String,
    /// Functions that belong to the core, although they lie in a part's range.
    #[serde(default)]
    core_functions: Vec<u32>,
    /// Functions of ours that get slots in the table, straight after the guest's own.
    #[serde(default)]
    pub(super) own_functions: Vec<String>,
    /// The first has the number 1.
    #[serde(rename = "part")]
    pub(crate) parts: Vec<Part>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Part {
    pub(crate) name: String,
    /// Earlier parts that are always linked before it, as are the parts that they need.
    #[serde(default)]
    needs: Vec<String>,
    /// Ranges of function indices, each without its end.
    functions: Vec<[u32; 2]>,
}

impl Layout {
    /// The numbers of the modules that are linked before the one with this number, in ascending order.
    pub(crate) fn needs(&self, number: usize) -> Vec<usize> {
        let Some(part) = number.checked_sub(1).and_then(|index| self.parts.get(index)) else {
            return Vec::new();
        };
        let direct = (1..number).filter(|earlier| part.needs.contains(&self.parts[earlier - 1].name));
        let mut all: Vec<_> = direct.flat_map(|one| self.needs(one).into_iter().chain([one])).collect();
        all.push(CORE);
        all.sort_unstable();
        all.dedup();
        all
    }

    /// The number of the module that owns each of this many functions.
    pub(super) fn owners(&self, function_count: u32) -> Vec<usize> {
        let mut owners = vec![CORE; function_count as usize];
        for (number, part) in (1..).zip(&self.parts) {
            for &[start, end] in &part.functions {
                owners[start as usize..end as usize].fill(number);
            }
        }
        for &function in &self.core_functions {
            owners[function as usize] = CORE;
        }
        owners
    }
}

/// What an extension module may import from the core.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Api {
    /// Every function of the core whose name starts with this.
    pub(super) prefix: String,
    /// These other functions.
    pub(super) functions: Vec<String>,
    /// The index of each tag of exceptions.
    pub(super) tags: BTreeMap<String, u32>,
    /// The address of each variable.
    pub(crate) data: BTreeMap<String, u32>,
}

/// An import of `NAME` gets our function `compat_NAME` if there is one, and otherwise the guest's own.
pub(super) const SHIM_PREFIX: &str = "compat_";

impl Api {
    pub(super) fn has_function(&self, name: &str) -> bool {
        name.starts_with(&self.prefix)
            || name.starts_with(SHIM_PREFIX)
            || self.functions.iter().any(|own| own == name)
    }
}
