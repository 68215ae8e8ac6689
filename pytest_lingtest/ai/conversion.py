"""A planned case as an ordinary one. Its blanks are filled from the generated case of each operation, its template."""

import re
from collections.abc import Iterable, Mapping
from functools import partial
from itertools import count
from typing import Any
from urllib.parse import parse_qs

from pytest_lingtest.ai.masking import Masker
from pytest_lingtest.ai.request_checks import body_media, check_safe, check_valid, is_refusal, operation_of
from pytest_lingtest.artifacts.proposals import PlannedCase, PlannedRequest
from pytest_lingtest.cases.format import Kind, Resource, TestCase
from pytest_lingtest.cases.placeholders import find, map_text, rename
from pytest_lingtest.cases.steps import READ_METHODS
from pytest_lingtest.errors import InputError
from pytest_lingtest.generate.binding import graph_of, judge_step, step_of, with_proof
from pytest_lingtest.model import ApiModel
from pytest_lingtest.spec.media import FORM, bare_type, is_json
from pytest_lingtest.spec.model import Operation
from pytest_lingtest.text.store import Source, validate

_BLANK = re.compile(r"(?<!\$)\{([\w.-]+)\}")
_BODY_KEYS = {FORM: "form", "multipart/form-data": "multipart"}


class Converter:
    def __init__(
        self, model: ApiModel, generated: Iterable[TestCase], resources: Mapping[str, Resource], masker: Masker
    ) -> None:
        self.spec = model.spec
        self.graph, self.numbers = graph_of(resources, model), count()
        self.resources = resources
        self.masker = masker
        self.templates: dict[str | None, TestCase] = {}
        for case in generated:
            if case.kind == "happy" and case.is_generated:
                self.templates.setdefault(case.operation, case)

    def convert(self, planned: PlannedCase) -> TestCase:
        """Unsigned. Raises InputError with the reason if the case fails a check."""
        scenario = _Scenario(self)
        for number, request in enumerate(planned.requests, 1):
            try:
                scenario.add(request)
            except InputError as error:
                raise InputError(error.problem, where=f"request {number}" if planned.then else None) from None
        first, *later = scenario.steps
        operation = self.spec.operation(first["operation"])
        about = {
            "id": planned.id,
            "title": planned.title,
            "kind": _kind(planned),
            "tags": [*(operation.tags if operation else ()), "planned"],
            "skip": scenario.skip,
            "needs": list(dict.fromkeys(scenario.needs)),
            "then": later,
            "source_requirement": planned.source_requirement.to_json(),
        }
        keys = {key: value for key, value in about.items() if value and (key, value) != ("kind", "happy")}
        return validate(keys | first, TestCase, Source("the case"))


def _kind(planned: PlannedCase) -> Kind:
    if planned.then:
        return "lifecycle"
    if planned.auth in (False, "invalid"):
        return "auth"
    if planned.expected_status and is_refusal(planned.expected_status):
        return "negative"
    return "boundary" if planned.case_type == "boundary" else "happy"


class _Scenario:
    """The steps of one case so far, and what they have made."""

    def __init__(self, converter: Converter) -> None:
        self.steps: list[dict[str, Any]] = []
        self.needs: list[str] = []
        self.skip: str | None = None
        self._converter = converter
        self._captured: dict[str, str] = {}  # each name, and the name in the graph of the step that captures it

    def add(self, request: PlannedRequest) -> None:
        spec = self._converter.spec
        operation = operation_of(request, spec)
        path, _, query = (request.path or "").partition("?")
        request = request.model_copy(update={"query": _fields(query) | request.query})
        check_safe(request, spec, self._converter.masker)
        template = _Template(self._converter.templates.get(operation.key), operation, len(self.steps))
        step: dict[str, Any] = {"operation": operation.key, "method": operation.method}
        step["path"] = self._path(path, template)
        for key in ("query", "headers"):
            if given := getattr(request, key):
                step[key] = self._filled(given, template.keys.get(key), template)
        if request.body is not None:
            step |= _body(self._filled(request.body, template.body, template), operation)
        step |= request.model_dump(include={"auth", "expected_status"}, exclude_none=True)
        check_valid(step, operation, spec)
        own = {"assertions": [each.to_json() for each in request.assertions], "capture": request.capture}
        step |= {key: value for key, value in own.items() if value}
        self.steps.append(template.with_cleanup(step))
        self.needs += template.needs
        reason = self._reason_to_skip(self.steps[-1], operation, template)
        self.skip = self.skip or reason

    def _path(self, path: str, template: "_Template") -> str:
        segments = []
        for place, segment in enumerate(path.split("/")):
            segment = _BLANK.sub(lambda it: f"${{this.{it[1]}}}" if it[1] in self._captured else it[0], segment)
            blank = _BLANK.search(segment)
            segments.append(template.value_for(blank[0], template.segment(place)) if blank else segment)
        return "/".join(segments)

    def _filled(self, value: Any, theirs: Any, template: "_Template") -> Any:
        """The value with each "{name}" replaced by an earlier capture, or by the template's value in that place."""
        if isinstance(value, dict):
            others = theirs if isinstance(theirs, dict) else {}
            return {key: self._filled(item, others.get(key), template) for key, item in value.items()}
        if isinstance(value, list):
            first = theirs[0] if theirs and isinstance(theirs, list) else None
            return [self._filled(item, first, template) for item in value]
        if isinstance(value, str) and (blank := _BLANK.fullmatch(value)):
            return f"${{this.{blank[1]}}}" if blank[1] in self._captured else template.value_for(value, theirs)
        return value

    def _reason_to_skip(self, step: dict[str, Any], operation: Operation, template: "_Template") -> str | None:
        """Why a person must enable the case. The step gets its proof, and joins the graph for later steps."""
        graph, name = self._converter.graph, f"planned-{next(self._converter.numbers)}"
        keys = step | {"needs": template.needs}
        for captured, owner in self._captured.items():
            keys = map_text(keys, partial(_with_owner, captured, owner))
        self._captured |= dict.fromkeys(step.get("capture", ()), name)
        endpoint = graph.model.endpoint(operation)
        bound = step_of(validate(keys, Resource, Source("the case")), graph.model)
        if bound is None:
            return f"its path is not that of {operation.key}, so it cannot be judged" if endpoint.may_write else None
        graph[name] = bound = with_proof(bound, graph)
        if proof := bound.proof:
            for owner in set(self._captured.values()):
                proof = rename(proof, owner, "this")
            step |= {"proof": proof} | ({"capture": dict(bound.capture)} if bound.capture else {})
        if bound.may_write and operation.method in READ_METHODS:
            step["writes"] = True
        if not (verdict := judge_step(bound, graph)).is_allowed:
            return f"{verdict} (in {keys['method']} {keys['path']})"
        if template.case is None and endpoint.may_write and not verdict.is_confined:
            return f"there is no generated case of {operation.key} that shows how to undo it"
        return template.case.skip if template.case and template.used else None


