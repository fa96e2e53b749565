//! `fuelbox show`

use std::io::{self, Write};

use anyhow::{Context, Result};
use clap::Args;
use fuelbox::Engine;
use serde_json::Value;

use super::store;
use crate::terminal::{escape_controls, print_json};

/// Print the record of one execution, with its request if it was audited
#[derive(Args)]
#[command(after_help = "\
Example:
  fuelbox show 019b53a7-2f10 --json")]
pub(crate) struct Show {
    /// The execution's id, or a unique prefix of it
    id: String,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Show {
    pub(crate) fn run(self, engine: &Engine) -> Result<i32> {
        let found = store::open(engine)?.get(&self.id)?;
        let mut record =
            found.with_context(|| format!("no execution has the id {}; see `fuelbox history`", self.id))?;
        let audit: Option<Value> = record.audit.take().and_then(|text| serde_json::from_str(&text).ok());
        let mut fields = serde_json::to_value(&record)?;
        fields["audited"] = audit.is_some().into();
        let mut audit = audit.unwrap_or_default();
        let mut take = |key| audit.get_mut(key).map(Value::take).unwrap_or_default();
        fields["wheels"] = take("wheels");
        let request = take("request");
        if self.json {
            fields["request"] = request;
            print_json(&fields)?;
            return Ok(0);
        }

        let mut out = io::stdout().lock();
        for (name, value) in fields.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
            let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            writeln!(out, "{name:18} {}", escape_controls(&text))?;
        }
        if let Some(code) = request["code"].as_str() {
            writeln!(out)?;
            for (line, number) in code.lines().zip(1..) {
                writeln!(out, "{number:4} | {}", escape_controls(&line.replace('\t', "    ")))?;
            }
        }
        Ok(0)
    }
}
