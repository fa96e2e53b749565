//! The TOML form of a policy.

use std::path::Path;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

use super::Terms;
use crate::request::check_start;
use crate::{Limits, Mount, Package, strict};

/// The newest version of the format. A file that names none is of version 1.
const VERSION: i64 = 1;

#[derive(Deserialize, Default)]
#[serde(default, deny_unknown_fields)]
struct PolicyFile {
    version: Option<i64>,
    extends: Option<String>,
    audit: Option<bool>,
    cache: Option<bool>,
    real_sleep: Option<bool>,
    seed: Option<u64>,
    start_time: Option<Timestamp>,
    preload: Option<Vec<String>>,
    mounts: Vec<String>,
    packages: Vec<String>,
    limits: Limits,
    max_limits: Limits,
    imports: Imports,
    builtins: Builtins,
    shell: Shell,
}

#[derive(Deserialize, Default)]
#[serde(default, deny_unknown_fields, expecting = "a table with `allow`, `also_allow` or `deny`")]
struct Imports {
    allow: Option<Vec<String>>,
    also_allow: Vec<String>,
    deny: Option<Vec<String>>,
}

#[derive(Deserialize, Default)]
#[serde(default, deny_unknown_fields, expecting = "a table with `deny`")]
struct Builtins {
    deny: Option<Vec<String>>,
}

#[derive(Deserialize, Default)]
#[serde(default, deny_unknown_fields, expecting = "a table with `allow`, `also_allow` or `action`")]
struct Shell {
    allow: Option<Vec<String>>,
    also_allow: Vec<String>,
    action: Option<Action>,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Action {
    Warn,
    Refuse,
}

/// Reads a policy on top of the terms that `base` gives for the name in `extends`.
pub(super) fn read(
    name: &str,
    text: &str,
    folder: &Path,
    base: impl FnOnce(&str) -> Result<Terms, String>,
) -> Result<Terms, String> {
    let table: toml::Table = text.parse().map_err(|error| format!("{error}"))?;
    if let Some(newer) =
        table.get("version").and_then(toml::Value::as_integer).filter(|&found| found > VERSION)
    {
        return Err(format!(
            "it is of version {newer}, and this Fuelbox reads up to {VERSION}; upgrade Fuelbox"
        ));
    }
    let file: PolicyFile = strict::from_value(to_json(table.into()))?;
    if file.version.is_some_and(|version| version < 1) {
        return Err(format!("`version` must be {VERSION}"));
    }
    file.limits.check("limits")?;
    file.max_limits.check("max_limits")?;
    file.limits.check_under(&file.max_limits, name)?;
    check_start(file.seed, file.start_time)?;

    let mut terms = base(file.extends.as_deref().unwrap_or("default"))?;
    terms.name = name.to_owned();
    // What the file says wins: an inherited ceiling rises to its limit, an inherited limit sinks to its ceiling.
    terms.max_limits = file.max_limits.or(terms.max_limits.highest(file.limits));
    terms.limits = file.limits.or(terms.limits.lowest(file.max_limits));
    terms.audit = file.audit.unwrap_or(terms.audit);
    terms.cache = file.cache.unwrap_or(terms.cache);
    terms.instant_sleep = file.real_sleep.map_or(terms.instant_sleep, |real| !real);
    terms.seed = file.seed.or(terms.seed);
    terms.start_time = file.start_time.or(terms.start_time);
    terms.preload = file.preload.unwrap_or(terms.preload);

    let mut allow = file.imports.allow.or(terms.rules.allow_imports);
    allow.iter_mut().for_each(|allow| allow.extend_from_slice(&file.imports.also_allow));
    terms.rules.allow_imports = allow;
    terms.rules.deny_imports = file.imports.deny.unwrap_or(terms.rules.deny_imports);
    terms.rules.deny_builtins = file.builtins.deny.unwrap_or(terms.rules.deny_builtins);
    let shell = &mut terms.rules.shell;
    shell.allow = file.shell.allow.or(shell.allow.take());
    shell.also_allow.extend(file.shell.also_allow);
    shell.refuse = file.shell.action.map_or(shell.refuse, |action| action == Action::Refuse);

    for mount in file.mounts {
        let mount: Mount = mount.parse().map_err(|error| format!("`mounts`: {error}"))?;
        terms.mounts.push(Mount { host: folder.join(&mount.host), ..mount });
    }
    for package in file.packages {
        terms
            .packages
            .push(Package::open(folder.join(package)).map_err(|error| format!("`packages`: {error}"))?);
    }
    Ok(terms)
}

fn to_json(value: toml::Value) -> Value {
    match value {
        toml::Value::String(text) => text.into(),
        toml::Value::Integer(number) => number.into(),
        toml::Value::Float(number) if number.is_finite() => number.into(),
        toml::Value::Float(number) => number.to_string().into(),
        toml::Value::Boolean(flag) => flag.into(),
        toml::Value::Datetime(time) => time.to_string().into(),
        toml::Value::Array(items) => items.into_iter().map(to_json).collect(),
        toml::Value::Table(table) => table.into_iter().map(|(key, value)| (key, to_json(value))).collect(),
    }
}
