"""The providers that we know, and the rules on which host gets which key."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any
from urllib.parse import urlsplit

from pytest_lingtest.config.environment import read_variable
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import InputError, SafetyError
from pytest_lingtest.http.transport import is_loopback
from pytest_lingtest.secrets.redact import Redactor


@dataclass(frozen=True)
class Preset:
    """`hosts` are the provider's own: its key goes to another only if the user lists it."""

    url: str | None = None
    model: str | None = None
    key_variable: str | None = None
    hosts: tuple[str, ...] = ()
    limit_field: str = "max_tokens"
    enforces_schema: bool = False
    cuts_prompts: bool = False
    body: Mapping[str, Any] = field(default_factory=lambda: {"temperature": 0})


PRESETS = {
    # OpenAI's reasoning models refuse a temperature.
    "openai": Preset(
        "https://api.openai.com/v1",
        "gpt-5.4-mini",
        "OPENAI_API_KEY",
        ("api.openai.com", "*.api.openai.com"),
        limit_field="max_completion_tokens",
        body={},
    ),
    # Thinking is turned off where it is on by default, since it uses up the limit on the answer.
    "deepseek": Preset(
        "https://api.deepseek.com",
        "deepseek-flash",
        "DEEPSEEK_API_KEY",
        ("api.deepseek.com",),
        body={"temperature": 0, "thinking": {"type": "disabled"}},
    ),
    "qwen": Preset(
        "https://dashscope.aliyuncs.com/compatible-mode/v1",
        "qwen-plus",
        "DASHSCOPE_API_KEY",
        (
            "dashscope.aliyuncs.com",
            "dashscope-intl.aliyuncs.com",
            "dashscope-us.aliyuncs.com",
            "*.dashscope.aliyuncs.com",
            "*.maas.aliyuncs.com",
        ),
        body={"temperature": 0, "enable_thinking": False},
    ),
    "ollama": Preset(
        "http://127.0.0.1:11434/v1",
        enforces_schema=True,
        cuts_prompts=True,
        body={"temperature": 0, "reasoning_effort": "none"},
    ),
    "custom": Preset(key_variable="LINGTEST_API_KEY"),
}


@dataclass(frozen=True)
class Endpoint:
    """Where prompts go, after every check."""

    provider: str
    preset: Preset
    url: str
    api_version: str | None
    model: str
    local: bool
    key: str | None = field(repr=False)


def choose_endpoint(settings: Settings) -> Endpoint:
    name = settings.provider
    if name not in PRESETS:
        problem = f"{name!r} is not a provider" if name else "no model provider is chosen, so nothing was sent"
        remedy = f"Choose one with --provider {'|'.join(PRESETS)}|manual; --preview shows what would go to it."
        raise InputError(problem, remedy=remedy)
    preset = PRESETS[name]
    url, model = settings.provider_url or preset.url, settings.model or preset.model
    if not url or not model:
        needed = [flag for flag, value in (("--provider-url URL", url), ("--model NAME", model)) if not value]
        raise InputError(f"the provider {name} needs {' and '.join(needed)}")
    url, api_version = _split_url(url)
    host = _host_of(url)
    _check_host(host, name, settings)
    return Endpoint(name, preset, url, api_version, model, is_loopback(host), _key(name, settings))


def hide_keys(redactor: Redactor, chosen: str | None = None) -> None:
    """Mask every provider's key. A short one is a stand-in, such as "local", for a server that checks none."""
    keys = [read_variable(preset.key_variable) for preset in PRESETS.values() if preset.key_variable]
    for key in (chosen, *keys):
        if key and len(key) >= 8:
            redactor.add(key)


def _split_url(url: str) -> tuple[str, str | None]:
    """The base URL and Azure's `api-version`. Any other query is left to be refused, since it may hold a key."""
    versioned = re.fullmatch(r"(.*)\?api-version=([\w.-]+)", url)
    base, version = (versioned[1], versioned[2]) if versioned else (url, None)
    return base.removesuffix("/chat/completions"), version


def _host_of(url: str) -> str:
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.port != 0 and "@" not in parts.netloc and not parts.query
    except ValueError:
        usable = False
    if not usable or not parts.hostname or not url.isprintable():
        remedy = "Write it like https://host/v1, with no credentials, and no query but ?api-version=."
        raise InputError("provider_url is not a plain http or https URL", remedy=remedy)
    return parts.hostname


def _check_host(host: str, name: str, settings: Settings) -> None:
    listed = any(fnmatchcase(host, pattern.lower()) for pattern in settings.provider_hosts)
    if settings.provider_hosts and not listed:
        raise SafetyError(f"{host} is not in provider_hosts, so nothing was sent", remedy="List it there to allow it.")
    own = PRESETS[name].hosts
    # A URL left in the configuration for one provider must not receive the key of the next one that is tried.
    if own and not (listed or is_loopback(host) or any(fnmatchcase(host, pattern) for pattern in own)):
        problem = f"{host} is not a host of {name}, so it does not get {PRESETS[name].key_variable}"
        remedy = "Use --provider custom with LINGTEST_API_KEY, or list the host in provider_hosts."
        raise SafetyError(problem, remedy=remedy)


def _key(name: str, settings: Settings) -> str | None:
    preset = PRESETS[name]
    if preset.key_variable is None:
        return None
    key = read_variable(preset.key_variable) or (_from_keyring(preset.key_variable) if settings.keyring else None)
    key = (key or "").strip()
    if not key and preset.hosts:
        remedy = f"Set {preset.key_variable}, or run `keyring set lingtest {preset.key_variable}` and use --keyring."
        raise InputError(f"there is no key for {name}", remedy=remedy)
    if not (key.isascii() and key.isprintable()):
        raise InputError(f"{preset.key_variable} holds a character that no key has", remedy="Copy the key again.")
    return key or None


def _from_keyring(variable: str) -> str | None:
    try:
        import keyring
        from keyring.errors import KeyringError
    except ImportError:
        raise InputError("--keyring needs the keyring package", remedy="Run: pip install keyring") from None
    try:
        return keyring.get_password("lingtest", variable)
    except KeyringError as error:
        raise InputError(f"the system keyring cannot be read: {error}", remedy=f"Set {variable} instead.") from None
