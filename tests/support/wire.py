"""The bytes of the request that a spec's one operation gets."""

from email.message import EmailMessage
from email.parser import BytesParser
from email.policy import HTTP
from typing import Any

from pytest_lingtest.cases.steps import Step
from pytest_lingtest.request.fill import Filler
from pytest_lingtest.request.render import read, render
from pytest_lingtest.run.request import Request, build_request
from pytest_lingtest.spec.api import Spec
from tests.support.small_specs import spec_with

TEXT, WHOLE, FILE = {"type": "string"}, {"type": "integer"}, {"type": "string", "format": "binary"}
FORM, MULTIPART = "application/x-www-form-urlencoded", "multipart/form-data"


def having(**properties: Any) -> dict[str, Any]:
    return {"type": "object", "required": list(properties), "properties": properties}


def list_of(items: Any) -> dict[str, Any]:
    return {"type": "array", "items": items}


def step_in(spec: Spec, put: tuple[Any, Any] | None = None) -> Step:
    """It must read back as the request that it came from."""
    request = Filler(spec).fill(spec.operations[0])
    request = request.put(*put) if put else request
    step = Step.model_validate(keys := render(request))
    back = read(step, request.operation, spec)
    assert (render(back), back.values) == (keys, request.values)
    return step


def sent(operation: Any, key: str = "POST /things", *, put: Any = None, captured: Any = None, **root: Any) -> Request:
    """Every placeholder stands for `captured`."""
    return build_request(step_in(spec_with(operation, key, **root), put), lambda _: captured)


def parts_of(request: Request) -> list[EmailMessage]:
    head = f"Content-Type: {request.headers['Content-Type']}\r\n\r\n".encode()
    return list(BytesParser(policy=HTTP).parsebytes(head + request.content).iter_parts())
