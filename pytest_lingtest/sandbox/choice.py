"""Which back end isolates the code."""

from collections.abc import Callable

from pytest_lingtest.config.agent_settings import AgentSettings
from pytest_lingtest.errors import MissingExtraError, SandboxError
from pytest_lingtest.sandbox.backend import Backend
from pytest_lingtest.sandbox.bubblewrap import Bubblewrap
from pytest_lingtest.sandbox.container import Docker

# bubblewrap comes first: it starts in a fraction of a second and builds no image.
_BACK_ENDS: dict[str, Callable[[], Backend]] = {"bubblewrap": Bubblewrap, "docker": Docker}


def choose_backend(settings: AgentSettings) -> Backend:
    """The back end that the settings name, or else the first that works. There is no way to run without one."""
    problems = []
    for name in [settings.sandbox] if settings.sandbox else _BACK_ENDS:
        try:
            return _BACK_ENDS[name]()
        except (SandboxError, MissingExtraError) as error:
            problems.append(f"\n  {name}: {error}")
    raise SandboxError("there is no sandbox, and code that nobody has accepted runs nowhere else" + "".join(problems))
