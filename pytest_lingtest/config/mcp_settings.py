"""Settings of the MCP server, the spec diff and health checks."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from pytest_lingtest.config.option import option


@dataclass(frozen=True, kw_only=True)
class McpSettings:
    request_budget: int = option(10_000, "Most requests that all tools together may send.", "mcp", metavar="N")
    audit_log: Path | None = option(None, "The log of calls, if not .lingtest/mcp-audit.jsonl.", "mcp", metavar="FILE")
    diff_levels: Mapping[str, str] = option({}, "Levels that replace those of diff rules.", "diff", flag=False)
    history: Path | None = option(None, "The health history, if not .lingtest/health.sqlite.", "health", metavar="FILE")
