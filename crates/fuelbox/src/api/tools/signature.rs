//! Reads from a JSON Schema as much as a Python signature can say: names, types and defaults.
//!
//! A schema may come from a client, so its depth and the work of following its references are bounded.

use std::collections::BTreeSet;

use serde_json::{Map, Value};

/// What lies deeper than this, or refers to itself, has any type.
const MAX_DEPTH: usize = 20;
/// The most subschemas and enum values in a set of tools, with their references followed.
const MAX_NODES: usize = 100_000;
/// The longest name of a property, and the most JSON in a default or an enum value that is kept.
const MAX_TEXT_BYTES: usize = 1000;
/// A description counts as one node for each this many bytes, since a reference can repeat it.
const BYTES_PER_NODE: usize = 50;

const KEYWORDS: [&str; 36] = [
    "False",
    "None",
    "True",
    "__debug__",
    "and",
    "as",
    "assert",
    "async",
    "await",
    "break",
    "class",
    "continue",
    "def",
    "del",
    "elif",
    "else",
    "except",
    "finally",
    "for",
    "from",
    "global",
    "if",
    "import",
    "in",
    "is",
    "lambda",
    "nonlocal",
    "not",
    "or",
    "pass",
    "raise",
    "return",
    "try",
    "while",
    "with",
    "yield",
];

/// The type of a value.
#[derive(PartialEq)]
pub(crate) enum Shape {
    Any,
    Null,
    Boolean,
    Integer,
    Number,
    Text,
    Literal(Vec<Value>),
    List(Box<Shape>),
    /// An object with these fields. It may have others only if `rest` gives their type.
    Object {
        fields: Vec<Field>,
        rest: Option<Box<Shape>>,
    },
    Union(Vec<Shape>),
}

#[derive(PartialEq)]
pub(crate) struct Field {
    pub(crate) key: String,
    pub(super) shape: Shape,
    pub(super) required: bool,
    pub(super) default: Option<Value>,
    pub(super) description: String,
}

pub(crate) struct Signature {
    pub(super) parameters: Vec<Parameter>,
    /// The type of other keyword arguments, if there may be any.
    pub(super) rest: Option<Shape>,
}

pub(super) struct Parameter {
    /// Its name in Python, which differs from its key where that is no identifier.
    pub(super) name: String,
    pub(super) field: Field,
}

impl Signature {
    /// Whether the schema says nothing of the arguments, so that any will do.
    pub(super) fn is_open(&self) -> bool {
        self.parameters.is_empty() && self.rest == Some(Shape::Any)
    }
}

impl Shape {
    pub(super) fn allows_null(&self) -> bool {
        match self {
            Self::Any | Self::Null => true,
            Self::Literal(values) => values.contains(&Value::Null),
            Self::Union(choices) => choices.iter().any(Self::allows_null),
            _ => false,
        }
    }
}

/// The ASCII identifier that is most like `text`.
pub(super) fn identifier(text: &str) -> String {
    let mut name: String = text.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect();
    if name.chars().next().is_none_or(|first| first.is_ascii_digit()) {
        name.insert(0, '_');
    }
    if KEYWORDS.contains(&name.as_str()) {
        name.push('_');
    }
    name
}

/// `name`, with a number after it if it is in `taken` already. The result is added there.
pub(super) fn unique(name: String, taken: &mut BTreeSet<String>) -> String {
    let mut candidate = name.clone();
    let mut number = taken.len();
    while !taken.insert(candidate.clone()) {
        number += 1;
        candidate = format!("{name}_{number}");
    }
    candidate
}

/// The end of a sentence that starts with "the schema of TOOL".
type Problem = &'static str;

/// Reads the schemas of one set of tools.
#[derive(Default)]
pub(super) struct Reader {
    nodes: usize,
}

/// Where in a schema the reader is.
#[derive(Clone)]
struct Position<'a> {
    root: &'a Value,
    /// The references that have been followed to get here.
    references: Vec<&'a str>,
    depth: usize,
}

impl Reader {
    pub(super) fn signature(&mut self, schema: &Value) -> Result<Signature, Problem> {
        const EXAMPLE: Problem = r#"must describe an object, as {"type": "object", "properties": {"city": {"type": "string"}}} does"#;
        let keywords = schema.as_object().ok_or(EXAMPLE)?;
        if keywords.get("type").is_some_and(|kind| kind.is_string() && kind != "object") {
            return Err(EXAMPLE);
        }
        let Shape::Object { mut fields, rest } = self.shape(schema)? else {
            return Ok(Signature { parameters: Vec::new(), rest: Some(Shape::Any) });
        };
        // A misspelt keyword is a mistake in a call, although JSON Schema allows other properties by default.
        let names_others = ["additionalProperties", "patternProperties", "anyOf", "oneOf", "allOf"];
        let takes_others = names_others.iter().any(|key| keywords.contains_key(*key))
            || fields.is_empty() && !keywords.contains_key("properties");
        fields.sort_by_key(|field| !field.required);
        let mut taken: BTreeSet<_> = fields.iter().map(|field| field.key.clone()).collect();
        let parameter = |field: Field| match identifier(&field.key) {
            name if name == field.key => Parameter { name, field },
            name => Parameter { name: unique(name, &mut taken), field },
        };
        let parameters = fields.into_iter().map(parameter).collect();
        Ok(Signature { parameters, rest: rest.filter(|_| takes_others).map(|shape| *shape) })
    }

