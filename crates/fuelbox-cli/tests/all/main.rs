//! Tests of the `fuelbox` command.

mod metrics;
mod mounts;
mod replay;
mod user;
