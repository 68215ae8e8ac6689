"""The text of one failure, as pytest, the CLI and JUnit show it."""

from collections.abc import Iterator, Sequence

from pytest_lingtest.artifacts.report import Exchange, Failure, Message, TestResult
from pytest_lingtest.report.bodies import body_lines
from pytest_lingtest.report.snapshots import REMEDY, change_of
from pytest_lingtest.report.text import duration, one_line, printable, requirement_of, status_line
from pytest_lingtest.text.pointers import without_indexes
from pytest_lingtest.text.wording import counted

_MAX_FAILURES = 10
# Headers that every exchange has. They are shown only when a broken check names them.
_ROUTINE_HEADERS = frozenset(
    {"accept-encoding", "cache-control", "connection", "content-length", "date", "host", "keep-alive", "server"}
    | {"transfer-encoding", "user-agent", "vary", "x-content-type-options", "x-frame-options"}
)


def headline(result: TestResult) -> str:
    """Why the case failed or errored, in one line."""
    if result.status == "error" or not result.failures:
        return one_line(result.error or result.reason or result.status, 300)
    others = len(result.failures) - 1
    return statement(result.failures[0]) + (f" (and {others} more)" if others else "")


def describe(result: TestResult) -> str:
    """What broke, where the case is, what was sent and answered, and how to send it again."""
    deciding = deciding_exchanges(result)
    blocks = [[headline(result)], list(_case(result)), list(describe_checks(result))]
    blocks.append(list(_earlier(result, deciding)))
    blocks += [[describe_exchange(exchange, result)] for exchange in deciding]
    return "\n\n".join("\n".join(block) for block in blocks if block)


def describe_exchange(exchange: Exchange, result: TestResult) -> str:
    again = ["", "Send it again:", f"  {printable(exchange.curl)}"] if exchange.curl else []
    return "\n".join([*_exchange(exchange, result), *again])


def deciding_exchanges(result: TestResult) -> list[Exchange]:
    """The last exchange of each step that broke a check, and the one at which an error stopped the case."""
    sent = [exchange for exchange in result.exchanges if exchange.role != "cleanup"]
    broken = {failure.step for failure in result.failures}
    deciding = list({each.step: each for each in sent if each.role == "step" and each.step in broken}.values())
    if sent and (not deciding or (result.status == "error" and deciding[-1] is not sent[-1])):
        deciding.append(sent[-1])
    return deciding


def role_of(exchange: Exchange) -> str:
    """Such as "step 2" or "resource project"."""
    return f"step {exchange.step + 1}" if exchange.role == "step" else f"{exchange.role} {exchange.name or ''}".strip()


def notes_on(exchange: Exchange, result: TestResult, *, in_full: bool = False) -> dict[str, str]:
    """A remark for each place in this response's body where a check broke. Unless `in_full`, one of those alike."""
    failures = [failure for failure in result.failures if exchange.role == "step" and failure.step == exchange.step]
    shown = failures if in_full else [group[0] for group in _grouped(failures)[:_MAX_FAILURES]]
    return {one.pointer or "": _note(one) for one in reversed(shown) if _has_place(one)}


def statement(failure: Failure) -> str:
    return f"{_check_label(failure)}: {one_line(message_of(failure), 300)}"


def message_of(failure: Failure) -> str:
    """Its message, for where its pointer is shown too."""
    return change_of(failure).detail if failure.check == "snapshot" and failure.pointer else failure.message


def is_said_by_its_values(failure: Failure) -> bool:
    """Whether its message adds nothing to its pointer, `expected` and `actual`."""
    values = f" {failure.expected}, got {failure.actual}"
    return message_of(failure) in (f"expected{values}", f"recorded{values}")


def _check_label(failure: Failure) -> str:
    return one_line(f"{failure.check} at {failure.pointer or 'the root'}" if _has_place(failure) else failure.check)


def _has_place(failure: Failure) -> bool:
    """The empty pointer is the whole body, which is worth pointing at only if it was a value to compare."""
    return bool(failure.pointer) or (failure.pointer == "" and failure.expected is not None)


