//! The table for `run --profile`. It goes to stderr, since stdout is the program's.

use std::io::{self, Write};

use fuelbox::LineProfile;
use indicatif::HumanCount;

use crate::terminal::printable;

pub(crate) fn print(lines: &[LineProfile], code: &str) -> io::Result<()> {
    let (source, total) = (Vec::from_iter(code.lines()), lines.iter().map(|line| line.fuel).sum::<u64>());
    let mut out = io::stderr().lock();
    writeln!(out, "\n{:>6} {:>17} {:>6} {:>10}  source", "line", "fuel", "share", "memory MB")?;
    let (own, outside): (Vec<&LineProfile>, Vec<_>) = lines.iter().partition(|line| line.line.is_some());
    for used in own.into_iter().chain(outside) {
        let text = used.line.map_or("(starting, compiling and exiting)", |line| {
            source.get((line as usize).wrapping_sub(1)).unwrap_or(&"")
        });
        writeln!(
            out,
            "{:>6} {:>17} {:>5.1}% {:>10.2}  {:.70}",
            used.line.map(|line| line.to_string()).unwrap_or_default(),
            HumanCount(used.fuel).to_string(),
            100.0 * used.fuel as f64 / total.max(1) as f64,
            used.memory_mb,
            printable(&text.replace('\t', "    ")),
        )?;
    }
    Ok(())
}
