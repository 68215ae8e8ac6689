"""The points at which whoever embeds us can refuse a file or a request."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import httpx


class Fence:
    """Asked before each file is read and each request is sent. This one lets everything through.

    The MCP server's raises SafetyError, so its bounds also hold for what a spec or a case file refers to.
    """

    def reading(self, path: Path) -> None:
        """A file is about to be read."""

    def sending(self, url: str, *, cleanup: bool = False) -> None:
        """A request is about to be sent: to the API, for a token or for a spec."""

    def fetching(self, request: "httpx.Request") -> None:
        """The request for a spec is ready, and may be given credentials."""
