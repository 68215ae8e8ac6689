"""The part of a spec that exported tests check responses against."""

from functools import partial
from itertools import filterfalse
from typing import Any

from pytest_lingtest.cases.steps import Step
from pytest_lingtest.export.patterns import is_python_pattern
from pytest_lingtest.spec.api import Spec
from pytest_lingtest.spec.body_plans import BodyPlans
from pytest_lingtest.spec.headers import cookie_plan
from pytest_lingtest.spec.keywords import CLOSING, DEFS, UNCHECKED, with_children
from pytest_lingtest.spec.media import body_kind, describes_json, is_file
from pytest_lingtest.spec.model import Media, Parameter, Response, Schema


class Contract:
    """Collects the operations that steps call. Names from a second or later spec get a prefix."""

    def __init__(self) -> None:
        self.left_out: set[str] = set()
        self.unchecked: set[str] = set()
        self._operations: dict[str, Any] = {}
        self._definitions: dict[str, Any] = {}
        self._specs: list[Spec] = []
        self._plans: dict[str, BodyPlans] = {}

    def __bool__(self) -> bool:
        return bool(self._specs)

    def add(self, step: Step, spec: Spec) -> str:
        """Returns the operation's key in the contract, or the step's method and path if the spec lacks it."""
        if spec not in self._specs:
            self._specs.append(spec)
        prefix = f"{self._specs.index(spec) + 1}." if spec is not self._specs[0] else ""
        operation = spec.called(step.method, step.path, step.operation)
        if operation is None:
            return f"{step.method} {step.path}"
        if prefix + operation.key not in self._operations:
            spec, operation = spec.as_contract(operation)
            if prefix not in self._plans:
                self._plans[prefix] = BodyPlans(spec.schemas, partial(self._schema, spec=spec, prefix=prefix), prefix)
            described = {status: self._response(one, spec, prefix) for status, one in operation.responses.items()}
            self._operations[prefix + operation.key] = described
            unread = [one.read_error for one in operation.responses.values()] or [operation.read_error]
            self.unchecked.update(filter(None, unread))
        return prefix + operation.key

    def to_json(self) -> dict[str, Any]:
        layouts = {key: layout for plans in self._plans.values() for key, layout in plans.layouts.table.items()}
        optional = {"strict": any(spec.wants_strict for spec in self._specs), "xml": layouts}
        document = {"operations": self._operations, "$defs": dict(sorted(self._definitions.items()))}
        return document | {key: value for key, value in optional.items() if value}

    def _response(self, response: Response, spec: Spec, prefix: str) -> dict[str, Any]:
        others = (media for media in response.media if body_kind(media.media_type) != "json")
        described = {
            "headers": {header.name: self._header(header, spec, prefix) for header in response.headers},
            "content": {media.media_type: self._json_schema(media, spec, prefix) for media in response.media},
            "plans": {media.media_type: plan for media in others if (plan := self._plans[prefix].of(media))},
        }
        return {key: value for key, value in described.items() if value}

    def _header(self, header: Parameter, spec: Spec, prefix: str) -> dict[str, Any]:
        described = {"required": header.required, "schema": self._schema(header.schema, spec, prefix)}
        is_cookie = header.name.lower() == "set-cookie"
        return described | {"cookies": cookie_plan(header, spec.schemas)} if is_cookie else described

    def _json_schema(self, media: Media, spec: Spec, prefix: str) -> Schema | None:
        is_judged = describes_json(media, spec.schemas) and not is_file(media, spec.schemas)
        return self._schema(media.schema, spec, prefix) if is_judged else None

    def _schema(self, schema: Schema, spec: Spec, prefix: str) -> Schema:
        whole = dict(spec.schemas.standalone(schema, "response"))
        for name, definition in whole.pop("$defs", {}).items():
            if prefix + name not in self._definitions:
                self._definitions[prefix + name] = self._portable(definition, prefix)
        return self._portable(whole, prefix)

    def _portable(self, schema: Schema, prefix: str) -> Schema:
        """A copy that refers to the shared definitions, and has no pattern that `re` would refuse or misread."""
        if not isinstance(schema, dict):
            return schema or {"not": {}}  # jsonschema does not say where a bare `false` was broken
        result = with_children(schema, lambda child: self._portable(child, prefix))
        result |= {keyword: False for keyword in CLOSING if schema.get(keyword) is False}
        self.unchecked.update(result.pop(UNCHECKED, ()))
        if "$ref" in result:
            result["$ref"] = DEFS + prefix + result["$ref"].removeprefix(DEFS)
        if "pattern" in result and not is_python_pattern(result["pattern"]):
            self.left_out.add(result.pop("pattern"))
        for pattern in list(filterfalse(is_python_pattern, result.get("patternProperties", ()))):
            self.left_out.add(pattern)
            del result["patternProperties"][pattern]
            for keyword in CLOSING:  # The properties that it matched would count as additional ones.
                result.pop(keyword, None)
        return result
