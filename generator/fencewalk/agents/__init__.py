"""For coding agents: short replies in JSON, the MCP server and the stop hook."""
