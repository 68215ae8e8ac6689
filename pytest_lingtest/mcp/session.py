"""What the server remembers between calls, and how one call's arguments become settings."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pluggy

from pytest_lingtest import hookspecs
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import InputError, SafetyError
from pytest_lingtest.mcp.arguments import Auth, ClientOptions, SendingOptions
from pytest_lingtest.mcp.bounds import Bounds, SpecFetchPolicy, origin
from pytest_lingtest.run.secrets import redactor_for
from pytest_lingtest.run.target import Target
from pytest_lingtest.secrets.redact import Redactor
from pytest_lingtest.spec.api import Spec
from pytest_lingtest.text.access import AccessPolicy, access_policy, enforce
from pytest_lingtest.text.wording import suggestion
from pytest_lingtest.workflows.hooks import load_hooks

_UNMASKED_KEYS = frozenset({"status", "state", "check", "level", "rule", "fate"})


@dataclass(frozen=True)
class LoadedSpec:
    """The spec in use. `auth` was given with it, and is for its `base_url` alone."""

    source: str
    spec: Spec
    base_url: str | None
    auth: Auth | None
    policy: AccessPolicy


class _HooksWithoutCredentials:
    """A hook relay without the hooks in which plugins add credentials."""

    def __init__(self, relay: Any) -> None:
        self._relay, self._no_plugins = relay, pluggy.PluginManager("pytest")
        self._no_plugins.add_hookspecs(hookspecs)

    def __getattr__(self, name: str) -> Any:
        adds_credentials = name in ("pytest_lingtest_auth", "pytest_lingtest_before_request")
        return getattr(self._no_plugins.hook if adds_credentials else self._relay, name)


class Session:
    """Calls come one at a time, so `redactor` can be that of the current one."""

    def __init__(self, settings: Settings, folder: Path) -> None:
        self.bounds = Bounds(settings, folder)
        self.settings = replace(settings, app=None)
        self._redactors = [redactor_for(settings)]
        self.loaded: LoadedSpec | None = None

    def require_loaded(self) -> LoadedSpec:
        if self.loaded is None:
            raise InputError("no spec is loaded", remedy="Call load_api_spec first.")
        return self.loaded

    @contextmanager
    def loaded_spec(self) -> Iterator[Spec]:
        """A spec fetches what it refers to on first use, so it is used under the policy that loaded it."""
        loaded = self.require_loaded()
        with enforce(loaded.policy):
            yield loaded.spec

    @property
    def has_credentials(self) -> bool:
        return bool(self.settings.header or self.settings.identities or self.settings.client_cert)

    def loaded_source(self, client: ClientOptions) -> tuple[str, ClientOptions]:
        """The source of the loaded spec, and options with the credentials that it was loaded with."""
        loaded = self.require_loaded()
        return loaded.source, replace(client, auth=client.auth or loaded.auth)

    def json_output(self, name: str) -> Path:
        path = self.bounds.writable(name)
        if path.resolve().suffix.lower() != ".json":
            raise InputError("the output is JSON", where=name, remedy="Name a .json file.")
        return path

    @property
    def redactor(self) -> Redactor:
        return self._redactors[0]

    def masked(self, value: Any) -> Any:
        """A last pass over a result for the secrets that were given for this call, or fetched during it.

        Our own keys and fixed words are left alone, or the password "pass" would also mask part of "passed".
        """
        if isinstance(value, dict):
            return {key: item if key in _UNMASKED_KEYS else self.masked(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.masked(item) for item in value]
        for redactor in self._redactors if isinstance(value, str) else ():
            value = redactor.known(value).encode(errors="backslashreplace").decode()
        return value

    def begin(self, arguments: dict[str, Any]) -> None:
        """Start a call, with a redactor that knows the secrets of the configuration and of its arguments."""
        access_policy.set(self.bounds)  # for the task that serves this call, and the tool's thread
        self.bounds.cancelled = False
        self._redactors = [redactor_for(self.settings)]
        for name in self._api_key_names():
            self.redactor.add_field(name, "")
        self.redactor.learn(arguments)
        if self.loaded and self.loaded.auth:
            self.redactor.add(self.loaded.auth.secret)

    @contextmanager
    def reading_specs(self, client: ClientOptions, *sources: str) -> Iterator[Settings]:
        """Inside the block, the client's `auth` is sent to the origins of these sources, and nowhere else."""
        self.redactor.add(client.auth.secret if client.auth else "")
        with enforce(SpecFetchPolicy(self.bounds, self.settings, sources, client.auth)):
            yield replace(self.settings, **client.as_settings())

    @contextmanager
    def target(self, client: SendingOptions, base_url: str | None = None, *, writes: bool = False) -> Iterator[Target]:
        """The API, for one call. If the call asks for writes that it may not send, it ends before anything is sent."""
        base_url = base_url or (self.loaded and self.loaded.base_url) or self.settings.base_url
        if not base_url:
            remedy = "Give baseUrl, here or to load_api_spec."
            raise InputError("there is no base URL to send requests to", remedy=remedy)
        settings = self._settings_for(client, base_url, writes)
        hooks = load_hooks(settings)
        if not self.bounds.is_trusted(self.bounds.address(base_url).url):
            hooks = _HooksWithoutCredentials(hooks)
        with Target(settings, hooks=hooks) as target:
            if writes and not target.may_write:
                raise self.bounds.write_error(target.address.url.host)
            if client.identity not in (None, "default", *settings.identities) and not target.hooks.has("auth"):
                known = f"The identities are: {', '.join(settings.identities) or 'none; lingtest.toml defines them'}."
                remedy = suggestion(str(client.identity), settings.identities) or known
                raise InputError(f'no identity is called "{client.identity}"', remedy=remedy)
            self._redactors.append(target.redactor)
            yield target

    def _settings_for(self, client: SendingOptions, base_url: str, writes: bool) -> Settings:
        settings = self.bounds.settings_for(base_url)
        read_only, redact = settings.read_only or not writes, (*settings.redact, *self._api_key_names())
        settings = replace(settings, read_only=read_only, redact=redact, **client.as_settings())
        if client.identity is not None:
            return self._with_identity(settings, client.identity, client.auth)
        same_origin = self.loaded if self.loaded and origin(self.loaded.base_url or "") == origin(base_url) else None
        auth = client.auth or (same_origin and same_origin.auth)
        return self._with_auth(settings, auth) if auth else settings

    def _api_key_names(self) -> list[str]:
        schemes = self.loaded.spec.security_schemes.values() if self.loaded else ()
        return [scheme.parameter for scheme in schemes if scheme.type == "apiKey"]

    def _with_auth(self, settings: Settings, auth: Auth) -> Settings:
        self.redactor.add(auth.secret)
        identities = {**settings.identities, settings.identity: (auth.credential(),)}
        return replace(
            settings, header=self._other_headers(settings, auth.name), identities=identities, identity_for={}
        )

    def _with_identity(self, settings: Settings, name: str, auth: Auth | None) -> Settings:
        if auth:
            raise InputError("auth and identity both say who sends", remedy="Give one of them.")
        if not self.bounds.is_trusted(self.bounds.address(str(settings.base_url)).url):
            remedy = "Give auth, or ask the user to restart the server with this --base-url."
            raise SafetyError("the configured identities are not sent to this host", remedy=remedy)
        if name == "default" and name not in settings.identities:  # whose credentials are the configured headers
            return replace(settings, identity=name)
        own = [credential.header for credential in settings.identities.get(name, ()) if credential.header]
        return replace(settings, identity=name, header=self._other_headers(settings, "Cookie", *own))

    def _other_headers(self, settings: Settings, *names: str) -> tuple[str, ...]:
        """A configured header overrides an identity, so any that could replace a credential is removed."""
        taken = {name.lower() for name in ("Authorization", *names, *self._api_key_names())}
        return tuple(line for line in settings.header if line.partition(":")[0].strip().lower() not in taken)
