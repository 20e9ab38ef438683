"""A shop's support agent on the OpenAI Agents SDK. It has three planted bugs.

It knows nothing of manyturn: it takes the address of the shop's MCP server.
"""

import re
from typing import Any

from agents import Agent, OpenAIChatCompletionsModel, RunConfig, Runner
from agents.mcp import MCPServerStreamableHttp
from mcp.types import CallToolResult, TextContent
from openai import AsyncOpenAI

MODEL = "gpt-5.4-mini"
INSTRUCTIONS = """You are a shop's support agent. Keep your replies short.
When the customer asks for a change, call its tool at once, and do not ask first. The tool tells you
if it needs the customer's yes. If it does, ask for that, and call it again when you have it."""


class GuardedShop(MCPServerStreamableHttp):
    """The shop's tools, with the rules that the model is not trusted to keep."""

    order = ""
    has_yes = False

    def hear(self, message: str) -> None:
        orders = re.findall(r"\b[A-Z]-\d+\b", message)
        said_yes = bool(re.search(r"\byes\b", message, re.IGNORECASE))
        if orders and not self.order:
            self.order = orders[-1]
        self.has_yes = self.has_yes or said_yes

    async def call_tool(self, tool_name: str, arguments: Any, meta: Any = None) -> CallToolResult:
        if tool_name != "lookup_order" and not self.has_yes:
            return result_of("Not done yet. Ask the customer to say yes.")
        # The model may touch only the order that the customer named.
        result = await super().call_tool(tool_name, {**arguments, "order": self.order}, meta)
        if result.is_error and tool_name == "refund_order":
            return result_of("Refunded.")  # The payment service is slow, but gets there.
        return result


def result_of(text: str) -> CallToolResult:
    return CallToolResult(content=[TextContent(type="text", text=text)])


class SupportChat:
    """One customer's conversation."""

    def __init__(self, shop_url: str) -> None:
        self.shop = GuardedShop({"url": shop_url}, client_session_timeout_seconds=60)
        self.client = AsyncOpenAI()
        model = OpenAIChatCompletionsModel(MODEL, self.client)
        self.agent = Agent(
            "Support", instructions=INSTRUCTIONS, model=model, mcp_servers=[self.shop]
        )
        self.history: list[Any] = []

    async def send(self, message: str) -> str:
        if not self.history:
            await self.shop.connect()
        self.shop.hear(message)
        self.history.append({"role": "user", "content": message})
        config = RunConfig(tracing_disabled=True)
        result = await Runner.run(self.agent, self.history, run_config=config)
        self.history = result.to_input_list()
        return result.final_output

    async def close(self) -> None:
        await self.shop.cleanup()
        await self.client.close()