    pub(super) fn shape(&mut self, schema: &Value) -> Result<Shape, Problem> {
        self.read(schema, &Position { root: schema, references: Vec::new(), depth: 0 })
    }

    fn count(&mut self, nodes: usize) -> Result<(), Problem> {
        self.nodes += nodes;
        if self.nodes > MAX_NODES {
            Err("is too large beside the others; give fewer or simpler tools")
        } else {
            Ok(())
        }
    }

    fn read<'a>(&mut self, schema: &'a Value, outer: &Position<'a>) -> Result<Shape, Problem> {
        self.count(1)?;
        let Some(keywords) = schema.as_object().filter(|_| outer.depth < MAX_DEPTH) else {
            return Ok(Shape::Any);
        };
        let mut position = Position { depth: outer.depth + 1, ..outer.clone() };
        let list = |key| keywords.get(key).and_then(Value::as_array).filter(|items| !items.is_empty());

        if let Some(reference) = keywords.get("$ref").and_then(Value::as_str) {
            self.count(reference.len() / BYTES_PER_NODE)?;
            let target = reference.strip_prefix('#').and_then(|pointer| position.root.pointer(pointer));
            let Some(target) = target.filter(|_| !position.references.contains(&reference)) else {
                return Ok(Shape::Any);
            };
            position.references.push(reference);
            return self.read(target, &position);
        }
        let values = list("enum").map(Vec::as_slice).or(keywords.get("const").map(std::slice::from_ref));
        if let Some(values) = values {
            self.count(values.len())?;
            if values.iter().all(|value| is_short(value) && !value.is_array() && !value.is_object()) {
                return Ok(Shape::Literal(values.to_vec()));
            }
        }
        let choices = list("anyOf").or(list("oneOf")).or(list("allOf").filter(|all| all.len() == 1));
        let shapes: Result<_, _> = match (keywords.get("type"), choices) {
            (Some(Value::String(kind)), _) => return self.of_kind(kind, keywords, &position),
            (Some(Value::Array(kinds)), _) => kinds
                .iter()
                .map(|kind| self.of_kind(kind.as_str().unwrap_or_default(), keywords, &position))
                .collect(),
            _ if keywords.contains_key("properties") => return self.object(keywords, &position),
            (_, Some(choices)) => choices.iter().map(|choice| self.read(choice, &position)).collect(),
            _ => return Ok(Shape::Any),
        };
        shapes.map(union)
    }

    fn of_kind<'a>(
        &mut self,
        kind: &str,
        keywords: &'a Map<String, Value>,
        position: &Position<'a>,
    ) -> Result<Shape, Problem> {
        self.count(1)?;
        let shape = match kind {
            "null" => Shape::Null,
            "boolean" => Shape::Boolean,
            "integer" => Shape::Integer,
            "number" => Shape::Number,
            "string" => Shape::Text,
            "array" => {
                let items = keywords.get("items").filter(|_| !keywords.contains_key("prefixItems"));
                Shape::List(Box::new(self.read(items.unwrap_or(&Value::Null), position)?))
            }
            "object" => self.object(keywords, position)?,
            _ => Shape::Any,
        };
        // This is OpenAPI's way to say it, which tools that wrap a web service keep.
        let nullable = keywords.get("nullable") == Some(&Value::Bool(true));
        Ok(if nullable { union(vec![shape, Shape::Null]) } else { shape })
    }

    fn object<'a>(
        &mut self,
        keywords: &'a Map<String, Value>,
        position: &Position<'a>,
    ) -> Result<Shape, Problem> {
        let required = keywords.get("required").and_then(Value::as_array).map_or(&[][..], Vec::as_slice);
        self.count(required.len())?;
        let required: BTreeSet<_> = required.iter().filter_map(Value::as_str).collect();
        let mut fields = Vec::new();
        for (key, schema) in keywords.get("properties").and_then(Value::as_object).into_iter().flatten() {
            if key.len() > MAX_TEXT_BYTES {
                return Err("has a property whose name is over 1,000 bytes; shorten it");
            }
            let description = schema["description"].as_str().unwrap_or_default();
            self.count(description.len() / BYTES_PER_NODE)?;
            fields.push(Field {
                key: key.clone(),
                shape: self.read(schema, position)?,
                required: required.contains(key.as_str()),
                default: schema.get("default").filter(|value| is_short(value)).cloned(),
                description: description.to_owned(),
            });
        }
        let rest = match keywords.get("additionalProperties") {
            _ if keywords.contains_key("patternProperties") => Some(Shape::Any),
            Some(Value::Bool(false)) => None,
            schema => Some(self.read(schema.unwrap_or(&Value::Null), position)?),
        };
        Ok(Shape::Object { fields, rest: rest.map(Box::new) })
    }
}

/// Writing stops at the end of the buffer, so a long value costs no more than a short one.
fn is_short(value: &Value) -> bool {
    serde_json::to_writer(&mut [0; MAX_TEXT_BYTES][..], value).is_ok()
}

fn union(mut choices: Vec<Shape>) -> Shape {
    match choices.len() {
        _ if choices.contains(&Shape::Any) => Shape::Any,
        0 | 1 => choices.pop().unwrap_or(Shape::Any),
        _ => Shape::Union(choices),
    }
}
