"""One function a verb, shared by pytest, the command line, MCP and the SDK."""
