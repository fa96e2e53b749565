//! Turns what an MCP tool returns into the value that a program gets.

use fuelbox::FunctionError;
use rmcp::model::{CallToolResult, ContentBlock, JsonObject, ResourceContents, Tool};
use serde_json::{Value, json};

/// What a tool says that it returns.
pub(super) struct Output {
    pub(super) schema: Option<Value>,
    /// Structured content has to be an object, so servers wrap any other value as `{"result": …}`.
    pub(super) is_wrapped: bool,
}

impl Output {
    pub(super) fn of(tool: &Tool) -> Self {
        let schema = tool.output_schema.as_deref().map(|schema| Value::from(JsonObject::clone(schema)));
        let properties = schema.as_ref().and_then(|schema| schema["properties"].as_object());
        let Some(inner) = properties.filter(|keys| keys.len() == 1).and_then(|keys| keys.get("result"))
        else {
            return Self { schema, is_wrapped: false };
        };
        let mut inner = inner.as_object().cloned().unwrap_or_default();
        inner.extend(
            schema.iter().filter_map(|schema| Some(("$defs".to_owned(), schema.get("$defs")?.clone()))),
        );
        Self { schema: Some(inner.into()), is_wrapped: true }
    }
}

/// The value is the structured content if there is any. Otherwise it is the one block of content, or a list of several.
pub(super) fn to_answer(result: CallToolResult, is_wrapped: bool) -> Result<Value, FunctionError> {
    if result.is_error == Some(true) {
        let texts: Vec<_> =
            result.content.iter().filter_map(ContentBlock::as_text).map(|block| &*block.text).collect();
        return Err(FunctionError::shown(if texts.is_empty() {
            "the tool failed".to_owned()
        } else {
            texts.join("\n")
        }));
    }
    if let Some(mut value) = result.structured_content {
        return Ok(value.get_mut("result").filter(|_| is_wrapped).map(Value::take).unwrap_or(value));
    }
    let mut values: Vec<_> = result.content.into_iter().map(to_value).collect();
    Ok(if values.len() > 1 { values.into() } else { values.pop().unwrap_or_default() })
}

fn to_value(block: ContentBlock) -> Value {
    let bytes = |base64: String| json!({"$fuelbox": "bytes", "base64": base64});
    match block {
        // Most servers give their data as JSON in a text.
        ContentBlock::Text(block) => match serde_json::from_str(&block.text) {
            Ok(data @ (Value::Object(_) | Value::Array(_))) => data,
            _ => block.text.into(),
        },
        ContentBlock::Image(image) => bytes(image.data),
        ContentBlock::Audio(audio) => bytes(audio.data),
        ContentBlock::Resource(embedded) => match embedded.resource {
            ResourceContents::TextResourceContents { text, .. } => text.into(),
            ResourceContents::BlobResourceContents { blob, .. } => bytes(blob),
            other => json!(other),
        },
        other => json!(other),
    }
}
