//! Checks a call's arguments against a signature, and words a mistake as Python would.

use std::collections::BTreeSet;

use serde_json::{Map, Value};

use super::plain::{TAG, make_plain};
use super::signature::{Field, Parameter, Shape, Signature};
use super::stubs::{annotation, literal};
use crate::api::FunctionCall;
use crate::util::{shorten, shorten_to, suggest};

/// The most comparisons in the check of one call. Unions make their number a product of schema and arguments.
const MAX_STEPS: u64 = 5_000_000;

/// A value that does not have its type.
struct Mismatch<'a> {
    /// The keys and indexes that lead to it, the innermost first.
    path: Vec<Step<'a>>,
    problem: Problem<'a>,
}

enum Step<'a> {
    Key(&'a str),
    Index(usize),
}

enum Problem<'a> {
    WrongType(&'a Shape, &'a Value),
    MissingKey(&'a str),
    UnknownKey(&'a str, &'a [Field]),
    TooComplex,
}

impl Signature {
    /// Makes the arguments plain JSON, gives keyword arguments the schema's keys, and checks them all. The error is the
    /// text of a `TypeError`. `steps` counts the work.
    pub(crate) fn check(&self, call: &mut FunctionCall, steps: &mut u64) -> Result<(), String> {
        call.args.iter_mut().chain(call.kwargs.values_mut()).for_each(make_plain);
        if self.is_open() {
            return Ok(());
        }
        let checked = self.bind(call, steps).and_then(|()| self.check_types(call, steps));
        checked.map_err(|mistake| format!("{}() {mistake}", call.name))
    }

    fn bind(&self, call: &mut FunctionCall, steps: &mut u64) -> Result<(), String> {
        let (most, given) = (self.parameters.len(), call.args.len());
        if given > most {
            return Err(format!("takes at most {most} positional arguments, and got {given}"));
        }
        let mut others = std::mem::take(&mut call.kwargs);
        for (index, parameter) in self.parameters.iter().enumerate() {
            *steps += 1;
            let Field { key, shape, required, .. } = &parameter.field;
            let value = others.swap_remove(&parameter.name).or_else(|| others.swap_remove(key));
            match value {
                Some(_) if index < given || others.contains_key(key) => {
                    return Err(format!("got multiple values for argument '{}'", parameter.name));
                }
                // The stub gives None as the default, so it means the same as leaving the argument out.
                Some(Value::Null) if !required && !shape.allows_null() => {}
                Some(value) => _ = call.kwargs.insert(key.clone(), value),
                None => {}
            }
        }
        if let Some(unknown) = others.keys().next().filter(|_| self.rest.is_none()) {
            let names = self.parameters.iter().map(|parameter| parameter.name.as_str());
            let advice = if most == 0 { "it takes none".to_owned() } else { suggest(unknown, names) };
            return Err(format!(
                "got an unexpected keyword argument '{}'; {}",
                shorten(unknown),
                shorten(&advice)
            ));
        }
        call.kwargs.append(&mut others);
        self.name_arguments_after_gap(call);
        let mut unfilled = self.parameters[call.args.len()..].iter();
        match unfilled.find(|each| each.field.required && !call.kwargs.contains_key(&each.field.key)) {
            Some(missing) => Err(format!("missing required argument '{}'", missing.name)),
            None => Ok(()),
        }
    }

    /// Leaves out a positional None that only skips an optional parameter. The arguments after it become keywords.
    fn name_arguments_after_gap(&self, call: &mut FunctionCall) {
        let is_gap =
            |field: &Field, value: &Value| value.is_null() && !field.required && !field.shape.allows_null();
        let fields = || self.parameters.iter().map(|parameter| &parameter.field);
        let Some(first) = fields().zip(&call.args).position(|(field, value)| is_gap(field, value)) else {
            return;
        };
        let later = fields().skip(first).zip(call.args.drain(first..));
        call.kwargs.extend(
            later
                .filter(|(field, value)| !is_gap(field, value))
                .map(|(field, value)| (field.key.clone(), value)),
        );
    }

    fn check_types(&self, call: &FunctionCall, steps: &mut u64) -> Result<(), String> {
        for (index, Parameter { name, field }) in self.parameters.iter().enumerate() {
            if let Some(value) = call.args.get(index).or_else(|| call.kwargs.get(&field.key)) {
                check(&field.shape, value, steps).map_err(|mismatch| mismatch.describe(name))?;
            }
        }
        let Some(rest) = &self.rest else { return Ok(()) };
        let declared: BTreeSet<_> = self.parameters.iter().map(|parameter| &parameter.field.key).collect();
        for (name, value) in call.kwargs.iter().filter(|(key, _)| !declared.contains(key)) {
            check(rest, value, steps).map_err(|mismatch| mismatch.describe(name))?;
        }
        Ok(())
    }
}

