//! `fuelbox history`

use anyhow::Result;
use clap::Args;
use fuelbox::Engine;
use fuelbox_metrics::{Filter, Store};

use crate::terminal::print_json;

/// List the latest executions
#[derive(Args)]
pub(crate) struct History {}

impl History {
    pub(crate) fn run(self, engine: &Engine) -> Result<i32> {
        print_json(&Store::open(&engine.database()?)?.history(&Filter::default())?)?;
        Ok(0)
    }
}
