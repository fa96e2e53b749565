//! The table for `run --profile`. It goes to stderr, because stdout belongs to the program.

use std::io::{self, Write};

use fuelbox::LineProfile;
use indicatif::HumanCount;

use crate::terminal::escape_controls;

pub(crate) fn print(lines: &[LineProfile], code: &str) -> io::Result<()> {
    let source: Vec<&str> = code.lines().collect();
    let total: u64 = lines.iter().map(|line| line.fuel).sum();
    let mut out = io::stderr().lock();
    writeln!(out, "\n{:>6} {:>17} {:>6} {:>10}  source", "line", "fuel", "share", "memory MB")?;
    // The row for what was used outside the program's lines comes last.
    let (numbered, unnumbered): (Vec<&LineProfile>, Vec<_>) =
        lines.iter().partition(|line| line.line.is_some());
    for used in numbered.into_iter().chain(unnumbered) {
        let text = match used.line {
            Some(line) => source.get((line as usize).wrapping_sub(1)).copied().unwrap_or_default(),
            None => "(starting, compiling and exiting)",
        };
        writeln!(
            out,
            "{:>6} {:>17} {:>5.1}% {:>10.2}  {:.70}",
            used.line.map(|line| line.to_string()).unwrap_or_default(),
            HumanCount(used.fuel).to_string(),
            100.0 * used.fuel as f64 / total.max(1) as f64,
            used.memory_mb,
            escape_controls(&text.replace('\t', "    ")),
        )?;
    }
    Ok(())
}
