//! Finds the line of an instruction in a code object's `co_linetable`. The guest may have put anything there.

use std::collections::HashMap;

/// An index has a mark after about this many bytes of its table. A shorter table is not indexed.
const BYTES_PER_MARK: usize = 128;
/// When the indexes have this many marks in all, they are dropped.
const MAX_MARKS: usize = 1 << 18;
/// How many bytes from each end of a table tell it apart from an earlier one at the same address.
const SAMPLE_BYTES: usize = 32;

/// An instruction in a code object.
pub(super) struct Position<'m> {
    /// The address of the code object.
    pub(super) code: u32,
    pub(super) table: &'m [u8],
    pub(super) first_line: u32,
    /// The offset of the instruction, in bytes.
    pub(super) offset: u32,
}

/// The state of the decoder between two entries of a table.
#[derive(Clone, Copy)]
struct Mark {
    /// Where in the table to go on.
    at: usize,
    line: i64,
    /// The offset at which the instructions so far end.
    end: u32,
}

impl Position<'_> {
    /// Decodes the table from its start. An instruction that has no line takes that of the one before.
    pub(super) fn line(&self) -> Option<u32> {
        self.line_from(self.start())
    }

    fn start(&self) -> Mark {
        Mark { at: 0, line: self.first_line.into(), end: 0 }
    }

    fn line_from(&self, start: Mark) -> Option<u32> {
        let found = self.marks_after(start).find(|mark| self.offset < mark.end)?;
        u32::try_from(found.line.max(1)).ok()
    }

    /// The state after each entry that follows `mark`. An entry starts at each byte that has its top bit set.
    fn marks_after(&self, mut mark: Mark) -> impl Iterator<Item = Mark> {
        let bytes = (mark.at..).zip(&self.table[mark.at..]);
        bytes.filter(|(_, byte)| **byte & 0x80 != 0).map(move |(at, &head)| {
            mark.line += match (head >> 3) & 15 {
                kind @ 10..=12 => i64::from(kind - 10),
                13 | 14 => signed_varint(&self.table[at + 1..]),
                _ => 0,
            };
            mark.end += 2 * (u32::from(head & 7) + 1);
            mark.at = at + 1;
            mark
        })
    }

    fn index(&self) -> Vec<Mark> {
        let mut marks = vec![self.start()];
        let mut next = BYTES_PER_MARK;
        for mark in self.marks_after(self.start()) {
            if mark.at >= next {
                marks.push(mark);
                next = mark.at + BYTES_PER_MARK;
            }
        }
        marks
    }
}

/// The code's address and first line, and the table's length and ends.
type TableId = (u32, u32, usize, [[u8; SAMPLE_BYTES]; 2]);

/// Indexes of the long tables that a profile has met, so that a sample does not cost more in a longer program.
#[derive(Default)]
pub(super) struct LineIndexes {
    indexes: HashMap<TableId, Vec<Mark>>,
    marks: usize,
}

impl LineIndexes {
    pub(super) fn line(&mut self, position: &Position) -> Option<u32> {
        let table = position.table;
        if table.len() <= BYTES_PER_MARK {
            return position.line();
        }
        if self.marks > MAX_MARKS {
            *self = Self::default();
        }
        let key =
            (position.code, position.first_line, table.len(), [*table.first_chunk()?, *table.last_chunk()?]);
        let marks = self.indexes.entry(key).or_insert_with(|| {
            let marks = position.index();
            self.marks += marks.len();
            marks
        });
        position.line_from(marks[marks.partition_point(|mark| mark.end <= position.offset) - 1])
    }
}

fn signed_varint(bytes: &[u8]) -> i64 {
    let mut value = 0;
    for (shift, byte) in (0..32).step_by(6).zip(bytes) {
        value |= i64::from(byte & 63) << shift;
        if byte & 64 == 0 {
            break;
        }
    }
    if value & 1 == 0 { value >> 1 } else { -(value >> 1) }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 30, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn an_index_gives_the_same_lines(table in prop::collection::vec(any::<u8>(), 500..2000)) {
            let mut indexes = LineIndexes::default();
            for offset in (0..10_000).step_by(14) {
                let position = Position { code: 8, table: &table, first_line: 1_000_000, offset };
                prop_assert_eq!(indexes.line(&position), position.line());
            }
            prop_assert!(indexes.indexes.len() == 1 && indexes.marks > 3);
        }
    }
}
