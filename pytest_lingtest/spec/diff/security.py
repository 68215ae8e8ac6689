"""Whether the credentials that a client holds are still accepted."""

from collections.abc import Iterator
from dataclasses import dataclass

from pytest_lingtest.spec.api import Spec
from pytest_lingtest.spec.model import Operation, SecurityScheme


@dataclass(frozen=True)
class _Option:
    """Credentials that are enough together. They are compared by where they are sent, not by scheme name."""

    credentials: frozenset[str]
    scopes: frozenset[str]

    def __str__(self) -> str:
        return " and ".join(sorted(self.credentials)) or "no credentials"


def compare_security(old: Operation, new: Operation, before: Spec, after: Spec) -> Iterator[tuple[str, str]]:
    """Each change as its rule and its message."""
    was, now = _options(old, before), _options(new, after)
    for option in was:
        enough = [other for other in now if other.credentials <= option.credentials]
        if not enough and not option.credentials:
            yield "security-added", f"now needs {_either(now)}"
        elif not enough:
            yield "security-option-removed", f"{option} is no longer enough; it needs {_either(now)}"
        elif added := min((other.scopes - option.scopes for other in enough), key=len):
            yield "security-scope-added", f"now also needs the scope {', '.join(sorted(added))}"
    for option in now:
        enough = [other for other in was if other.credentials <= option.credentials]
        if not enough and not option.credentials:
            yield "security-removed", "no longer needs credentials"
        elif not enough:
            yield "security-option-added", f"now accepts {option}"
        elif removed := min((other.scopes - option.scopes for other in enough), key=len):
            yield "security-scope-removed", f"no longer needs the scope {', '.join(sorted(removed))}"


def _options(operation: Operation, spec: Spec) -> list[_Option]:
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
