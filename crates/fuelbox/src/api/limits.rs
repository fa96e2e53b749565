//! The five limits, as callers give them and as the engine enforces them.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use crate::error::Flaw;
use crate::{Error, Result};

/// Centuries of work, with room left for sums that do not overflow.
pub(crate) const UNLIMITED_FUEL: u64 = 1 << 62;
/// No image is larger than this.
pub(crate) const MAX_IMAGE_BYTES: usize = 384 << 20;
pub(crate) const MB: f64 = (1 << 20) as f64;

/// An amount of fuel. One unit is about one WebAssembly instruction.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fuel {
    /// At most this much.
    Limited(u64),
    /// Counted, but not capped.
    Unlimited,
}

/// Limits for a request. One that is `None` is the policy's.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a table of limits")]
#[non_exhaustive]
pub struct Limits {
    /// Wall time, in seconds. Installing, building an image and queueing do not count.
    #[serde(serialize_with = "plain_number", skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<f64>", extend("exclusiveMinimum" = 0))]
    pub timeout_s: Option<f64>,
    /// CPU work. Sleeping and waiting for input do not count.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fuel: Option<Fuel>,
    /// Growth of the guest's memory over its image, in MB. Files, output and native stacks do not count.
    #[serde(serialize_with = "plain_number", skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<f64>", extend("exclusiveMinimum" = 0))]
    pub memory_mb: Option<f64>,
    /// Stdout, stderr, result, figures and error text together, in kB. Created files do not count.
    #[serde(serialize_with = "plain_number", skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<f64>", range(min = 0))]
    pub output_kb: Option<f64>,
    /// Files in memory, the request's own included, and writes to mounts, in MB.
    #[serde(serialize_with = "plain_number", skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<f64>", range(min = 0))]
    pub disk_mb: Option<f64>,
}

/// A limit that is a number: its key, whether it may be zero, and the most that the engine can enforce.
const NUMBERS: [(&str, bool, f64); 4] = [
    ("timeout_s", false, 1e7),
    ("memory_mb", false, 3584.0),
    ("output_kb", true, 2e6),
    ("disk_mb", true, 1e9),
];

impl Limits {
    fn numbers(&self) -> [Option<f64>; 4] {
        [self.timeout_s, self.memory_mb, self.output_kb, self.disk_mb]
    }

    fn combine(self, other: Self, number: fn(f64, f64) -> f64, fuel: fn(Fuel, Fuel) -> Fuel) -> Self {
        fn either<T: Copy>(a: Option<T>, b: Option<T>, both: fn(T, T) -> T) -> Option<T> {
            a.zip(b).map(|(a, b)| both(a, b)).or(a).or(b)
        }
        Self {
            timeout_s: either(self.timeout_s, other.timeout_s, number),
            fuel: either(self.fuel, other.fuel, fuel),
            memory_mb: either(self.memory_mb, other.memory_mb, number),
            output_kb: either(self.output_kb, other.output_kb, number),
            disk_mb: either(self.disk_mb, other.disk_mb, number),
        }
    }

    /// These limits, with `fallback`'s where one is not set.
    #[must_use]
    pub fn or(self, fallback: Self) -> Self {
        self.combine(fallback, |own, _| own, |own, _| own)
    }

    pub(crate) fn lowest(self, other: Self) -> Self {
        self.combine(other, f64::min, Fuel::min)
    }

    pub(crate) fn highest(self, other: Self) -> Self {
        self.combine(other, f64::max, Fuel::max)
    }

    /// Checks that each limit that is set can be enforced. `table` is their place, for the message.
    pub(crate) fn check(&self, table: &str) -> Result<(), Flaw> {
        for (value, (key, zero, most)) in self.numbers().into_iter().zip(NUMBERS) {
            if let Some(value) =
                value.filter(|&value| !(value <= most && (value > 0.0 || zero && value == 0.0)))
            {
                let least = if zero { "at least 0" } else { "above 0" };
                let key = format!("{table}.{key}");
                return Err(Flaw::at(
                    &key,
                    format!("`{key}` is {value}; it must be {least} and at most {most}"),
                ));
            }
        }
        Ok(())
    }

