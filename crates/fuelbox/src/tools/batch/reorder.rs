//! Puts results back into the order of their requests. Past a bound they wait on disk, so one slow job neither holds
//! up the other threads nor makes memory grow.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};

const MAX_IN_MEMORY: usize = 4 << 20;
/// The size of an entry of the table, which holds where a result's text starts, and where it ends.
const ENTRY: u64 = 16;

#[derive(Default)]
pub(super) struct ReorderBuffer {
    /// The index of the result that is due.
    next: u64,
    in_memory: BTreeMap<u64, String>,
    bytes: usize,
    on_disk: Option<Overflow>,
}

struct Overflow {
    texts: File,
    table: File,
    /// The indexes that the table covers.
    first: u64,
    end: u64,
}

impl ReorderBuffer {
    /// Adds the result with this index. Its text must not be empty.
    pub(super) fn put(&mut self, index: u64, text: String) -> io::Result<()> {
        if index == self.next || self.bytes + text.len() <= MAX_IN_MEMORY {
            self.bytes += text.len();
            self.in_memory.insert(index, text);
            return Ok(());
        }
        let overflow = match &mut self.on_disk {
            Some(overflow) => overflow,
            none => none.insert(Overflow {
                texts: tempfile::tempfile()?,
                table: tempfile::tempfile()?,
                first: self.next,
                end: self.next,
            }),
        };
        let start = overflow.texts.seek(SeekFrom::End(0))?;
        overflow.texts.write_all(text.as_bytes())?;
        overflow.table.seek(SeekFrom::Start((index - overflow.first) * ENTRY))?;
        overflow.table.write_all([start, start + text.len() as u64].map(u64::to_le_bytes).as_flattened())?;
        overflow.end = overflow.end.max(index + 1);
        Ok(())
    }

    /// The result that is due, with its index, if it has come.
    pub(super) fn take(&mut self) -> io::Result<Option<(u64, String)>> {
        self.on_disk.take_if(|overflow| overflow.end <= self.next);
        let text = match (self.in_memory.remove(&self.next), &mut self.on_disk) {
            (Some(text), _) => {
                self.bytes -= text.len();
                Some(text)
            }
            (None, Some(overflow)) => overflow.read(self.next)?,
            (None, None) => None,
        };
        let due = self.next;
        self.next += u64::from(text.is_some());
        Ok(text.map(|text| (due, text)))
    }
}

impl Overflow {
    fn read(&mut self, index: u64) -> io::Result<Option<String>> {
        let mut entry = [[0; 8]; 2];
        self.table.seek(SeekFrom::Start((index - self.first) * ENTRY))?;
        self.table.read_exact(entry.as_flattened_mut())?;
        // An entry that was never written reads as zeros.
        let [start, end] = entry.map(u64::from_le_bytes);
        self.texts.seek(SeekFrom::Start(start))?;
        Ok(Some(io::read_to_string((&self.texts).take(end - start))?).filter(|text| !text.is_empty()))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 12, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn results_leave_in_order_and_memory_stays_bounded(order in Just(Vec::from_iter(0..40u64)).prop_shuffle()) {
            let text = |index: u64| format!("{index},").repeat(1 + index as usize % 3 * 200_000);
            let (mut buffer, mut left, mut overflowed) = (ReorderBuffer::default(), 0, false);
            for index in order {
                buffer.put(index, text(index)).unwrap();
                overflowed |= buffer.on_disk.is_some();
                while let Some(found) = buffer.take().unwrap() {
                    prop_assert!(found == (left, text(left)));
                    left += 1;
                }
                prop_assert!(buffer.bytes <= MAX_IN_MEMORY);
            }
            prop_assert!(left == 40 && overflowed && buffer.on_disk.is_none());
        }
    }
}
