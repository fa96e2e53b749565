//! Keeps wasmtime's signal handlers installed. They turn a guest's trap into the status `CRASH`.
//!
//! `faulthandler.enable()` replaces them with Python's, and `faulthandler.disable()` restores the handlers from before
//! the engine started. After either call, a trap would kill the process. Handlers of other libraries are left alone.

/// A guard to hold for the length of a run. Wasmtime installs its handlers during the first run, so the guard records
/// them when it is dropped, if they are not known yet.
pub(crate) struct HandlerGuard(());

/// Reinstalls wasmtime's handlers if Python has replaced them.
pub(crate) fn guard() -> HandlerGuard {
    #[cfg(unix)]
    unix::restore_handlers();
    HandlerGuard(())
}

#[cfg(unix)]
impl Drop for HandlerGuard {
    fn drop(&mut self) {
        if unix::WASMTIME_ACTION.get().is_none() {
            unix::restore_handlers();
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

    /// The action that wasmtime installs for all of its signals, and the list of those signals on this platform.
    pub(super) static WASMTIME_ACTION: OnceLock<(libc::sigaction, Vec<c_int>)> = OnceLock::new();

    /// Reinstalls wasmtime's action where Python or the default has replaced it. Until that action is known, this
    /// only tries to record it.
    pub(super) fn restore_handlers() {
        let current = current_action(SIGNALS[0]);
        let Some((wasmtime_action, signals)) = WASMTIME_ACTION.get() else {
            // Wasmtime is linked into this library, so a handler whose code is in this library is wasmtime's.
            if library_base(current.sa_sigaction) == library_base(restore_handlers as *const () as usize) {
                let signals = SIGNALS
                    .into_iter()
                    .filter(|&each| current_action(each).sa_sigaction == current.sa_sigaction);
                let _ = WASMTIME_ACTION.set((current, signals.collect()));
            }
            return;
        };
        if current.sa_sigaction == wasmtime_action.sa_sigaction {
            return;
        }
        let python = library_base(pyo3::ffi::PyErr_CheckSignals as *const () as usize);
        for &signal in signals {
            let handler = current_action(signal).sa_sigaction;
            if handler == libc::SIG_DFL || library_base(handler) == python {
                // SAFETY: this is the action that wasmtime installed for the signal, and its code stays loaded.
                unsafe { libc::sigaction(signal, wasmtime_action, ptr::null_mut()) };
            }
        }
    }

    fn current_action(signal: c_int) -> libc::sigaction {
        // SAFETY: zeros are a valid `sigaction`, and without a new action the call only fills it in.
        unsafe {
            let mut action = mem::zeroed();
            libc::sigaction(signal, ptr::null(), &mut action);
            action
        }
    }

    /// The base address of the library or program that has code at `address`, or zero.
    fn library_base(address: usize) -> usize {
        // SAFETY: zeros are a valid `Dl_info`, and `dladdr` does not read what the address points to.
        unsafe {
            let mut info: libc::Dl_info = mem::zeroed();
            libc::dladdr(address as *const _, &mut info);
            info.dli_fbase as usize
        }
    }
}