    /// Checks that no limit is above its ceiling in the policy with this name.
    pub(crate) fn check_under(&self, ceilings: &Self, policy: &str) -> Result<(), Flaw> {
        let numbers = self.numbers().into_iter().zip(ceilings.numbers()).zip(NUMBERS);
        let above = numbers.filter_map(|((value, most), (key, ..))| {
            value
                .zip(most)
                .filter(|(value, most)| value > most)
                .map(|(a, b)| (key, a.to_string(), b.to_string()))
        });
        let fuel = self.fuel.zip(ceilings.fuel).filter(|(value, most)| value > most);
        match above.chain(fuel.map(|(a, b)| ("fuel", a.to_string(), b.to_string()))).next() {
            None => Ok(()),
            Some((key, value, most)) => Err(Flaw::at(
                format!("limits.{key}"),
                format!(
                    "`limits.{key}` is {value}, but the policy `{policy}` allows at most {most}; ask for less, or use \
                 a policy with higher `max_limits`"
                ),
            )),
        }
    }

    pub(crate) fn timeout(&self) -> Duration {
        Duration::from_secs_f64(self.timeout_s.unwrap_or_default())
    }

    pub(crate) fn fuel_cap(&self) -> Option<u64> {
        match self.fuel {
            Some(Fuel::Limited(amount)) => Some(amount.min(UNLIMITED_FUEL)),
            _ => None,
        }
    }

    pub(crate) fn memory_bytes(&self) -> usize {
        (self.memory_mb.unwrap_or_default() * MB) as usize
    }

    pub(crate) fn output_bytes(&self) -> u64 {
        (self.output_kb.unwrap_or_default() * 1024.0) as u64
    }

    pub(crate) fn disk_bytes(&self) -> u64 {
        (self.disk_mb.unwrap_or_default() * MB) as u64
    }
}

/// Writes 5 and not 5.0.
fn plain_number<S: Serializer>(number: &Option<f64>, serializer: S) -> Result<S::Ok, S::Error> {
    match *number {
        Some(whole) if whole == whole as u64 as f64 => serializer.serialize_u64(whole as u64),
        other => other.serialize(serializer),
    }
}

impl FromStr for Fuel {
    type Err = Error;

    /// Reads `5000`, `2.5M`, `10G` or `unlimited`. The suffixes K, M, G and T are decimal.
    fn from_str(text: &str) -> Result<Self> {
        let plain = text.trim().replace('_', "").to_ascii_uppercase();
        let suffix =
            ['K', 'M', 'G', 'T'].iter().zip(1..).find_map(|(unit, n)| Some((plain.strip_suffix(*unit)?, n)));
        let (number, thousands) = suffix.unwrap_or((&plain, 0));
        let scaled = number.trim().parse::<f64>().map(|number| (number * 1000f64.powi(thousands)).round());
        match (plain.parse::<u64>(), scaled) {
            _ if plain == "UNLIMITED" => Ok(Self::Unlimited),
            (Ok(exact @ 1..), _) => Ok(Self::Limited(exact)),
            (_, Ok(amount)) if amount >= 1.0 && amount.is_finite() => Ok(Self::Limited(amount as u64)),
            _ => Err(Error::request(format!(
                "{text:?} is not an amount of fuel; give a positive number such as 500M or 10G, or \"unlimited\""
            ))),
        }
    }
}

impl fmt::Display for Fuel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Limited(amount) => amount.fmt(f),
            Self::Unlimited => f.write_str("unlimited"),
        }
    }
}

impl Serialize for Fuel {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Limited(amount) => serializer.serialize_u64(*amount),
            Self::Unlimited => serializer.collect_str(self),
        }
    }
}

impl<'de> Deserialize<'de> for Fuel {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(deserializer)?;
        value.as_str().map_or_else(|| value.to_string().parse(), str::parse).map_err(serde::de::Error::custom)
    }
}

impl JsonSchema for Fuel {
    fn schema_name() -> Cow<'static, str> {
        "Fuel".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"anyOf": [
            {"type": "number", "minimum": 1},
            {"type": "string", "pattern": "^(unlimited|[1-9][0-9]*(\\.[0-9]+)?[KMGT]?)$"}
        ]})
    }
}
