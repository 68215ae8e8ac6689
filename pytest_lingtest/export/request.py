"""A step's request as a call of the exported client."""

from typing import Any

from pytest_lingtest.cases.steps import Binary, Part, Step
from pytest_lingtest.export.source import call, dict_of, list_of, literal
from pytest_lingtest.export.values import NotExportable, Scope

_SHORTHANDS = ("GET", "POST", "PUT", "PATCH", "DELETE")


def request(step: Step, scope: Scope, inherited_auth: str | None = None) -> str:
    for name in step.headers:
        if name.lower() in ("host", "transfer-encoding"):
            raise NotExportable(f"a step cannot set the {name} header")
    path = scope.text(step.path.partition("#")[0], lambda expression, _: f"segment({expression})")
    headers = {name: value for name, value in step.headers.items() if name.lower() != "content-length"}
    fields = {"params": step.query, "headers": headers, "cookies": step.cookies}
    keys = {key: scope.value(values) for key, values in fields.items() if values} | _body(step, scope)
    if step.content_type:
        keys["content_type"] = scope.text(step.content_type)
    if (auth := step.auth if step.has("auth") else inherited_auth) is not None:
        keys["auth"] = literal(auth)
    elif scope.is_public(step):
        keys["public"] = "True"
    api = scope.use("api")
    if step.method in _SHORTHANDS:
        return call(f"{api}.{step.method.lower()}", path, **keys)
    return call(f"{api}.request", literal(step.method), path, **keys)


def _body(step: Step, scope: Scope) -> dict[str, str]:
    if step.has("body"):
        return {"json": scope.value(step.body)}
    if step.form is not None:
        return {"data": scope.value(step.form)}
    if step.multipart is not None:
        return {"files": dict_of((name, _part(part, scope)) for name, part in step.multipart.items())}
    if isinstance(step.raw, Binary):
        return {"content": call("base64.b64decode", scope.text(step.raw.base64))}
    return {} if step.raw is None else {"content": scope.text(step.raw)}


def _part(part: Any, scope: Scope) -> str:
    if isinstance(part, list):
        return list_of(_part(item, scope) for item in part)
    if not isinstance(part, Part):
        return scope.value(part)
    if part.base64 is not None:
        content = call("base64.b64decode", scope.text(part.base64))
    elif part.text is not None:
        content = scope.text(part.text)
    else:
        content = call("compact", scope.value(part.json_value))
    labels = {"filename": part.filename, "content_type": part.content_type or part.default_type}
    return call("Part", content, **{key: scope.text(text) for key, text in labels.items() if text is not None})
