"""A shop with one tool. See docs/tools.md."""

from manyturn.extend import Environment, ToolError, tool


class Shop(Environment):
    @tool
    def cancel_order(self, order: str) -> str:
        """Cancels an open order, given its id."""
        if self.state["orders"].get(order, {}).get("status") != "open":
            raise ToolError(f"There is no open order {order}.")
        self.state["orders"][order]["status"] = "cancelled"
        return "Cancelled."
