"""The access policy: how code that embeds us (the MCP server, the agent) refuses a file or a request.

The policy is a context variable, which a new thread does not inherit. So a Target keeps the policy under which it was
built, and a thread that may read files must run in `contextvars.copy_context()`.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import httpx


class AccessPolicy:
    """Allows everything. A subclass refuses by raising SafetyError."""

    def before_read(self, path: Path) -> None:
        """A file is about to be read."""

    def before_write(self, path: Path) -> None:
        """A file that no argument named, such as one of snapshots, is about to be written or removed."""
        self.before_read(path)

    def before_send(self, url: str, *, cleanup: bool = False) -> None:
        """A request is about to be sent: to the API, for a token or for a spec."""

    def authorize_fetch(self, request: "httpx.Request") -> None:
        """The request for a spec is ready, and may be given credentials."""


_ALLOW_ALL = AccessPolicy()
access_policy = ContextVar("access_policy", default=_ALLOW_ALL)


@contextmanager
def enforce(policy: AccessPolicy) -> Iterator[None]:
    """Make this the access policy until the block ends."""
    token = access_policy.set(policy)
    try:
        yield
    finally:
        access_policy.reset(token)
