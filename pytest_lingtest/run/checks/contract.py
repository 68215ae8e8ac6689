"""Judges a response by its status, and by what the spec promises for it."""

from collections.abc import Iterator

from pytest_lingtest.artifacts.report import Failure
from pytest_lingtest.cases.steps import ExpectedStatus, Step, listed_statuses, status_matches
from pytest_lingtest.run.response import Response
from pytest_lingtest.spec import model
from pytest_lingtest.spec.api import Spec
from pytest_lingtest.spec.headers import header_value
from pytest_lingtest.spec.media import bare_type, best_media, describes_json, is_json

# Refusals that HTTP itself defines. Few specs list them all, so a case that asks for one may get it.
_REFUSALS = frozenset({400, 401, 403, 404, 405, 409, 422})
_WITHOUT_BODY = frozenset({204, 205, 304})


def check_status(expected: ExpectedStatus, status: int) -> list[Failure]:
    if status_matches(expected, status):
        return []
    check, wanted = "server_error" if status >= 500 else "status", " or ".join(map(str, listed_statuses(expected)))
    return [Failure(check=check, message=f"expected {wanted}, got {status}", expected=wanted, actual=str(status))]


def check_step(step: Step, operation: model.Operation | None, response: Response, spec: Spec) -> list[Failure]:
    """The contract's failures, without those that only repeat a wrong status."""
    status, as_expected = response.status, status_matches(step.expected_status, response.status)
    if operation is not None and operation.response_for(status) is not None:
        return check_contract(operation, response, spec) if as_expected or status < 500 else []
    if not as_expected or status in _REFUSALS:
        return []
    if operation is not None:
        return check_contract(operation, response, spec)
    message = f'the spec has no operation for {step.method} {step.path}; document it, or set "contract": false'
    return [Failure(check="undocumented_status", message=message, actual=str(status))]


def check_contract(operation: model.Operation, response: Response, spec: Spec) -> list[Failure]:
    """Every way in which a response differs from the spec: status, media type, headers and body."""
    documented = operation.response_for(response.status)
    if documented is not None:
        return [*_headers(documented, response, spec), *_body(operation, documented, response, spec)]
    if not operation.responses or operation.read_error:
        return []
    listed, status = ", ".join(operation.responses), str(response.status)
    message = f"the spec does not list {status} for {operation.key}"
    return [Failure(check="undocumented_status", message=message, expected=listed, actual=status)]


def _headers(documented: model.Response, response: Response, spec: Spec) -> Iterator[Failure]:
    for header in documented.headers:
        name, text = header.name, response.headers.get(header.name)
        if text is None:
            if header.required:
                message = f"required header {name} is missing"
                yield Failure(check="header", message=message, expected="present", actual="missing")
            continue
        for wrong in spec.schemas.mismatches(header.schema, header_value(text, header, spec.schemas), "response"):
            message = f"{name}: {wrong.message}"
            yield Failure(check="header", message=message, expected=wrong.expected, actual=wrong.actual)


def _body(operation: model.Operation, documented: model.Response, response: Response, spec: Spec) -> Iterator[Failure]:
    if not documented.media or operation.method == "HEAD" or response.status in _WITHOUT_BODY:
        return
    content_type = response.content_type
    if not content_type and not response.content and not all(is_json(one.media_type) for one in documented.media):
        return  # an empty file or text needs no Content-Type
    media = best_media(documented.media, content_type)
    if media is None:
        listed, got = " or ".join(one.media_type for one in documented.media), bare_type(content_type) or "none"
        yield Failure(check="content_type", message=f"expected {listed}, got {got}", expected=listed, actual=got)
    elif is_json(content_type) and describes_json(media, spec.schemas):
        if problem := response.json_problem():
            yield Failure(check="body", message=problem, pointer="")
            return
        for wrong in spec.schemas.mismatches(media.schema, response.json, "response"):
            yield Failure(
                check="body", message=wrong.message, pointer=wrong.pointer, expected=wrong.expected, actual=wrong.actual
            )
