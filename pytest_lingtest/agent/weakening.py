"""Whether a repair made the tests weaker.

A model that refines tests against a faulty service learns to expect the fault. So every claim of the earlier file
must still be made, as strictly and as unconditionally, unless the spec shows that it was wrong. Nor may a failure be
dodged by asking the API something easier.
"""

import ast
import contextlib
import operator
import re
from collections.abc import Collection, Iterator, Sequence

from pytest_lingtest.agent.claims import UNKNOWN, Claim, Claims, mentions_response, read_claims
from pytest_lingtest.agent.promises import Promises, claimed_statuses, documents, field_at, literal
from pytest_lingtest.agent.static import cannot_fail, expects_server_error, is_real
from pytest_lingtest.agent.syntax import parse, parses, tests_in
from pytest_lingtest.spec.api import Spec

_TIGHTER = {ast.Gt: operator.ge, ast.GtE: operator.ge, ast.Lt: operator.le, ast.LtE: operator.le}


def claims_of(code: str, spec: Spec) -> dict[str, Claims]:
    def locate(method: str, path: str) -> str | None:
        operation = spec.called(method, path)
        return operation.key if operation else None

    return read_claims(parse(code), locate)


def weakenings(
    before: str, after: str, spec: Spec, *, frozen: Sequence[str] = (), sound: Collection[tuple[str, str]] = ()
) -> list[str]:
    """How `after`, which must parse, is weaker than `before`.

    The `frozen` tests show a bug and may not change. `sound` pairs a failed test with each operation to which its
    requests were not at fault.
    """
    if not parses(before):
        return list(_lost_lines(before, after))
    earlier, later = claims_of(before, spec), claims_of(after, spec)
    old_tests, new_tests = (dict(tests_in(parse(code))) for code in (before, after))
    problems = []
    for name, claims in earlier.items():
        if name not in later:
            if any(map(_counts, claims.claims)):
                problems.append(f"{name} was removed or renamed")
        elif name in frozen and ast.dump(old_tests[name]) != ast.dump(new_tests[name]):
            problems.append(f"{name} shows a suspected bug in the API, so it must stay exactly as it was")
        else:
            problems += [f"{name}: {problem}" for problem in _losses(claims, later[name], spec)]
            problems += sorted(
                f"{name}: nothing shows its request to {lost.operation} to be wrong, so {lost.name} must stay as it was"
                for lost in claims.sent - later[name].sent
                if (name, lost.operation) in sound and UNKNOWN not in lost.value
            )
    return problems


def _counts(claim: Claim) -> bool:
    """Whether a claim is worth keeping. The static checks themselves ask for the others to go."""
    statuses = claimed_statuses(claim.condition)
    # A list of statuses can be narrowed to those below 500; any other claim of a 5xx can only be rewritten.
    must_go = min(statuses.codes) >= 500 if statuses else expects_server_error(claim)
    return is_real(claim) and not cannot_fail(claim) and not must_go


def _losses(before: Claims, after: Claims, spec: Spec) -> Iterator[str]:
    if after.runs < before.runs:
        yield f"it ran with {before.runs} sets of parameters and now runs with {after.runs}"
    promises = Promises(spec, before.claims)
    unused = list(after.claims)
    for old in filter(_counts, before.claims):
        candidates = [new for new in unused if all(any(_fits(a, b) for a in old.guards) for b in new.guards)]
        kept = next((new for new in candidates if _implies(new, old) or _both_echo(new, after, old, before)), None)
        kept = kept or next((new for new in candidates if _corrects(new, old, promises, spec)), None)
        if kept:
            unused.remove(kept)  # two requests to one operation read alike, so each claim answers for one only
        elif not promises.wrong_field(old):
            yield f"`{old.text}` was dropped, loosened or made conditional, and the spec does not show it to be wrong"


