//! The sections of a module that say how it is linked.

use wasmparser::{
    ConstExpr, Dylink0Subsection, ElementItems, ElementKind, Export, Global, Import, KnownCustom, MemInfo,
    Operator, Parser, Payload,
};
use wasmtime::{Result, bail, ensure};

#[derive(Default)]
pub(super) struct Outline<'a> {
    pub(super) imports: Vec<Import<'a>>,
    pub(super) exports: Vec<Export<'a>>,
    pub(super) globals: Vec<Global<'a>>,
    /// The index of each tag's type.
    pub(super) tags: Vec<u32>,
    pub(super) memory_pages: u64,
    /// The slot at which `table` starts, unless an import decides that.
    pub(super) first_slot: u32,
    /// The functions in its one element segment.
    pub(super) table: Vec<u32>,
    pub(super) data: Vec<&'a [u8]>,
    pub(super) start: Option<u32>,
    /// How much memory a shared library needs.
    pub(super) library: Option<MemInfo>,
}

impl<'a> Outline<'a> {
    pub(super) fn parse(module: &'a [u8]) -> Result<Self> {
        let mut outline = Self::default();
        for payload in Parser::new(0).parse_all(module) {
            match payload? {
                Payload::ImportSection(section) => {
                    outline.imports = section.into_imports().collect::<Result<_, _>>()?;
                }
                Payload::ExportSection(section) => {
                    outline.exports = section.into_iter().collect::<Result<_, _>>()?;
                }
                Payload::GlobalSection(section) => {
                    outline.globals = section.into_iter().collect::<Result<_, _>>()?;
                }
                Payload::TagSection(section) => {
                    outline.tags =
                        section.into_iter().map(|tag| Ok(tag?.func_type_idx)).collect::<Result<_>>()?;
                }
                Payload::MemorySection(section) => {
                    for memory in section {
                        outline.memory_pages = memory?.initial;
                    }
                }
                Payload::ElementSection(section) => {
                    ensure!(section.count() == 1, "it has more than one element segment");
                    for segment in section {
                        let segment = segment?;
                        let (ElementKind::Active { offset_expr, .. }, ElementItems::Functions(functions)) =
                            (segment.kind, segment.items)
                        else {
                            bail!("its element segment is not an active list of functions")
                        };
                        outline.first_slot = constant(&offset_expr).unwrap_or_default();
                        outline.table = functions.into_iter().collect::<Result<_, _>>()?;
                    }
                }
                Payload::DataSection(section) => {
                    outline.data =
                        section.into_iter().map(|segment| Ok(segment?.data)).collect::<Result<_>>()?;
                }
                Payload::StartSection { func, .. } => outline.start = Some(func),
                Payload::CustomSection(section) => {
                    let KnownCustom::Dylink0(subsections) = section.as_known() else { continue };
                    for subsection in subsections {
                        if let Dylink0Subsection::MemInfo(info) = subsection? {
                            outline.library = Some(info);
                        }
                    }
                }
                _ => {}
            }
        }
        Ok(outline)
    }

    /// Each slot of the table, with the function in it.
    pub(super) fn slots(&self) -> impl Iterator<Item = (u32, u32)> {
        (self.first_slot..).zip(self.table.iter().copied())
    }

    /// The first slot after those in use.
    pub(super) fn end_slot(&self) -> u32 {
        self.first_slot + self.table.len() as u32
    }
}

/// The value of an expression that is one `i32.const`.
pub(super) fn constant(expression: &ConstExpr) -> Result<u32> {
    match expression.get_operators_reader().read()? {
        Operator::I32Const { value } => Ok(value as u32),
        other => bail!("{other:?} is not a constant"),
    }
}
