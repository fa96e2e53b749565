//! Values as the parameters and results of a WebAssembly function.

use serde_json::{Value, json};
use wasmtime::{Val, ValType};

/// Converts a value to a parameter of this type, if it fits. An integer may be given signed or unsigned.
pub(super) fn parameter(value: &Value, kind: &ValType) -> Option<Val> {
    let float = || match value.get("value").filter(|_| value["$fuelbox"] == "float") {
        Some(special) => special.as_str()?.parse().ok(),
        None => value.as_f64(),
    };
    let whole = || value.as_i64().or(value.as_bool().map(i64::from));
    match kind {
        ValType::I32 => {
            let fits = |number: &i64| (i32::MIN.into()..=u32::MAX.into()).contains(number);
            whole().filter(fits).map(|number| Val::I32(number as i32))
        }
        ValType::I64 => whole().or(value.as_u64().map(u64::cast_signed)).map(Val::I64),
        ValType::F32 => float().map(|number| (number as f32).into()),
        ValType::F64 => float().map(Val::from),
        _ => None,
    }
}

pub(super) fn result(value: &Val) -> Value {
    let float = |number: f64| match number {
        finite if finite.is_finite() => json!(finite),
        special => json!({ "$fuelbox": "float", "value": special.to_string().to_lowercase() }),
    };
    match *value {
        Val::I32(number) => json!(number),
        Val::I64(number) => json!(number),
        Val::F32(bits) => float(f32::from_bits(bits).into()),
        Val::F64(bits) => float(f64::from_bits(bits)),
        _ => Value::Null,
    }
}
