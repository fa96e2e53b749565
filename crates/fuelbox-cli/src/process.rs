//! The limits that the system sets on this process.

/// Call it before any thread is started.
pub(crate) fn prepare() {
    #[cfg(unix)]
    {
        use nix::sys::signal::{SigSet, Signal};
        use rustix::process::{Resource, getrlimit, setrlimit};

        // A write past `ulimit -f` then fails, and does not end the process.
        let _ = SigSet::from(Signal::SIGXFSZ).thread_block();
        // A session may keep a file open, and many systems allow only 1,024 until they are asked.
        let mut files = getrlimit(Resource::Nofile);
        files.current = files.maximum;
        let _ = setrlimit(Resource::Nofile, files);
    }
}
