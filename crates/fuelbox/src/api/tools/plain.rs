//! Turns tagged values into the plain JSON that a tool with a schema expects.

use serde_json::{Map, Value};

pub(super) const TAG: &str = "$fuelbox";

/// Replaces each tagged form that has an obvious counterpart in JSON. Others, such as bytes, stay as they are.
pub(super) fn make_plain(value: &mut Value) {
    while let Some(plain) = value.as_object_mut().and_then(take_counterpart) {
        *value = plain;
    }
    match value {
        Value::Array(items) => items.iter_mut().for_each(make_plain),
        Value::Object(keys) if !keys.contains_key(TAG) => keys.values_mut().for_each(make_plain),
        _ => {}
    }
}

fn take_counterpart(form: &mut Map<String, Value>) -> Option<Value> {
    let key = match form.get(TAG)?.as_str()? {
        "tuple" | "set" | "frozenset" => "items",
        "date" | "time" | "datetime" | "uuid" | "path" | "enum" => "value",
        "record" => "fields",
        "pandas-scalar" => "text",
        "na" => return Some(Value::Null),
        "decimal" => return form.get("value")?.as_str()?.parse().ok().map(Value::Number),
        _ => return None,
    };
    form.get_mut(key).map(Value::take)
}
