//! Writes the core, or a side module.

use std::borrow::Cow;
use std::collections::BTreeSet;

use rayon::prelude::*;
use wasm_encoder::reencode::{Reencode, RoundtripReencoder};
use wasm_encoder::{
    CodeSection, ConstExpr, DataCountSection, DataSection, ElementSection, Elements, EntityType, ExportKind,
    ExportSection, FunctionSection, GlobalSection, GlobalType, ImportSection, MemorySection, MemoryType,
    RefType, StartSection, TableSection, TableType, TagKind, TagSection, TagType, TypeSection,
};
use wasmparser::{BlockType, FuncType, Operator, ValType};
use wasmtime::Result;

use super::layout::CORE;
use crate::transform::MAX_PAGES;
use crate::transform::body::operators;
use crate::transform::module::Module;

/// The index of the table that all modules share, and of a side module's own.
const SHARED_TABLE: u32 = 0;
const OWN_TABLE: u32 = 1;

/// The memory and the table that the core defines.
#[derive(Clone, Copy)]
pub(super) struct Shared {
    pub(super) memory_pages: u64,
    pub(super) table_slots: u32,
}

impl Shared {
    fn memory(self) -> MemoryType {
        let maximum = Some(MAX_PAGES as u64);
        MemoryType {
            minimum: self.memory_pages,
            maximum,
            memory64: false,
            shared: false,
            page_size_log2: None,
        }
    }
}

/// A table that never grows, so that its bounds are constants in the compiled code.
fn table(slots: u32) -> TableType {
    let slots = u64::from(slots);
    TableType {
        element_type: RefType::FUNCREF,
        table64: false,
        minimum: slots,
        maximum: Some(slots),
        shared: false,
    }
}

pub(super) fn word_global(mutable: bool) -> GlobalType {
    GlobalType { val_type: wasm_encoder::ValType::I32, mutable, shared: false }
}

pub(super) fn global_name(index: u32) -> String {
    format!("global {index}")
}

pub(super) fn tag_name(index: u32) -> String {
    format!("tag {index}")
}

/// All of a module but its types and its functions. Function indices here are the final ones.
#[derive(Default)]
pub(super) struct Linkage<'a> {
    imports: ImportSection,
    pub(super) exports: ExportSection,
    pub(super) globals: GlobalSection,
    tags: TagSection,
    /// The types that imports and tags use.
    types: BTreeSet<u32>,
    /// The slots of the shared table that it fills, in ascending order, each with its function.
    pub(super) slots: Vec<(u32, u32)>,
    /// A function to call whenever it is instantiated.
    pub(super) start: Option<u32>,
    /// A passive data segment.
    pub(super) data: Option<&'a [u8]>,
}

