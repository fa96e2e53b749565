//! Translates the first proposal's exception instructions, which Emscripten emits and wasmtime does not run.
//!
//! `try BODY catch A ONE catch_all TWO end` becomes the following. A handler that is rethrown from also catches the
//! exception's reference, and keeps it in a local.
//!
//! ```text
//! block $out
//!   block $two
//!     block $one (result i32)
//!       try_table (catch A $one) (catch_all $two) BODY end
//!       br $out
//!     end
//!     ONE br $out
//!   end
//!   TWO
//! end
//! ```
//!
//! `delegate` branches with the reference to the end of the body that it names, and throws it again there.

use std::collections::HashMap;
use std::ops::Range;

use wasm_encoder::reencode::{Reencode, RoundtripReencoder};
use wasm_encoder::{BlockType, Catch, Encode, InstructionSink, ValType};
use wasmparser::{BinaryReader, FuncType, Operator};
use wasmtime::{Result, bail, ensure};

use crate::transform::body::instructions;

type Code<'a> = [(Operator<'a>, Range<usize>)];

/// The key of a function's own block, among those of its `try` instructions.
const FUNCTION: usize = usize::MAX;

/// What follows a `try`, and so has to be known before it can be translated.
#[derive(Default)]
struct Try {
    handlers: Vec<Handler>,
    /// If it ends in `delegate`, the depth that names.
    delegates: Option<u32>,
    is_delegated_to: bool,
}

struct Handler {
    /// `catch_all` has none.
    tag: Option<u32>,
    rethrows: bool,
}

/// The type that a block needs for catching with a reference. Every tag here carries one `i32`.
pub(super) fn caught_type() -> FuncType {
    FuncType::new([], [wasmparser::ValType::I32, wasmparser::ValType::EXNREF])
}

/// `caught_type` is the index of [`caught_type`] in the module.
pub(super) fn translate(body: &[u8], signature: &FuncType, caught_type: u32) -> Result<Vec<u8>> {
    let code = instructions(body)?;
    let tries = find_tries(&code)?;
    if tries.is_empty() {
        return Ok(body.to_vec());
    }
    let mut header = BinaryReader::new(body, 0);
    let groups = header.read_var_u32()?;
    let declared = &body[header.original_position()..code[0].1.start];
    let mut first_local = signature.params().len() as u32;
    for _ in 0..groups {
        first_local += header.read_var_u32()?;
        header.read::<wasmparser::ValType>()?;
    }

    let mut writer =
        Writer { out: Vec::new(), frames: Vec::new(), height: 0, first_local, locals: 0, caught_type };
    let result = match signature.results() {
        [] => BlockType::Empty,
        [one] => BlockType::Result(RoundtripReencoder.val_type(*one)?),
        _ => bail!("a function with several results has a `try`"),
    };
    writer.push_frame(tries.get(&FUNCTION));
    writer.open_body(result);
    for (at, (operator, place)) in code.iter().enumerate() {
        writer.translate(operator, &body[place.clone()], tries.get(&at))?;
    }

    let mut translated = Vec::new();
    (groups + 1).encode(&mut translated);
    translated.extend_from_slice(declared);
    writer.locals.encode(&mut translated);
    ValType::EXNREF.encode(&mut translated);
    translated.extend(writer.out);
    Ok(translated)
}

/// Each `try` by its position in the code, and the function's own block if something delegates to it.
fn find_tries(code: &Code) -> Result<HashMap<usize, Try>> {
    let mut tries = HashMap::<usize, Try>::new();
    let mut open = vec![FUNCTION];
    let outer = |open: &[usize], depth: u32| open[open.len() - 1 - depth as usize];
    for (at, (operator, _)) in code.iter().enumerate() {
        match *operator {
            Operator::Block { .. } | Operator::Loop { .. } | Operator::If { .. } => open.push(at),
            Operator::Try { .. } => {
                open.push(at);
                tries.insert(at, Try::default());
            }
            Operator::Catch { .. } | Operator::CatchAll => {
                let tag = if let Operator::Catch { tag_index } = *operator { Some(tag_index) } else { None };
                tries.entry(outer(&open, 0)).or_default().handlers.push(Handler { tag, rethrows: false });
            }
            Operator::Rethrow { relative_depth } => {
                let found = tries.get_mut(&outer(&open, relative_depth));
                let Some(handler) = found.and_then(|found| found.handlers.last_mut()) else {
                    bail!("a `rethrow` names no handler")
                };
                handler.rethrows = true;
            }
            Operator::Delegate { relative_depth } => {
                tries.entry(outer(&open, 0)).or_default().delegates = Some(relative_depth);
                open.pop();
                let target = outer(&open, relative_depth);
                let is_body = tries.get(&target).is_some_and(|found| found.handlers.is_empty());
                ensure!(is_body || target == FUNCTION, "a `delegate` names neither a `try` nor the function");
                tries.entry(target).or_default().is_delegated_to = true;
            }
            Operator::TryTable { .. } => bail!("it mixes both kinds of exception instructions"),
            Operator::End => _ = open.pop(),
            _ => {}
        }
    }
    Ok(tries)
}

/// A block of the original that has not ended yet. Labels are counted from the outermost one in the new code.
struct Frame<'a> {
    /// The label that a branch to it goes to.
    label: u32,
    of_try: Option<&'a Try>,
    /// The label that takes the exceptions that are delegated to it, while its body lasts.
    delegate_label: Option<u32>,
    /// How many of its handlers have begun.
    handlers_begun: usize,
    /// The local with the exception that its current handler has caught.
    caught: Option<u32>,
}

