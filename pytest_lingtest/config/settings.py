"""All settings, as one immutable value."""

from dataclasses import dataclass, field
from pathlib import Path

from pytest_lingtest.config.agent_settings import AgentSettings
from pytest_lingtest.config.generate_settings import GenerateSettings
from pytest_lingtest.config.limits import Limits
from pytest_lingtest.config.mcp_settings import McpSettings
from pytest_lingtest.config.model_settings import ModelSettings
from pytest_lingtest.config.option import option
from pytest_lingtest.config.report_settings import ReportSettings
from pytest_lingtest.config.run_settings import RunSettings


@dataclass(frozen=True, kw_only=True, repr=False)
class Settings(RunSettings, ReportSettings, GenerateSettings, ModelSettings, McpSettings, AgentSettings, Limits):
    """`Settings()` holds the defaults. `root` is the folder of the settings file, or else the working folder.

    `writable_url` is set when `allow_writes` came from a named environment, and so holds for that host alone.
    """

    env: str | None = option(None, "The named environment to use.", "project", metavar="NAME")
    config: Path | None = option(None, "The settings file, if not the nearest.", "project", metavar="FILE")
    root: Path = field(default_factory=Path)
    writable_url: str | None = None

    def allows_writes_to(self, base_url: str) -> bool:
        return self.allow_writes and (self.writable_url is None or _origin(self.writable_url) == _origin(base_url))

    def __repr__(self) -> str:
        return f"<Settings env={self.env!r}>"  # headers hold credentials, and `pytest -l` prints locals


def _origin(url: str) -> list[str]:
    return url.lower().split("/")[:3]
