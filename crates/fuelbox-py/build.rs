//! Hands maturin the guest's codec for the wheel, so that both ends of a value have one source.

use std::path::PathBuf;
use std::{env, fs, io};

const RUNNER: &str = "../../guest-runtimes/python/runner";

fn main() -> io::Result<()> {
    pyo3_build_config::add_extension_module_link_args();
    println!("cargo::rerun-if-changed={RUNNER}");
    let out = PathBuf::from(env::var_os("OUT_DIR").ok_or(io::ErrorKind::NotFound)?);
    for entry in fs::read_dir(RUNNER)? {
        let entry = entry?;
        if entry.file_name().to_string_lossy().starts_with("codec") {
            fs::copy(entry.path(), out.join(entry.file_name()))?;
        }
    }
    Ok(())
}
