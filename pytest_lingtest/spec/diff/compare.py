"""Match the operations of two specs, and list what changed in each."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date

from pytest_lingtest.spec.api import Spec
from pytest_lingtest.spec.diff import matching
from pytest_lingtest.spec.diff.graph import SchemaGraph
from pytest_lingtest.spec.diff.operation import Found, OperationComparison, Pending
from pytest_lingtest.spec.diff.rules import LEVELS, RULES, Change, Finding, Level
from pytest_lingtest.spec.diff.security import compare_security, compare_sent_credentials
from pytest_lingtest.spec.diff.servers import compare_servers
from pytest_lingtest.spec.diff.shape import Shapes
from pytest_lingtest.spec.diff.sides import Side, operations_of, webhooks_of
from pytest_lingtest.spec.diff.sunset import SUNSET, removal_by_sunset, sunset_date

EVERY_OPERATION = "*"


@dataclass(frozen=True, slots=True)
class Located:
    """A change, with the key that its operation had in the old spec, and its path if it is in a response's body."""

    change: Change
    old_key: str | None
    body_path: str | None = None


def compare_specs(
    old: Spec, new: Spec, levels: Mapping[str, Level] = RULES, today: date | None = None
) -> list[Located]:
    """Every change, the most severe first and then in the old spec's order. `today` is held against sunset dates."""
    graph = SchemaGraph(Shapes(old.schemas), Shapes(new.schemas), today or date.today())
    matches, moved = _operations(old, new)
    found: list[tuple[str, str | None, Finding | Pending]] = [(EVERY_OPERATION, None, each) for each in moved]
    called = OperationComparison(graph, old, new)
    for was, now in matches:
        found += [(_key(was, now), was.operation.key if was else None, each) for each in _compare(was, now, called)]
    for was, now in matching.by_path(webhooks_of(old), webhooks_of(new)):
        found += [(f"webhook {_key(was, now)}", None, each) for each in _compare(was, now, called.reversed())]
    graph.compare_all()
    located = (
        Located(Change(finding.rule, levels[finding.rule], name, finding.message), old_key, finding.body_path)
        for name, old_key, each in found
        for finding in (each.findings() if isinstance(each, Pending) else [each])
    )
    return sorted(dict.fromkeys(located), key=lambda each: LEVELS.index(each.change.level))


def _operations(old: Spec, new: Spec) -> tuple[matching.Matches, list[Finding]]:
    """The pairs of operations, and the change of the base path if there is one."""
    before, after = operations_of(old), operations_of(new)
    bases = [min(spec.base_paths, default="") for spec in (old, new)]  # so that the servers' order does not matter
    # A prefix that only moved between a server's URL and the paths leaves every URL as it was.
    if bases[0] == bases[1]:
        return matching.by_path_or_url(before, after), []
    matches, whole = matching.by_path(before, after), matching.by_url(before, after)
    if len(whole) < len(matches):
        return whole, []
    message = f"base path changed from {bases[0] or '/'} to {bases[1] or '/'}"
    return matches, [Finding("base-path-changed", message)] if old.servers and new.servers else []


def _key(was: Side | None, now: Side | None) -> str:
    return next(side.operation.key for side in (now, was) if side)


def _compare(was: Side | None, now: Side | None, comparison: OperationComparison) -> Found:
    if was is None:
        yield Finding("operation-added", "was added")
    elif now is None:
        yield _removal(was, "operation", comparison.graph.today)
    else:
        yield from _compare_pair(was, now, comparison)
        if comparison.sent == "request":
            yield from compare_servers(was, now)
        yield from _callbacks(was, now, comparison)


def _removal(was: Side, kind: str, today: date) -> Finding:
    deprecated = was.operation.deprecated
    if dated := removal_by_sunset(was.inherited(SUNSET), today, deprecated=deprecated):
        return Finding(f"operation-{dated.name}", dated.detail)
    return Finding(f"{kind}-removed", "was removed" + ("; it was deprecated" if deprecated else ""))


def _compare_pair(was: Side, now: Side, comparison: OperationComparison) -> Found:
    old, new = was.operation, now.operation
    if old.read_error or new.read_error:
        if not (old.read_error and new.read_error):
            side, problem = ("old", old.read_error) if old.read_error else ("new", new.read_error)
            yield Finding("operation-unreadable", f"cannot be compared; in the {side} spec: {problem}")
        return
    yield from (compare_security if comparison.sent == "request" else compare_sent_credentials)(was, now)
    promised, planned = (sunset_date(side.inherited(SUNSET)) for side in (was, now))
    if promised and planned and planned < promised:
        yield Finding("sunset-moved-earlier", f"sunset date changed from {promised} to {planned}")
    yield from comparison.compare(old, new)


def _callbacks(was: Side, now: Side, comparison: OperationComparison) -> Found:
    """Each change is one of the operation that registers the callback. A callback's own callbacks turn round again."""
    waiting, seen = [("", was, now, comparison.reversed())], set()
    for outer, old_owner, new_owner, inner in waiting:
        for old, new in matching.callbacks_of(old_owner, new_owner):
            label = outer + next(f"callback {side.name} ({side.operation.key}): " for side in (new, old) if side)
            if old is None:
                yield Finding("callback-added", "was added").within(label)
            elif new is None:
                yield _removal(old, "callback", inner.graph.today).within(label)
            else:
                if matching.callback_url(old, old_owner) != matching.callback_url(new, new_owner):
                    yield Finding("callback-url-changed", f"its URL was {old.entry.path}").within(label)
                yield from (each.within(label) for each in _compare_pair(old, new, inner))
                # By reference, a callback can contain itself.
                if (key := (id(old.node.get("callbacks")), id(new.node.get("callbacks")), inner.sent)) not in seen:
                    seen.add(key)
                    waiting.append((label, old, new, inner.reversed()))
