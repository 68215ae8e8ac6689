"""One function for each command, shared by pytest, the command line, MCP and the SDK."""
