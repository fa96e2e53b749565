"""An MCP server on the official SDK, for `--connect`. With a port as its argument, it speaks streamable HTTP."""

import asyncio
import os
import sys

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from pydantic import BaseModel

shop = MCPServer("shop", log_level="ERROR")
meeting = asyncio.Barrier(3)


class Item(BaseModel):
    sku: str
    price: float


@shop.tool(name="get-item")
def get_item(sku: str) -> Item:
    """Look an item up."""
    if sku != "a":
        raise ToolError("no such item")
    return Item(sku=sku, price=2.5)


@shop.tool()
async def meet(n: int) -> int:
    """Return once three calls have come."""
    await meeting.wait()
    return n


@shop.tool(structured_output=False)
def settings():
    return {name: os.environ.get(name) for name in ("SHOP", "FUELBOX_TOKEN")}


if __name__ == "__main__":
    if sys.argv[1:]:
        shop.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
    else:
        shop.run()
