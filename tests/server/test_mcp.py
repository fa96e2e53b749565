"""The official Python client, against `fuelbox mcp` and against /mcp of `fuelbox serve`."""

import base64
import json
import subprocess

import anyio
import httpx2
import pytest
from harness import ENDLESS, FUELBOX, environment, eventually, stored_statuses
from mcp import Client, MCPError, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

pytestmark = pytest.mark.anyio


def over_stdio(folder, *flags, mode="auto", **env):
    return Client(
        StdioServerParameters(command=FUELBOX, args=["mcp", *flags], env=environment(folder) | env), mode=mode
    )


@pytest.fixture(params=["stdio", "stdio-legacy", "http"])
def client(request, tmp_path):
    if request.param == "http":
        return Client(f"{request.getfixturevalue('server').url}/mcp")
    return over_stdio(tmp_path, mode="legacy" if request.param == "stdio-legacy" else "auto")


async def execute(client, code, **arguments):
    return await client.call_tool("execute_code", {"code": code, "timeout": 120, **arguments})


async def printed(client, code):
    return (await execute(client, code)).content[0].text


async def test_a_conversation_with_a_timeout_and_a_plot(client):
    async with client:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert list(tools) == ["execute_code", "write_file", "read_file", "reset_session"]
        assert all(fact in tools["execute_code"].description for fact in ("pandas", "30 s", "256 MB"))

        await client.call_tool("write_file", {"path": "sales.csv", "text": "month,sold\n1,10\n2,32\n"})
        result = await execute(client, "import pandas as pd\ndf = pd.read_csv('sales.csv')\nprint(df.sold.sum())")
        assert (result.is_error, [part.text for part in result.content]) == (False, ["42\n"])
        assert (result.structured_content["policy"], result.structured_content["stdout"]) == ("agent", "42\n")

        result = await execute(client, "df = None\nwhile True: pass", timeout=0.5)
        assert (result.is_error, result.structured_content["status"]) == (True, "TIMEOUT")
        assert result.content[0].text.startswith("TimeoutError at line 2")

        result = await execute(client, "df.plot(x='month')\ndf.to_csv('out.csv', index=False)")
        [_, image] = result.content
        assert (image.mime_type, base64.b64decode(image.data)[:4]) == ("image/png", b"\x89PNG")
        assert result.structured_content["files"] == {"out.csv": {"bytes": 21}}
        result = await client.call_tool("read_file", {"path": "/workspace/out.csv"})
        assert result.content[0].text == "month,sold\n1,10\n2,32\n"

        await client.call_tool("reset_session")
        assert "NameError" in await printed(client, "df")
        assert (await client.call_tool("read_file", {"path": "out.csv"})).is_error


async def test_a_long_run_reports_progress_and_cancelling_stops_it(client):
    async with client:
        await execute(client, "x = 1")
        reports = []
        with anyio.CancelScope() as scope:

            async def report(progress, total, message):
                reports.append(progress)
                if len(reports) == 2:
                    scope.cancel()

            await client.call_tool("execute_code", {"code": f"x = 2\n{ENDLESS}", "timeout": 120}, None, report)
        assert reports[0] < reports[1]
        # Calls take turns, so this one would wait for the other's timeout.
        with anyio.fail_after(60):
            assert await printed(client, "print(x)") == "1\n"


async def test_binary_files_long_output_and_bad_arguments(tmp_path):
    async with over_stdio(tmp_path) as client:
        await client.call_tool("write_file", {"path": "a b/c.bin", "base64": "AP8="})
        [part] = (await client.call_tool("read_file", {"path": "a b/c.bin"})).content
        assert (part.resource.blob, str(part.resource.uri)) == ("AP8=", "fuelbox:///workspace/a%20b/c.bin")

        result = await execute(client, "print('x' * 1_000_000)")
        assert len(result.content[0].text) <= 10_000 and len(json.dumps(result.structured_content)) < 22_000

        for tool, arguments, named in [
            ("execute_code", {}, "code"),
            ("execute_code", {"code": "", "timeout": "long"}, "timeout"),
            ("execute_code", {"code": "", "timeout": 0}, "timeout"),
            ("write_file", {"path": "a"}, "text"),
            ("write_file", {"path": "../a", "text": ""}, ".."),
            ("read_file", {"path": "/usr/a"}, "relative"),
        ]:
            result = await client.call_tool(tool, arguments)
            assert result.is_error and named in result.content[0].text
        with pytest.raises(MCPError, match="execute_code"):
            await client.call_tool("run", {})


