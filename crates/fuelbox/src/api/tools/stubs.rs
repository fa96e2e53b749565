//! Writes tools as Python source: a function without a body for each, and a `TypedDict` for each object in a schema.
//!
//! The source runs in the guest, and a schema's text may come from anyone. So all of that text is escaped.

use std::collections::BTreeSet;

use serde_json::Value;

use super::signature::{Field, Shape, Signature, identifier, unique};
use super::tool::{CallStyle, Declaration};

/// The names that the source may take from `typing`.
const TYPING: [&str; 4] = ["Any", "Literal", "NotRequired", "TypedDict"];

pub(super) struct Writer {
    /// The classes and functions so far, each after those that it refers to.
    definitions: Vec<String>,
    bytes: usize,
    class_names: BTreeSet<String>,
}

impl Default for Writer {
    fn default() -> Self {
        Self { definitions: Vec::new(), bytes: 0, class_names: TYPING.map(str::to_owned).into() }
    }
}

impl Writer {
    pub(super) fn len(&self) -> usize {
        self.bytes
    }

    pub(super) fn finish(self) -> String {
        let body = self.definitions.join("\n\n");
        let used: Vec<_> = TYPING.into_iter().filter(|name| body.contains(name)).collect();
        if used.is_empty() { body } else { format!("from typing import {}\n\n\n{body}", used.join(", ")) }
    }

    pub(super) fn add(&mut self, tool: &Declaration, signature: Option<&Signature>, returns: Option<&Shape>) {
        let name = &tool.name;
        let mut taken = BTreeSet::new();
        let parameters = match signature {
            Some(signature) if !signature.is_open() => self.parameters(name, signature),
            _ if tool.parameters.is_empty() => vec!["*args".to_owned(), "**kwargs".to_owned()],
            _ => tool.parameters.iter().map(|name| unique(identifier(name), &mut taken)).collect(),
        };
        let returns =
            returns.map(|shape| format!(" -> {}", self.annotation(shape, &format!("{name} result"))));
        let keyword = if tool.style == CallStyle::Plain { "def" } else { "async def" };
        let head = format!("{keyword} {name}({}){}:", parameters.join(", "), returns.unwrap_or_default());
        self.define(match documentation(tool, signature) {
            text if text.is_empty() => format!("{head} ...\n"),
            text => format!("{head}\n{}", docstring(&text)),
        });
    }

    fn define(&mut self, source: String) {
        self.bytes += source.len();
        self.definitions.push(source);
    }

    fn parameters(&mut self, tool: &str, signature: &Signature) -> Vec<String> {
        let mut written = Vec::new();
        for parameter in &signature.parameters {
            let Field { shape, required, default, .. } = &parameter.field;
            let name = &parameter.name;
            let annotation = self.annotation(shape, &format!("{tool} {name}"));
            written.push(match default.as_ref().filter(|value| !value.is_null()) {
                _ if *required => format!("{name}: {annotation}"),
                Some(value) => format!("{name}: {annotation} = {}", literal(value)),
                None if shape.allows_null() => format!("{name}: {annotation} = None"),
                None => format!("{name}: {annotation} | None = None"),
            });
        }
        if let Some(rest) = &signature.rest {
            let mut taken = signature.parameters.iter().map(|parameter| parameter.name.clone()).collect();
            let name = unique("others".to_owned(), &mut taken);
            written.push(format!("**{name}: {}", self.annotation(rest, &format!("{tool} {name}"))));
        }
        written
    }

    /// The annotation for a shape. A class that it needs is defined, and named after `words`.
    fn annotation(&mut self, shape: &Shape, words: &str) -> String {
        write_annotation(shape, &mut |fields| self.class(fields, words))
    }

