//! Turns a guest as shipped into the module that we compile: no data, no names, and our patches.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};

use serde::Deserialize;
use wasm_encoder::{
    CodeSection, Encode, EntityType, ExportKind, ImportSection, MemorySection, MemoryType, RawSection,
};
use wasmparser::{BinaryReader, DataKind, Import, KnownCustom, Name, Operator, Parser, Payload, TypeRef};
use wasmtime::{Result, bail, ensure};

use super::assemble::{Function, Names, function_names};
use super::optimise::optimise;
use super::patch::{Patch, redirect_bulk_memory};
use crate::memory::WASM_PAGE;

/// The maximum that a prepared module's memory declares, by which the limiter knows it from the exception heap.
pub(crate) const MAX_PAGES: usize = 65_535;

/// The type of `host.call`, encoded: four `i32` parameters and one result.
const DOOR_TYPE: [u8; 8] = [0x60, 4, 0x7f, 0x7f, 0x7f, 0x7f, 1, 0x7f];

/// What to change in a guest.
pub(crate) struct Recipe<'a> {
    /// Files of functions. One replaces the guest's function of the same name, or else is added.
    pub(crate) functions: Vec<&'a str>,
    /// Files of `[[patch]]` tables.
    pub(crate) patches: Vec<&'a str>,
    pub(crate) symbols: &'a BTreeMap<String, u32>,
    /// For a guest that imports only WASI: the import that it can do without, which becomes `host.call`.
    pub(crate) door: Option<&'a str>,
    /// Where the guest spends its time. Without it, the code is not optimised.
    pub(crate) tuning: Option<&'a str>,
}

#[derive(Deserialize)]
struct PatchFile {
    patch: Vec<Patch>,
}

/// The memory that the module would start with.
pub(crate) fn initial_memory(module: &[u8]) -> Result<Vec<u8>> {
    let mut memory = Vec::new();
    for payload in Parser::new(0).parse_all(module) {
        match payload? {
            Payload::MemorySection(section) => {
                for declared in section {
                    memory = vec![0; declared?.initial as usize * WASM_PAGE];
                }
            }
            Payload::DataSection(section) => {
                for segment in section {
                    let segment = segment?;
                    let DataKind::Active { offset_expr, .. } = segment.kind else { bail!("passive data") };
                    let Operator::I32Const { value } = offset_expr.get_operators_reader().read()? else {
                        bail!("data at a computed address")
                    };
                    let place = memory
                        .get_mut(value as u32 as usize..)
                        .and_then(|rest| rest.get_mut(..segment.data.len()));
                    let Some(place) = place else { bail!("data outside the memory") };
                    place.copy_from_slice(segment.data);
                }
            }
            _ => {}
        }
    }
    Ok(memory)
}

/// A module's functions.
#[derive(Default)]
struct Code<'a> {
    imported: u32,
    bodies: Vec<Cow<'a, [u8]>>,
    names: HashMap<&'a str, Vec<u32>>,
}

impl<'a> Code<'a> {
    fn read(module: &'a [u8]) -> Result<Self> {
        let mut code = Self::default();
        for payload in Parser::new(0).parse_all(module) {
            match payload? {
                Payload::ImportSection(section) => {
                    for import in section.into_imports() {
                        code.imported += u32::from(matches!(import?.ty, TypeRef::Func(_)));
                    }
                }
                Payload::CodeSectionEntry(body) => code.bodies.push(body.as_bytes().into()),
                Payload::CustomSection(section) => {
                    let KnownCustom::Name(subsections) = section.as_known() else { continue };
                    for subsection in subsections {
                        let Name::Function(map) = subsection? else { continue };
                        for naming in map {
                            let naming = naming?;
                            code.names.entry(naming.name).or_default().push(naming.index);
                        }
                    }
                }
                _ => {}
            }
        }
        Ok(code)
    }

    fn body(&mut self, index: u32) -> &mut Cow<'a, [u8]> {
        &mut self.bodies[(index - self.imported) as usize]
    }

    fn patch(&mut self, patch: &Patch, names: &Names) -> Result<()> {
        let mut changed = 0;
        for &index in names.functions.get(patch.function.as_str()).into_iter().flatten() {
            let (body, places) = patch.apply(self.body(index), names)?;
            *self.body(index) = body.into();
            changed += places;
        }
        let wanted = patch.count.unwrap_or(1);
        ensure!(changed == wanted, "a patch of {} matches {changed} places, not {wanted}", patch.function);
        Ok(())
    }
}

