//! Tools that an HTTP client answers. A call goes out as an event of the run's stream, and waits here for its answer.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};

use fuelbox::{CallStyle, FunctionCall, FunctionError, Responder, Tool};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::admission::Loan;
use crate::api_error::{ApiError, ErrorType};
use crate::buffer_budget::BufferCharge;
use crate::sessions::secret_id;
use crate::sync::lock;

/// The engine lets this many calls overlap, so it never holds more answers than that for one run.
const MAX_HELD_ANSWERS: usize = 32;

/// A tool that the client answers.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "an object with a `name`, a `description` and an `input_schema`")]
#[schemars(rename = "Tool")]
pub(crate) struct ToolDefinition {
    /// The name that the program calls it by.
    name: String,
    /// What it does. `help` shows it.
    description: Option<String>,
    /// The JSON Schema of an object, with a property for each parameter. Without it, any arguments will do.
    input_schema: Option<Map<String, Value>>,
    /// The JSON Schema of its value. `help` shows it.
    output_schema: Option<Map<String, Value>>,
    /// Whether the program awaits it. By default it does, except that Python code without asyncio gets the value at once.
    #[serde(rename = "async")]
    is_async: Option<bool>,
}

/// The data of a `call` event. Answer it with `POST /v1/calls/{id}`.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Call")]
pub(crate) struct CallEvent {
    /// The call's id. Anyone who knows it can answer.
    id: String,
    /// The tool's name.
    name: String,
    /// The positional arguments.
    args: Vec<Value>,
    /// The keyword arguments.
    kwargs: Map<String, Value>,
    /// All arguments by name, as the tool's `input_schema` describes them.
    input: Map<String, Value>,
}

/// The calls that wait for their clients, by id. Clones share them.
#[derive(Default, Clone)]
pub(crate) struct PendingCalls(Arc<Mutex<HashMap<String, Pending>>>);

struct Pending {
    responder: Responder,
    held_answers: Arc<HeldAnswers>,
    _loan: Option<Arc<Loan>>,
}

/// The charges for a run's latest answers, which its program may not have taken yet.
type HeldAnswers = Mutex<VecDeque<BufferCharge>>;

impl PendingCalls {
    /// `charge` covers the answer.
    pub(crate) fn answer(
        &self,
        id: &str,
        answer: Result<Value, FunctionError>,
        charge: BufferCharge,
    ) -> Result<(), ApiError> {
        let message = "no call with that id is waiting: it has been answered, or its program has ended";
        let pending = lock(&self.0).remove(id).ok_or_else(|| ApiError::new(ErrorType::NotFound, message))?;
        let mut held = lock(&pending.held_answers);
        held.push_front(charge);
        held.truncate(MAX_HELD_ANSWERS);
        pending.responder.send(answer);
        Ok(())
    }
}

/// The calls of one run. Dropping it forgets those that are still waiting.
pub(crate) struct RunCalls {
    pending: PendingCalls,
    held_answers: Arc<HeldAnswers>,
    send: Box<dyn Fn(CallEvent) + Send + Sync>,
}

impl RunCalls {
    pub(crate) fn new(pending: &PendingCalls, send: impl Fn(CallEvent) + Send + Sync + 'static) -> Arc<Self> {
        Arc::new(Self { pending: pending.clone(), held_answers: Arc::default(), send: Box::new(send) })
    }

    pub(crate) fn tool(self: &Arc<Self>, definition: ToolDefinition) -> Tool {
        let ToolDefinition { name, description, input_schema, output_schema, is_async } = definition;
        let calls = Arc::clone(self);
        let style = match is_async {
            None => CallStyle::Either,
            Some(true) => CallStyle::Async,
            Some(false) => CallStyle::Plain,
        };
        let tool = Tool::forwarded(name, move |call, responder| calls.forward(call, responder))
            .description(description.unwrap_or_default())
            .input_schema(input_schema.unwrap_or_default().into())
            .style(style);
        match output_schema {
            Some(schema) => tool.output_schema(schema.into()),
            None => tool,
        }
    }

    fn forward(&self, call: FunctionCall, responder: Responder) {
        let id = match secret_id() {
            Ok(id) => id,
            Err(error) => return responder.send(Err(FunctionError::hidden(error))),
        };
        let pending =
            Pending { responder, held_answers: Arc::clone(&self.held_answers), _loan: Loan::of_this_job() };
        lock(&self.pending.0).insert(id.clone(), pending);
        let input = call.input();
        (self.send)(CallEvent { id, name: call.name, args: call.args, kwargs: call.kwargs, input });
    }
}

impl Drop for RunCalls {
    fn drop(&mut self) {
        lock(&self.pending.0).retain(|_, pending| !Arc::ptr_eq(&pending.held_answers, &self.held_answers));
    }
}
