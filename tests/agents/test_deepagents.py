import asyncio

import pytest
from deepagents import create_deep_agent
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage

from fuelbox.integrations.deepagents import FuelboxSandbox


class Scripted(GenericFakeChatModel):
    def bind_tools(self, tools, **keywords):
        return self


@pytest.fixture
def sandbox():
    with FuelboxSandbox() as made:
        yield made


@pytest.mark.parametrize("is_async", [False, True])
def test_an_agent_writes_edits_and_runs_a_program(sandbox, is_async):
    calls = [
        (
            "write_file",
            {"file_path": "/workspace/src/sum.py", "content": "import pandas as pd\nprint(pd.Series([1, 2]).max())\n"},
        ),
        ("edit_file", {"file_path": "/workspace/src/sum.py", "old_string": "max", "new_string": "sum"}),
        ("execute", {"command": "cd src && python sum.py"}),
        ("grep", {"pattern": "Series", "path": "/workspace"}),
        ("execute", {"command": "seq 100000"}),
        ("read_file", {"file_path": "/large_tool_results/4", "offset": 99_990, "limit": 5}),
    ]
    replies = [
        AIMessage("", tool_calls=[{"name": name, "args": args, "id": str(at)}]) for at, (name, args) in enumerate(calls)
    ]
    agent = create_deep_agent(Scripted(messages=iter([*replies, AIMessage("Done.")])), backend=sandbox)
    task = {"messages": [{"role": "user", "content": "Add up."}]}
    state = asyncio.run(agent.ainvoke(task)) if is_async else agent.invoke(task)
    *_, ran, found, long, rest = (message.text for message in state["messages"] if message.type == "tool")
    assert ran.startswith("3\n") and "/workspace/src/sum.py" in found
    assert "/large_tool_results/4" in long and "99993" in rest


def test_the_file_operations(sandbox):
    content = "é needle\r\n" + "x" * 60_000
    assert sandbox.write("/tmp/a b/c.txt", content).error is None
    assert sandbox.edit("/tmp/a b/c.txt", "x" * 60_000, "end").occurrences == 1
    assert sandbox.download_files(["/tmp/a b/c.txt"])[0].content == "é needle\r\nend".encode()
    assert sandbox.ls("/tmp").entries == [{"path": "/tmp/a b", "is_dir": True}]
    assert [match["path"] for match in sandbox.glob("**/*.txt", "/tmp").matches] == ["/tmp/a b/c.txt"]
    assert [match["line"] for match in sandbox.grep("needle", "/tmp", "*.txt").matches] == [1]
    assert sandbox.grep("absent", "/tmp").matches == []
    assert sandbox.delete("/tmp/a b").error is None and sandbox.read("/tmp/a b/c.txt").error

    uploaded = sandbox.upload_files([("/workspace/d/e", b"\xff"), ("/workspace/d", b""), ("/f", b"")])
    assert [each.error for each in uploaded] == [None, "is_directory", "permission_denied"]
    downloaded = sandbox.download_files(["/workspace/d/e", "/workspace/d", "/workspace/missing"])
    assert [each.content or each.error for each in downloaded] == [b"\xff", "is_directory", "file_not_found"]


def test_commands_start_afresh_and_are_stopped(sandbox):
    first = sandbox.execute("cd /tmp; x=1; echo out; echo err >&2; echo out; exit 3 # a comment")
    assert (first.output, first.exit_code) == ("out\nerr\nout\n", 3)
    assert sandbox.execute('echo "$PWD $x"').output == "/workspace \n"
    stopped = sandbox.execute("echo so far; sleep 60", timeout=1)
    assert stopped.exit_code == 124 and stopped.output.startswith("so far\nTimeoutError")
    assert sandbox.execute("curl example.invalid").exit_code == 127
