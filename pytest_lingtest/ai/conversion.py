"""A planned case as an ordinary one. Its blanks are filled from the generated case of each operation, its template."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import Any
from urllib.parse import parse_qs

from pytest_lingtest.ai.masking import Masker
from pytest_lingtest.ai.request_checks import body_media, check_safe, check_valid, is_refusal, operation_of
from pytest_lingtest.ai.templates import BLANK, Template
from pytest_lingtest.artifacts.proposals import PlannedCase, PlannedRequest, PlannedResource
from pytest_lingtest.cases.format import VERSION, CaseFile, Kind, Resource, TestCase
from pytest_lingtest.cases.lineage import lineage, resolve_like
from pytest_lingtest.cases.placeholders import find, map_text
from pytest_lingtest.cases.steps import OPERATORS, READ_METHODS
from pytest_lingtest.cases.suite import Suite, suite_of
from pytest_lingtest.errors import InputError
from pytest_lingtest.generate.binding import graph_of, judge_step, step_of, with_proof
from pytest_lingtest.model import ApiModel
from pytest_lingtest.request.data import leaves
from pytest_lingtest.spec.media import FORM, bare_type, is_json
from pytest_lingtest.spec.model import Operation
from pytest_lingtest.text.store import Source, validate

_AS_PLANNED = ("let", "pages", "poll", "capture")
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

    def convert(self, planned: PlannedCase) -> "Converted":
        """Raises InputError with the reason if the case fails a check."""
        scenario = _Scenario(self)
        names = {name: f"{name}_of_{re.sub(r'[^0-9A-Za-z_]', _escaped, planned.id)}" for name in planned.resources}
        for name, resource in planned.resources.items():
            with _naming(f"resource {name}"):
                scenario.add_resource(name, resource)
        for number, request in enumerate(planned.requests, 1):
            with _naming(f"request {number}" if planned.then else None):
                scenario.add(request)
        first, *later = scenario.steps
        operation = self.spec.operation(first["operation"])
        about = {
            "id": planned.id,
            "title": planned.title,
            "kind": _kind(planned),
            "tags": [*(operation.tags if operation else ()), "planned"],
            "skip": scenario.skip,
            "needs": list(dict.fromkeys([*planned.needs, *planned.resources, *scenario.needs])),
            "then": later,
            "source_requirement": planned.source_requirement.to_json(),
        }
        keys = {key: value for key, value in about.items() if value and (key, value) != ("kind", "happy")}
        case = validate(keys | first, TestCase, Source("the case"))
        with _naming(None):
            everything = {**self.resources, **scenario.resources}
            needed = {name: everything[name] for name in with_originals(case, everything)}
            suite = suite_of(CaseFile(schema_version=VERSION, resources=needed, cases=[case]))
        _check_unique_values(case, needed.values())
        own = {names[name]: resource.renamed(names) for name, resource in scenario.resources.items()}
        return Converted(case.renamed(names), own, suite)


@dataclass(frozen=True)
class Converted:
    """An unsigned case and its own resources, named for the output. `suite` runs it alone, with the plan's names."""

    case: TestCase
    resources: Mapping[str, Resource]
    suite: Suite


def with_originals(case: TestCase, resources: Mapping[str, Resource]) -> list[str]:
    """The resources that a case needs, and those that they are `like`."""
    names = lineage(case, resources)
    for name in names:
        copied = [like for like in [resources[name].like] if like in resources and like]
        names += [it for like in copied for it in (*lineage(resources[like], resources), like) if it not in names]
    return names


def _escaped(character: re.Match[str]) -> str:
    return character[0] if character[0].isalnum() else "-"


