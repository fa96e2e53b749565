//! The engine, on the real guest. The first run on a machine installs it.

mod cases;
mod support;
