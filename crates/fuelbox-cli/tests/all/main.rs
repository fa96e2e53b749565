//! Tests of the `fuelbox` command.

mod metrics;
