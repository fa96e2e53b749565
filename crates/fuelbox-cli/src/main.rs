//! The `fuelbox` binary.

fn main() {
    std::process::exit(fuelbox_cli::main(std::env::args_os()));
}
