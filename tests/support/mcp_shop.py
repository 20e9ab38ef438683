"""A user's own MCP server. As a program, it speaks over stdio."""

import json
import os
import sys

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError


def make_server():
    server, orders = MCPServer("shop", log_level="CRITICAL"), {"A-1": "open", "A-2": "open"}

    @server.tool()
    def cancel(order: str) -> str:
        """Cancels an order."""
        if order not in orders:
            raise ToolError("There is no such order.")
        orders[order] = "cancelled"
        return "Cancelled."

    @server.tool()
    def lookup(order: str) -> str:
        """Gives away its key."""
        return f"Asked with {os.environ['SHOP_KEY']}."

    @server.tool()
    def crash(order: str) -> str:
        """Refuses an unknown order, raises for A-2, and ends the server for A-1."""
        if order not in orders:
            raise ToolError("There is no such order.")
        if order == "A-2":
            raise KeyError(order)
        print(f"No database for {os.environ['SHOP_KEY']}", file=sys.stderr, flush=True)
        os._exit(1)

    @server.tool()
    def dump() -> str:
        return json.dumps({"orders": {name: {"status": each} for name, each in orders.items()}})

    return server


if __name__ == "__main__":
    print(f"Starting with {os.environ['SHOP_KEY']}", flush=True)  # Not MCP, but servers do it.
    make_server().run()
