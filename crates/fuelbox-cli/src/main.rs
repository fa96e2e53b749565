//! The `fuelbox` binary.

/// Compiling a guest allocates from every core at once, which takes several times as long with Wine's own allocator.
#[cfg(windows)]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() {
    std::process::exit(fuelbox_cli::main(std::env::args_os()));
}