    fn class(&mut self, fields: &[Field], words: &str) -> String {
        let name = unique(class_name(words), &mut self.class_names);
        let as_class =
            fields.iter().all(|field| identifier(&field.key) == field.key && !field.key.starts_with("__"));
        let mut lines = String::new();
        for Field { key, shape, required, description, .. } in fields {
            let mut annotation = self.annotation(shape, &format!("{name} {key}"));
            if !required {
                annotation = format!("NotRequired[{annotation}]");
            }
            lines += &match as_class {
                true => format!("    {key}: {annotation}"),
                false => format!("    {}: {annotation},", literal(&key.as_str().into())),
            };
            lines += &if description.is_empty() {
                "\n".to_owned()
            } else {
                format!("  # {}\n", one_line(description))
            };
        }
        self.define(match as_class {
            true => format!("class {name}(TypedDict):\n{lines}"),
            false => format!("{name} = TypedDict(\"{name}\", {{\n{lines}}})\n"),
        });
        name
    }
}

/// The annotation for a shape, with `dict` for any object.
pub(super) fn annotation(shape: &Shape) -> String {
    write_annotation(shape, &mut |_| "dict".to_owned())
}

fn write_annotation(shape: &Shape, class: &mut dyn FnMut(&[Field]) -> String) -> String {
    match shape {
        Shape::Any => "Any".to_owned(),
        Shape::Null => "None".to_owned(),
        Shape::Boolean => "bool".to_owned(),
        Shape::Integer => "int".to_owned(),
        Shape::Number => "float".to_owned(),
        Shape::Text => "str".to_owned(),
        Shape::Literal(values) => format!("Literal[{}]", join(values.iter().map(literal), ", ")),
        Shape::List(item) => format!("list[{}]", write_annotation(item, class)),
        Shape::Object { fields, rest } if fields.is_empty() => {
            format!("dict[str, {}]", write_annotation(rest.as_deref().unwrap_or(&Shape::Any), class))
        }
        Shape::Object { fields, .. } => class(fields),
        Shape::Union(choices) => join(choices.iter().map(|choice| write_annotation(choice, class)), " | "),
    }
}

/// A JSON value as a Python expression. JSON's strings and numbers are Python's too.
pub(super) fn literal(value: &Value) -> String {
    match value {
        Value::Null => "None".to_owned(),
        Value::Bool(true) => "True".to_owned(),
        Value::Bool(false) => "False".to_owned(),
        Value::Array(items) => format!("[{}]", join(items.iter().map(literal), ", ")),
        Value::Object(keys) => {
            let entry =
                |(key, item): (&String, _)| format!("{}: {}", literal(&key.as_str().into()), literal(item));
            format!("{{{}}}", join(keys.iter().map(entry), ", "))
        }
        Value::Number(_) | Value::String(_) => value.to_string(),
    }
}

fn join(parts: impl Iterator<Item = String>, separator: &str) -> String {
    parts.collect::<Vec<_>>().join(separator)
}

/// `search_issues filter` gives `SearchIssuesFilter`.
fn class_name(words: &str) -> String {
    let words = words.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let name: String = words.map(|word| word[..1].to_ascii_uppercase() + &word[1..]).collect();
    identifier(&name[..name.len().min(80)])
}

/// The tool's description, and a section with those of its parameters.
fn documentation(tool: &Declaration, signature: Option<&Signature>) -> String {
    let mut text = tool.description.trim().to_owned();
    let parameters = signature.into_iter().flat_map(|signature| &signature.parameters);
    for (index, parameter) in parameters.filter(|each| !each.field.description.is_empty()).enumerate() {
        if index == 0 {
            text += "\n\nArgs:";
        }
        text += &format!("\n    {}: {}", parameter.name, one_line(&parameter.field.description));
    }
    text.trim_start().to_owned()
}

fn one_line(text: &str) -> String {
    join(
        text.split(|c: char| c.is_whitespace() || c.is_control())
            .filter(|word| !word.is_empty())
            .map(str::to_owned),
        " ",
    )
}

/// The indented lines of a docstring with this text.
fn docstring(text: &str) -> String {
    let printable: String = text.chars().filter(|c| !c.is_control() || matches!(c, '\n' | '\t')).collect();
    let escaped = printable.replace('\\', r"\\").replace(r#"""""#, r#"\"\"\""#);
    let indent = |line: &str| if line.trim().is_empty() { String::new() } else { format!("    {line}") };
    let lines = join(escaped.lines().map(indent), "\n");
    let end = if lines.contains('\n') || lines.ends_with('"') { "\n    " } else { "" };
    format!("    \"\"\"{}{end}\"\"\"\n", lines.trim_start())
}
