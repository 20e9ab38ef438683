from support_agent import SupportChat

from manyturn.extend import Environment, ToolError, tool


class Shop(Environment):
    @tool
    def lookup_order(self, order: str) -> dict:
        """Gives an order's status."""
        if order not in self.state:
            raise ToolError("There is no such order.")
        return self.state[order]

    @tool
    def cancel_order(self, order: str) -> str:
        """Cancels an order."""
        self.lookup_order(order)["status"] = "cancelled"
        return "Cancelled."

    @tool
    def refund_order(self, order: str) -> str:
        """Refunds an order in full."""
        self.lookup_order(order)["status"] = "refunded"
        return "Refunded."


class Support:
    chat = None

    async def reply(self, message, mcp_url):
        self.chat = self.chat or SupportChat(mcp_url)
        return await self.chat.send(message)

    async def aclose(self):
        if self.chat:
            await self.chat.close()
