"""What the server remembers between calls, and how one call's arguments become settings."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pluggy

from pytest_lingtest import hookspecs
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import InputError
from pytest_lingtest.mcp.arguments import Auth
from pytest_lingtest.mcp.bounds import Bounds
from pytest_lingtest.mcp.fetching import SpecFetching, origin
from pytest_lingtest.mcp.sizing import paged
from pytest_lingtest.run.secrets import redactor_for
from pytest_lingtest.run.target import Target
from pytest_lingtest.secrets.redact import Redactor
from pytest_lingtest.spec.api import Spec
from pytest_lingtest.text.access import AccessPolicy, access_policy, enforce
from pytest_lingtest.workflows.hooks import load_hooks

_FIXED_WORDS = frozenset({"status", "state", "check", "level", "rule", "fate"})


@dataclass(frozen=True)
class Loaded:
    """The spec in use. `auth` was given with it, and is for its `base_url` alone."""

    source: str
    spec: Spec
    base_url: str | None
    auth: Auth | None
    policy: AccessPolicy


@dataclass(frozen=True)
class Reach:
    """How one call is to reach the API. None leaves a setting as it was configured."""

    auth: Auth | None = None
    timeout_ms: int | None = None
    retries: int | None = None
    retry_delay_ms: int | None = None
    base_url: str | None = None
    writes: bool = False


class _Unsigned:
    """A hook relay without the hooks in which plugins add credentials."""

    def __init__(self, relay: Any) -> None:
        self._relay, self._nobody = relay, pluggy.PluginManager("pytest")
        self._nobody.add_hookspecs(hookspecs)

    def __getattr__(self, name: str) -> Any:
        signs = name in ("pytest_lingtest_auth", "pytest_lingtest_before_request")
        return getattr(self._nobody.hook if signs else self._relay, name)


class Session:
    """Calls come one at a time, so `redactor` can be that of the current one."""

    def __init__(self, settings: Settings, folder: Path) -> None:
        self.bounds = Bounds(settings, folder)
        self.settings = replace(settings, app=None)
        self._redactors = [redactor_for(settings)]
        self.loaded: Loaded | None = None
        self._results: dict[str, tuple[dict[str, Any], str, list[Any]]] = {}

    @property
    def in_use(self) -> Loaded:
        if self.loaded is None:
            raise InputError("no spec is loaded", remedy="Call load_api_spec first.")
        return self.loaded

    @contextmanager
    def loaded_spec(self) -> Iterator[Spec]:
        """A spec fetches what it refers to on first use, so it is used under the policy that loaded it."""
        with enforce(self.in_use.policy):
            yield self.in_use.spec

    @property
    def has_credentials(self) -> bool:
        return bool(self.settings.header or self.settings.identities or self.settings.client_cert)

    def require_model(self) -> None:
        """Only whoever starts the server can choose where documents are sent."""
        if not (self.settings.provider or self.settings.replay):
            remedy = "Ask the user to restart the server with --provider, or to set it in lingtest.toml."
            raise InputError("this tool needs a model, and no provider is chosen", remedy=remedy)

    @property
    def redactor(self) -> Redactor:
        return self._redactors[0]

    def masked(self, value: Any) -> Any:
        """A last pass over a result for the secrets that were given for this call, or fetched during it.

        Our own keys and fixed words are left alone, or the password "pass" would take "passed" with it.
        """
        if isinstance(value, dict):
            return {key: item if key in _FIXED_WORDS else self.masked(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.masked(item) for item in value]
        for redactor in self._redactors if isinstance(value, str) else ():
            value = redactor.known(value).encode(errors="backslashreplace").decode()
        return value

    def begin(self, arguments: dict[str, Any]) -> None:
        """Start a call, with a redactor that knows the secrets of the configuration and of its arguments."""
        access_policy.set(self.bounds)  # for the task that serves this call, and the tool's thread
        self.bounds.halted = False
        self._redactors = [redactor_for(self.settings)]
        for name in self._key_names():
            self.redactor.add_field(name, "")
        self.redactor.learn(arguments)
        if self.loaded and self.loaded.auth:
            self.redactor.add(self.loaded.auth.secret)

    @contextmanager
    def reading_specs(self, auth: Auth | None, timeout_ms: int | None, *sources: str) -> Iterator[Settings]:
        """Inside the block, `auth` goes along to the origins of these sources, and nowhere else."""
        self.redactor.add(auth.secret if auth else "")
        timeout = timeout_ms / 1000 if timeout_ms else self.settings.timeout
        with enforce(SpecFetching(self.bounds, self.settings, sources, auth)):
            yield replace(self.settings, timeout=timeout)

    def reaching(self, reach: Reach) -> Settings:
        """The settings of a call to the API. Without `reach.writes` they are read-only."""
        base_url = reach.base_url or (self.loaded and self.loaded.base_url) or self.settings.base_url
        if not base_url:
            raise InputError(
                "there is no base URL to send requests to", remedy="Give baseUrl, here or to load_api_spec."
            )
        settings = self.bounds.settings_for(base_url)
        given: dict[str, Any] = {
            "timeout": reach.timeout_ms and reach.timeout_ms / 1000,
            "retries": reach.retries,
            "backoff": reach.retry_delay_ms and reach.retry_delay_ms / 1000,
            "read_only": settings.read_only or not reach.writes,
            "redact": (*settings.redact, *self._key_names()),
        }
        settings = replace(settings, **{name: value for name, value in given.items() if value is not None})
        remembered = self.loaded if self.loaded and origin(self.loaded.base_url or "") == origin(base_url) else None
        auth = reach.auth or (remembered and remembered.auth)
        return self._signed_in(settings, auth) if auth else settings

    @contextmanager
    def target(self, reach: Reach) -> Iterator[Target]:
        """The API, for one call. If the call asks for writes that it may not send, it ends before anything is sent."""
        settings = self.reaching(reach)
        hooks = load_hooks(settings)
        if not self.bounds.is_home(self.bounds.address(settings.base_url or "").url):
            hooks = _Unsigned(hooks)
        with Target(settings, hooks=hooks) as target:
            if reach.writes and not target.may_write:
                raise self.bounds.refusal_to_write(target.address.url.host)
            self._redactors.append(target.redactor)
            yield target

    def keep(self, tool: str, summary: dict[str, Any], name: str, items: list[Any]) -> dict[str, Any]:
        """The first page of a result whose later pages must not do the work again."""
        self._results[tool] = (self.masked(summary), name, self.masked(items))
        return self.page(tool, 1)

    def page(self, tool: str, page: int) -> dict[str, Any]:
        if tool not in self._results:
            raise InputError("there is no earlier result to page through", remedy=f"Call {tool} without a page first.")
        summary, name, items = self._results[tool]
        return (summary if page == 1 else {}) | paged(name, items, page)

    def _key_names(self) -> list[str]:
        schemes = self.loaded.spec.security_schemes.values() if self.loaded else ()
        return [scheme.parameter for scheme in schemes if scheme.type == "apiKey"]

    def _signed_in(self, settings: Settings, auth: Auth) -> Settings:
        """The engine lets a runtime header beat an identity, so the one in this credential's place must go."""
        self.redactor.add(auth.secret)
        taken = {name.lower() for name in ("Authorization", auth.name, *self._key_names())}
        header = tuple(line for line in settings.header if line.partition(":")[0].strip().lower() not in taken)
        identities = {**settings.identities, settings.identity: (auth.credential(),)}
        return replace(settings, header=header, identities=identities)
