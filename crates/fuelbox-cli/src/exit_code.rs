//! The exit codes that Fuelbox chooses itself. Any other code is the program's own.

use fuelbox::{Cancel, Outcome};

/// The sandbox stopped the program.
pub(crate) const STOPPED: i32 = 124;
/// Fuelbox itself failed, for example because of a bad flag.
pub(crate) const OWN_ERROR: i32 = 125;
/// Ctrl-C or SIGTERM interrupted the command.
pub(crate) const INTERRUPTED: i32 = 130;

/// The exit code of a command that ran one program.
pub(crate) fn for_outcome(outcome: &Outcome, interrupt: &Cancel) -> i32 {
    match outcome.exit_code {
        Some(code) => code,
        None if interrupt.is_cancelled() => INTERRUPTED,
        None => STOPPED,
    }
}
