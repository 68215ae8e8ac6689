"""The official MCP client, for tests that are not asynchronous."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from anyio.from_thread import BlockingPortal, start_blocking_portal
from mcp import Client

from pytest_lingtest.config.load import load_settings
from pytest_lingtest.mcp.server import LingtestServer


@dataclass
class Agent:
    client: Client
    portal: BlockingPortal

    def tools(self) -> dict[str, Any]:
        return {tool.name: tool for tool in self.portal.call(self.client.list_tools).tools}

    def call(self, tool: str, /, **arguments: Any) -> dict[str, Any]:
        result = self.portal.call(self.client.call_tool, tool, arguments)
        assert not result.is_error, result.content[0].text
        assert json.loads(result.content[0].text) == result.structured_content
        return result.structured_content

    def refused(self, tool: str, /, **arguments: Any) -> str:
        result = self.portal.call(self.client.call_tool, tool, arguments)
        assert result.is_error, result.content[0].text
        return result.content[0].text


@contextmanager
def connect(server: Any, **options: Any) -> Iterator[Agent]:
    """`server` is a server object, or the parameters of a subprocess."""
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(server, **options)) as client:
        yield Agent(client, portal)


def agent_here(client: dict[str, Any] | None = None, **flags: Any) -> Any:
    """A server in this process, on the working folder and with its settings."""
    return connect(LingtestServer(load_settings(flags), Path.cwd()), **client or {})
