"""A case as a test function, and a resource as a yield fixture."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from pytest_lingtest.cases.format import Entry, Resource, TestCase, known_failure
from pytest_lingtest.cases.lineage import direct_needs, needs_of, references
from pytest_lingtest.cases.steps import Step, status_matches
from pytest_lingtest.export.checks import assertion_lines, capture, status_condition
from pytest_lingtest.export.sending import request
from pytest_lingtest.export.source import INDENT, Code, call, constant, docstring, lines, mapping, quoted
from pytest_lingtest.export.values import NotExportable, Scope

Violations = Callable[[Step, Scope], Code | None]
"""The call that checks a step's response against the spec, if it is to be checked."""

_GIVEN = ("api", "contract", "variables", "undo_later", "request")


@dataclass
class _Body:
    """Writes the statements of one function. `holder` names the dict in which a resource keeps its values."""

    scope: Scope
    holder: str | None = None
    frozen: set[str] = field(default_factory=set)

    def assign(self, name: str, value: Code, depth: int) -> list[str]:
        """A test's values are variables. One that an earlier cleanup reads is not assigned again."""
        if self.holder:
            self.scope.own[name] = f"{self.holder}[{quoted(name)}]"
        elif name not in self.scope.own or name in self.frozen:
            self.scope.own[name] = self.scope.names.new(
                f"new_{name}" if name.lower() in self.scope.names.taken else name
            )
            self.frozen.discard(name)
        return lines((f"{self.scope.own[name]} = ", value), depth)

    def send(self, step: Step, wanted: set[str], *, strict: bool) -> Iterator[str]:
        """Up to the captures. If `strict`, a step that polls is judged in its loop."""
        if step.cleanup:
            self.frozen = set(self.scope.own)
        for name, value in step.let.items():
            if name in wanted:
                yield from self.assign(name, self.scope.value(value), 1)
        depth = 3 if step.poll else 1
        if step.poll:
            times = {"timeout_s": constant(step.poll.timeout_s), "every_s": constant(step.poll.every_s)}
            yield from lines(
                ("for attempt in ", call("polling", **times, **{} if strict else {"strict": "False"}), ":"), 1
            )
            yield f"{INDENT * 2}with attempt:"
        yield from lines(("response = ", request(step, self.scope)), depth)
        for name, source in step.capture.items():
            if name in wanted or _can_succeed(step):
                yield from self.assign(name, capture(source, self.scope), depth)
        if step.poll:
            yield from self.expectations(step, depth, recorded=False)

    def expectations(self, step: Step, depth: int, *, recorded: bool) -> Iterator[str]:
        """If `recorded`, a failure is noted by its check's name and the test goes on."""
        inner = depth + recorded
        condition = status_condition(step.expected_status)
        status = lines(("assert ", condition, ", response.text"), inner)
        checks = {"known.status(response)": status if len(status) == 1 else lines(("assert ", condition), inner)}
        if _can_succeed(step):
            excuse = "response.is_error or " if _can_be_refused(step) else ""
            values = [self.scope.own[name] for name in step.capture]
            checks['known.check("capture")'] = [
                f"{INDENT * inner}assert {excuse}{value} is not MISSING" for value in values
            ]
        for index, assertion in enumerate(step.assertions):
            checks[f'known.check("assertion[{index}]")'] = list(assertion_lines(assertion, self.scope, inner))
        for guard, statements in checks.items():
            yield from [f"{INDENT * depth}with {guard}:"] if recorded and statements else []
            yield from statements

    def undo(self, step: Step, function: str, depth: int) -> list[str]:
        cleanup, own = step.cleanup, dict(self.scope.own)
        if cleanup is None:
            return []
        statements = [
            line for name, value in cleanup.let.items() for line in self.assign(name, self.scope.value(value), depth)
        ]
        sending = request(cleanup, self.scope, step.auth if step.auth and step.auth != "invalid" else None)
        when = {"when": status_condition(cleanup.after_status)} if cleanup.after_status else {}
        self.scope.own |= own
        return statements + lines(call(function, "response", ("lambda: ", sending), **when), depth)

    def function(self, name: str, title: str, statements: Iterable[str], needs: Sequence[str]) -> list[str]:
        written = list(statements)
        parameters = [*(given for given in _GIVEN if given in self.scope.used), *needs]
        return [
            *lines((call(f"def {name}", *parameters), ":")),
            *([INDENT + docstring(title)] if title.strip() else []),
            *([f"{INDENT}{self.scope.unique} = unique()"] if self.scope.unique else []),
            *written,
        ]


