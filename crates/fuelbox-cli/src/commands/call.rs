//! `fuelbox call`

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use fuelbox::{Control, Engine, PluginCall};
use serde_json::Value;

use super::execution::explain_stop;
use super::inputs;
use crate::console::lossy_writer;
use crate::flags::SandboxFlags;
use crate::terminal::{print_json, print_message, print_result};
use crate::{exit_code, interrupt};

/// Load a plugin and call one of its functions
#[derive(Args)]
#[command(after_help = "\
The result goes to stdout as JSON, and what the plugin prints to stderr. The policy is `plugin` unless --policy names
another, and the exit codes are those of `run`.

Examples:
  fuelbox call plugins/slug slug '\"Hello, World\"'
  fuelbox call plugins/maths add '[2, 3]'
  fuelbox call plugins/report total '{\"year\": 2025}' --mount data::/data")]
pub(crate) struct Call {
    /// The plugin's folder, which has a plugin.toml
    plugin: PathBuf,
    /// The function's name
    function: String,
    /// A list of arguments, an object of keyword arguments, or any other one value; - reads it from stdin
    #[arg(value_name = "JSON", allow_negative_numbers = true)]
    arguments: Option<String>,
    /// The seed of all randomness in the call
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Print the whole outcome as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    sandbox: SandboxFlags,
}

impl Call {
    pub(crate) fn run(self, engine: &Engine) -> Result<i32> {
        let call = self.plugin_call()?;
        let interrupt = interrupt::new_cancel(engine);
        let plugin = engine.plugin(&self.plugin, self.sandbox.options("plugin")?.compact_outcome(true))?;
        let outcome = plugin.call_with(call, Control::new().cancel(&interrupt))?;
        if self.json {
            print_json(&outcome)?;
        } else {
            let mut stderr = lossy_writer(io::stderr());
            for phase in [plugin.loading(), &outcome] {
                stderr.write_all(&[phase.stdout_bytes(), phase.stderr_bytes()].concat())?;
            }
            match &outcome.error {
                None => print_result(&outcome)?,
                Some(error) if outcome.exit_code.is_some() && error.traceback.is_none() => {
                    print_message(&error.message);
                }
                Some(_) => explain_stop(&outcome),
            }
        }
        Ok(exit_code::for_outcome(&outcome, &interrupt))
    }

    fn plugin_call(&self) -> Result<PluginCall> {
        let mut call = PluginCall::new(&self.function, []);
        call.seed = self.seed;
        let text = match self.arguments.as_deref() {
            None => return Ok(call),
            Some("-") => fuelbox_text::decode_source(&inputs::read_all(io::stdin())?)?,
            Some(text) => text.to_owned(),
        };
        let advice = "the arguments are not JSON; write them as '[1, 2]', '{\"name\": 1}' or '\"text\"'";
        match serde_json::from_str(&text).context(advice)? {
            Value::Array(args) => call.args = args,
            // An object with the key `$fuelbox` encodes one value that JSON lacks, such as bytes.
            Value::Object(kwargs) if !kwargs.contains_key("$fuelbox") => call.kwargs = kwargs,
            value => call.args = vec![value],
        }
        Ok(call)
    }
}
