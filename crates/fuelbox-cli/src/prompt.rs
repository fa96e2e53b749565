//! Reads Python for the REPL one statement at a time, from a terminal or a pipe.

use std::io::{self, IsTerminal};

use anyhow::Result;
use rustyline::DefaultEditor;
use rustyline::error::ReadlineError;

pub(crate) struct Prompt {
    editor: DefaultEditor,
    /// The line that ended the previous block. It has been read already, and starts the next statement.
    lookahead: Option<String>,
}

impl Prompt {
    pub(crate) fn new() -> Result<Self> {
        Ok(Self { editor: DefaultEditor::new()?, lookahead: None })
    }

    /// Reads the next whole statement, or returns `None` at the end of the input.
    pub(crate) fn read_statement(&mut self) -> Result<Option<String>> {
        let interactive = io::stdin().is_terminal();
        let mut code = String::new();
        loop {
            let prompt = match (interactive, code.is_empty()) {
                (true, true) => ">>> ",
                (true, false) => "... ",
                (false, _) => "",
            };
            let line = match self.read_line(prompt) {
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
            // At a terminal, a blank line ends a block. A piped script may have blank lines inside a block, so there
            // only the next statement ends it.
            let ends_block = if blank { interactive } else { !continues_block(&code, &line) };
            if ends_block && classify(&code) == Completeness::InBlock {
                self.lookahead = Some(line);
                return Ok(Some(code));
            }
            self.editor.add_history_entry(&line)?;
            code = code + &line + "\n";
            if classify(&code) == Completeness::Complete {
                return Ok(Some(code));
            }
        }
    }

    fn read_line(&mut self, prompt: &str) -> rustyline::Result<String> {
        match self.lookahead.take() {
            Some(line) => Ok(line),
            None => self.editor.readline(prompt),
        }
    }
}

/// Whether the lines read so far make a whole statement.
#[derive(PartialEq)]
enum Completeness {
    Complete,
    /// The code ends inside brackets or a triple-quoted string, or with a backslash.
    Incomplete,
    /// The code is a compound statement, which more lines may extend.
    InBlock,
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

fn classify(code: &str) -> Completeness {
    let mut rest = code;
    let mut bracket_depth = 0;
    // The last character seen, apart from white space and comments.
    let mut last_significant = ' ';
    let mut has_block = code.starts_with('@');
    while let Some(c) = rest.chars().next() {
        let mut length = c.len_utf8();
        match c {
            '#' => length = rest.find('\n').unwrap_or(rest.len()),
            '\\' if rest == "\\\n" => return Completeness::Incomplete,
            '\'' | '"' => match string_length(rest) {
                Some(found) => length = found,
                None => return Completeness::Incomplete,
            },
            '(' | '[' | '{' => bracket_depth += 1,
            ')' | ']' | '}' => bracket_depth -= 1,
            '\n' if bracket_depth <= 0 && last_significant == ':' => has_block = true,
            _ => {}
        }
        if !c.is_whitespace() && c != '#' {
            last_significant = c;
        }
        rest = &rest[length..];
    }
    if bracket_depth > 0 {
        Completeness::Incomplete
    } else if has_block || ["if", "try"].contains(&first_word(code)) {
        Completeness::InBlock
    } else {
        Completeness::Complete
    }
}

/// Returns the length of the string literal at the start of `text`, or `None` if it is still open. An unclosed
/// literal that is not triple-quoted ends with its line.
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
