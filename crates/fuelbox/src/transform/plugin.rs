//! Rewrites a plugin's module so that the host can copy its whole state: one memory, and exported mutable globals.

use wasm_encoder::{ExportKind, ExportSection, MemorySection, MemoryType, RawSection};
use wasmparser::types::Types;
use wasmparser::{ExternalKind, Operator, Parser, Payload};
use wasmtime::{Result, bail, ensure};

/// The export that takes the place of a start function, which would run again for every instance.
pub(crate) const START: &str = "fuelbox:start";
const RESERVED_PREFIX: &str = "fuelbox:";

pub(crate) struct Rewritten {
    pub(crate) module: Vec<u8>,
    /// The names under which it exports its mutable globals.
    pub(crate) globals: Vec<String>,
    pub(crate) initial_pages: u64,
    /// The maximum that its memory declared, which the limiter has to enforce.
    pub(crate) max_pages: Option<u64>,
    /// The size of all its tables together.
    pub(crate) table_elements: u64,
}

/// Refuses the instructions that change state outside the memory and the globals.
fn check_code(module: &[u8]) -> Result<()> {
    for payload in Parser::new(0).parse_all(module) {
        let Payload::CodeSectionEntry(body) = payload? else { continue };
        for operator in body.get_operators_reader()? {
            match operator? {
                Operator::TableSet { .. }
                | Operator::TableGrow { .. }
                | Operator::TableFill { .. }
                | Operator::TableCopy { .. }
                | Operator::TableInit { .. }
                | Operator::ElemDrop { .. } => bail!("a plugin cannot change its tables"),
                Operator::MemoryInit { .. } | Operator::DataDrop { .. } => {
                    bail!("a plugin cannot have passive data; build it without threads")
                }
                _ => {}
            }
        }
    }
    Ok(())
}

pub(crate) fn rewrite(original: &[u8], types: &Types) -> Result<Rewritten> {
    let types = types.as_ref();
    ensure!(types.memory_count() <= 1, "a plugin can have only one memory");
    check_code(original)?;
    let memory = (types.memory_count() == 1).then(|| types.memory_at(0));
    // An image cannot be empty.
    let initial_pages = memory.map_or(1, |memory| memory.initial.max(1));

    let mut exports = function_exports(original)?;
    exports.export("memory", ExportKind::Memory, 0);
    let mut globals = Vec::new();
    for index in (0..types.global_count()).filter(|&index| types.global_at(index).mutable) {
        let is_reference = types.global_at(index).content_type.is_reference_type();
        ensure!(!is_reference, "a plugin cannot keep a reference in a mutable global");
        let name = format!("{RESERVED_PREFIX}global:{index}");
        exports.export(&name, ExportKind::Global, index);
        globals.push(name);
    }

    Ok(Rewritten {
        module: encode(original, initial_pages, &exports)?,
        globals,
        initial_pages,
        max_pages: memory.and_then(|memory| memory.maximum),
        table_elements: (0..types.table_count()).map(|index| types.table_at(index).initial).sum(),
    })
}

/// Whether the export with this name is one that the rewrite adds.
pub(crate) fn is_reserved(name: &str) -> bool {
    name == "memory" || name.starts_with(RESERVED_PREFIX)
}

/// The module's exported functions, and its start function as [`START`].
fn function_exports(original: &[u8]) -> Result<ExportSection> {
    let mut exports = ExportSection::new();
    let mut start = None;
    for payload in Parser::new(0).parse_all(original) {
        match payload? {
            Payload::ExportSection(section) => {
                for export in section {
                    let export = export?;
                    if export.kind == ExternalKind::Func {
                        ensure!(!is_reserved(export.name), "the name `{}` is reserved", export.name);
                        exports.export(export.name, ExportKind::Func, export.index);
                    }
                }
            }
            Payload::StartSection { func, .. } => start = Some(func),
            _ => {}
        }
    }
    ensure!(!exports.is_empty(), "it exports no function");
    if let Some(start) = start {
        exports.export(START, ExportKind::Func, start);
    }
    Ok(exports)
}

/// The module with this memory and these exports, and without a start function. `wasm_encoder::reencode` cannot leave
/// that section out, so the others are copied here.
fn encode(original: &[u8], pages: u64, exports: &ExportSection) -> Result<Vec<u8>> {
    let mut memories = MemorySection::new();
    memories.memory(MemoryType {
        minimum: pages,
        maximum: None,
        memory64: false,
        shared: false,
        page_size_log2: None,
    });
    let mut unwritten_memories = Some(memories);
    let mut module = wasm_encoder::Module::new();
    for payload in Parser::new(0).parse_all(original) {
        let payload = payload?;
        let Some((id, range)) = payload.as_section() else { continue };
        // These are the sections that can follow the memory section, which the original may lack.
        if matches!(payload, Payload::TagSection(_) | Payload::GlobalSection(_) | Payload::ExportSection(_))
            && let Some(memories) = unwritten_memories.take()
        {
            module.section(&memories);
        }
        match payload {
            Payload::MemorySection(_) | Payload::StartSection { .. } | Payload::CustomSection(_) => continue,
            Payload::ExportSection(_) => module.section(exports),
            _ => module.section(&RawSection { id, data: &original[range] }),
        };
    }
    Ok(module.finish())
}
