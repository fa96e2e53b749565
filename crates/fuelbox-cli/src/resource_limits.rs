//! The resource limits (`ulimit`) that the operating system sets on this process.

/// Adapts the process to its limits. Call this before starting any thread, because threads inherit the signal mask.
pub(crate) fn configure() {
    #[cfg(unix)]
    {
        use nix::sys::signal::{SigSet, Signal};
        use rustix::process::{Resource, getrlimit, setrlimit};

        // With SIGXFSZ blocked, a write past `ulimit -f` returns an error instead of killing the process.
        let _ = SigSet::from(Signal::SIGXFSZ).thread_block();
        // Each session may keep a file open, and on many systems the soft limit is only 1,024 open files.
        let mut files = getrlimit(Resource::Nofile);
        files.current = files.maximum;
        let _ = setrlimit(Resource::Nofile, files);
    }
}