fn check<'a>(shape: &'a Shape, value: &'a Value, steps: &mut u64) -> Result<(), Mismatch<'a>> {
    *steps += 1;
    if *steps > MAX_STEPS {
        return Err(Problem::TooComplex.into());
    }
    let fits = match (shape, value) {
        (Shape::Any, _) | (Shape::Null, Value::Null) => true,
        (Shape::Boolean, Value::Bool(_))
        | (Shape::Number, Value::Number(_))
        | (Shape::Text, Value::String(_)) => true,
        (Shape::Integer, Value::Number(number)) => {
            number.as_f64().is_some_and(|number| number.fract() == 0.0)
        }
        (Shape::Literal(values), _) => {
            *steps += values.len() as u64;
            values.iter().any(|each| each == value || each.is_number() && each.as_f64() == value.as_f64())
        }
        (Shape::List(item_shape), Value::Array(items)) => {
            let mut items = items.iter().enumerate();
            return items.try_for_each(|(index, item)| {
                check(item_shape, item, steps).map_err(at(Step::Index(index)))
            });
        }
        (Shape::Object { fields, rest }, Value::Object(keys)) if !keys.contains_key(TAG) => {
            return check_object(fields, rest.as_deref(), keys, steps);
        }
        (Shape::Union(choices), _) => return check_union(shape, choices, value, steps),
        _ => false,
    };
    if fits { Ok(()) } else { Err(Problem::WrongType(shape, value).into()) }
}

fn check_object<'a>(
    fields: &'a [Field],
    rest: Option<&'a Shape>,
    keys: &'a Map<String, Value>,
    steps: &mut u64,
) -> Result<(), Mismatch<'a>> {
    for (key, value) in keys {
        *steps += fields.len() as u64;
        let shape = fields.iter().find(|field| field.key == *key).map(|field| &field.shape).or(rest);
        check(shape.ok_or(Problem::UnknownKey(key, fields))?, value, steps).map_err(at(Step::Key(key)))?;
    }
    *steps += fields.len() as u64;
    match fields.iter().find(|field| field.required && !keys.contains_key(&field.key)) {
        Some(missing) => Err(Problem::MissingKey(&missing.key).into()),
        None => Ok(()),
    }
}

/// Where one choice has the right type on the outside, the mistake inside it is the one to report.
fn check_union<'a>(
    union: &'a Shape,
    choices: &'a [Shape],
    value: &'a Value,
    steps: &mut u64,
) -> Result<(), Mismatch<'a>> {
    let mut nearest = None;
    for choice in choices {
        match check(choice, value, steps) {
            Ok(()) => return Ok(()),
            Err(mismatch @ Mismatch { problem: Problem::TooComplex, .. }) => return Err(mismatch),
            Err(Mismatch { path, problem: Problem::WrongType(..) }) if path.is_empty() => {}
            Err(mismatch) => nearest = nearest.or(Some(mismatch)),
        }
    }
    Err(nearest.unwrap_or_else(|| Problem::WrongType(union, value).into()))
}

fn at<'a>(step: Step<'a>) -> impl FnOnce(Mismatch<'a>) -> Mismatch<'a> {
    |mut mismatch| {
        mismatch.path.push(step);
        mismatch
    }
}

impl<'a> From<Problem<'a>> for Mismatch<'a> {
    fn from(problem: Problem<'a>) -> Self {
        Self { path: Vec::new(), problem }
    }
}

impl Mismatch<'_> {
    fn describe(&self, argument: &str) -> String {
        let mut place = shorten_to(argument, 100).into_owned();
        for step in self.path.iter().rev() {
            place += &match step {
                Step::Key(key) => format!("[{:?}]", shorten_to(key, 100)),
                Step::Index(index) => format!("[{index}]"),
            };
        }
        let problem = match self.problem {
            Problem::WrongType(shape, value) => {
                format!("must be {}, not {}", shorten(&annotation(shape)), describe_value(shape, value))
            }
            Problem::MissingKey(key) => format!("lacks the key {key:?}"),
            Problem::UnknownKey(key, fields) => {
                let known: Vec<_> = fields.iter().map(|field| field.key.as_str()).collect();
                format!(
                    "has the unknown key {:?}; it takes {}",
                    shorten_to(key, 100),
                    shorten(&known.join(", "))
                )
            }
            Problem::TooComplex => "is too large to check; pass it in parts".to_owned(),
        };
        format!("argument '{place}' {problem}")
    }
}

/// The value itself where it had to be one of a few, and otherwise the name of its type.
fn describe_value(wanted: &Shape, value: &Value) -> String {
    let name = match value {
        Value::Array(_) => "list",
        Value::Object(form) if form.get(TAG).is_some_and(|kind| kind == "repr") => {
            value["type"].as_str().unwrap_or("")
        }
        Value::Object(form) => form.get(TAG).and_then(Value::as_str).unwrap_or("dict"),
        _ if matches!(wanted, Shape::Literal(_)) => &literal(value),
        Value::Null => "None",
        Value::Bool(_) => "bool",
        Value::Number(number) if number.is_f64() => "float",
        Value::Number(_) => "int",
        Value::String(_) => "str",
    };
    shorten_to(name, 100).into_owned()
}
