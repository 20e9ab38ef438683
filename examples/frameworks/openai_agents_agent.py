"""An OpenAI Agents SDK agent: manyturn run scenarios --agent openai_agents_agent.py:Support"""

from typing import Any

from agents import Agent, Runner, function_tool


@function_tool
def order_status(order: str) -> str:
    """Looks up an order."""
    return f"{order} has shipped."


agent = Agent(name="Support", instructions="Help with orders.", tools=[order_status])


class Support:
    """manyturn makes one for each conversation."""

    def __init__(self) -> None:
        self.history: list[Any] = []

    async def reply(self, message: str) -> dict[str, Any]:
        result = await Runner.run(agent, [*self.history, {"role": "user", "content": message}])
        self.history = result.to_input_list()
        used = (item.raw_item for item in result.new_items if item.type == "tool_call_item")
        calls = [{"name": call.name, "arguments": call.arguments} for call in used]
        return {"content": result.final_output, "tool_calls": calls}
