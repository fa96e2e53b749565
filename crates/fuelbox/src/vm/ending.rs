//! The ways in which a run ends.

use fuelbox_wasi::Stop;
use wasmtime::Trap;

use crate::{Error, Result};

/// A reason for the engine to end a run, beside the world's own [`Stop`]s.
#[derive(Debug, Clone, thiserror::Error)]
pub(crate) enum Halt {
    #[error("out of memory")]
    Memory,
    #[error("{message}")]
    Violation { message: String, line: Option<u32> },
    /// The guest broke the rules of its interface with the host.
    #[error("{0}")]
    Misuse(&'static str),
}

#[derive(Debug, Clone)]
pub(crate) enum Ending {
    /// The guest's entry function returned.
    Returned,
    Stopped(Stop),
    Halted(Halt),
    Trapped(String),
}

impl Ending {
    /// Tells the guest's doing from the host's faults.
    pub(crate) fn of(result: wasmtime::Result<()>) -> Result<Self> {
        let Err(error) = result else { return Ok(Self::Returned) };
        if let Some(fault) = error.downcast_ref::<Error>() {
            Err(fault.clone())
        } else if let Some(stop) = error.downcast_ref::<Stop>() {
            Ok(Self::Stopped(stop.clone()))
        } else if let Some(halt) = error.downcast_ref::<Halt>() {
            Ok(Self::Halted(halt.clone()))
        } else if let Some(trap) = error.downcast_ref::<Trap>() {
            Ok(Self::trapped(*trap))
        } else if error.is::<wasmtime::ThrownException>() {
            Ok(Self::Trapped("native code threw an exception that nothing caught".to_owned()))
        } else if error.is::<wasmtime::GcHeapOutOfMemory<()>>() {
            Ok(Self::Halted(Halt::Memory))
        } else {
            // What is left is wasmtime failing to allocate, a stack for one.
            Err(Error::no_memory(error))
        }
    }

    fn trapped(trap: Trap) -> Self {
        Self::Trapped(match trap {
            Trap::OutOfFuel => return Self::Stopped(Stop::Fuel),
            Trap::UnreachableCodeReached => "the program aborted".to_owned(),
            Trap::StackOverflow => "the program overflowed its stack; recurse less deeply".to_owned(),
            other => format!("the program crashed ({other})"),
        })
    }
}
