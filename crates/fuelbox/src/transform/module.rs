//! A prepared module, taken apart so that its functions can be changed and numbered anew.

use wasm_encoder::{
    BranchHint, BranchHints, CodeSection, ConstExpr, ElementSection, Elements, ExportKind, ExportSection,
    FunctionSection, RawSection,
};
use wasmparser::{ElementItems, ElementKind, ExternalKind, FuncType, Operator, Parser, Payload, TypeRef};
use wasmtime::{Result, bail};

pub(super) struct Function {
    pub(super) signature: u32,
    pub(super) body: Vec<u8>,
}

#[derive(Default)]
pub(super) struct Module<'a> {
    original: &'a [u8],
    types: Vec<FuncType>,
    /// How many functions it imports. Its own come after them.
    pub(super) imported: u32,
    pub(super) functions: Vec<Function>,
    /// The number that each function of the original has now.
    pub(super) numbers: Vec<u32>,
}

impl<'a> Module<'a> {
    pub(super) fn read(original: &'a [u8]) -> Result<Self> {
        let (mut module, mut signatures) = (Self { original, ..Self::default() }, Vec::new());
        for payload in Parser::new(0).parse_all(original) {
            match payload? {
                Payload::TypeSection(section) => {
                    module.types = section.into_iter_err_on_gc_types().collect::<Result<_, _>>()?;
                }
                Payload::ImportSection(section) => {
                    for import in section.into_imports() {
                        module.imported += u32::from(matches!(import?.ty, TypeRef::Func(_)));
                    }
                }
                Payload::FunctionSection(section) => {
                    signatures = section.into_iter().collect::<Result<_, _>>()?
                }
                Payload::CodeSectionEntry(body) => {
                    let signature = signatures[module.functions.len()];
                    module.functions.push(Function { signature, body: body.as_bytes().to_vec() });
                }
                _ => {}
            }
        }
        module.numbers = (0..module.imported + module.functions.len() as u32).collect();
        Ok(module)
    }

    pub(super) fn function(&mut self, index: u32) -> &mut Function {
        &mut self.functions[(index - self.imported) as usize]
    }

    pub(super) fn signature(&self, index: u32) -> &FuncType {
        &self.types[self.functions[(index - self.imported) as usize].signature as usize]
    }

    /// `rare` is the offsets of the branches that are seldom taken in the function `hinted`.
    pub(super) fn encode(&self, hinted: u32, rare: &[u32]) -> Result<Vec<u8>> {
        let mut module = wasm_encoder::Module::new();
        for payload in Parser::new(0).parse_all(self.original) {
            let payload = payload?;
            let Some((id, range)) = payload.as_section() else { continue };
            match payload {
                Payload::FunctionSection(_) => {
                    let mut signatures = FunctionSection::new();
                    self.functions.iter().for_each(|function| _ = signatures.function(function.signature));
                    module.section(&signatures)
                }
                Payload::ExportSection(section) => module.section(&self.exports(section)?),
                Payload::ElementSection(section) => module.section(&self.elements(section)?),
                Payload::CodeSectionStart { .. } => {
                    let (mut hints, mut code) = (BranchHints::new(), CodeSection::new());
                    let not_taken =
                        |&branch_func_offset| BranchHint { branch_func_offset, branch_hint_value: 0 };
                    hints.function_hints(hinted, rare.iter().map(not_taken));
                    self.functions.iter().for_each(|function| _ = code.raw(&function.body));
                    module.section(&hints).section(&code)
                }
                Payload::StartSection { .. } => bail!("a start function"),
                _ => module.section(&RawSection { id, data: &self.original[range] }),
            };
        }
        Ok(module.finish())
    }

    fn exports(&self, section: wasmparser::ExportSectionReader) -> Result<ExportSection> {
        let mut exports = ExportSection::new();
        for export in section {
            let wasmparser::Export { name, kind, index } = export?;
            match kind {
                ExternalKind::Func => exports.export(name, ExportKind::Func, self.numbers[index as usize]),
                ExternalKind::Memory => exports.export(name, ExportKind::Memory, index),
                _ => bail!("an export that is neither a function nor a memory"),
            };
        }
        Ok(exports)
    }

    fn elements(&self, section: wasmparser::ElementSectionReader) -> Result<ElementSection> {
        let mut elements = ElementSection::new();
        for element in section {
            let element = element?;
            let (ElementKind::Active { table_index, offset_expr }, ElementItems::Functions(items)) =
                (element.kind, element.items)
            else {
                bail!("elements that are not a table's functions")
            };
            let Operator::I32Const { value } = offset_expr.get_operators_reader().read()? else {
                bail!("elements at a computed place")
            };
            let items = items
                .into_iter()
                .map(|index| Ok(self.numbers[index? as usize]))
                .collect::<Result<Vec<_>>>()?;
            elements.active(table_index, &ConstExpr::i32_const(value), Elements::Functions(items.into()));
        }
        Ok(elements)
    }
}
