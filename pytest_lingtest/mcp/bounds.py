"""What the user who started the server allows. Nothing here can be changed by a tool's arguments."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import httpx

from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import InputError, SafetyError
from pytest_lingtest.http.address import Address, parse_address
from pytest_lingtest.mcp.arguments import Auth
from pytest_lingtest.run.secrets import runtime_headers
from pytest_lingtest.secrets.redact import Redactor
from pytest_lingtest.spec.sources import is_url
from pytest_lingtest.text.access import AccessPolicy

_ASK_USER = "No tool argument changes this: ask the user to restart the server"


class Bounds(AccessPolicy):
    """The folder, the hosts and the request budget. They also hold for what specs and case files refer to."""

    def __init__(self, settings: Settings, folder: Path) -> None:
        self.folder = folder.resolve()
        self.sent = 0
        self.cancelled = False
        self._settings = settings
        self._cleanups = 0
        self._lock = threading.Lock()
        self._base_address = parse_address(settings.base_url, settings.allow_hosts) if settings.base_url else None
        credentials = (credential for identity in settings.identities.values() for credential in identity)
        self._token_urls = {credential.token_url for credential in credentials}

    @property
    def requests_left(self) -> int:
        return max(0, self._settings.budget_requests - self.sent)

    def before_read(self, path: Path) -> None:
        self._relative_to_folder(path)

    def before_write(self, path: Path) -> None:
        if self.writable(path).resolve().suffix != path.suffix:
            raise SafetyError("this is a link to a file of another kind", where=path, remedy="Make it a plain file.")

    def readable(self, name: str) -> Path:
        self._relative_to_folder(Path(name))
        return Path(name)

    def writable(self, name: str | Path) -> Path:
        """Hidden files are where git, editors and MCP clients keep their settings, so no tool writes there."""
        if any(part.startswith(".") for part in self._relative_to_folder(Path(name)).parts):
            raise SafetyError("tools do not write hidden files or folders", where=name, remedy="Choose another path.")
        return Path(name)

    def before_send(self, url: str, *, cleanup: bool = False) -> None:
        if url not in self._token_urls:
            self.address(str(httpx.URL(url).copy_with(raw_path=b"/", fragment=None)))
        with self._lock:
            # Cleanups go on after the budget is spent, but never outnumber the other requests.
            if cleanup and self._cleanups < self.sent - self._cleanups:
                self._cleanups += 1
            elif self.cancelled:
                raise SafetyError("the call was cancelled")
            elif not self.requests_left:
                budget = self._settings.budget_requests
                remedy = f"{_ASK_USER}, or to raise --budget-requests."
                raise SafetyError(f"the request budget of {budget} is spent", remedy=remedy)
            self.sent += 1

    def address(self, base_url: str) -> Address:
        try:
            return parse_address(base_url, self._settings.allow_hosts)
        except SafetyError:
            host, allowed = parse_address(base_url).url.netloc.decode(), ", ".join(self._settings.allow_hosts)
            remedy = f"{_ASK_USER} with it in --allow-hosts."
            raise SafetyError(f"{host} is not among the allowed hosts ({allowed})", remedy=remedy) from None

    def is_trusted(self, url: httpx.URL) -> bool:
        """Whether the configuration's credentials are meant for this origin."""
        return self._base_address.holds(url) if self._base_address else bool(self._settings.allow_hosts)

    def settings_for(self, base_url: str) -> Settings:
        """The settings for calls to a base URL. For an origin that is not trusted, they hold no credential."""
        url = self.address(base_url).url
        settings = replace(self._settings, base_url=base_url, app=None)
        if self.is_trusted(url):
            return settings
        masked = Redactor(names=settings.redact, reveal=settings.reveal).json(settings.variables)
        return replace(
            settings,
            header=(),
            identities={},
            identity="default",
            secrets=(),
            client_cert=None,
            client_key=None,
            variables={name: value for name, value in settings.variables.items() if masked[name] == value},
            allow_writes=settings.allow_writes and self._base_address is None,
        )

    def write_error(self, host: str) -> SafetyError:
        if self._settings.read_only:
            return SafetyError("this server is read-only", remedy=f"Send reads only. {_ASK_USER} without --read-only.")
        remedy = f"Send reads only. {_ASK_USER} with --allow-writes and that --base-url."
        return SafetyError(f"writes to {host} are not allowed, since it is not loopback", remedy=remedy)

    def _relative_to_folder(self, path: Path) -> Path:
        """The path with symbolic links resolved, relative to the folder."""
        try:
            real = path.resolve()
        except (OSError, RuntimeError, ValueError):
            raise InputError("this is not a usable path", where=ascii(str(path)), remedy="Check it.") from None
        if not real.is_relative_to(self.folder):
            remedy = f"Use a file inside it. {_ASK_USER} with another --folder."
            raise SafetyError(f"this leads outside the server's folder, {self.folder}", where=path, remedy=remedy)
        return real.relative_to(self.folder)


@dataclass(frozen=True, repr=False)
class SpecFetchPolicy(AccessPolicy):
    """`auth` goes to the origins of `sources`, which the agent named; configured headers go only to trusted ones."""

    bounds: Bounds
    settings: Settings
    sources: Sequence[str]
    auth: Auth | None

    def before_read(self, path: Path) -> None:
        self.bounds.before_read(path)

    def before_write(self, path: Path) -> None:
        self.bounds.before_write(path)

    def before_send(self, url: str, *, cleanup: bool = False) -> None:
        self.bounds.before_send(url, cleanup=cleanup)

    def authorize_fetch(self, request: httpx.Request) -> None:
        fields = runtime_headers(self.settings) if self.bounds.is_trusted(request.url) else []
        if self.auth and origin(str(request.url)) in map(origin, self.sources):
            fields.append(self.auth.as_field())
        for field in fields:
            if field.location == "query":
                request.url = request.url.copy_set_param(field.name, field.value)
            else:
                request.headers[field.name] = field.value


def origin(url: str) -> tuple[str, str, int | None] | None:
    """None for what is not a URL."""
    with suppress(httpx.InvalidURL):
        parsed = httpx.URL(url.strip())
        return (parsed.scheme, parsed.host, parsed.port) if is_url(url.strip()) else None
    return None