def _statuses(step: Step) -> list[int]:
    return [status for status in range(100, 600) if status_matches(step.expected_status, status)]


def _can_succeed(step: Step) -> bool:
    return bool(step.capture) and min(_statuses(step)) < 400


def _can_be_refused(step: Step) -> bool:
    return bool(step.capture) and max(_statuses(step)) >= 400


def _require_approval(entry: Entry) -> None:
    if entry.lacks_approval:
        raise NotExportable("a model wrote it, and it is not approved as it now stands")


def write_fixture(name: str, resource: Resource, scope: Scope, *, shared: bool) -> list[str]:
    _require_approval(resource)
    fixture = scope.fixtures[name]
    body = _Body(scope, holder=scope.names.new("made"))

    def statements() -> Iterator[str]:
        values = {*resource.let, *resource.capture}
        yield from lines((f"{body.holder} = ", mapping(())), 1) if values else ()
        strict = resource.poll is not None and resource.cleanup is None
        yield from body.send(resource, values, strict=strict)
        depth = 2 if resource.cleanup else 1
        yield from [f"{INDENT}try:"] if resource.cleanup else []
        yield from () if strict else body.expectations(resource, depth, recorded=False)
        yield f"{INDENT * depth}{'yield' if resource.cleanup else 'return'} {body.holder if values else 'response'}"
        if resource.cleanup:
            yield f"{INDENT}finally:"
            yield from body.undo(resource, "api.undo", 2)

    needs = [scope.fixtures[need] for need in direct_needs(resource, name)]
    return [
        '@pytest.fixture(scope="session")' if shared else "@pytest.fixture",
        *body.function(fixture, "", statements(), needs),
    ]


def write_test(name: str, case: TestCase, scope: Scope, violations: Violations) -> list[str]:
    _require_approval(case)
    known = known_failure(case)
    body = _Body(scope)
    wanted = {found.name for found in references(case) if found.owner == "this"}
    first = needs_of(case)

    def statements() -> Iterator[str]:
        if known:
            yield from lines(("known = ", call("KnownFailure", *map(constant, [known.reason, *known.checks]))), 1)
        made = set(first)
        for index, step in enumerate(case.steps):
            if index:
                yield from [f"{INDENT}known.settle_if_stuck()", ""] if known else [""]
                yield from _made_late([need for need in direct_needs(step) if need not in made], scope)
                made |= set(direct_needs(step))
            strict = step.poll is not None and step.cleanup is None and not known
            yield from body.send(step, wanted, strict=strict)
            yield from body.undo(step, scope.use("undo_later"), 1) if step.cleanup else ()
            yield from () if strict else body.expectations(step, 1, recorded=bool(known))
            if check := violations(step, scope):
                yield from lines(call("known.contract", check) if known else ("assert not ", check), 1)
        yield from [f"{INDENT}known.settle()"] if known else []

    return [*_skip_mark(case), *body.function(name, case.title, statements(), [scope.fixtures[need] for need in first])]


def _made_late(needs: Sequence[str], scope: Scope) -> Iterator[str]:
    """The earlier steps must not see these resources, so they are not the test's arguments."""
    for fixture in (scope.fixtures[need] for need in needs):
        yield from lines((f"{fixture} = ", call(f"{scope.use('request')}.getfixturevalue", quoted(fixture))), 1)


def _skip_mark(case: TestCase) -> list[str]:
    return lines(call("@pytest.mark.skip", reason=quoted(case.skip))) if case.skip else []


def write_refusal(name: str, reason: str, case: TestCase | None = None) -> list[str]:
    """In place of what cannot be exported, so that its absence is red and not silent."""
    marks = _skip_mark(case) if case else ["@pytest.fixture"]
    return [*marks, f"def {name}():", *lines(call("pytest.fail", quoted(f"not exported: {reason}")), 1)]
