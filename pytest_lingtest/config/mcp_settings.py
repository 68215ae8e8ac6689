"""Settings of the MCP server, the spec diff and health checks."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from pytest_lingtest.config.option import option


@dataclass(frozen=True, kw_only=True)
class McpSettings:
    audit_log: Path | None = option(None, "The log of calls, if not .lingtest/mcp-audit.jsonl.", "mcp", metavar="FILE")
    diff_levels: Mapping[str, str] = option({}, "Levels that replace those of diff rules.", "diff", flag=False)
    history_file: Path | None = option(None, "The history, if not .lingtest/health.sqlite.", "health", metavar="FILE")
