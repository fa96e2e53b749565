//! The memory of the host process itself.

/// Returns how many pages this thread has faulted in since it started. Outside Linux it is always 0.
pub(crate) fn thread_page_faults() -> u64 {
    #[cfg(target_os = "linux")]
    {
        // SAFETY: zeros are a valid `rusage`, and the call only fills it in.
        let usage = unsafe {
            let mut usage: libc::rusage = std::mem::zeroed();
            libc::getrusage(libc::RUSAGE_THREAD, &mut usage);
            usage
        };
        usage.ru_minflt as u64
    }
    #[cfg(not(target_os = "linux"))]
    0
}

/// Gives the heap's free pages back to the system. glibc keeps them otherwise, in each thread's arena.
pub(crate) fn trim_heap() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: any thread may call this at any time.
    unsafe {
        libc::malloc_trim(0);
    }
}
