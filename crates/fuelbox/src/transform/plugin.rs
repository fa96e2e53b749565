//! Makes a plugin's module into one whose whole state can be copied: one memory, and globals that the host can reach.

use wasm_encoder::{ExportKind, ExportSection, MemorySection, MemoryType, RawSection};
use wasmparser::types::Types;
use wasmparser::{ExternalKind, Operator, Parser, Payload};
use wasmtime::{Result, bail, ensure};

use crate::sandbox::TABLE_ELEMENT;

/// The export that takes the place of a start function, which would run again for every instance.
pub(super) const START: &str = "fuelbox:start";

pub(super) struct Rewritten {
    pub(super) module: Vec<u8>,
    /// The exports of its mutable globals.
    pub(super) globals: Vec<String>,
    pub(super) pages: u64,
    /// What its tables count against the memory limit.
    pub(super) table_bytes: usize,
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

pub(super) fn rewrite(original: &[u8], types: &Types) -> Result<Rewritten> {
    let types = types.as_ref();
    ensure!(types.memory_count() <= 1, "a plugin can have only one memory");
    check_code(original)?;
    let mutable = (0..types.global_count()).filter(|&index| types.global_at(index).mutable);
    let globals: Vec<_> = mutable.map(|index| (format!("fuelbox:global:{index}"), index)).collect();
    let holds_reference = |(_, index): &(_, u32)| types.global_at(*index).content_type.is_reference_type();
    ensure!(!globals.iter().any(holds_reference), "a plugin cannot keep a reference in a mutable global");
    let pages = if types.memory_count() == 0 { 1 } else { types.memory_at(0).initial.max(1) };

    let (mut exports, mut functions) = (ExportSection::new(), 0);
    exports.export("memory", ExportKind::Memory, 0);
    globals.iter().for_each(|(name, index)| _ = exports.export(name, ExportKind::Global, *index));
    for payload in Parser::new(0).parse_all(original) {
        match payload? {
            Payload::ExportSection(section) => {
                for export in section {
                    let export = export?;
                    if export.kind == ExternalKind::Func {
                        ensure!(!is_reserved(export.name), "the name `{}` is reserved", export.name);
                        exports.export(export.name, ExportKind::Func, export.index);
                        functions += 1;
                    }
                }
            }
            Payload::StartSection { func, .. } => _ = exports.export(START, ExportKind::Func, func),
            _ => {}
        }
    }
    ensure!(functions > 0, "it exports no function");

    let mut memories = MemorySection::new();
    let (minimum, maximum) = (pages, None);
    memories.memory(MemoryType { minimum, maximum, memory64: false, shared: false, page_size_log2: None });
    let (mut module, mut memories) = (wasm_encoder::Module::new(), Some(memories));
    for payload in Parser::new(0).parse_all(original) {
        let payload = payload?;
        let Some((id, range)) = payload.as_section() else { continue };
        if matches!(payload, Payload::TagSection(_) | Payload::GlobalSection(_) | Payload::ExportSection(_)) {
            memories.take().map(|memories| module.section(&memories));
        }
        match payload {
            Payload::ExportSection(_) => _ = module.section(&exports),
            Payload::MemorySection(_) | Payload::StartSection { .. } | Payload::CustomSection(_) => {}
            _ => _ = module.section(&RawSection { id, data: &original[range] }),
        }
    }
    let elements: u64 = (0..types.table_count()).map(|index| types.table_at(index).initial).sum();
    Ok(Rewritten {
        module: module.finish(),
        globals: globals.into_iter().map(|(name, _)| name).collect(),
        pages,
        table_bytes: elements as usize * TABLE_ELEMENT,
    })
}

fn is_reserved(name: &str) -> bool {
    name == "memory" || name.starts_with("fuelbox:")
}
