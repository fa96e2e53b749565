//! Hot loops of numpy that the host does for it. `speed/kernels.wat` is the other end.
//!
//! Each works in a fixed order, without fused operations, so every CPU gives the same bits. Each is charged in fuel
//! before it is done, in pieces of some milliseconds at most, and returns whether it did the work.

use crate::vm::memory::words::field;
use crate::vm::{Abort, Run};

const TILE: usize = 4;
/// The most numbers that are copied out of the guest for one piece of work.
const MAX_NUMBERS: usize = 1 << 19;
const FUEL_PER_PRODUCT: u64 = 1;
const FUEL_PER_COMPARISON: u64 = 4;
const OUTSIDE: Abort = Abort::ProtocolError("an array outside the memory");

/// The `count` numbers of eight bytes that start `skipped` numbers after `address`.
fn numbers(memory: &mut [u8], address: u32, skipped: usize, count: usize) -> Result<&mut [[u8; 8]], Abort> {
    let all = memory.get_mut(address as usize..).ok_or(OUTSIDE)?.as_chunks_mut().0;
    all.get_mut(skipped..).and_then(|rest| rest.get_mut(..count)).ok_or(OUTSIDE)
}

/// Up to four lines of a packed block, side by side. OpenBLAS packs lines in pairs, and an odd last one alone.
fn unpack(packed: &[[u8; 8]], depth: usize) -> Vec<[f64; TILE]> {
    let mut tile = vec![[0.0; TILE]; depth];
    for (pair, first) in packed.chunks(2 * depth).zip([0, 2]) {
        for (step, numbers) in tile.iter_mut().zip(pair.chunks(pair.len() / depth)) {
            step[first..].iter_mut().zip(numbers).for_each(|(to, from)| *to = f64::from_le_bytes(*from));
        }
    }
    tile
}

/// The sums of products of four rows with four columns, by column.
fn products(rows: &[[f64; TILE]], columns: &[[f64; TILE]]) -> [[f64; TILE]; TILE] {
    let mut sums = [[0.0; TILE]; TILE];
    for (a, b) in rows.iter().zip(columns) {
        for j in 0..TILE {
            for i in 0..TILE {
                sums[j][i] += a[i] * b[j];
            }
        }
    }
    sums
}

/// `c += alpha * a * b`, with the sizes and addresses at `block`.
pub(super) fn multiply(run: &mut Run, memory: &mut [u8], block: u32, alpha: f64) -> wasmtime::Result<bool> {
    let [m, n, k, a, b, c, stride] = std::array::from_fn(|at| field(memory, block, 4 * at as u32));
    let [m, n, k, stride] = [m, n, k, stride].map(|size| size as usize);
    if !(1..=MAX_NUMBERS).contains(&(m * k)) {
        return Ok(false);
    }
    run.fuel.charge((8 * m * k) as u64)?;
    let rows: Vec<_> =
        numbers(memory, a, 0, m * k)?.chunks(TILE * k).map(|packed| unpack(packed, k)).collect();
    for first in (0..n).step_by(TILE) {
        let width = TILE.min(n - first);
        run.fuel.charge(FUEL_PER_PRODUCT * ((m + TILE) * (k + TILE) * TILE) as u64)?;
        run.world.watch().check()?;
        let columns = unpack(numbers(memory, b, first * k, width * k)?, k);
        for (rows, top) in rows.iter().zip((0..).step_by(TILE)) {
            for (sums, column) in products(rows, &columns).iter().zip(first..first + width) {
                for (cell, sum) in
                    numbers(memory, c, column * stride + top, TILE.min(m - top))?.iter_mut().zip(sums)
                {
                    let value = f64::from_le_bytes(*cell) + alpha * sum;
                    // Which NaN an operation gives depends on the CPU, and on the order that the compiler chose.
                    *cell = if value.is_nan() { f64::NAN } else { value }.to_le_bytes();
                }
            }
        }
    }
    Ok(true)
}

/// Sorts 64-bit floats, with NaNs last, or else integers.
pub(super) fn sort(
    run: &mut Run,
    memory: &mut [u8],
    address: u32,
    count: u32,
    floats: bool,
) -> wasmtime::Result<bool> {
    if !(1..=MAX_NUMBERS).contains(&(count as usize)) {
        return Ok(false);
    }
    run.fuel.charge(FUEL_PER_COMPARISON * u64::from(count * (count.ilog2() + 1)))?;
    let cells = numbers(memory, address, 0, count as usize)?;
    // Keys whose order as integers is the order wanted. No two numbers share one, so any sort gives the same bytes.
    let mirror = |bits: i64| if floats { bits ^ ((bits >> 63) & i64::MAX) } else { bits };
    let negative_nans = if floats { (1 << 52) - 1 } else { 0 };
    let key = |cell: &[u8; 8]| mirror(i64::from_le_bytes(*cell)).wrapping_sub(negative_nans);
    let mut keys: Vec<_> = cells.iter().map(key).collect();
    keys.sort_unstable();
    for (cell, key) in cells.iter_mut().zip(keys) {
        *cell = mirror(key.wrapping_add(negative_nans)).to_le_bytes();
    }
    Ok(true)
}