impl Linkage<'_> {
    pub(super) fn import(
        &mut self,
        module: impl ToString,
        name: impl ToString,
        entity: impl Into<EntityType>,
    ) {
        let entity = entity.into();
        if let EntityType::Function(index) | EntityType::Tag(TagType { func_type_idx: index, .. }) = entity {
            self.types.insert(index);
        }
        self.imports.import(&module.to_string(), &name.to_string(), entity);
    }

    pub(super) fn import_tag(&mut self, index: u32, func_type_idx: u32) {
        self.import(CORE, tag_name(index), TagType { kind: TagKind::Exception, func_type_idx });
    }

    pub(super) fn define_tag(&mut self, func_type_idx: u32) {
        self.exports.export(&tag_name(self.tags.len()), ExportKind::Tag, self.tags.len());
        self.tags.tag(TagType { kind: TagKind::Exception, func_type_idx });
        self.types.insert(func_type_idx);
    }

    pub(super) fn encode_core(mut self, module: &Module, shared: Shared) -> Result<Vec<u8>> {
        self.exports.export("memory", ExportKind::Memory, 0).export("table", ExportKind::Table, SHARED_TABLE);
        let mut elements = ElementSection::new();
        for run in self.runs() {
            elements.active(None, &ConstExpr::i32_const(run[0].0 as i32), functions_of(run));
        }
        let mut memories = MemorySection::new();
        memories.memory(shared.memory());
        self.encode(module, table(shared.table_slots), &memories, &elements)
    }

    /// wasmtime compiles a store for each element that goes into an imported table, which takes seconds. So the
    /// elements go into a table of the module's own, and its start function copies them.
    pub(super) fn encode_side(mut self, mut module: Module, shared: Shared) -> Result<Vec<u8>> {
        self.import(CORE, "memory", shared.memory());
        self.import(CORE, "table", table(shared.table_slots));
        let mut elements = ElementSection::new();
        elements.active(Some(OWN_TABLE), &ConstExpr::i32_const(0), functions_of(&self.slots));

        let copy = module.function_count();
        let mut body = wasm_encoder::Function::new([]);
        body.instructions().local_get(0).local_get(1).local_get(2).table_copy(SHARED_TABLE, OWN_TABLE).end();
        module.add_function(FuncType::new([ValType::I32; 3], []), body.into_raw_body(), None);
        let mut body = wasm_encoder::Function::new([]);
        let mut copied = 0;
        for run in self.runs() {
            body.instructions()
                .i32_const(run[0].0 as i32)
                .i32_const(copied)
                .i32_const(run.len() as i32)
                .call(copy);
            copied += run.len() as i32;
        }
        if let Some(own_start) = self.start.replace(module.function_count()) {
            body.instructions().call(own_start);
        }
        body.instructions().end();
        module.add_function(FuncType::new([], []), body.into_raw_body(), None);
        self.encode(&module, table(self.slots.len() as u32), &MemorySection::new(), &elements)
    }

    /// The runs of adjacent slots.
    fn runs(&self) -> impl Iterator<Item = &[(u32, u32)]> {
        self.slots.chunk_by(|one, next| one.0 + 1 == next.0)
    }

    fn encode(
        &self,
        module: &Module,
        table: TableType,
        memories: &MemorySection,
        elements: &ElementSection,
    ) -> Result<Vec<u8>> {
        let mut functions = FunctionSection::new();
        let mut code = CodeSection::new();
        for function in &module.functions {
            functions.function(function.type_index);
            code.raw(&function.body);
        }
        let mut encoded = wasm_encoder::Module::new();
        encoded.section(&self.type_section(module)?).section(&self.imports).section(&functions);
        encoded.section(TableSection::new().table(table)).section(memories).section(&self.tags);
        encoded.section(&self.globals).section(&self.exports);
        if let Some(function_index) = self.start {
            encoded.section(&StartSection { function_index });
        }
        encoded.section(elements);
        if self.data.is_some() {
            encoded.section(&DataCountSection { count: 1 });
        }
        if let Some(hints) = module.branch_hints() {
            encoded.section(&hints);
        }
        encoded.section(&code);
        if let Some(data) = self.data {
            encoded.section(DataSection::new().passive(data.iter().copied()));
        }
        Ok(encoded.finish())
    }

    /// Each distinct type is compiled and loaded, so those that this module does not use are left empty.
    fn type_section(&self, module: &Module) -> Result<TypeSection> {
        let in_bodies: Vec<_> =
            module.functions.par_iter().map(|function| types_in(&function.body)).collect::<Result<_>>()?;
        let mut used = self.types.clone();
        used.extend(module.functions.iter().map(|function| function.type_index));
        used.extend(in_bodies.into_iter().flatten());
        let mut section = TypeSection::new();
        for (index, signature) in (0..).zip(&module.types) {
            let signature = if used.contains(&index) { signature.clone() } else { FuncType::new([], []) };
            section.ty().func_type(&RoundtripReencoder.func_type(signature)?);
        }
        Ok(section)
    }
}

fn functions_of(slots: &[(u32, u32)]) -> Elements<'static> {
    Elements::Functions(Cow::Owned(slots.iter().map(|&(_, function)| function).collect()))
}

fn types_in(body: &[u8]) -> Result<Vec<u32>> {
    let mut types = Vec::new();
    for operator in operators(body)? {
        let block = match operator? {
            Operator::CallIndirect { type_index, .. } | Operator::ReturnCallIndirect { type_index, .. } => {
                BlockType::FuncType(type_index)
            }
            Operator::Block { blockty } | Operator::Loop { blockty } | Operator::If { blockty } => blockty,
            Operator::TryTable { try_table } => try_table.ty,
            _ => continue,
        };
        if let BlockType::FuncType(index) = block {
            types.push(index);
        }
    }
    Ok(types)
}
