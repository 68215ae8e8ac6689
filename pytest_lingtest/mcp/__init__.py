"""The MCP face, for coding agents."""
