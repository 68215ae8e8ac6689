"""Whether a repair made the tests weaker.

A model that refines tests against a faulty service learns to expect the fault. So every assertion of the earlier
file must remain, as strict and as unconditional, unless the spec shows that it was wrong. A repair also may not avoid
a failure by changing a valid request.
"""

import ast
import contextlib
import glob
import operator
import re
from collections.abc import Collection, Iterator, Sequence
from fnmatch import fnmatchcase

from pytest_lingtest.agent.assertions import UNKNOWN, Assertion, ParsedTest, mentions_response, read_tests
from pytest_lingtest.agent.spec_checks import SpecChecker, asserted_statuses, documents, field_at, literal
from pytest_lingtest.agent.static import cannot_fail, checks_response, expects_server_error
from pytest_lingtest.agent.syntax import parse, parses, tests_in
from pytest_lingtest.spec.api import Spec

_TIGHTER = {ast.Gt: operator.ge, ast.GtE: operator.ge, ast.Lt: operator.le, ast.LtE: operator.le}


def parse_tests(code: str, spec: Spec) -> dict[str, ParsedTest]:
    def locate(method: str, path: str) -> str | None:
        operation = spec.called(method, path)
        return operation.key if operation else None

    return read_tests(parse(code), locate)


def weakenings(
    before: str, after: str, spec: Spec, *, frozen: Sequence[str] = (), valid_requests: Collection[tuple[str, str]] = ()
) -> list[str]:
    """How `after`, which must parse, is weaker than `before`.

    The `frozen` tests show a bug and may not change. `valid_requests` holds (failed test, operation) pairs whose
    requests did not cause the failure.
    """
    if not parses(before):
        return list(_lost_lines(before, after))
    earlier, later = parse_tests(before, spec), parse_tests(after, spec)
    old_tests, new_tests = (dict(tests_in(parse(code))) for code in (before, after))
    problems = []
    for name, test in earlier.items():
        if name not in later:
            if any(map(_must_be_kept, test.assertions)):
                problems.append(f"{name} was removed or renamed")
        elif name in frozen and ast.dump(old_tests[name]) != ast.dump(new_tests[name]):
            problems.append(f"{name} shows a suspected bug in the API, so it must stay exactly as it was")
        else:
            problems += [f"{name}: {problem}" for problem in _losses(test, later[name], spec)]
            problems += sorted(
                f"{name}: nothing shows its request to {lost.operation} to be wrong, so {lost.name} must stay as it was"
                for lost in test.sent - later[name].sent
                if (name, lost.operation) in valid_requests and UNKNOWN not in lost.value
            )
    return problems


def _must_be_kept(assertion: Assertion) -> bool:
    """False for an assertion that the static checks reject, since a repair has to remove it."""
    statuses = asserted_statuses(assertion.condition)
    # A list of statuses can be narrowed to those below 500; any other 5xx assertion can only be rewritten.
    must_go = min(statuses.codes) >= 500 if statuses else expects_server_error(assertion)
    return checks_response(assertion) and not cannot_fail(assertion) and not must_go


def _losses(before: ParsedTest, after: ParsedTest, spec: Spec) -> Iterator[str]:
    if after.runs < before.runs:
        yield f"it ran with {before.runs} sets of parameters and now runs with {after.runs}"
    checker = SpecChecker(spec, before.assertions)
    unused = list(after.assertions)
    for old in filter(_must_be_kept, before.assertions):
        candidates = [new for new in unused if all(any(_matches(a, b) for a in old.guards) for b in new.guards)]
        kept = next((new for new in candidates if _implies(new, old) or _both_echo(new, after, old, before)), None)
        kept = kept or next((new for new in candidates if _corrects(new, old, checker, spec)), None)
        if kept:
            unused.remove(kept)  # two requests to one operation look alike, so match each assertion only once
        elif not checker.wrong_field(old):
            yield f"`{old.text}` was dropped, loosened or made conditional, and the spec does not show it to be wrong"


def _matches(old: ast.expr | str, new: ast.expr | str) -> bool:
    """Whether the two are the same code, where an `UNKNOWN` in the old one stands for anything."""
    old_text, new_text = (side if isinstance(side, str) else ast.unparse(side) for side in (old, new))
    return fnmatchcase(new_text, glob.escape(old_text).replace(UNKNOWN, "*"))


def _sides(assertion: Assertion) -> tuple[ast.expr, type[ast.cmpop] | None, ast.expr]:
    match assertion.condition:
        case ast.Compare(left=left, ops=[ast.Eq()], comparators=[right]) if not mentions_response(left):
            return (left, ast.Eq, right) if UNKNOWN in ast.dump(left) else (right, ast.Eq, left)
        case ast.Compare(left=left, ops=[comparison], comparators=[right]):
            return left, type(comparison), right
    return assertion.condition, None, ast.Constant(None)


def _implies(new: Assertion, old: Assertion) -> bool:
    """Whether the old assertion holds whenever the new one does."""
    (actual, comparison, expected), (old_actual, old_comparison, old_expected) = _sides(new), _sides(old)
    if not _matches(old_actual, actual):
        return False
    if comparison is old_comparison and _matches(old_expected, expected):
        return True
    value, old_value = literal(expected), literal(old_expected)
    if old_comparison is ast.In and isinstance(old_value, list) and comparison in (ast.In, ast.Eq):
        items = value if comparison is ast.In and isinstance(value, list) else [value]
        return all(item in old_value for item in items)
    numbers = isinstance(value, int | float) and isinstance(old_value, int | float)
    tighter = _TIGHTER.get(comparison) if numbers and comparison is old_comparison else None  # type: ignore[arg-type]
    return bool(tighter and tighter(value, old_value))


def _both_echo(new: Assertion, after: ParsedTest, old: Assertion, before: ParsedTest) -> bool:
    """Whether both say that a field comes back as it was sent, so a repair may change the sent value."""

    def echoes(assertion: Assertion, test: ParsedTest) -> bool:
        actual, comparison, expected = _sides(assertion)
        found = field_at(actual)
        key = repr(found.path[-1]) if found and found.path else None
        sent = {(given.name, given.value) for given in test.sent}
        return comparison is ast.Eq and (key, ast.unparse(expected)) in sent

    return echoes(old, before) and echoes(new, after) and _matches(_sides(old)[0], _sides(new)[0])


def _corrects(new: Assertion, old: Assertion, checker: SpecChecker, spec: Spec) -> bool:
    """Whether the old assertion expected what the spec rules out, and the new one expects what it allows."""
    if not _matches(_sides(old)[0], _sides(new)[0]):
        return False
    statuses, old_statuses = asserted_statuses(new.condition), asserted_statuses(old.condition)
    if statuses and old_statuses and (operation := spec.operation(statuses.operation or "")):
        classes = {code // 100 for code in old_statuses.codes}
        was_wrong = not any(documents(operation, code) for code in old_statuses.codes)
        return was_wrong and all(documents(operation, code) and code // 100 in classes for code in statuses.codes)
    return bool(checker.wrong_value(old)) and _sides(new)[1] is ast.Eq and not checker.wrong_value(new)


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
