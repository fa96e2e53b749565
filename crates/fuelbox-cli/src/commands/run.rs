//! `fuelbox run`

use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::Args;
use fuelbox::{Engine, Request};

use super::execution::ExecutionFlags;
use super::inputs;

/// Run Python, JavaScript or a WASI program in a fresh sandbox
#[derive(Args)]
#[command(after_help = "\
The exit code is the program's own, 124 if the sandbox stopped it, 125 on an error of Fuelbox's, 130 after Ctrl-C.

Examples:
  fuelbox run -c 'print(2 + 2)'
  fuelbox run solve.py --policy judge < input.txt
  fuelbox run report.py --mount data::/data --out-dir results -- --year 2025")]
pub(crate) struct Run {
    #[command(flatten)]
    source: SourceFlags,
    #[command(flatten)]
    execution: ExecutionFlags,
}

/// The flags that say where a program comes from.
#[derive(Args)]
pub(super) struct SourceFlags {
    /// A .py, .js, .sh or .wasm file, or - to read it from stdin
    #[arg(value_name = "FILE", conflicts_with = "code")]
    program: Option<PathBuf>,
    /// The program's source
    #[arg(short = 'c', value_name = "CODE", allow_hyphen_values = true)]
    code: Option<String>,
    /// python, javascript or shell [default: by the file's extension, else python]
    #[arg(long, value_name = "NAME")]
    pub(super) runtime: Option<String>,
}

impl Run {
    pub(crate) fn run(self, engine: &Engine) -> Result<i32> {
        let request = self.source.request()?;
        let options = self.execution.sandbox.options("default")?;
        let (_, exit_code) = self.execution.run(engine, request, &options)?;
        Ok(exit_code)
    }
}

impl SourceFlags {
    pub(super) fn request(&self) -> Result<Request> {
        match (&self.code, &self.program) {
            (Some(code), _) => {
                let mut request = Request::new(code);
                request.runtime = self.runtime.clone();
                Ok(request)
            }
            (None, Some(path)) => inputs::read_program_as(path, self.runtime.as_deref()),
            (None, None) => {
                bail!("nothing to run: give a FILE, -c CODE, or - to read the program from stdin")
            }
        }
    }
}
