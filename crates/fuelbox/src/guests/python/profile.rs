//! Fuel and memory by line. The host looks at the guest's stack from outside, so profiling changes no fuel.

use std::collections::BTreeMap;

use super::cpython::current_line;
use crate::LineProfile;
use crate::limits::MB;
use crate::memory::Peek;
use crate::sandbox::YIELD_INTERVAL;

/// `None` stands for what happens outside the program's lines: starting, compiling and exiting.
type Line = Option<u32>;

pub(super) struct Profiler {
    memory: Peek,
    file: String,
    /// Fuel and bytes.
    lines: BTreeMap<Line, (u64, usize)>,
    /// The exact fuel that has been shared out.
    settled: u64,
    /// How often each line has been seen at a yield since then.
    seen: BTreeMap<Line, u64>,
}

impl Profiler {
    pub(super) fn new(memory: Peek, file: &str) -> Self {
        Self { memory, file: file.to_owned(), lines: BTreeMap::new(), settled: 0, seen: BTreeMap::new() }
    }

    pub(super) fn yielded(&mut self, memory: &[u8]) {
        *self.seen.entry(current_line(memory, &self.file)).or_default() += 1;
    }

    /// Shares out the fuel up to `fuel`, which is exact: to the lines seen at yields, and the rest to this line.
    pub(super) fn settle(&mut self, memory: &[u8], fuel: u64) {
        let (mut left, yields) = (fuel.saturating_sub(self.settled), self.seen.values().sum::<u64>());
        // A yield comes a little late, so more than its interval may stand behind each.
        let sampled = left.saturating_sub(YIELD_INTERVAL).max(yields * YIELD_INTERVAL).min(left);
        for (line, count) in std::mem::take(&mut self.seen) {
            let share = (u128::from(sampled) * u128::from(count) / u128::from(yields)) as u64;
            self.lines.entry(line).or_default().0 += share;
            left -= share;
        }
        self.lines.entry(current_line(memory, &self.file)).or_default().0 += left;
        self.settled = fuel;
    }

    pub(super) fn growing(&mut self, bytes: usize) {
        let line = self.memory.with(|memory| current_line(memory, &self.file));
        self.lines.entry(line).or_default().1 += bytes;
    }

    pub(super) fn finish(mut self, memory: &[u8], fuel: u64) -> Vec<LineProfile> {
        self.settle(memory, fuel);
        let lines = self.lines.into_iter().filter(|(_, used)| *used != (0, 0));
        lines.map(|(line, (fuel, bytes))| LineProfile { line, fuel, memory_mb: bytes as f64 / MB }).collect()
    }
}
