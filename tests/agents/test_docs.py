"""Runs the examples of docs/agents.md. Each scripted model has the sandbox work 6 × 7 out, and repeats what it said."""

import ast
import asyncio
import inspect
import re
from pathlib import Path

import pytest

PAGE = (Path(__file__).parents[2] / "docs" / "agents.md").read_text(encoding="utf-8")
EXAMPLES = dict(re.findall(r"^#+ ([^\n]+)\n(?:[^#`\n][^\n]*\n|\n)*```python skip=[^\n]*\n(.*?)^```", PAGE, re.M | re.S))
SHARED = EXAMPLES.pop("Any other framework")
CELL = {"code": "6 * 7"}


def smolagents():
    from test_smolagents import Scripted

    return Scripted("final_answer(6 * 7)")


def dspy():
    from dspy.utils import DummyLM

    return DummyLM([{"plan": "Multiply.", "code": "SUBMIT(answer=str(6 * 7))"}])


def deep_agents():
    from langchain_core.messages import AIMessage
    from langchain_core.outputs import ChatGeneration, ChatResult
    from test_deepagents import Scripted

    class Repeating(Scripted):
        def _generate(self, messages, *args, **keywords):
            call = {"name": "execute", "args": {"command": "echo $((6 * 7))"}, "id": "1"}
            reply = AIMessage(messages[-1].text) if messages[-1].type == "tool" else AIMessage("", tool_calls=[call])
            return ChatResult(generations=[ChatGeneration(message=reply)])

    return Repeating(messages=iter(()))


def inspect_ai():
    from inspect_ai.model import ModelOutput, ModelUsage, get_model

    def reply(messages, *_):
        if messages[-1].role == "tool":
            output = ModelOutput.from_content("mockllm/model", messages[-1].text)
        else:
            output = ModelOutput.for_tool_call("mockllm/model", "python", {"code": "print(6 * 7)"})
        output.usage = ModelUsage()
        return output

    return get_model("mockllm/model", custom_outputs=reply)


def pydantic_ai():
    from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
    from pydantic_ai.models.function import FunctionModel

    def reply(messages, _):
        last = messages[-1].parts[-1]
        has_result = last.part_kind == "tool-return"
        return ModelResponse([TextPart(last.content) if has_result else ToolCallPart("run_python", CELL)])

    return FunctionModel(reply)


def openai_agents():
    from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call

    repeat = ModelStep.respond(lambda call: [assistant_message(call.input[-1]["output"])])
    return ScriptedModel([[function_call("run_python", CELL, call_id="1")], repeat])


def llama_index():
    from llama_index.core.base.llms.types import ChatMessage, ToolCallBlock
    from llama_index.core.llms.mock import MockFunctionCallingLLM

    def reply(messages, **_):
        if messages[-1].role == "tool":
            return ChatMessage(role="assistant", content=messages[-1].content)
        call = ToolCallBlock(tool_call_id="1", tool_name="run_python", tool_kwargs=CELL)
        return ChatMessage(role="assistant", blocks=[call])

    return MockFunctionCallingLLM(response_generator=reply, is_chat_model=True)


MODELS = {
    "smolagents": smolagents,
    "DSPy": dspy,
    "Deep Agents": deep_agents,
    "Inspect": inspect_ai,
    "pydantic-ai": pydantic_ai,
    "The OpenAI Agents SDK": openai_agents,
    "LlamaIndex": llama_index,
}


def test_every_example_is_found():
    assert EXAMPLES.keys() == MODELS.keys() and PAGE.count("```python") == len(EXAMPLES) + 1


@pytest.mark.parametrize("heading", MODELS)
def test_example(heading, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__", "model": MODELS[heading]()}
    code = compile(SHARED + EXAMPLES[heading], "<example>", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
    if inspect.iscoroutine(started := eval(code, names)):
        asyncio.run(started)
    assert str(names["answer"]).split()[0] == "42"
