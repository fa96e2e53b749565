//! Keeps wasmtime's signal handlers in place, which turn a guest's trap into the status `CRASH`.
//!
//! `faulthandler.enable()` puts Python's over them, and `disable()` puts back what was there before the engine
//! started. After either, a trap would end the process. A handler of any other library is left alone.

/// Lives as long as a run. The first run installs the handlers, so they are looked at after it too.
pub(crate) struct Keeper(());

pub(crate) fn keep() -> Keeper {
    #[cfg(unix)]
    unix::mend();
    Keeper(())
}

#[cfg(unix)]
impl Drop for Keeper {
    fn drop(&mut self) {
        if unix::OURS.get().is_none() {
            unix::mend();
        }
    }
}

#[cfg(unix)]
#[allow(unsafe_code)]
mod unix {
    use std::ffi::c_int;
    use std::sync::OnceLock;
    use std::{mem, ptr};

    const SIGNALS: [c_int; 4] = [libc::SIGILL, libc::SIGSEGV, libc::SIGFPE, libc::SIGBUS];

    /// The action that wasmtime has for all of its signals, and which those are on this platform.
    pub(super) static OURS: OnceLock<(libc::sigaction, Vec<c_int>)> = OnceLock::new();

    pub(super) fn mend() {
        let current = action(SIGNALS[0]);
        let Some((ours, signals)) = OURS.get() else {
            if library(current.sa_sigaction) == library(mend as *const () as usize) {
                let signals =
                    SIGNALS.into_iter().filter(|&each| action(each).sa_sigaction == current.sa_sigaction);
                let _ = OURS.set((current, signals.collect()));
            }
            return;
        };
        if current.sa_sigaction == ours.sa_sigaction {
            return;
        }
        let python = library(pyo3::ffi::PyErr_CheckSignals as *const () as usize);
        for &signal in signals {
            let handler = action(signal).sa_sigaction;
            if handler == libc::SIG_DFL || library(handler) == python {
                // SAFETY: this is the action that wasmtime installed for the signal, and its code stays loaded.
                unsafe { libc::sigaction(signal, ours, ptr::null_mut()) };
            }
        }
    }

    fn action(signal: c_int) -> libc::sigaction {
        // SAFETY: zeros are a valid `sigaction`, and without a new action the call only fills it in.
        unsafe {
            let mut action = mem::zeroed();
            libc::sigaction(signal, ptr::null(), &mut action);
            action
        }
    }

    /// The base address of the library or program that has code at `address`, or zero.
    fn library(address: usize) -> usize {
        // SAFETY: zeros are a valid `Dl_info`, and `dladdr` does not read what the address points to.
        unsafe {
            let mut info: libc::Dl_info = mem::zeroed();
            libc::dladdr(address as *const _, &mut info);
            info.dli_fbase as usize
        }
    }
}
