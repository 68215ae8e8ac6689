"""How the credentials of an operation changed."""

from collections.abc import Iterator
from dataclasses import dataclass

from pytest_lingtest.spec.diff.rules import Finding
from pytest_lingtest.spec.diff.sides import Side
from pytest_lingtest.spec.model import SecurityScheme


@dataclass(frozen=True)
class _Option:
    """Credentials that are enough together. They are compared by where they are sent, not by scheme name."""

    credentials: frozenset[str]
    scopes: frozenset[str]

    def __str__(self) -> str:
        return " and ".join(sorted(self.credentials)) or "no credentials"


def compare_security(old: Side, new: Side) -> Iterator[Finding]:
    was, now = _options(old), _options(new)
    for option in was:
        enough = [other for other in now if other.credentials <= option.credentials]
        if not enough and not option.credentials:
            yield Finding("security-added", f"now needs {_either(now)}")
        elif not enough:
            yield Finding("security-option-removed", f"{option} is no longer enough; it needs {_either(now)}")
        elif added := min((other.scopes - option.scopes for other in enough), key=len):
            yield Finding("security-scope-added", f"now also needs the scope {', '.join(sorted(added))}")
    for option in now:
        enough = [other for other in was if other.credentials <= option.credentials]
        if not enough and not option.credentials:
            yield Finding("security-removed", "no longer needs credentials")
        elif not enough:
            yield Finding("security-option-added", f"now accepts {option}")
        elif removed := min((other.scopes - option.scopes for other in enough), key=len):
            yield Finding("security-scope-removed", f"no longer needs the scope {', '.join(sorted(removed))}")


def compare_sent_credentials(old: Side, new: Side) -> Iterator[Finding]:
    """For a webhook or a callback: the API sends the credentials, and a client may insist on what it was promised."""
    # Where an API has paths, the security at the top is for calls to it.
    if not any("security" in side.node or not side.spec.entries for side in (old, new)):
        return
    was, now = _options(old), _options(new)
    for option in now:
        if not any(other.credentials <= option.credentials for other in was):
            yield Finding("sent-credentials-removed", f"may now come with {option}, in place of {_either(was)}")
        elif all(other.credentials != option.credentials for other in was):
            yield Finding("sent-credentials-added", f"may now come with {option}")


def _options(side: Side) -> list[_Option]:
    operation, spec = side.operation, side.spec
    return [
        _Option(
            frozenset(_credential(spec.security_schemes.get(name), name) for name in names),
            frozenset(scope for name in names for scope in operation.scopes.get(name, ())),
        )
        for names in operation.security or ((),)
    ]


def _credential(scheme: SecurityScheme | None, name: str) -> str:
    if scheme is None or scheme.type == "other":
        return name
    parameter = scheme.parameter.lower() if scheme.location == "header" else scheme.parameter
    # Swagger 2.0 has no bearer scheme, and writes one as a key in this header.
    if scheme.type == "bearer" or (scheme.type, scheme.location, parameter) == ("apiKey", "header", "authorization"):
        return "a token in the Authorization header"
    return f"an API key in {scheme.location} {parameter}" if scheme.type == "apiKey" else f"{scheme.type} credentials"


def _either(options: list[_Option]) -> str:
    return ", or ".join(dict.fromkeys(map(str, options)))