def _case(result: TestResult) -> Iterator[str]:
    place = ":".join(str(part) for part in (result.file, result.line) if part)
    title = f" ({one_line(result.title)})" if result.title else ""
    yield printable(f"{place}: {result.case_id}" if place else f"Case {result.case_id}") + title
    facts = {
        "operation": result.operation,
        "requirement": requirement_of(result),
        "known failure": result.reason,
        "retried": counted(result.retries, "time") if result.retries else None,
    }
    yield from (f"  {name}: {one_line(fact, 300)}" for name, fact in facts.items() if fact)


def describe_checks(result: TestResult) -> Iterator[str]:
    several_steps = any(each.step for each in result.exchanges) or any(each.step for each in result.failures)
    alike = _grouped(result.failures)
    for first, *others in alike[:_MAX_FAILURES]:
        step = f"step {first.step + 1}, " if several_steps else ""
        # The message is left out where the headline, or the two lines below, already say it.
        is_redundant = len(result.failures) == 1 or is_said_by_its_values(first)
        is_redundant = is_redundant and result.status != "error" and first.expected is not None
        yield f"  x {step}{_check_label(first) if is_redundant else statement(first)}"
        if first.expected is not None:
            yield f"      {'recorded' if first.check == 'snapshot' else 'expected'}: {one_line(first.expected, 300)}"
        if first.actual is not None:
            yield f"      actual:   {one_line(first.actual, 300)}"
        if others:
            yield f"      likewise in {counted(len(others), 'more item')}"
    if len(alike) > _MAX_FAILURES:
        yield f"  ... and {counted(len(alike) - _MAX_FAILURES, 'more check')}; the JSON report lists all"
    is_snapshot_alone = all(failure.check == "snapshot" for failure in result.failures)  # else it cannot be updated
    if is_snapshot_alone and any(failure.expected is not None for failure in result.failures):
        yield f"  {REMEDY}"
    # `error` often only repeats the headline or the failures.
    error = result.error or ""
    if error != headline(result) and not (result.failures and result.failures[0].message[:200] in error):
        yield from (f"  | {printable(line)}" for line in error.splitlines()[:40])


def _grouped(failures: Sequence[Failure]) -> list[list[Failure]]:
    """Groups the same fault in several items of an array, so that it is shown once."""
    groups: dict[object, list[Failure]] = {}
    for failure in failures:
        place = without_indexes(failure.pointer or "")
        what = failure.expected if failure.expected and "*" in place else (failure.message, failure.expected)
        groups.setdefault((failure.step, failure.check, place, what), []).append(failure)
    return list(groups.values())


def _earlier(result: TestResult, deciding: Sequence[Exchange]) -> Iterator[str]:
    others = [each for each in result.exchanges if each.role != "cleanup" and not any(each is one for one in deciding)]
    if others:
        yield "Also sent:"
    if len(others) > _MAX_FAILURES:
        yield f"  ... {counted(len(others) - _MAX_FAILURES, 'earlier request')}"
    for exchange in others[-_MAX_FAILURES:]:
        request = one_line(f"{role_of(exchange)}: {exchange.method} {exchange.url}")
        yield f"  {request} -> {exchange.status or 'no response'}"


def _exchange(exchange: Exchange, result: TestResult) -> Iterator[str]:
    if exchange.role != "step" or exchange.step:
        yield f"In {printable(role_of(exchange))}:"
    yield f"> {printable(f'{exchange.method} {exchange.url}')}"
    yield from (f"> {line}" for line in (*_headers(exchange.request), *body_lines(exchange.request)))
    yield ""
    if exchange.status is None:
        yield "< no response"
        return
    yield f"< {status_line(exchange.status)} ({duration(exchange.duration_ms)})"
    if exchange.response:
        mentioned = " ".join(failure.message for failure in result.failures).lower()
        lines = (*_headers(exchange.response, mentioned), *body_lines(exchange.response, notes_on(exchange, result)))
        yield from (f"< {line}" for line in lines)


def _note(failure: Failure) -> str:
    if failure.check == "snapshot":
        return one_line(change_of(failure).note, 80)
    is_plain = failure.expected in (None, "present", "absent")
    return one_line(failure.message if is_plain else f"expected {failure.expected}", 80)


def _headers(message: Message, mentioned: str = "") -> Iterator[str]:
    for name, value in message.headers.items():
        routine = name.lower() in _ROUTINE_HEADERS or (name.lower(), value) == ("accept", "*/*")
        if not routine or name.lower() in mentioned:
            yield one_line(f"{name}: {value}")
