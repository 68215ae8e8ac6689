"""Judges a response by its status, and by what the spec promises for it."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, Protocol

from pytest_lingtest.artifacts.report import Failure
from pytest_lingtest.cases.terms import ExpectedStatus, listed_statuses, status_matches
from pytest_lingtest.run.response import Response
from pytest_lingtest.spec import model
from pytest_lingtest.spec.api import Spec
from pytest_lingtest.spec.compiling import OnUnchecked
from pytest_lingtest.spec.headers import cookie_plan, header_value
from pytest_lingtest.spec.media import bare_type, best_media, body_kind, describes_json, has_rules, is_file, is_json
from pytest_lingtest.spec.mismatch import Mismatch

NOT_JSON = "not_json"

_WITHOUT_BODY = frozenset({204, 205, 304})


class Asked(Protocol):
    """What these checks need of a step."""

    @property
    def method(self) -> str: ...

    @property
    def path(self) -> str: ...

    @property
    def expected_status(self) -> ExpectedStatus: ...


def failure_fields(wrong: Mismatch) -> dict[str, Any]:
    return {key: getattr(wrong, key) for key in ("message", "pointer", "expected", "actual", "fault")}


def check_status(expected: ExpectedStatus, status: int) -> list[Failure]:
    if status_matches(expected, status):
        return []
    check, wanted = "server_error" if status >= 500 else "status", " or ".join(map(str, listed_statuses(expected)))
    message, got = f"expected {wanted}, got {status}", str(status)
    return [Failure(check=check, message=message, expected=wanted, actual=got, fault=got)]


def check_step(
    step: Asked, operation: model.Operation | None, pages: Sequence[Response], spec: Spec, on_unchecked: OnUnchecked
) -> list[Failure]:
    """The contract's failures in a step's responses. A later page adds only the faults that are new."""
    failures = _check_page(step, operation, pages[0], spec, on_unchecked) if pages else []
    for page in pages[1:]:
        seen = {(failure.check, failure.fault) for failure in failures}
        found = _check_page(step, operation, page, spec, on_unchecked)
        failures += [failure for failure in found if (failure.check, failure.fault) not in seen]
    return failures


def unlisted_refusals(step: Asked, operation: model.Operation | None, pages: Sequence[Response]) -> set[str]:
    """A notice for each refusal that the step asked for and got, and that its operation's responses leave out."""
    if operation is None or not operation.responses:
        return set()
    refusals = (page.status for page in pages if _is_wanted_refusal(step, page.status))
    return {f"the spec does not list {status}" for status in refusals if operation.response_for(status) is None}


def _is_wanted_refusal(step: Asked, status: int) -> bool:
    """Few specs list every refusal, so one that is missing is a gap in the spec, and no fault of the response."""
    return 400 <= status < 500 and status_matches(step.expected_status, status)


def _check_page(
    step: Asked, operation: model.Operation | None, response: Response, spec: Spec, on_unchecked: OnUnchecked
) -> list[Failure]:
    """Without the failures that only repeat a wrong status."""
    status, expected = response.status, step.expected_status
    if operation is not None and operation.response_for(status) is not None:
        is_judged = status < 500 or status_matches(expected, status)
        return check_contract(operation, response, spec, on_unchecked) if is_judged else []
    if not status_matches(expected, status) or _is_wanted_refusal(step, status):
        return []
    if operation is not None:
        return check_contract(operation, response, spec, on_unchecked)
    message = f'the spec has no operation for {step.method} {step.path}; document it, or set "contract": false'
    return [Failure(check="undocumented_status", message=message, actual=str(status), fault=str(status))]


