//! The `fuelbox` binary.

/// Compiling a guest allocates from every core at once, and takes several times as long on Wine's heap.
#[cfg(windows)]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() {
    std::process::exit(fuelbox_cli::main(std::env::args_os()));
}
