//! Tools: host functions that have a signature, overlap, and wait on a budget of their own.

mod arguments;
mod plain;
mod signature;
mod stubs;
mod tool;

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
pub(crate) use signature::Signature;
pub(crate) use tool::Declaration;
pub use tool::{CallStyle, Tool};

use super::HostFunction;
use crate::util::{FieldError, Result, shorten_to};

const MAX_TOOLS: usize = 1000;
const MAX_NAME_BYTES: usize = 128;
const MAX_STUB_BYTES: usize = 1 << 20;
const DEFAULT_WAIT_S: f64 = 300.0;
/// About a year, which a deadline can always be moved by.
const MAX_WAIT_S: f64 = 3e7;

/// The tools that a program may call. Clones share them.
///
/// ```no_run
/// use fuelbox::serde_json::json;
/// use fuelbox::{Engine, Options, Control, Request, Tool, Tools};
///
/// let population = Tool::new("population", |call| Ok(json!(if call.input()["city"] == "Lyon" { 520_000 } else { 0 })))
///     .description("How many people live in a city.")
///     .input_schema(json!({"properties": {"city": {"type": "string"}}, "required": ["city"]}));
/// let options = Options::new().tools(Tools::new([population])?);
/// let outcome = Engine::new()?.run_with(&Request::new("print(population('Lyon'))"), &options, Control::new())?;
/// assert_eq!((outcome.stdout.as_str(), outcome.calls[0].ok), ("520000\n", true));
/// # Ok::<(), fuelbox::Error>(())
/// ```
#[derive(Clone)]
pub struct Tools {
    granted: Arc<[GrantedTool]>,
    stubs: Arc<str>,
    wait_s: f64,
    pub(crate) show_errors: bool,
}

/// A tool whose schema has been read.
pub(crate) struct GrantedTool {
    pub(crate) declaration: Declaration,
    /// There is none for a tool without an input schema, which checks its own arguments.
    pub(crate) signature: Option<Signature>,
    /// The names of its parameters, in the order in which positional arguments fill them.
    pub(crate) parameters: Arc<[String]>,
    pub(crate) function: HostFunction,
}

/// All that a guest can learn of a set of tools, apart from their replies. An audit stores it.
#[derive(Serialize, Deserialize)]
pub(crate) struct ToolsDeclaration {
    pub(crate) tools: Vec<Declaration>,
    pub(crate) stubs: String,
}

impl Tools {
    /// Checks the tools' names and reads their schemas. A name has to be one that Python code can call.
    pub fn new(tools: impl IntoIterator<Item = Tool>) -> Result<Self> {
        let mut granted: Vec<GrantedTool> = Vec::new();
        let mut reader = signature::Reader::default();
        let mut writer = stubs::Writer::default();
        for Tool { declaration, function } in tools {
            let name = &declaration.name;
            check_name(name)?;
            if granted.iter().any(|other| other.declaration.name == *name) {
                return Err(refusal(format!("two tools are named {name}; rename one")).into());
            }
            if granted.len() == MAX_TOOLS {
                return Err(refusal(format!("there are over {MAX_TOOLS} tools; give fewer")).into());
            }
            let about = |problem| refusal(format!("the schema of {name} {problem}"));
            let signature = declaration.input_schema.as_ref().map(|schema| reader.signature(schema));
            let signature = signature.transpose().map_err(about)?;
            let returns = declaration.output_schema.as_ref().map(|schema| reader.shape(schema));
            writer.add(&declaration, signature.as_ref(), returns.transpose().map_err(about)?.as_ref());
            check_length(writer.len())?;
            let parameters = match &signature {
                Some(signature) => signature.parameters.iter().map(|each| each.field.key.clone()).collect(),
                None => declaration.parameters.as_slice().into(),
            };
            granted.push(GrantedTool { declaration, signature, parameters, function });
        }
        Ok(Self {
            granted: granted.into(),
            stubs: writer.finish().into(),
            wait_s: DEFAULT_WAIT_S,
            show_errors: false,
        })
    }

    /// How long one run may wait for its tools in all: 300 s by default. The program's timeout stands still meanwhile.
    /// A run that would wait longer ends with the status `TIMEOUT`.
    pub fn wait_s(mut self, seconds: f64) -> Result<Self> {
        if seconds.is_nan() || seconds <= 0.0 {
            return Err(FieldError::new("wait_s", "`wait_s` must be a number of seconds above 0").into());
        }
        self.wait_s = seconds.min(MAX_WAIT_S);
        Ok(self)
    }

    /// Whether the program may read the text of every error, and not only that of a
    /// [`FunctionError::shown`](crate::FunctionError::shown).
    #[must_use]
    pub fn show_errors(mut self, show: bool) -> Self {
        self.show_errors = show;
        self
    }

    /// The tools' signatures and descriptions as Python source, for a prompt. `help` shows a program the same.
    pub fn stubs(&self) -> &str {
        &self.stubs
    }

    /// Replaces the stubs, for a host that knows more of its tools' types than their schemas say. The source runs in
    /// a Python guest, and has to define a function for each tool. The program gets the classes that it defines.
    pub fn with_stubs(mut self, source: &str) -> Result<Self> {
        check_length(source.len())?;
        self.stubs = source.into();
        Ok(self)
    }

    /// The tools, one by one, so that they can join another set.
    pub fn iter(&self) -> impl Iterator<Item = Tool> {
        self.granted
            .iter()
            .map(|tool| Tool { declaration: tool.declaration.clone(), function: tool.function.clone() })
    }

    pub(crate) fn granted(&self) -> &[GrantedTool] {
        &self.granted
    }

    pub(crate) fn wait(&self) -> Duration {
        Duration::from_secs_f64(self.wait_s)
    }

    pub(crate) fn declaration(&self) -> ToolsDeclaration {
        ToolsDeclaration {
            tools: self.iter().map(|tool| tool.declaration).collect(),
            stubs: self.stubs.to_string(),
        }
    }
}

fn refusal(problem: String) -> FieldError {
    FieldError::new("tools", format!("`tools`: {problem}"))
}

fn check_name(name: &str) -> Result<(), FieldError> {
    let usable = Tool::usable_name(name);
    if usable == name {
        return Ok(());
    }
    let name = shorten_to(name, MAX_NAME_BYTES);
    Err(refusal(format!("code cannot call a tool by the name {name:?}; rename it, such as to {usable}")))
}

fn check_length(stub_bytes: usize) -> Result<(), FieldError> {
    if stub_bytes > MAX_STUB_BYTES {
        return Err(refusal("their signatures and descriptions take over 1 MB; give fewer tools".to_owned()));
    }
    Ok(())
}
