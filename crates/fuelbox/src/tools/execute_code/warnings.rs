//! Folds the warnings that a program repeats, so that they do not crowd out the rest of its stderr.

use std::collections::HashMap;

/// The most distinct warnings that are looked for again.
const MAX_WARNINGS: usize = 1000;
/// A run of equal lines is folded from this length.
const MIN_RUN: usize = 3;

/// The first time that a warning came.
struct First<'a> {
    /// Where its first line ends in the folded text.
    line_end: usize,
    /// The rest of stderr after that line.
    following: &'a str,
    count: usize,
}

/// Keeps the first of each Python warning, and the first of a run of equal lines, and says how often each came.
pub(super) fn fold(stderr: &str) -> String {
    let mut folded = String::new();
    let mut seen: HashMap<&str, First> = HashMap::new();
    let mut rest = stderr;
    while let Some(line) = first_line(rest) {
        rest = &rest[line.len()..];
        let text = line.trim_end_matches('\n');
        let warning = category_and_message(text);
        if let Some(first) = warning.and_then(|warning| seen.get_mut(warning)) {
            first.count += 1;
            rest = skip_body(rest, first.following);
            continue;
        }
        folded += text;
        match warning {
            Some(warning) if seen.len() < MAX_WARNINGS => {
                seen.insert(warning, First { line_end: folded.len(), following: rest, count: 1 });
            }
            _ => {
                let run = 1 + rest.split_inclusive('\n').take_while(|next| *next == line).count();
                if run >= MIN_RUN {
                    rest = &rest[(run - 1) * line.len()..];
                    folded += &marker(run);
                }
            }
        }
        folded += &line[text.len()..];
    }
    let mut repeated: Vec<_> = seen.into_values().filter(|first| first.count > 1).collect();
    repeated.sort_by_key(|first| first.line_end);
    let mut marked = String::new();
    let mut copied = 0;
    for First { line_end, count, .. } in repeated {
        marked += &folded[copied..line_end];
        marked += &marker(count);
        copied = line_end;
    }
    marked + &folded[copied..]
}

fn marker(count: usize) -> String {
    format!(" [repeated {count} times]")
}

fn first_line(text: &str) -> Option<&str> {
    text.split_inclusive('\n').next()
}

/// What follows the place in a warning's first line, which is `FILE:LINE: SomeWarning: MESSAGE`.
fn category_and_message(line: &str) -> Option<&str> {
    let (place, warning) = line.split_once(": ")?;
    let has_line_number = place.rsplit_once(':').is_some_and(|(_, number)| number.parse::<u32>().is_ok());
    let category = warning.split(':').next()?;
    (has_line_number && category.ends_with("Warning") && !category.contains(' ')).then_some(warning)
}

/// Skips what is left of a warning that came before: the further lines of its message, and its line of source.
///
/// Nothing marks the end of a message, so these are the lines that also followed the warning the first time.
fn skip_body<'a>(mut rest: &'a str, mut first: &str) -> &'a str {
    let is_source = |line: &str| line.strip_prefix("  ").is_some_and(|code| !code.starts_with(' '));
    while let Some(line) = first_line(rest).filter(|line| category_and_message(line).is_none()) {
        if is_source(line) && is_source(first) {
            return &rest[line.len()..];
        }
        let Some(after) = first.strip_prefix(line) else { break };
        first = after;
        rest = &rest[line.len()..];
    }
    rest
}

#[cfg(test)]
mod tests {
    use super::fold;

    #[test]
    fn a_warning_is_kept_once_wherever_it_came_from() {
        let warning =
            |line| format!("/w/main.py:{line}: FitWarning: no convergence\nTry more.\n\n  fit({line})\n");
        let stderr =
            [warning(1), "between\n".to_owned(), warning(2), warning(1), "Traceback\n".to_owned()].concat();
        let expected = "/w/main.py:1: FitWarning: no convergence [repeated 3 times]\nTry more.\n\n  fit(1)\nbetween\nTraceback\n";
        assert_eq!(fold(&stderr), expected);
    }

    #[test]
    fn a_warning_from_a_library_has_no_line_of_source() {
        let warning = "lib.py:1: UserWarning: x\nSee the manual.\n";
        let expected = "lib.py:1: UserWarning: x [repeated 2 times]\nSee the manual.\nstep 1\nstep 2\n";
        assert_eq!(fold(&format!("{warning}step 1\n{warning}step 2\n")), expected);
    }

    #[test]
    fn a_run_of_equal_lines_is_folded_and_other_text_is_unchanged() {
        assert_eq!(fold("slow\nslow\nslow\nend"), "slow [repeated 3 times]\nend");
        let unchanged = "a\na\nb.py:1: UserWarning: x\nb.py:1: UserWarning: y\n\né";
        assert_eq!(fold(unchanged), unchanged);
    }
}