async def test_mounts_policies_and_limits_apply(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/note.txt").write_text("hello")
    flags = ["--mount", f"{tmp_path / 'data'}::/data", "--policy", "analysis", "--memory", "77M"]
    async with over_stdio(tmp_path, *flags) as client:
        description = (await client.list_tools()).tools[0].description
        assert all(fact in description for fact in ("/data", "Only these modules", "77 MB"))
        assert await printed(client, "print(open('/data/note.txt').read())") == "hello\n"
        assert (await execute(client, "import os")).structured_content["status"] == "POLICY_VIOLATION"
    assert stored_statuses(tmp_path) == ["SUCCESS", "POLICY_VIOLATION"]


async def test_a_first_start_answers_while_it_installs(tmp_path):
    # An empty cache, and the only downloader on the PATH waits for a file, and then fails.
    pip, gate = tmp_path / "bin/pip", tmp_path / "gate"
    pip.parent.mkdir()
    pip.write_text(f"""#!/bin/sh
[ "$1" = --version ] && exit
for tenth in $(/usr/bin/seq 1200); do [ -e '{gate}' ] && break; /bin/sleep 0.1; done
echo no route to the index >&2; exit 1""")
    pip.chmod(0o755)
    cold = {"FUELBOX_CACHE": str(tmp_path / "cache"), "PATH": str(pip.parent)}
    async with over_stdio(tmp_path, "--install-wait", "3", **cold) as client:
        assert (await client.list_tools()).tools
        messages = []

        async def report(progress, total, message):
            messages.append(message)

        result = await client.call_tool("execute_code", {"code": "print(1)"}, None, report)
        assert result.is_error and "same call again" in result.content[0].text
        assert messages[0].startswith("Installing")

        gate.touch()
        assert "no route to the index" in await printed(client, "print(1)")


def test_closing_stdin_cancels_the_program_and_stores_its_row(tmp_path):
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    call = {"name": "execute_code", "arguments": {"code": ENDLESS, "timeout": 120}, "_meta": {"progressToken": 1}}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([FUELBOX, "mcp"], env=environment(tmp_path), **pipes) as process:
        for message in (
            {"id": 1, "method": "initialize", "params": hello},
            {"method": "notifications/initialized"},
            {"id": 2, "method": "tools/call", "params": call},
        ):
            print(json.dumps({"jsonrpc": "2.0", **message}), file=process.stdin, flush=True)
        eventually(lambda: "Running" in process.stdout.readline())
        process.communicate(timeout=60)
    assert (process.returncode, stored_statuses(tmp_path)) == (0, ["CANCELLED"])


async def test_http_conversations_are_apart_capped_and_behind_the_token(serve):
    server = serve("--max-sessions", "2", FUELBOX_TOKEN="secret")
    async with httpx2.AsyncClient(headers={"Authorization": "Bearer secret"}, timeout=120, trust_env=False) as http:
        first, second = (Client(streamable_http_client(f"{server.url}/mcp", http_client=http)) for _ in range(2))
        async with first, second:
            await execute(first, "x = 1")
            assert "NameError" in await printed(second, "x")
            assert server.http.post("/mcp", json={}).status_code == 429
            assert server.http.post("/v1/sessions").status_code == 429
    eventually(lambda: server.status()["sessions"] == 0)


async def test_a_huge_mounted_file_is_refused_by_its_size(tmp_path):
    (tmp_path / "data").mkdir()
    with open(tmp_path / "data/big", "wb") as big:
        big.truncate(1 << 40)
    async with over_stdio(tmp_path, "--mount", f"{tmp_path / 'data'}::/data") as client:
        await execute(client, "import os; os.symlink('/data/big', 'link')")
        result = await client.call_tool("read_file", {"path": "link"})
        assert result.is_error and "the most is 16 MB" in result.content[0].text