@contextmanager
def _naming(place: str | None) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(error.problem, where=place) from None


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
        self.resources: dict[str, Resource] = {}
        self.skip: str | None = None
        self._converter = converter
        self._instances: dict[str, str] = {}  # how a placeholder starts, and the same with the name in the graph
        self._keys: dict[str, str] = {}  # each {name} in a path so far, and what it was filled with
        self._captured: dict[str, str] = {}  # each name, and the name in the graph of the step that captures it

    def add_resource(self, name: str, planned: PlannedResource) -> None:
        """Each instance is checked and judged as a request is, and gets the proof that its own values allow."""
        converter, keys = self._converter, planned.to_json()
        original = converter.resources.get(planned.like)
        if name in converter.resources or original is None or original.is_group:
            problem = "a generated resource has this name" if original else f'no resource is called "{planned.like}"'
            raise InputError(problem if not (original and original.is_group) else f"{planned.like} is a group")
        for overrides in (planned, *(planned.each or ())):
            given = overrides.model_dump(include={"query", "body"}, exclude_unset=True)
            check_safe(PlannedRequest(**given), converter.spec, converter.masker)
            _check_keeps_key(given, original)
        copy = resolve_like({planned.like: original, name: validate(keys, Resource, Source(name))})[name]
        for number, member in enumerate(() if copy.fixture else copy.members if copy.each else [copy]):
            step = member.step_json()
            operation = converter.spec.called(member.method, member.path, member.operation)
            if operation is None:
                raise InputError(f"{planned.like} is not an operation of the spec")
            check_valid({"expected_status": "2XX"} | step, operation, converter.spec)
            reason, owner = self._judged(step, operation, original.needs)
            self.skip = self.skip or reason
            if step.get("proof") != original.step_json().get("proof"):
                (keys["each"][number] if copy.each else keys).update(
                    {key: step[key] for key in ("proof", "capture") if key in step}
                )
            indexes = [f"{number}."] if copy.each else [f"{it}." for it in range(copy.count)] if copy.count else [""]
            self._instances |= {f"${{{name}.{index}": f"${{{owner}." for index in indexes}
        self.resources[name] = validate(keys, Resource, Source(name))

    def add(self, request: PlannedRequest) -> None:
        spec = self._converter.spec
        operation = operation_of(request, spec)
        path, _, query = (request.path or "").partition("?")
        request = request.model_copy(update={"query": _fields(query) | request.query})
        check_safe(request, spec, self._converter.masker, self._captured)
        template = Template(self._converter.templates.get(operation.key), operation, len(self.steps))
        step: dict[str, Any] = {"operation": operation.key, "method": operation.method}
        step["path"] = self._path(path, template)
        for key in ("query", "headers", "cookies"):
            if given := getattr(request, key):
                step[key] = self._filled(given, template.keys.get(key), template)
        if request.body is not None:
            step |= _body(self._filled(request.body, template.body, template), operation)
        step |= request.model_dump(include={"auth", "expected_status", "content_type"}, exclude_none=True)
        check_valid(step, operation, spec)
        own = {key: value for key, value in request.to_json().items() if key in _AS_PLANNED and value}
        step |= own | template.encoding_of(step)
        if request.assertions:
            step["assertions"] = [self._assertion(each.to_json()) for each in request.assertions]
        self.steps.append(step := template.with_cleanup(step))
        self.needs += template.needs
        reason, owner = self._judged(step, operation, template.needs, template)
        self._captured |= dict.fromkeys(step.get("capture", ()), owner)
        self.skip = self.skip or reason or (template.case.skip if template.case and template.used else None)

    def _assertion(self, keys: dict[str, Any]) -> dict[str, Any]:
        """A blank that stayed as text would make `not_equals` pass whatever came."""

        def filled(text: str) -> str:
            blank = BLANK.fullmatch(text)
            if blank and blank[1] not in self._captured and text not in self._keys:
                raise InputError(f"{text} in an assertion is neither a capture nor a key of an earlier path")
            return f"${{this.{blank[1]}}}" if blank and blank[1] in self._captured else self._keys.get(text, text)

        if "${" in keys.get("jsonpath", ""):
            raise InputError("a JSONPath cannot hold a placeholder; compare with an operator, such as contains")
        return {key: map_text(it, filled) if key in OPERATORS and key != "matches" else it for key, it in keys.items()}

    def _path(self, path: str, template: Template) -> str:
        segments = []
        for place, segment in enumerate(path.split("/")):
            segment = BLANK.sub(lambda it: f"${{this.{it[1]}}}" if it[1] in self._captured else it[0], segment)
            blank = BLANK.search(segment)
            segments.append(template.value_for(blank[0], template.segment(place)) if blank else segment)
            self._keys |= {segment: segments[-1]} if blank else {}
        return "/".join(segments)

    def _filled(self, value: Any, theirs: Any, template: Template) -> Any:
        """The value with each "{name}" replaced by an earlier capture, or by the template's value in that place."""
        if isinstance(value, dict):
            others = theirs if isinstance(theirs, dict) else {}
            return {key: self._filled(item, others.get(key), template) for key, item in value.items()}
        if isinstance(value, list):
            first = theirs[0] if theirs and isinstance(theirs, list) else None
            return [self._filled(item, first, template) for item in value]
        if isinstance(value, str) and (blank := BLANK.fullmatch(value)):
            return f"${{this.{blank[1]}}}" if blank[1] in self._captured else template.value_for(value, theirs)
        return value

    def _judged(
        self, step: dict[str, Any], operation: Operation, needs: list[str], template: Template | None = None
    ) -> tuple[str | None, str]:
        """Why a person must enable the case, and the step's name in the graph, which it joins. It gets its proof."""
        graph, name = self._converter.graph, f"planned-{next(self._converter.numbers)}"
        owners = {
            f"${{this.{it}}}": f"${{{owner}.{it}}}"
            for it, owner in self._captured.items()
            if it not in step.get("capture", ())
        }
        keys = map_text(step | {"needs": needs}, partial(_replaced, self._instances | owners))
        endpoint = graph.model.endpoint(operation)
        bound = step_of(validate(keys, Resource, Source("the case")), graph.model)
        if bound is None:
            return (
                f"its path is not that of {operation.key}, so it cannot be judged" if endpoint.may_write else None,
                name,
            )
        graph[name] = bound = with_proof(bound, graph)
        if proof := bound.proof:
            back = {theirs: ours for ours, theirs in reversed((self._instances | owners).items())}
            step |= {"proof": map_text(proof, partial(_replaced, back))}
            step |= {"capture": dict(bound.capture)} if bound.capture else {}
        if bound.may_write and operation.method in READ_METHODS:
            step["writes"] = True
        if not (verdict := judge_step(bound, graph)).is_allowed:
            return f"{verdict} (in {step['method']} {step['path']})", name
        if template and template.case is None and endpoint.may_write and not verdict.is_confined:
            return f"there is no generated case of {operation.key} that shows how to undo it", name
        return None, name


def _replaced(replacements: Mapping[str, str], text: str) -> str:
    for old, new in replacements.items() if "${" in text else ():
        text = text.replace(old, new)
    return text


def _check_unique_values(case: TestCase, resources: Iterable[Resource]) -> None:
    """Each resource has a ${unique} of its own, so its text in the case is another value: false red, or false green."""

    def texts(value: Any) -> set[str]:
        return {text for _, text in leaves(value) if isinstance(text, str) and "${unique}" in text}

    sent = texts([step.step_json() | {"assertions": None} for step in case.steps])
    expected = texts([each.to_json() for step in case.steps for each in step.assertions])
    for text in sorted((expected - sent) & texts([resource.to_json() for resource in resources])):
        raise InputError(f'"{text}" is not the value of a resource, which has its own ${{unique}}; capture it first')


def _check_keeps_key(overrides: Mapping[str, Any], original: Resource) -> None:
    """The cleanup finds the thing by such a field."""
    before = dict(leaves(original.step_json()))
    for place, _ in leaves(overrides):
        if any(found.owner == "this" for found in find(before.get(place))):
            raise InputError(f"{place[-1]} holds the thing's key, which is chosen for you")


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
