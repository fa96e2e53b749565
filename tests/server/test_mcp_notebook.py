"""`--notebook` and `--connect`, with the official Python client and a server on the official SDK."""

import base64
import json
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from harness import FUELBOX, environment, eventually
from mcp import Client
from test_mcp import execute, over_stdio, printed

pytestmark = pytest.mark.anyio
SHOP = {"command": sys.executable, "args": [str(Path(__file__).with_name("shop_server.py"))]}
NOISE = (
    "import numpy as np, PIL.Image\nnoise = PIL.Image.fromarray(np.random.randint(0, 255, (900, 900, 3), 'uint8'))\n"
)


def size(result):
    return len(result.model_dump_json(by_alias=True))


async def call(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.structured_content is None and size(result) < 1_000_000
    return result.content[0]


async def test_a_notebook(tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/helpers.py").write_text("")
    async with over_stdio(tmp_path, "--notebook", "--package", str(tmp_path / "mine")) as client:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert list(tools)[4:] == ["list_files", "run_shell"] and "helpers, numpy" in tools["execute_code"].description
        assert "exclusiveMinimum" not in json.dumps([tool.input_schema for tool in tools.values()])
        assert (await call(client, "run_shell", command="seq 100000 > n.csv; wc -l < n.csv")).text.startswith(
            "100000\n"
        )

        result = await execute(
            client, "%matplotlib inline\nimport pandas as pd\ndf = pd.read_csv('n.csv')\ndf.plot()\ndf.shape"
        )
        assert result.structured_content is None and [part.type for part in result.content] == ["text", "image"]
        assert result.content[0].text == "(99999, 1)\n1 figure was shown."
        text = await printed(client, "df.head().to_excel('a.xlsx'); df.head(1).to_csv('b.csv', encoding='utf-16')")
        assert text.startswith("Files written in /workspace: a.xlsx (")
        assert "undone" in (await call(client, "execute_code", code="while True: pass", timeout=0.3)).text
        assert [line.split()[0] for line in (await call(client, "list_files")).text.splitlines()] == [
            "a.xlsx",
            "b.csv",
            "n.csv",
        ]

        text = (await call(client, "read_file", path="n.csv")).text
        assert (
            text.startswith("1\n2\n")
            and "of 100000 lines" in text
            and text.endswith("\n100000\n")
            and len(text) < 21_000
        )
        assert (await call(client, "read_file", path="b.csv")).text == ",1\n0,2\n"
        assert (await call(client, "read_file", path="a.xlsx")).resource.mime_type.endswith("spreadsheetml.sheet")


async def test_pictures_are_scaled_to_fit(tmp_path):
    async with over_stdio(tmp_path, "--notebook") as client:
        small = "PIL.Image.new('L', (4, 4))"
        result = await execute(
            client, f"{NOISE}noise.save('a.png'); np.save('b', noise)\ndisplay(noise, {small}, noise)"
        )
        assert size(result) < 1_000_000 and [part.mime_type for part in result.content[1:]] == [
            "image/jpeg",
            "image/png",
            "image/jpeg",
        ]
        wide = (await execute(client, "PIL.Image.new('L', (9000, 90))")).content[1]
        assert int.from_bytes(base64.b64decode(wide.data)[16:20]) == 1568
        assert (await call(client, "read_file", path="a.png")).mime_type == "image/jpeg"
        assert "Read it with code" in (await call(client, "read_file", path="b.npy")).text
        await execute(client, "open('c.png', 'wb').write(b'\\x89PNG\\r\\n\\x1a\\n' + bytes(900_000))")
        assert "too large to show" in (await call(client, "read_file", path="c.png")).text


async def test_without_a_notebook_the_structured_content_has_the_text(tmp_path):
    async with over_stdio(tmp_path) as client:
        result = await execute(client, f"{NOISE}noise.show()\nwhile True: pass", timeout=2)
        assert result.structured_content["text"] == result.content[0].text and "endless loop" in result.content[0].text
        assert size(result) < 1_000_000 and result.content[1].type == "image"


def test_clients_that_have_gone_make_room(serve):
    server = serve("--max-sessions", "3", "--notebook")
    headers = {"Accept": "application/json, text/event-stream"}

    def send(session, method, **params):
        message = {"jsonrpc": "2.0", "method": method, "params": params} | ({"id": 1} if params else {})
        return server.http.post(
            "/mcp", json=message, headers=headers | ({"mcp-session-id": session} if session else {})
        )

    def cell(session, code):
        return send(session, "tools/call", name="execute_code", arguments={"code": code})

    def start():
        about = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
        session = send(None, "initialize", **about).raise_for_status().headers["mcp-session-id"]
        send(session, "notifications/initialized")
        assert "42" in cell(session, "x = 42\nx").text
        return session

    server.session()
    busy, first = start(), start()
    for _ in range(6):
        assert "42" in cell(busy, "x").text
        start()
    assert cell(first, "x").status_code == 404
    server.session()


def servers_file(folder, servers, encoding="utf-8"):
    (folder / "servers.json").write_text(json.dumps({"mcpServers": servers}), encoding=encoding)
    return str(folder / "servers.json")


async def test_the_tools_of_another_server_are_functions(tmp_path):
    own = {"command": FUELBOX, "args": ["mcp", "--connect", str(tmp_path / "servers.json")]}
    servers = {"shop": SHOP | {"env": {"SHOP": "${CITY}-${NOT_SET:-1}"}}, "fuelbox": own, "off": {"disabled": True}}
    path = servers_file(tmp_path, servers, "utf-16")
    async with over_stdio(tmp_path, "--notebook", "--connect", path, CITY="Lyon", FUELBOX_TOKEN="secret") as client:
        tool = (await client.list_tools()).tools[0]
        assert 'async def get_item(sku: str) -> GetItemResult:\n    """Look an item up."""' in tool.description
        assert "async def meet(n: int) -> int:" in tool.description and tool.annotations.open_world_hint
        assert await printed(client, "import asyncio\nawait asyncio.gather(*map(meet, range(3)))") == "[0, 1, 2]\n"
        assert (
            await printed(client, "get_item('a')['price'], settings()")
            == "(2.5, {'SHOP': 'Lyon-1', 'FUELBOX_TOKEN': None})\n"
        )
        assert "no such item" in await printed(client, "await get_item('b')")
        assert "TypeError: get_item() argument 'sku' must be str" in await printed(client, "get_item(1)")


async def test_servers_over_http_and_tools_of_one_name(serve, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def is_listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen([SHOP["command"], *SHOP["args"], str(port)]) as remote:
        try:
            eventually(is_listening)
            servers = {"near": SHOP, "far": {"type": "http", "url": f"http://127.0.0.1:{port}/mcp"}}
            server = serve("--connect", servers_file(tmp_path, servers), NO_PROXY="127.0.0.1")
            async with Client(f"{server.url}/mcp") as client:
                assert await printed(client, "print(near_get_item('a') == far_get_item('a'))") == "True\n"
        finally:
            remote.kill()
    outcome = server.run("print(near_get_item('a')['sku'])\nfar_get_item('a')")
    assert outcome["stdout"] == "a\n" and "the tool's server failed" in outcome["error"]["message"]


@pytest.mark.parametrize(
    "entry, words",
    [
        ({"command": "no-such-program"}, "`shop`: `no-such-program` could not be started"),
        ({"command": sys.executable, "args": ["-c", ""]}, "`shop`: the conversation did not begin"),
        ({"command": "x", "env": {"KEY": "${NOT_SET}"}}, "the environment variable NOT_SET"),
        ({"command": "x", "args": "one"}, "mcpServers.shop.args"),
        ({"command": "sh", "args": ["-c", f"exec {FUELBOX} mcp --connect servers.json"]}, "starts this server again"),
        ({}, "neither a `command` nor a `url`"),
    ],
)
def test_a_server_that_cannot_be_used_is_named(tmp_path, entry, words):
    command = [FUELBOX, "mcp", "--connect", servers_file(tmp_path, {"shop": entry})]
    done = subprocess.run(command, env=environment(tmp_path), cwd=tmp_path, input="", capture_output=True, text=True)
    assert done.returncode != 0 and words in done.stderr
