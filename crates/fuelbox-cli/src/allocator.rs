//! Settings for the process's memory allocator.

/// Makes glibc give large blocks back when they are freed. By default it learns to keep up to 64 MB for each thread,
/// which `malloc_trim` cannot reach.
pub(crate) fn configure() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[allow(unsafe_code)]
    // SAFETY: both calls only set a parameter, and no other thread has been started yet.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 2 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 4 << 20);
    }
}
