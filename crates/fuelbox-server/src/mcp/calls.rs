//! What each tool does.

use std::sync::Arc;

use fuelbox::{Control, Outcome, Request};
use rmcp::model::{CallToolResult, ContentBlock, JsonObject};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::conversation::Conversation;
use super::warmup::first_turn;
use super::{results, tools};
use crate::lock;
use crate::refusal::{Kind, Refusal, shorten};
use crate::service::unblock;
use crate::sessions::Kept;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Execute {
    code: String,
    timeout: Option<f64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Write {
    path: String,
    text: Option<String>,
    base64: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Read {
    path: String,
}

impl Conversation {
    pub(super) async fn call(&self, tool: &str, arguments: JsonObject) -> Result<CallToolResult, Refusal> {
        match tool {
            tools::EXECUTE_CODE => self.execute(parse(arguments)?).await,
            tools::WRITE_FILE => self.write(parse(arguments)?).await,
            tools::READ_FILE => self.read(parse(arguments)?).await,
            _ => {
                lock(&self.session).take();
                Ok(said("The sandbox is as new: it has no variables and no files."))
            }
        }
    }

    async fn execute(&self, Execute { code, timeout }: Execute) -> Result<CallToolResult, Refusal> {
        if timeout.is_some_and(|seconds| seconds <= 0.0) {
            return Err(Refusal::invalid("timeout", "give a number of seconds above 0"));
        }
        let tool = self.host.execute.clone();
        self.turn(tool.request(&code, timeout), move |outcome| results::executed(&tool, outcome)).await
    }

    async fn write(&self, Write { path, text, base64 }: Write) -> Result<CallToolResult, Refusal> {
        let content = match (text, base64) {
            (Some(text), None) => Value::from(text),
            (None, Some(base64)) => json!({"base64": base64}),
            _ => return Err(Kind::InvalidRequest.because("give the content either as `text` or as `base64`")),
        };
        let path = in_workspace(&path);
        let request = Request::from_json(json!({"code": "", "files": {path: content}}))?;
        let size: usize = request.files.values().map(|content| content.len()).sum();
        let (tool, done) = (self.host.execute.clone(), format!("Wrote {size} bytes to /workspace/{path}."));
        let answer = move |outcome: Outcome| {
            if outcome.success { said(done) } else { results::executed(&tool, outcome) }
        };
        self.turn(request, answer).await
    }

    async fn read(&self, Read { path }: Read) -> Result<CallToolResult, Refusal> {
        let live = Arc::clone(&self.session()?.live).lock_owned().await;
        let path = in_workspace(&path).to_owned();
        unblock(move || results::file(&path, live.session.read_file(&path)?)).await
    }

    async fn turn(
        &self,
        request: Request,
        answer: impl FnOnce(Outcome) -> CallToolResult + Send + 'static,
    ) -> Result<CallToolResult, Refusal> {
        let service = &self.host.service;
        self.host.warmup.wait(service.config.install_wait).await?;
        let accepted = service.accept(request, Some(self.session()?))?;
        service.run(accepted, Control::new(), |_, outcome| answer(outcome)).await
    }

    fn session(&self) -> Result<Arc<Kept>, Refusal> {
        Ok(Arc::clone(match &mut *lock(&self.session) {
            Some(kept) => kept,
            empty => empty.insert(self.host.service.open_session(&self.host.options, first_turn())?),
        }))
    }
}

fn parse<T: DeserializeOwned>(arguments: JsonObject) -> Result<T, Refusal> {
    serde_path_to_error::deserialize(Value::Object(arguments)).map_err(|error| {
        let (path, problem) = (error.path().to_string(), error.inner().to_string());
        match path.as_str() {
            "." => Kind::InvalidRequest.because(shorten(&problem)),
            key => Refusal::invalid(shorten(key), shorten(&problem)),
        }
    })
}

fn in_workspace(path: &str) -> &str {
    path.strip_prefix("/workspace/").unwrap_or(path)
}

fn said(text: impl Into<String>) -> CallToolResult {
    CallToolResult::success(vec![ContentBlock::text(text)])
}
