"""An MCP address for each conversation, at which a bot or a framework reaches the tools."""
