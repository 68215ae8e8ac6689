"""Match the operations of two specs, and list what changed in each."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from pytest_lingtest.spec.api import Spec
from pytest_lingtest.spec.diff.graph import SchemaGraph
from pytest_lingtest.spec.diff.operation import Finding, OperationComparison, Pending
from pytest_lingtest.spec.diff.rules import LEVELS, RULES, Change, Level
from pytest_lingtest.spec.diff.shape import Shapes
from pytest_lingtest.spec.model import Operation, SecurityScheme
from pytest_lingtest.spec.templates import VARIABLE

EVERY_OPERATION = "*"

_Matches = list[tuple[Operation | None, Operation | None]]


@dataclass(frozen=True, slots=True)
class Located:
    """A change, with the key that its operation had in the old spec, and its path if it is in a response's body."""

    change: Change
    old_key: str | None
    body_path: str | None = None


def compare_specs(old: Spec, new: Spec, levels: Mapping[str, Level] = RULES) -> list[Located]:
    """Every change, the most severe first and then in the old spec's order."""
    graph = SchemaGraph(Shapes(old.schemas), Shapes(new.schemas))
    bases = [min(spec.base_paths, default="") for spec in (old, new)]  # so that the servers' order does not matter
    matches = _match(old.operations, new.operations)
    found: list[tuple[str, str | None, Finding | Pending]] = []
    if len(set(bases)) > 1:
        # A prefix that only moved between the server's URL and the paths leaves every URL as it was.
        whole = _match(old.operations, new.operations, *bases)
        if len(whole) < len(matches):
            matches = whole
        elif old.servers and new.servers:
            message = f"base path changed from {bases[0] or '/'} to {bases[1] or '/'}"
            found.append((EVERY_OPERATION, None, Finding("base-path-changed", message)))
    for label, comparison, pairs in (
        ("{}", OperationComparison(graph), matches),
        ("webhook {}", OperationComparison(graph, "response", "request"), _match(old.webhooks, new.webhooks)),
    ):
        for was, now in pairs:
            name = label.format(next(side.key for side in (now, was) if side))
            found += [(name, was.key if was else None, each) for each in _compare(was, now, comparison, old, new)]
    graph.compare_all()
    located = (
        Located(Change(finding.rule, levels[finding.rule], name, finding.message), old_key, finding.body_path)
        for name, old_key, each in found
        for finding in (each.findings() if isinstance(each, Pending) else [each])
    )
    return sorted(dict.fromkeys(located), key=lambda each: LEVELS.index(each.change.level))


def _compare(
    was: Operation | None, now: Operation | None, comparison: OperationComparison, old: Spec, new: Spec
) -> Iterator[Finding | Pending]:
    if was is None:
        yield Finding("operation-added", "was added")
    elif now is None:
        yield Finding("operation-removed", "was removed" + ("; it was deprecated" if was.deprecated else ""))
    elif was.read_error or now.read_error:
        if not (was.read_error and now.read_error):
            side, problem = ("old", was.read_error) if was.read_error else ("new", now.read_error)
            yield Finding("operation-unreadable", f"cannot be compared; in the {side} spec: {problem}")
    else:
        yield from _compare_security(_options(was, old), _options(now, new))
        yield from comparison.compare(was, now)


def _match(old: Sequence[Operation], new: Sequence[Operation], old_base: str = "", new_base: str = "") -> _Matches:
    """Pair equal paths, and then those that differ only in the names of their parameters."""
    left = {(now.method, new_base + now.path): now for now in new}
    same = [(was, left.pop((was.method, old_base + was.path), None)) for was in old]
    unnamed: dict[tuple[str, str], list[Operation]] = {}
    for (method, path), now in left.items():
        unnamed.setdefault((method, _without_names(path)), []).append(now)
    matches: _Matches = []
    for was, twin in same:
        renamed = unnamed.get((was.method, _without_names(old_base + was.path)))
        matches.append((was, twin or (renamed.pop(0) if renamed else None)))
    return matches + [(None, now) for rest in unnamed.values() for now in rest]


def _without_names(path: str) -> str:
    return VARIABLE.sub("{}", path)


@dataclass(frozen=True)
class _Option:
    """Credentials that are enough together. They are compared by where they are sent, not by scheme name."""

    credentials: frozenset[str]
    scopes: frozenset[str]

    def __str__(self) -> str:
        return " and ".join(sorted(self.credentials)) or "no credentials"


def _compare_security(was: list[_Option], now: list[_Option]) -> Iterator[Finding]:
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