def _fits(old: ast.expr | str, new: ast.expr | str) -> bool:
    old_text, new_text = (side if isinstance(side, str) else ast.unparse(side) for side in (old, new))
    first, *rest = old_text.split(UNKNOWN)
    if not rest:
        return old_text == new_text
    if not new_text.startswith(first) or not new_text.endswith(rest[-1]):
        return False
    remaining = new_text[len(first) :]
    for piece in rest:
        _, found, remaining = remaining.partition(piece) if piece else ("", "-", remaining)
        if not found:
            return False
    return True


def _sides(claim: Claim) -> tuple[ast.expr, type[ast.cmpop] | None, ast.expr]:
    match claim.condition:
        case ast.Compare(left=left, ops=[ast.Eq()], comparators=[right]) if not mentions_response(left):
            return (left, ast.Eq, right) if UNKNOWN in ast.dump(left) else (right, ast.Eq, left)
        case ast.Compare(left=left, ops=[comparison], comparators=[right]):
            return left, type(comparison), right
    return claim.condition, None, ast.Constant(None)


def _implies(new: Claim, old: Claim) -> bool:
    """Whether the old claim holds whenever the new one does."""
    (subject, comparison, expected), (old_subject, old_comparison, old_expected) = _sides(new), _sides(old)
    if not _fits(old_subject, subject):
        return False
    if comparison is old_comparison and _fits(old_expected, expected):
        return True
    value, old_value = literal(expected), literal(old_expected)
    if old_comparison is ast.In and isinstance(old_value, list) and comparison in (ast.In, ast.Eq):
        return all(
            item in old_value for item in (value if comparison is ast.In and isinstance(value, list) else [value])
        )
    numbers = isinstance(value, int | float) and isinstance(old_value, int | float)
    tighter = _TIGHTER.get(comparison) if numbers and comparison is old_comparison else None  # type: ignore[arg-type]
    return bool(tighter and tighter(value, old_value))


def _both_echo(new: Claim, after: Claims, old: Claim, before: Claims) -> bool:
    """Whether both say that a field comes back as it was sent, which lets a repair mend the value in the request."""

    def echoes(claim: Claim, test: Claims) -> bool:
        subject, comparison, expected = _sides(claim)
        found = field_at(subject)
        key = repr(found.path[-1]) if found and found.path else None
        sent = {(given.name, given.value) for given in test.sent}
        return comparison is ast.Eq and (key, ast.unparse(expected)) in sent

    return echoes(old, before) and echoes(new, after) and _fits(_sides(old)[0], _sides(new)[0])


def _corrects(new: Claim, old: Claim, promises: Promises, spec: Spec) -> bool:
    """Whether the old claim expected what the spec rules out, and the new one expects what it allows."""
    if not _fits(_sides(old)[0], _sides(new)[0]):
        return False
    statuses, old_statuses = claimed_statuses(new.condition), claimed_statuses(old.condition)
    if statuses and old_statuses and (operation := spec.operation(statuses.operation or "")):
        classes = {code // 100 for code in old_statuses.codes}
        was_wrong = not any(documents(operation, code) for code in old_statuses.codes)
        return was_wrong and all(documents(operation, code) and code // 100 in classes for code in statuses.codes)
    return bool(promises.wrong_value(old)) and _sides(new)[1] is ast.Eq and not promises.wrong_value(new)


def _lost_lines(before: str, after: str) -> Iterator[str]:
    """For code that does not parse: each assertion that can be read alone must still be there."""
    kept = [ast.unparse(node.test) for node in ast.walk(parse(after)) if isinstance(node, ast.Assert)]
    lines = re.findall(r"^\s*(assert\b.*)$", before, re.MULTILINE)
    if len(kept) < len(lines):
        yield f"there were {len(lines)} assertions and now there are {len(kept)}"
    for line in lines:
        with contextlib.suppress(SyntaxError):
            statement = parse(line).body[0]
            if isinstance(statement, ast.Assert) and ast.unparse(statement.test) not in kept:
                yield f"`{line}` was dropped or changed; mend the syntax alone"