def check_contract(
    operation: model.Operation, response: Response, spec: Spec, on_unchecked: OnUnchecked = lambda _: None
) -> list[Failure]:
    """Every way in which a response differs from the spec: status, media type, headers and body."""
    if spec.wants_strict:
        spec, operation = spec.as_contract(operation)
    documented = operation.response_for(response.status)
    if documented is not None:
        if documented.read_error:
            on_unchecked(documented.read_error)
        has_body = documented.media and operation.method != "HEAD" and response.status not in _WITHOUT_BODY
        body = _body(documented.media, response, spec, on_unchecked) if has_body else ()
        return [*(_headers(documented, response, spec, on_unchecked) if documented.headers else ()), *body]
    if not operation.responses:
        if operation.read_error:
            on_unchecked(operation.read_error)
        return []
    listed, status = ", ".join(operation.responses), str(response.status)
    message = f"the spec does not list {status} for {operation.key}"
    return [Failure(check="undocumented_status", message=message, expected=listed, actual=status, fault=status)]


def _headers(
    documented: model.Response, response: Response, spec: Spec, on_unchecked: OnUnchecked
) -> Iterator[Failure]:
    for header in documented.headers:
        name, text = header.name, response.headers.get(header.name)
        if text is None:
            if header.required:
                message, fault = f"required header {name} is missing", f"{name} missing"
                yield Failure(check="header", message=message, expected="present", actual="missing", fault=fault)
            continue
        if name.lower() == "set-cookie":
            found = _cookie_mismatches(header, response, spec, on_unchecked)
        else:
            value = header_value(text, header, spec.schemas)
            found = spec.schemas.mismatches(header.schema, value, "response", on_unchecked)
        for wrong in found:
            message, fault = f"{name}: {wrong.message}", f"{name} invalid"
            yield Failure(check="header", message=message, expected=wrong.expected, actual=wrong.actual, fault=fault)


def _cookie_mismatches(
    header: model.Parameter, response: Response, spec: Spec, on_unchecked: OnUnchecked
) -> list[Mismatch]:
    from pytest_lingtest.run.checks.cookies import cookie_faults

    faults = partial(spec.schemas.mismatches, header.schema, direction="response", on_unchecked=on_unchecked)
    return cookie_faults(response.headers.get_list(header.name), cookie_plan(header, spec.schemas), faults)


def _body(
    offered: Sequence[model.Media], response: Response, spec: Spec, on_unchecked: OnUnchecked
) -> Iterator[Failure]:
    label = response.content_type
    media = best_media(offered, label)
    # An empty file or text needs no Content-Type.
    is_empty_file = not label and not response.content and not all(is_json(one.media_type) for one in offered)
    if media is None and not is_empty_file:
        listed, got = " or ".join(one.media_type for one in offered), bare_type(label) or "none"
        message = f"expected {listed}, got {got}"
        yield Failure(check="content_type", message=message, expected=listed, actual=got, fault=got)
    candidates = [media] if media else sorted(offered, key=lambda one: not is_json(one.media_type))
    described, kind = _first_json(candidates, spec), body_kind(label)
    is_labelled_json = media is not None and kind == "json"
    # Under another label only an object or an array counts as JSON: any text may look like a number.
    may_be_json = kind in ("json", "other") or (kind == "xml" and media is None)
    if described and (is_labelled_json or (may_be_json and isinstance(response.json, dict | list))):
        if problem := response.json_problem():
            found = [Failure(check="body", message=problem, pointer="", fault=NOT_JSON)]
        else:
            wrong = spec.schemas.mismatches(described.schema, response.json, "response", on_unchecked)
            found = [Failure(check="body", **failure_fields(one)) for one in wrong] if wrong else []
        if found and not is_file(described, spec.schemas):
            yield from found
    elif media or is_empty_file:
        from pytest_lingtest.run.checks.planned import check_other_body  # Most APIs never need its XML parser.

        others = [one for one in candidates if body_kind(one.media_type) != "json"]
        yield from check_other_body(others or candidates, response, spec, on_unchecked)
    elif any(has_rules(one, spec.schemas) for one in candidates):
        on_unchecked(f"a body came as {bare_type(label) or 'no media type'}, which cannot be read by its schema")


def _first_json(candidates: Sequence[model.Media], spec: Spec) -> model.Media | None:
    for media in candidates:
        if describes_json(media, spec.schemas):
            return media
    return None
