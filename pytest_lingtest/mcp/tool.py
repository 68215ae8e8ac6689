"""How a method is declared to be a tool."""

from collections.abc import Callable
from typing import Any, TypeVar

from mcp.types import ToolAnnotations

Result = dict[str, Any]
F = TypeVar("F", bound=Callable[..., Result])


def tool(
    *, reads_only: bool, destructive: bool = False, idempotent: bool = True, network: bool = True
) -> Callable[[F], F]:
    """The hints say the worst that the tool can do, with any arguments, on the API or on the disk."""

    def declare(method: F) -> F:
        method.__dict__["hints"] = ToolAnnotations(
            read_only_hint=reads_only, destructive_hint=destructive, idempotent_hint=idempotent, open_world_hint=network
        )
        return method

    return declare
