//! Fuzzes the WASI calls with arbitrary arguments and arbitrary guest memory.

use arbitrary::Arbitrary;
use fuelbox_wasi::{CALLS, Param, World};

use crate::guest::START;
use crate::{MEMORY, finish, limited, start};

const NAMES: [&str; 8] = ["workspace/a", "workspace/b", "workspace/d", "tmp/a", "a", "d/a", "..", "usr/file"];
const NAMES_AT: u64 = 1024;
const IOVECS_AT: u64 = 512;

#[derive(Arbitrary, Debug)]
pub enum Step<'a> {
    Call(u8, [Argument; 9]),
    WriteMemory(u8, &'a [u8]),
    NextTurn,
}

/// One argument of a call. Most variants help the call get past its first checks. `Name` and `Buffers` each
/// fill two parameters: an address and a length.
#[derive(Arbitrary, Debug)]
pub enum Argument {
    Small(u8),
    Name(u8),
    Buffers(u8),
    NearTheEnd(i8),
    NearAPower(u8, i8),
    Any(u64),
}

impl Argument {
    fn values(&self) -> Vec<u64> {
        match *self {
            Self::Small(number) => vec![number.into()],
            Self::Name(index) => {
                let index = usize::from(index) % NAMES.len();
                vec![NAMES_AT + 32 * index as u64, NAMES[index].len() as u64]
            }
            Self::Buffers(count) => vec![IOVECS_AT, (count % 4).into()],
            Self::NearTheEnd(offset) => vec![(MEMORY as u64).wrapping_add_signed(offset.into())],
            Self::NearAPower(power, offset) => {
                vec![(1u64 << (power % 64)).wrapping_add_signed(offset.into())]
            }
            Self::Any(number) => vec![number],
        }
    }
}

pub fn run(steps: &[Step]) {
    let mut guest = start(World::new(1, START));
    guest.mkdir("workspace/d").unwrap();
    for (path, mode) in
        [("workspace", "rd"), ("workspace/d", "rd"), ("workspace/b", "rwc"), ("usr/file", "r")]
    {
        guest.open(path, mode).unwrap();
    }
    for (index, name) in (0..).zip(NAMES) {
        guest.put(NAMES_AT + 32 * index, name);
    }
    // An `iovec` has its address in the low 32 bits and its length in the high 32. The last is out of bounds.
    let iovecs = [2048 | 10 << 32, 2048 | 40_000 << 32, MEMORY as u64 | 1 << 32];
    guest.put(IOVECS_AT, iovecs.map(u64::to_le_bytes).concat());

    for step in steps {
        match step {
            Step::Call(index, arguments) => {
                let call = &CALLS[usize::from(*index) % CALLS.len()];
                let narrowed =
                    |(param, value)| if param == &Param::I32 { value & 0xffff_ffff } else { value };
                let values =
                    call.params.iter().zip(arguments.iter().flat_map(Argument::values)).map(narrowed);
                let before = guest.fuel.used;
                _ = guest.call(call.name, &values.collect::<Vec<_>>());
                assert!(guest.fuel.used > before || before == guest.fuel.limit, "{} was free", call.name);
            }
            Step::WriteMemory(at, bytes) => {
                guest.put(8 * u64::from(*at), bytes);
            }
            Step::NextTurn => {
                finish(&mut guest);
                guest.world = guest.world.fork();
                guest.world.begin(limited());
            }
        }
    }
    finish(&mut guest);
}
