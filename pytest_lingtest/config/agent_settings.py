"""Settings of the sandbox, and the budgets of `author` and `agent`."""

from dataclasses import dataclass
from typing import Literal

from pytest_lingtest.config.option import at_least, option


def _bound(default: int, help: str, group: str, metavar: str) -> int:
    return option(default, help, group, metavar=metavar, parse=at_least(1))


@dataclass(frozen=True, kw_only=True)
class AgentSettings:
    sandbox: Literal["bubblewrap", "docker"] | None = option(
        None, "bubblewrap or docker; by default, the first that works.", "sandbox", metavar="NAME"
    )
    sandbox_time: int = _bound(120, "Seconds that a sandbox may live.", "sandbox", "S")
    sandbox_cpu: int = _bound(60, "Seconds of CPU that a sandbox may use.", "sandbox", "S")
    sandbox_memory_mb: int = _bound(512, "Memory of a sandbox.", "sandbox", "MB")
    sandbox_processes: int = _bound(32, "Processes and threads in a sandbox.", "sandbox", "N")
    sandbox_disk_mb: int = _bound(64, "Size of a sandbox's one writable folder.", "sandbox", "MB")
    sandbox_output_mb: int = _bound(1, "Most that the code in a sandbox may print.", "sandbox", "MB")

    rounds: int = _bound(3, "Most attempts at one test file, or at an agent's plan.", "budget", "N")
    budget_tokens: int = _bound(500_000, "Model tokens that the whole job may use.", "budget", "N")
    budget_requests: int = _bound(
        10_000, "Requests that the whole job, or MCP server, may send to the API.", "budget", "N"
    )
    budget_time: int = _bound(3_600, "Seconds that the whole job may work.", "budget", "S")