struct Writer<'a> {
    out: Vec<u8>,
    frames: Vec<Frame<'a>>,
    /// How many labels are open in the new code.
    height: u32,
    /// The index of the first added local, and how many there are.
    first_local: u32,
    locals: u32,
    caught_type: u32,
}

impl<'a> Writer<'a> {
    fn translate(&mut self, operator: &Operator, bytes: &[u8], of_try: Option<&'a Try>) -> Result<()> {
        match (operator, of_try) {
            (&Operator::Try { blockty }, Some(found)) => {
                ensure!(!matches!(blockty, wasmparser::BlockType::FuncType(_)), "a `try` has several values");
                self.open_try(found, RoundtripReencoder.block_type(blockty)?);
            }
            (Operator::Block { .. } | Operator::Loop { .. } | Operator::If { .. }, _) => {
                self.out.extend_from_slice(bytes);
                self.push_frame(None);
            }
            (Operator::Catch { .. } | Operator::CatchAll, _) => self.begin_handler(),
            (Operator::End | Operator::Delegate { .. }, _) => {
                self.close_body();
                self.frames.pop();
                self.end();
            }
            (&Operator::Rethrow { relative_depth }, _) => {
                let caught = self.frame(relative_depth).caught.unwrap_or_default();
                self.sink().local_get(caught).throw_ref();
            }
            (&Operator::Br { relative_depth }, _) => {
                let depth = self.branch_depth(relative_depth);
                self.sink().br(depth);
            }
            (&Operator::BrIf { relative_depth }, _) => {
                let depth = self.branch_depth(relative_depth);
                self.sink().br_if(depth);
            }
            (Operator::BrTable { targets }, _) => {
                let depths: Vec<_> =
                    targets.targets().map(|target| Ok(self.branch_depth(target?))).collect::<Result<_>>()?;
                let default = self.branch_depth(targets.default());
                self.sink().br_table(depths, default);
            }
            _ => self.out.extend_from_slice(bytes),
        }
        Ok(())
    }

    fn open_try(&mut self, found: &'a Try, result: BlockType) {
        let delegate_label = found.delegates.and_then(|depth| self.frame(depth).delegate_label);
        self.sink().block(result);
        self.push_frame(Some(found));
        for handler in found.handlers.iter().rev() {
            self.block(match (handler.tag, handler.rethrows) {
                (None, false) => BlockType::Empty,
                (None, true) => BlockType::Result(ValType::EXNREF),
                (Some(_), false) => BlockType::Result(ValType::I32),
                (Some(_), true) => BlockType::FunctionType(self.caught_type),
            });
        }
        let handlers =
            (0..).zip(&found.handlers).map(|(label, handler)| match (handler.tag, handler.rethrows) {
                (None, false) => Catch::All { label },
                (None, true) => Catch::AllRef { label },
                (Some(tag), false) => Catch::One { tag, label },
                (Some(tag), true) => Catch::OneRef { tag, label },
            });
        let delegate = delegate_label.map(|label| Catch::AllRef { label: self.depth_of(label) });
        let catches: Vec<_> = handlers.chain(delegate).collect();
        self.sink().try_table(result, catches);
        self.height += 1;
        self.open_body(result);
    }

    /// Opens the blocks through which a delegated exception reaches the end of the innermost frame's body.
    fn open_body(&mut self, result: BlockType) {
        if self.frame(0).of_try.is_some_and(|found| found.is_delegated_to) {
            self.block(result);
            self.block(BlockType::Result(ValType::EXNREF));
            self.innermost().delegate_label = Some(self.height - 1);
        }
    }

    /// Ends the body of the innermost frame, if that is a `try` or the function and its body has not ended yet.
    fn close_body(&mut self) {
        if self.innermost().delegate_label.take().is_some() {
            self.sink().br(1);
            self.end();
            self.sink().throw_ref();
            self.end();
        }
        let frame = self.frame(0);
        if frame.of_try.is_some() && frame.handlers_begun == 0 && self.frames.len() > 1 {
            self.end();
        }
    }

    fn begin_handler(&mut self) {
        self.close_body();
        let out = self.branch_depth(0);
        self.sink().br(out);
        self.end();
        self.innermost().caught = None;
        let frame = self.frame(0);
        if frame.of_try.is_some_and(|found| found.handlers[frame.handlers_begun].rethrows) {
            let in_use = self.frames.iter().filter(|frame| frame.caught.is_some()).count() as u32;
            let local = self.first_local + in_use;
            self.locals = self.locals.max(in_use + 1);
            self.innermost().caught = Some(local);
            self.sink().local_set(local);
        }
        self.innermost().handlers_begun += 1;
    }

    /// Adds the frame for the block that has just been opened.
    fn push_frame(&mut self, of_try: Option<&'a Try>) {
        self.frames.push(Frame {
            label: self.height,
            of_try,
            delegate_label: None,
            handlers_begun: 0,
            caught: None,
        });
        self.height += 1;
    }

    fn block(&mut self, result: BlockType) {
        self.sink().block(result);
        self.height += 1;
    }

    fn end(&mut self) {
        self.sink().end();
        self.height -= 1;
    }

    /// The depth in the new code of the frame that has this depth in the original.
    fn branch_depth(&self, depth: u32) -> u32 {
        self.depth_of(self.frame(depth).label)
    }

    fn depth_of(&self, label: u32) -> u32 {
        self.height - 1 - label
    }

    fn frame(&self, depth: u32) -> &Frame<'a> {
        &self.frames[self.frames.len() - 1 - depth as usize]
    }

    fn innermost(&mut self) -> &mut Frame<'a> {
        let last = self.frames.len() - 1;
        &mut self.frames[last]
    }

    fn sink(&mut self) -> InstructionSink<'_> {
        InstructionSink::new(&mut self.out)
    }
}
