//! Keeps a guest's traps going to wasmtime, whatever signal handlers the host installs later.
//!
//! On Unix a trap arrives as a signal. Python's `faulthandler` and Ray both replace wasmtime's handler with one that
//! ends the process. So before each run, a handler that is not wasmtime's is put behind a dispatcher. That passes
//! a fault on a guest's thread to wasmtime, and any other to the handler that it displaced.

/// Marks this thread as running a guest, until it is dropped.
pub(crate) struct GuestThread(());

/// Notes which handler is wasmtime's. Call it right after making a wasmtime engine, which installs that handler.
pub(super) fn remember_handler() {
    #[cfg(unix)]
    unix::remember_handler();
}

impl GuestThread {
    pub(crate) fn enter() -> Self {
        #[cfg(unix)]
        {
            unix::reclaim_signals();
            unix::RUNS_GUEST.set(true);
        }
        Self(())
    }
}

impl Drop for GuestThread {
    fn drop(&mut self) {
        #[cfg(unix)]
        unix::RUNS_GUEST.set(false);
    }
}

#[cfg(unix)]
#[allow(unsafe_code)]
mod unix {
    use std::cell::Cell;
    use std::ffi::{c_int, c_void};
    use std::sync::OnceLock;
    use std::{mem, ptr};

    use libc::{sigaction, siginfo_t};

    type Handler = extern "C" fn(c_int, *mut siginfo_t, *mut c_void);

    /// wasmtime handles the first on every platform, and some of the others.
    const SIGNALS: [c_int; 4] = [libc::SIGILL, libc::SIGSEGV, libc::SIGFPE, libc::SIGBUS];

    /// A displaced handler may pass a signal on to the one that it found, which can be a dispatcher. So that this never
    /// makes a loop, each displaced handler gets a dispatcher of its own.
    const DISPATCHERS: [Handler; 8] = [
        dispatch::<0>,
        dispatch::<1>,
        dispatch::<2>,
        dispatch::<3>,
        dispatch::<4>,
        dispatch::<5>,
        dispatch::<6>,
        dispatch::<7>,
    ];
    static DISPLACED: [OnceLock<Displaced>; DISPATCHERS.len()] = [const { OnceLock::new() }; _];
    /// wasmtime's action, and the signals that it has it for.
    static WASMTIME: OnceLock<(sigaction, Vec<c_int>)> = OnceLock::new();

    struct Displaced {
        action: sigaction,
        /// The address of its dispatcher.
        dispatcher: usize,
    }

    thread_local! {
        pub(super) static RUNS_GUEST: Cell<bool> = const { Cell::new(false) };
    }

    pub(super) fn remember_handler() {
        WASMTIME.get_or_init(|| {
            let action = current_action(SIGNALS[0]);
            let is_handled = |&signal: &c_int| current_action(signal).sa_sigaction == action.sa_sigaction;
            (action, SIGNALS.into_iter().filter(is_handled).collect())
        });
    }

    pub(super) fn reclaim_signals() {
        let Some((wasmtime, signals)) = WASMTIME.get() else { return };
        for &signal in signals {
            let current = current_action(signal);
            let mut known = DISPLACED.iter().filter_map(OnceLock::get);
            if current.sa_sigaction == wasmtime.sa_sigaction
                || known.any(|displaced| displaced.dispatcher == current.sa_sigaction)
            {
                continue;
            }
            // If every dispatcher is in use, the handler is only displaced.
            let handler = dispatcher_for(current).unwrap_or(wasmtime.sa_sigaction);
            // SAFETY: the handler takes the three arguments that wasmtime's flags ask for, and its code stays loaded.
            unsafe {
                libc::sigaction(signal, &sigaction { sa_sigaction: handler, ..*wasmtime }, ptr::null_mut())
            };
        }
    }

    /// Returns the address of the dispatcher for an action: the one that it had before, or else a free one.
    fn dispatcher_for(action: sigaction) -> Option<usize> {
        let _fork_guard = fuelbox_fork::guard();
        let slots = DISPLACED.iter().zip(DISPATCHERS);
        let mut filled = slots.map(|(slot, dispatcher)| {
            slot.get_or_init(|| Displaced { action, dispatcher: dispatcher as usize })
        });
        filled
            .find(|displaced| displaced.action.sa_sigaction == action.sa_sigaction)
            .map(|found| found.dispatcher)
    }

    extern "C" fn dispatch<const SLOT: usize>(signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
        let (Some((wasmtime, _)), Some(displaced)) = (WASMTIME.get(), DISPLACED[SLOT].get()) else { return };
        let action = if RUNS_GUEST.get() { wasmtime } else { &displaced.action };
        let handler = action.sa_sigaction;
        // SAFETY: this does what the kernel would have done for the action, and `signal` and `raise` are allowed in a
        // signal handler. The flags tell how many arguments the handler takes.
        unsafe {
            if handler == libc::SIG_DFL || handler == libc::SIG_IGN {
                libc::signal(signal, handler);
                libc::raise(signal);
                return;
            }
            if action.sa_flags & libc::SA_RESETHAND != 0 {
                libc::signal(signal, libc::SIG_DFL);
            }
            if action.sa_flags & libc::SA_SIGINFO != 0 {
                mem::transmute::<usize, Handler>(handler)(signal, info, context);
            } else {
                mem::transmute::<usize, extern "C" fn(c_int)>(handler)(signal);
            }
        }
    }

    fn current_action(signal: c_int) -> sigaction {
        // SAFETY: zeros are a valid `sigaction`, and without a new action the call only fills it in.
        unsafe {
            let mut action = mem::zeroed();
            libc::sigaction(signal, ptr::null(), &mut action);
            action
        }
    }
}
