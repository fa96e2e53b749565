//! Hands maturin the guest's codec for the wheel, so that both ends of a value have one source.

use std::path::PathBuf;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    pyo3_build_config::add_extension_module_link_args();
    println!("cargo::rerun-if-changed=build.rs");
    let out = PathBuf::from(env::var_os("OUT_DIR").ok_or(io::ErrorKind::NotFound)?);
    for (name, source) in fuelbox_guests::python_files("runner", "py") {
        if name.starts_with("codec") {
            fs::write(out.join(name).with_extension("py"), source)?;
        }
    }
    Ok(())
}
