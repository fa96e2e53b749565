//! Amounts of fuel.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use crate::util::{Error, Result};

/// The fuel of a run without a fuel limit. It lasts for centuries, and sums of it do not overflow.
pub(crate) const UNLIMITED_FUEL: u64 = 1 << 62;

/// An amount of fuel. One unit is about one WebAssembly instruction.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fuel {
    /// At most this much.
    Limited(u64),
    /// Counted, but not capped.
    Unlimited,
}

impl FromStr for Fuel {
    type Err = Error;

    /// Reads `5000`, `2.5M`, `10G` or `unlimited`. The suffixes K, M, G and T are decimal.
    fn from_str(text: &str) -> Result<Self> {
        let plain = text.trim().replace('_', "").to_ascii_uppercase();
        if plain == "UNLIMITED" {
            return Ok(Self::Unlimited);
        }
        // A plain integer is read exactly, which a float could not do above 2^53.
        if let Ok(amount @ 1..) = plain.parse::<u64>() {
            return Ok(Self::Limited(amount));
        }
        let (number, scale) = [('K', 1e3), ('M', 1e6), ('G', 1e9), ('T', 1e12)]
            .into_iter()
            .find_map(|(suffix, scale)| Some((plain.strip_suffix(suffix)?, scale)))
            .unwrap_or((&plain, 1.0));
        match number.trim().parse::<f64>().map(|number| (number * scale).round()) {
            Ok(amount) if amount >= 1.0 && amount.is_finite() => Ok(Self::Limited(amount as u64)),
            _ => Err(Error::request(format!(
                "{text:?} is not an amount of fuel; give a positive number such as 500M or 10G, or \"unlimited\""
            ))),
        }
    }
}

impl From<u64> for Fuel {
    fn from(amount: u64) -> Self {
        Self::Limited(amount)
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
