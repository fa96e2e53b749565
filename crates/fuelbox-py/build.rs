//! Copies the guest's codec to where maturin adds it to the wheel, so that guest and host share one codec.

use std::path::PathBuf;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    pyo3_build_config::add_extension_module_link_args();
    println!("cargo::rerun-if-changed=build.rs");
    let out = PathBuf::from(env::var_os("OUT_DIR").ok_or(io::ErrorKind::NotFound)?);
    let codec = out.join("codec");
    // A module that an earlier build wrote, and that has since been removed, must not reach the wheel.
    if codec.exists() {
        fs::remove_dir_all(&codec)?;
    }
    fs::create_dir(&codec)?;
    for (name, source) in fuelbox_guests::files_in("python/_fuelbox/codec", "py") {
        fs::write(codec.join(name), source)?;
    }
    Ok(())
}
