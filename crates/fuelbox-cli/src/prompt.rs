//! Reads Python one statement at a time, as typed or piped.

use std::io::{self, IsTerminal};

use anyhow::Result;
use rustyline::DefaultEditor;
use rustyline::error::ReadlineError;

pub(crate) struct Prompt {
    editor: DefaultEditor,
    /// A line that ended the block before it, and starts the next statement.
    held: Option<String>,
}

impl Prompt {
    pub(crate) fn new() -> Result<Self> {
        Ok(Self { editor: DefaultEditor::new()?, held: None })
    }

    /// The next whole statement, or `None` at the end of the input.
    pub(crate) fn statement(&mut self) -> Result<Option<String>> {
        let (mut code, typed) = (String::new(), io::stdin().is_terminal());
        loop {
            let prompt = [">>> ", "... ", "", ""][usize::from(!code.is_empty()) + 2 * usize::from(!typed)];
            let line = match self.held.take().map_or_else(|| self.editor.readline(prompt), Ok) {
                Ok(line) => line,
                Err(ReadlineError::Interrupted) => {
                    code.clear();
                    continue;
                }
                Err(ReadlineError::Eof) => return Ok(Some(code).filter(|code| !code.is_empty())),
                Err(error) => return Err(error.into()),
            };
            let blank = line.trim().is_empty();
            if code.is_empty() && blank {
                continue;
            }
            // In a piped script a blank line may stand inside a block, so there only the next statement ends it.
            if shape(&code) == Shape::Block && if blank { typed } else { !continues_block(&code, &line) } {
                self.held = Some(line);
                return Ok(Some(code));
            }
            self.editor.add_history_entry(&line)?;
            code = code + &line + "\n";
            if shape(&code) == Shape::Complete {
                return Ok(Some(code));
            }
        }
    }
}

#[derive(PartialEq)]
enum Shape {
    Complete,
    /// Inside brackets or a long string, or after a backslash.
    Open,
    /// A compound statement, which more lines may extend.
    Block,
}

fn first_word(line: &str) -> &str {
    line.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or_default()
}

fn continues_block(code: &str, line: &str) -> bool {
    let decorated = code
        .lines()
        .rfind(|line| !line.starts_with([' ', '\t', ')']))
        .is_some_and(|top| top.starts_with('@'));
    decorated
        || line.starts_with([' ', '\t', '#'])
        || ["elif", "else", "except", "finally"].contains(&first_word(line))
}

fn shape(code: &str) -> Shape {
    let (mut rest, mut depth, mut last, mut block) = (code, 0, ' ', code.starts_with('@'));
    while let Some(c) = rest.chars().next() {
        let mut length = c.len_utf8();
        match c {
            '#' => length = rest.find('\n').unwrap_or(rest.len()),
            '\\' if rest == "\\\n" => return Shape::Open,
            '\'' | '"' => match string_length(rest) {
                Some(found) => length = found,
                None => return Shape::Open,
            },
            '(' | '[' | '{' => depth += 1,
            ')' | ']' | '}' => depth -= 1,
            '\n' => block |= depth <= 0 && last == ':',
            _ => {}
        }
        last = if c.is_whitespace() || c == '#' { last } else { c };
        rest = &rest[length..];
    }
    match depth {
        1.. => Shape::Open,
        _ if block || ["if", "try"].contains(&first_word(code)) => Shape::Block,
        _ => Shape::Complete,
    }
}

/// The length of the string at the start of `text`. A short one that is never closed ends with its line.
fn string_length(text: &str) -> Option<usize> {
    let quote = if text.starts_with("'''") || text.starts_with("\"\"\"") { &text[..3] } else { &text[..1] };
    let mut chars = text.char_indices().skip(quote.len());
    while let Some((at, c)) = chars.next() {
        match c {
            '\\' => drop(chars.next()),
            '\n' if quote.len() == 1 => return Some(at),
            _ if text[at..].starts_with(quote) => return Some(at + quote.len()),
            _ => {}
        }
    }
    None
}
