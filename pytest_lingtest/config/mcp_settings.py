"""Settings of the MCP server, the spec diff and health checks."""

from collections.abc import Mapping
from dataclasses import dataclass

from pytest_lingtest.config.option import option


@dataclass(frozen=True, kw_only=True)
class McpSettings:
    folder: str | None = option(None, "The folder that tools may read and write.", "mcp", metavar="DIR")
    request_budget: int = option(10_000, "Most requests that all tools together may send.", "mcp", metavar="N")
    audit_log: str = option(".lingtest/mcp-audit.jsonl", "Where each tool call is logged.", "mcp", metavar="FILE")
    diff_levels: Mapping[str, str] = option({}, "Levels that replace those of diff rules.", "diff", flag=False)
    history: str = option(".lingtest/health.sqlite", "Where health checks are kept.", "health", metavar="FILE")
