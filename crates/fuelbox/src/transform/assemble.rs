//! Assembles the WebAssembly text of patches against the guest that they are for.
//!
//! Beyond the standard text format, `call $NAME` may name any function of the guest, `@NAME` is a symbol from the
//! manifest, and `@"TEXT"` is the address of that C string in the guest's data.

use std::collections::{BTreeMap, HashMap};

use wasmparser::{BinaryReader, FunctionBody, Operator, Parser, Payload};
use wasmtime::{Result, bail, format_err};

pub(super) struct Names<'a> {
    /// Static functions of different source files can share a name.
    pub(super) functions: HashMap<&'a str, Vec<u32>>,
    pub(super) symbols: &'a BTreeMap<String, u32>,
    pub(super) memory: &'a [u8],
}

/// A function that a `.wat` file defines.
pub(super) struct Function {
    pub(super) name: String,
    /// Its entry for the type section.
    pub(super) signature: Vec<u8>,
    pub(super) exported: bool,
    pub(super) body: Vec<u8>,
}

/// The names of the functions in a `.wat` file, in order. Each `(func $NAME` starts a line.
pub(super) fn function_names(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter_map(|line| line.strip_prefix("(func $")).map(identifier)
}

fn identifier(text: &str) -> &str {
    &text[..text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(text.len())]
}

impl Names<'_> {
    pub(super) fn function(&self, name: &str) -> Result<u32> {
        match self.functions.get(name).map(Vec::as_slice) {
            Some(&[index]) => Ok(index),
            _ => bail!("the guest does not have exactly one function named {name}"),
        }
    }

    fn string(&self, text: &str) -> Result<usize> {
        let wanted = [text.as_bytes(), b"\0"].concat();
        memchr::memmem::find(self.memory, &wanted)
            .ok_or_else(|| format_err!("the guest has no string {text:?}"))
    }

    fn resolve(&self, text: &str) -> Result<String> {
        let mut resolved = String::new();
        for line in text.lines() {
            let mut rest = line.split(";;").next().unwrap_or_default();
            while let Some(at) =
                [rest.find('@'), rest.find("call $").map(|at| at + 5)].into_iter().flatten().min()
            {
                resolved += &rest[..at];
                let after = &rest[at + 1..];
                let name = identifier(after);
                let (number, length) = if rest[at..].starts_with('$') {
                    (self.function(name)? as usize, name.len())
                } else if let Some((text, _)) = after.strip_prefix('"').and_then(|open| open.split_once('"'))
                {
                    (self.string(text)?, text.len() + 2)
                } else {
                    (
                        *self.symbols.get(name).ok_or_else(|| format_err!("no symbol {name}"))? as usize,
                        name.len(),
                    )
                };
                resolved += &number.to_string();
                rest = &after[length..];
            }
            resolved += rest;
            resolved.push('\n');
        }
        Ok(resolved)
    }

    pub(super) fn assemble_functions(&self, text: &str) -> Result<Vec<Function>> {
        let module = wat::parse_str(format!("(module {})", self.resolve(text)?))?;
        let (mut types, mut signatures, mut exported, mut bodies) =
            (vec![], Vec::<u32>::new(), vec![], vec![]);
        for payload in Parser::new(0).parse_all(&module) {
            match payload? {
                Payload::TypeSection(section) => {
                    let end = section.range().end;
                    types =
                        section.into_iter_with_offsets().map(|entry| Ok(entry?.0)).collect::<Result<_>>()?;
                    types.push(end);
                }
                Payload::FunctionSection(section) => {
                    signatures = section.into_iter().collect::<Result<_, _>>()?
                }
                Payload::ExportSection(section) => {
                    exported = section.into_iter().map(|export| Ok(export?.index)).collect::<Result<_>>()?;
                }
                Payload::CodeSectionEntry(body) => bodies.push(body.as_bytes().to_vec()),
                _ => {}
            }
        }
        let functions = function_names(text).zip(bodies).zip(signatures).zip(0..);
        Ok(functions
            .map(|(((name, body), signature), index)| Function {
                name: name.to_owned(),
                signature: module[types[signature as usize]..types[signature as usize + 1]].to_vec(),
                exported: exported.contains(&index),
                body,
            })
            .collect())
    }

    pub(super) fn assemble_snippet(&self, text: &str) -> Result<Snippet> {
        let function = self.assemble_functions(&format!("(func $snippet {text})"))?.pop();
        Ok(Snippet(function.ok_or_else(|| format_err!("cannot assemble {text:?}"))?.body))
    }
}

/// Some instructions, held as the body of a function without locals.
pub(super) struct Snippet(Vec<u8>);

impl Snippet {
    pub(super) fn bytes(&self) -> &[u8] {
        &self.0[1..self.0.len() - 1]
    }

    pub(super) fn operators(&self) -> Result<Vec<Operator<'_>>> {
        let mut reader = FunctionBody::new(BinaryReader::new(&self.0, 0)).get_operators_reader()?;
        let mut operators = Vec::new();
        while reader.original_position() < self.0.len() - 1 {
            operators.push(reader.read()?);
        }
        Ok(operators)
    }
}