pub(crate) fn prepare<'a>(module: &'a [u8], recipe: &Recipe<'a>) -> Result<Vec<u8>> {
    let mut code = Code::read(module)?;
    let memory = initial_memory(module)?;
    let mut names =
        Names { functions: std::mem::take(&mut code.names), symbols: recipe.symbols, memory: &memory };
    let first_added = code.imported + code.bodies.len() as u32;
    let mut next = first_added..;
    for name in recipe.functions.iter().flat_map(|text| function_names(text)) {
        names.functions.entry(name).or_insert_with(|| next.next().into_iter().collect());
    }

    for text in &recipe.patches {
        for patch in toml::from_str::<PatchFile>(text)?.patch {
            code.patch(&patch, &names)?;
        }
    }
    let (copy, fill) = (names.function("fuelbox_copy")?, names.function("fuelbox_fill")?);
    for body in &mut code.bodies {
        *body = redirect_bulk_memory(body, copy, fill)?.into();
    }
    let mut added = Vec::new();
    for text in &recipe.functions {
        for function in names.assemble_functions(text)? {
            match names.function(&function.name)? {
                index if index < first_added => *code.body(index) = function.body.into(),
                _ => added.push(function),
            }
        }
    }
    let patched = encode(module, &code, &added, recipe.door)?;
    match recipe.tuning {
        Some(tuning) => optimise(&patched, tuning, &names),
        None => Ok(patched),
    }
}

fn encode(original: &[u8], code: &Code, added: &[Function], door: Option<&str>) -> Result<Vec<u8>> {
    let (mut module, mut first_type) = (wasm_encoder::Module::new(), 0);
    for payload in Parser::new(0).parse_all(original) {
        let payload = payload?;
        let Some((id, range)) = payload.as_section() else { continue };
        let data = &original[range];
        match payload {
            Payload::TypeSection(section) => {
                first_type = section.count();
                let types = added.iter().map(|function| function.signature.clone());
                let types = types.chain(door.map(|_| DOOR_TYPE.to_vec()));
                module.section(&RawSection { id, data: &append(data, types)? });
            }
            Payload::ImportSection(section) if door.is_some() => {
                let mut imports = ImportSection::new();
                for import in section.into_imports() {
                    let Import { module, name, ty: TypeRef::Func(signature) } = import? else {
                        bail!("an import that is not a function")
                    };
                    let ours = ("host", "call", first_type + added.len() as u32);
                    let (module, name, signature) =
                        if door == Some(name) { ours } else { (module, name, signature) };
                    imports.import(module, name, EntityType::Function(signature));
                }
                module.section(&imports);
            }
            Payload::FunctionSection(_) => {
                let signatures = (first_type..).take(added.len()).map(|index| encoded(&[&index]));
                module.section(&RawSection { id, data: &append(data, signatures)? });
            }
            Payload::ExportSection(_) => {
                let indexed = added.iter().zip(code.imported + code.bodies.len() as u32..);
                let exported = indexed.filter(|(function, _)| function.exported);
                let exports =
                    exported.map(|(function, at)| encoded(&[&&*function.name, &ExportKind::Func, &at]));
                module.section(&RawSection { id, data: &append(data, exports)? });
            }
            Payload::MemorySection(section) => {
                let mut memories = MemorySection::new();
                for memory in section {
                    let (minimum, maximum) = (memory?.initial, Some(MAX_PAGES as u64));
                    memories.memory(MemoryType {
                        minimum,
                        maximum,
                        memory64: false,
                        shared: false,
                        page_size_log2: None,
                    });
                }
                module.section(&memories);
            }
            Payload::CodeSectionStart { .. } => {
                let mut section = CodeSection::new();
                for body in code.bodies.iter().map(AsRef::as_ref).chain(added.iter().map(|new| &new.body[..]))
                {
                    section.raw(body);
                }
                module.section(&section);
            }
            Payload::DataSection(_) | Payload::DataCountSection { .. } | Payload::CustomSection(_) => {}
            _ => _ = module.section(&RawSection { id, data }),
        }
    }
    Ok(module.finish())
}

fn encoded(parts: &[&dyn Encode]) -> Vec<u8> {
    let mut bytes = Vec::new();
    parts.iter().for_each(|part| part.encode(&mut bytes));
    bytes
}

/// A section that is a counted list, with more entries at its end.
fn append(section: &[u8], entries: impl Iterator<Item = Vec<u8>>) -> Result<Vec<u8>> {
    let (mut reader, entries) = (BinaryReader::new(section, 0), Vec::from_iter(entries));
    let count = reader.read_var_u32()? + entries.len() as u32;
    Ok([&encoded(&[&count]), &section[reader.current_position()..], &entries.concat()].concat())
}
