"""Judges a written case against the spec's own document, with `jsonschema` and none of our code."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, unquote

import jsonschema
import regex
import yaml

BOUND = "\ue000"
"""Stands for a value that only the server can supply. Whatever holds it is not judged."""

_SAMPLES = {"unique": "k3x9a7b2m4q1", "uuid": "3f2b8c1e-7d4a-4b6f-9a0c-5e1d2c3b4a59", "now": "2026-01-15T12:00:00Z"}
_NOT_IN_CASES = re.compile(r"accept(-encoding)?|content-(type|length|encoding)|host|cookie|(.*-)?if-.*", re.IGNORECASE)
_CREDENTIAL = re.compile(r"auth|api.?key|token|secret|password|signature|jwt|(access|subscription).?key", re.IGNORECASE)
_DELIMITERS = {"spaceDelimited": " ", "ssv": " ", "pipeDelimited": "|", "pipes": "|", "tsv": "\t"}


class _Loader(yaml.CSafeLoader):
    pass


_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda loader, node: node.value)


def _pattern(validator, pattern, value, schema):
    try:
        if isinstance(value, str) and not regex.search(pattern, value, timeout=1):
            yield jsonschema.ValidationError(f"{value!r} does not match {pattern!r}")
    except (regex.error, TimeoutError):
        return


class Judge:
    def __init__(self, path: Path, resources: dict[str, Any]) -> None:
        text = path.read_text("utf-8")
        self.document = json.loads(text) if path.suffix == ".json" else yaml.load(text, _Loader)
        self.resources = resources
        is_new = str(self.document.get("openapi", ""))[:3] in ("3.1", "3.2")
        base = jsonschema.Draft202012Validator if is_new else jsonschema.Draft4Validator
        keywords = {name: self._or_null(check) for name, check in base.VALIDATORS.items()}
        keywords |= {"pattern": _pattern, "required": self._required}
        formats = jsonschema.Draft202012Validator.FORMAT_CHECKER
        self.validator = jsonschema.validators.extend(base, keywords)(self.document, format_checker=formats)

    def faults(self, case: dict[str, Any]) -> Iterator[tuple[str, str]]:
        """Each fault as a kind and a message."""
        method, template = case["operation"].split(" ", 1)
        paths = self.document["paths"] | self.document.get("x-ms-paths", {})
        item = self._follow(paths.get(template) or paths[template[1:]])
        operation = self._follow(item[method.lower()])
        declared = [self._follow(one) for owner in (item, operation) for one in owner.get("parameters") or ()]
        case = self._expanded(case, case)
        path, _, query = case["path"].partition("?")
        sent = {
            "path": _path_values(template, path),
            "query": dict(parse_qsl(query, keep_blank_values=True)) | case.get("query", {}),
            "header": case.get("headers", {}),
            "cookie": {name: unquote(str(value)) for name, value in case.get("cookies", {}).items()},
            "formData": case.get("form") or {name: _part(part) for name, part in _named_parts(case).items()},
        }
        for parameter in {(one.get("in"), one.get("name")): one for one in declared}.values():
            if parameter.get("in") == "body":
                yield from self._body(parameter.get("required"), parameter.get("schema", {}), case, sent)
            elif parameter.get("in") in sent and (parameter["in"] != "path" or parameter["name"] in sent["path"]):
                yield from self._parameter(parameter, sent[parameter["in"]])
        if body := self._follow(operation.get("requestBody", {})):
            content = body.get("content") or {}
            default = {"form": "application/x-www-form-urlencoded", "multipart": "multipart/form-data"}
            name = case.get("content_type") or next((default[k] for k in default if k in case), "application/json")
            media = content.get(name) or next((content[key] for key in content if "*" in key or name in key), {})
            yield from self._body(content and body.get("required"), media.get("schema", {}), case, sent)

    def _parameter(self, parameter: dict[str, Any], sent: dict[str, Any]) -> Iterator[tuple[str, str]]:
        name, media = parameter["name"], next(iter(parameter.get("content", {}).values()), None)
        own = {key: value for key, value in parameter.items() if key != "required" and value != "file"}
        schema = (media or parameter).get("schema", own if "swagger" in self.document else {})
        readings = _readings(sent[name], parameter) if name in sent else _spread(name, sent)
        if name in sent or (readings and parameter.get("required") and self._is_object(schema)):
            yield from self._check(f"parameter {name}", schema, readings)
        elif parameter.get("required") and not self._is_supplied_at_run_time(parameter):
            yield "credential" if _CREDENTIAL.search(name) else "missing", f"{parameter['in']} parameter {name}"

    def _is_object(self, schema: dict[str, Any]) -> bool:
        return self._follow(schema).get("type", "object") in ("object", "array")

    def _is_supplied_at_run_time(self, parameter: dict[str, Any]) -> bool:
        schemes = self.document.get("components", {}).get("securitySchemes") or self.document.get("securityDefinitions")
        covered = {str(self._follow(scheme).get("name")).lower() for scheme in (schemes or {}).values()}
        if parameter["name"].lower() in covered | {"authorization"}:
            return True
        return parameter["in"] == "header" and bool(_NOT_IN_CASES.fullmatch(parameter["name"]))

    def _body(
        self, required: Any, schema: Any, case: dict[str, Any], sent: dict[str, Any]
    ) -> Iterator[tuple[str, str]]:
        if "body" in case:
            yield from self._check("body", schema, [case["body"]])
        elif "form" in case or "multipart" in case:
            form = sent["formData"]
            yield from self._check("form", schema, [self._form(fields, schema) for fields in (_nested(form), form)])
        elif required and "raw" not in case:
            yield "missing", "body"

    def _form(self, fields: dict[str, Any], schema: Any) -> dict[str, Any]:
        """Each field in the first reading that its property accepts."""
        value = {}
        for name, written in fields.items():
            readings = _readings(written, {})
            fits = (one for one in readings if not any(e.path for e in self._errors(schema, {name: one})))
            value[name] = next(fits, written)
        return value

    def _check(self, what: str, schema: Any, readings: list[Any]) -> Iterator[tuple[str, str]]:
        errors = [jsonschema.exceptions.best_match(self._errors(schema, one)) for one in readings]
        if all(errors):
            yield str(errors[0].validator), f"{what} {errors[0].json_path}: {errors[0].message[-200:]}"

    def _errors(self, schema: Any, value: Any) -> Iterator[jsonschema.ValidationError]:
        return (error for error in self.validator.evolve(schema=schema).iter_errors(value) if not _is_unknown(error))

    def _or_null(self, check):
        def checked(validator, keyword, value, schema):
            if value is not None or not (schema.get("nullable") or schema.get("x-nullable")):
                yield from check(validator, keyword, value, schema) or ()

        return checked

    def _required(self, validator, names, value, schema):
        for name in names if isinstance(value, dict) and isinstance(names, list) else ():
            if name not in value and not self._is_read_only(schema, name):
                yield jsonschema.ValidationError(f"{name!r} is a required property")

    def _is_read_only(self, schema: Any, name: str) -> bool:
        found = [part["properties"][name] for part in self._parts(schema) if name in part.get("properties", {})]
        return any(part.get("readOnly") for one in found for part in self._parts(one))

    def _parts(self, schema: Any) -> Iterator[dict[str, Any]]:
        if isinstance(schema, dict):
            yield schema
            yield self._follow(schema)
            for member in self._follow(schema).get("allOf", ()):
                yield from self._parts(member)

    def _follow(self, node: Any) -> Any:
        while isinstance(node, dict) and "$ref" in node:
            tokens, node = unquote(node["$ref"]).split("/")[1:], self.document
            for token in tokens:
                node = node[int(token) if isinstance(node, list) else token.replace("~1", "/").replace("~0", "~")]
        return node

    def _expanded(self, value: Any, entry: dict[str, Any]) -> Any:
        if isinstance(value, dict):
            return {key: self._expanded(item, entry) for key, item in value.items()}
        if isinstance(value, list):
            return [self._expanded(item, entry) for item in value]
        if not isinstance(value, str):
            return value
        return re.sub(r"\$\$\{|\$\{([^}]*)\}", lambda found: self._sample(found[1], entry), value)

    def _sample(self, placeholder: str | None, entry: dict[str, Any]) -> str:
        """A key that the suite chooses itself is known, and so is judged."""
        if placeholder is None or placeholder in _SAMPLES:
            return _SAMPLES.get(placeholder or "", "${")
        owner, _, name = placeholder.partition(".")
        entry = entry if owner == "this" else self.resources.get(owner, {})
        chosen = entry.get("let", {}).get(name)
        return self._expanded(chosen, entry) if isinstance(chosen, str) else BOUND


def _is_unknown(error: jsonschema.ValidationError) -> bool:
    if isinstance(error.instance, str):
        return BOUND in error.instance
    if error.validator == "uniqueItems":
        return BOUND in json.dumps(error.instance, ensure_ascii=False)
    branches = {inner.relative_schema_path[0] for inner in error.context}
    return bool(branches - {inner.relative_schema_path[0] for inner in error.context if not _is_unknown(inner)})


def _path_values(template: str, path: str) -> dict[str, str]:
    pieces = re.split(r"\{([^{}]*)\}", re.split(r"[?#]", template)[0])
    found = re.fullmatch(
        "(.*?)".join(re.escape(unquote(piece)) for piece in pieces[::2]), _but_slashes(path), re.DOTALL
    )
    if found is None:
        raise ValueError(f"{path} does not fit {template}")
    return {name: value.replace("\0", "/") for name, value in zip(pieces[1::2], found.groups(), strict=True)}


def _but_slashes(path: str) -> str:
    return "/".join(unquote(segment).replace("/", "\0") for segment in path.split("/"))


def _named_parts(case: dict[str, Any]) -> dict[str, Any]:
    return case["multipart"] if isinstance(case.get("multipart"), dict) else {}


def _part(part: Any) -> Any:
    if isinstance(part, list):
        return [_part(one) for one in part]
    return part.get("json", part.get("text", part.get("base64"))) if isinstance(part, dict) else part


def _typed(value: Any) -> Any:
    try:
        return json.loads(value) if isinstance(value, str) else value
    except ValueError:
        return value


def _readings(written: Any, parameter: dict[str, Any]) -> list[Any]:
    """Text has no type, so a parameter is valid if it can be read in a way that its schema accepts."""
    if not isinstance(written, str):
        return [written, [written], [*map(_typed, written)] if isinstance(written, list) else json.dumps(written)]
    style = parameter.get("style") or parameter.get("collectionFormat")
    written = (
        re.sub(rf"^\.|^;({re.escape(parameter['name'])}=)?", "", written) if style in ("label", "matrix") else written
    )
    pieces = written.split(_DELIMITERS.get(style, ","))
    pairs = (
        [piece.partition("=")[::2] for piece in pieces] if "=" in written else zip(*[iter(pieces)] * 2, strict=False)
    )
    members = dict(pairs)
    typed_members = {key: _typed(item) for key, item in members.items()}
    return [
        written,
        _typed(written),
        pieces,
        [*map(_typed, pieces)],
        [written],
        *([members, typed_members] * bool(members)),
    ]


def _spread(name: str, sent: dict[str, Any]) -> list[Any]:
    """An object whose properties are fields of their own."""
    nested = _nested(sent)
    return [nested[name]] if name in nested else [sent] if sent else []


def _nested(fields: dict[str, Any]) -> dict[str, Any]:
    root: dict[str, Any] = {}
    for key, value in fields.items():
        *parents, last = key.replace("]", "").split("[") if re.fullmatch(r"[^\[]+(\[[^\]]+\])+", key) else [key]
        node = root
        for parent in parents:
            node = node.setdefault(parent, {})
        node[last] = value
    return {key: _lists(value) for key, value in root.items()}


def _lists(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return [*map(_lists, value.values())] if "0" in value else {key: _lists(item) for key, item in value.items()}
