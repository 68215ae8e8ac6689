"""Who requests are sent as: the `identities` table. Any text in it may hold ${env.NAME} and ${var.NAME}."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from pytest_lingtest.text.wording import closest

_PLACES = ("header", "query", "cookie")
_PLACE_KEYS = (*_PLACES, "prefix")

# For each type of credential, the keys that it needs and those that it may have.
_KEYS: dict[str, tuple[tuple[str, ...], tuple[str, ...]]] = {
    "bearer": (("token",), _PLACE_KEYS),
    "basic": (("username", "password"), ()),
    "api_key": (("key",), _PLACE_KEYS),
    "oauth2": (
        ("token_url", "client_id"),
        ("client_secret", "client_auth", "username", "password", "scope", "form", "prefix"),
    ),
    "login": (("path", "capture"), ("method", "body", "form", "headers", "expires_in", *_PLACE_KEYS)),
    "command": (("command",), ("expires_in", *_PLACE_KEYS)),
}
_VALUE_TYPES: dict[str, tuple[type | tuple[type, ...], str]] = {
    "body": (object, "any value"),
    "form": (Mapping, "a table"),
    "headers": (Mapping, "a table"),
    "expires_in": ((int, float), "a number of seconds"),
    "command": ((list, tuple), 'a list, such as ["gcloud", "auth", "print-access-token"]'),
}


@dataclass(frozen=True, kw_only=True, eq=False)
class Credential:
    """One way to authenticate. `scheme` names the spec's security scheme, where the type alone would not tell."""

    type: str
    scheme: str | None = None
    token: str = field(default="", repr=False)
    key: str = field(default="", repr=False)
    username: str = ""
    password: str = field(default="", repr=False)
    token_url: str = ""
    client_id: str = ""
    client_secret: str = field(default="", repr=False)
    client_auth: str = "basic"
    scope: str = ""
    method: str = "POST"
    path: str = ""
    body: Any = field(default=None, repr=False)
    form: Mapping[str, Any] | None = field(default=None, repr=False)
    headers: Mapping[str, Any] | None = field(default=None, repr=False)
    capture: str = ""
    command: tuple[str, ...] = field(default=(), repr=False)
    expires_in: float | None = None
    header: str | None = None
    query: str | None = None
    cookie: str | None = None
    prefix: str | None = None

    @property
    def place(self) -> tuple[str, str] | None:
        """The location and name under which it is sent, if the configuration says."""
        return next(((place, getattr(self, place)) for place in _PLACES if getattr(self, place)), None)


def parse_identities(table: Any) -> dict[str, tuple[Credential, ...]]:
    """Each identity is one credential or a list of them. Raises ValueError, and never quotes a value."""
    if not isinstance(table, Mapping):
        raise ValueError("write a table for each identity, such as [identities.default]")
    if "invalid" in table:
        raise ValueError('"invalid" cannot name an identity: in a case it means wrong credentials')
    return {
        name: tuple(_credential(name, one) for one in (given if isinstance(given, list | tuple) else [given]))
        for name, given in table.items()
    }


def parse_identity_pins(table: Any) -> dict[str, str]:
    """The `identity_for` table, with each method in capitals. Raises ValueError."""
    if not isinstance(table, Mapping):
        raise ValueError('write a table, such as [identity_for] with "POST /products" = "admin"')
    pins = {}
    for operation, name in table.items():
        if not isinstance(name, str) or name in ("", "invalid"):
            raise ValueError(f'"{operation}" needs the name of an identity, as in "POST /products" = "admin"')
        method, space, path = str(operation).strip().partition(" ")
        is_a_path = path.lstrip().startswith(("/", "*"))
        pins[f"{method.upper()} {path.lstrip()}" if is_a_path else method + space + path] = name
    return pins


def _credential(name: str, given: Any) -> Credential:
    if isinstance(given, Credential):
        return given
    if not isinstance(given, Mapping) or str(given.get("type")) not in _KEYS:
        raise ValueError(f"identity {name} needs a type: {', '.join(_KEYS)}")
    if problem := _key_problem(given) or _value_problem(given):
        raise ValueError(f"identity {name} ({given['type']}): {problem}")
    return Credential(**{**given, "command": tuple(map(str, given.get("command", ())))})


def _key_problem(given: Mapping[str, Any]) -> str | None:
    needed, optional = _KEYS[given["type"]]
    allowed = ["type", "scheme", *needed, *optional]
    for key in given:
        if key not in allowed:
            is_known = key in {known.name for known in fields(Credential)}
            close = None if is_known else closest(key, allowed)
            advice = f'did you mean "{close}"?' if close else f"it takes {', '.join(allowed[1:])}"
            return f'unknown key "{key}"; {advice}'
    return next((f'"{key}" is missing' for key in needed if key not in given), None)


def _value_problem(given: Mapping[str, Any]) -> str | None:
    for key, value in given.items():
        expected_type, described = _VALUE_TYPES.get(key, (str, "text"))
        if not isinstance(value, expected_type) or (key == "command" and not value):
            return f'"{key}" must be {described}'
    rules = {
        "give one of header, query and cookie": sum(place in given for place in _PLACES) > 1,
        "give body or form, not both": "body" in given and "form" in given,
        "username and password go together": ("username" in given) != ("password" in given),
        'client_auth is "basic" or "post"': given.get("client_auth", "basic") not in ("basic", "post"),
        'path starts with "/" and is appended to the base URL': not given.get("path", "/").startswith("/"),
    }
    return next((rule for rule, broken in rules.items() if broken), None)


NOT_PERMITTED = (401, 403)


def identity_pin_advice(operation: str | None = None) -> str:
    """For a caller who gets one of `NOT_PERMITTED`. Without the operation, cases that share it are listed together."""
    example = f', as "{operation}" = "admin",' if operation else ""
    return f"pin an identity that may{example} under [identity_for]"