def _with_owner(name: str, owner: str, text: str) -> str:
    return text.replace(f"${{this.{name}}}", f"${{{owner}.{name}}}")


def _fields(query: str) -> dict[str, Any]:
    """A key that is repeated becomes a list, which a case sends by repeating it."""
    given = parse_qs(query, keep_blank_values=True)
    return {name: values if len(values) > 1 else values[0] for name, values in given.items()}


def _body(value: Any, operation: Operation) -> dict[str, Any]:
    media = body_media(operation)
    media_type = bare_type(media.media_type) if media else "application/json"
    if media_type in _BODY_KEYS and isinstance(value, dict):
        return {_BODY_KEYS[media_type]: value}
    typed = {} if media_type == "application/json" or "*" in media_type else {"content_type": media_type}
    return typed | {"raw" if isinstance(value, str) and not is_json(media_type) else "body": value}


class _Template:
    """The generated case of a step's operation. Its names get a prefix, so as not to clash with the plan's."""

    def __init__(self, case: TestCase | None, operation: Operation, step: int) -> None:
        self.case = case
        self.used = False  # whether a value was taken from it
        self._prefix = f"made{step + 1}_"
        written = case.step_json() if case else {}
        self.keys = map_text(written, lambda text: text.replace("${this.", f"${{this.{self._prefix}"))
        self.body = next((self.keys[key] for key in ("body", "form", "multipart") if key in self.keys), None)
        self.segments: list[str] = self.keys.get("path", "").partition("?")[0].split("/")
        self._operation = operation

    @property
    def needs(self) -> list[str]:
        return self.case.needs if self.case and self.used else []

    def segment(self, place: int) -> str | None:
        return self.segments[place] if len(self.segments) == self._operation.path.count("/") + 1 else None

    def value_for(self, wanted: str, value: Any) -> Any:
        if value is None or (isinstance(value, str) and _BLANK.search(value)):
            raise InputError(f"{wanted} cannot be filled: no generated case of {self._operation.key} has a value there")
        self.used = True
        return value

    def with_cleanup(self, step: dict[str, Any]) -> dict[str, Any]:
        """The step with the template's cleanup, adapted to what this step makes, and with the values that it takes."""
        lets = {self._prefix + name: value for name, value in self.keys.get("let", {}).items()}
        captures = {self._prefix + name: path for name, path in self.keys.get("capture", {}).items()}
        if cleanup := self._cleanup(step, lets):
            step = step | {"cleanup": cleanup}
        wanted = {found.name for found in find(step) if found.owner == "this"}
        for key, values in (("let", lets), ("capture", captures)):
            if taken := {name: value for name, value in values.items() if name in wanted}:
                step = step | {key: step.get(key, {}) | taken}
        return step

    def _cleanup(self, step: dict[str, Any], lets: dict[str, Any]) -> dict[str, Any] | None:
        if "cleanup" not in self.keys:
            return None
        ours = next((step[key] for key in ("body", "form", "multipart") if key in step), None)
        swaps = dict(zip(self.keys["path"].split("/"), step["path"].split("/"), strict=False))
        if isinstance(self.body, dict) and isinstance(ours, dict):
            swaps |= {theirs: ours.get(name) for name, theirs in self.body.items() if isinstance(theirs, str)}
        for name in lets.keys() & {found.name for found in find(self.keys["cleanup"])}:
            # The template's request holds the key that it chose either by name or written out.
            reference = f"${{this.{name}}}"
            chosen = swaps.pop(reference, None) or swaps.get(str(lets[name]))
            if not isinstance(chosen, str | int) or chosen == "":
                return None  # the plan's request names nothing that could be removed
            lets[name] = lets[name] if chosen == reference else chosen
        cleanup: dict[str, Any] = dict(self.keys["cleanup"])
        segments = cleanup["path"].split("/")
        cleanup["path"] = "/".join(str(swaps.get(each) or each) if "${" in each else each for each in segments)
        return cleanup
