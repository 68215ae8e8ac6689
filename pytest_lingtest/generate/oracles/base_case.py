"""A happy case as the base of other cases, each of which is one change to it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

from more_itertools import ilen, longest_common_prefix

from pytest_lingtest.cases import placeholders
from pytest_lingtest.cases.format import Kind, TestCase
from pytest_lingtest.cases.steps import REQUEST_KEYS, ExpectedStatus, listed_statuses
from pytest_lingtest.cases.variants import default_title
from pytest_lingtest.generate.binding import (
    BoundStep,
    ResourceGraph,
    is_marked,
    judge_step,
    proof_kind,
    step_of,
    with_proof,
)
from pytest_lingtest.generate.oracles.variation import Variation
from pytest_lingtest.model import Effect, Route, Verdict, is_unused, traits
from pytest_lingtest.request import styles
from pytest_lingtest.request.data import Place, RequestData
from pytest_lingtest.request.fill import left_out
from pytest_lingtest.request.render import changed_keys, render
from pytest_lingtest.request.slots import Slot, slots
from pytest_lingtest.spec.api import Spec
from pytest_lingtest.spec.media import is_json
from pytest_lingtest.spec.model import Operation
from pytest_lingtest.text.names import snake_case
from pytest_lingtest.text.record import ABSENT

Edit = tuple[Place, Any]
"""A place, and the value that it gets; `ABSENT` takes it out."""

REFUSED: ExpectedStatus = "4XX"

_INHERITED = {"operation", "tags", "source_requirement", "needs", "let", "method", "auth", *REQUEST_KEYS}
_INHERITED |= {"contract", "wait", "capture", "writes", "exclusive", "proof", "cleanup"}
_SAMPLES = {"unique": "a1b2c3d4e5f6", "uuid": "3f2b8c1e-7a4d-4e9b-8c5f-1d6a9e0b7c24", "now": "2030-01-31T09:00:00Z"}


@dataclass(frozen=True, eq=False)
class BaseCase:
    case: TestCase
    step: BoundStep
    graph: ResourceGraph

    @classmethod
    def of(cls, case: TestCase, graph: ResourceGraph) -> Self | None:
        """None if the case is not a request to an operation of the spec."""
        step = step_of(case, graph.model)
        return cls(case, step, graph) if step else None

    @property
    def spec(self) -> Spec:
        return self.graph.model.spec

    @property
    def request(self) -> RequestData:
        return self.step.request

    @property
    def operation(self) -> Operation:
        return self.request.operation

    @property
    def route(self) -> Route:
        return self.step.route

    @cached_property
    def verdict(self) -> Verdict:
        return judge_step(self.step, self.graph)

    def verdict_after(self, edits: Sequence[Edit]) -> Verdict:
        return judge_step(replace(self.step, request=self.edited(edits)), self.graph)

    @cached_property
    def variation(self) -> Variation:
        return Variation(self.step, self.verdict, self.case.cleanup is not None)

    @property
    def sends_json(self) -> bool:
        return self.request.media is not None and is_json(self.request.media.media_type)

    @cached_property
    def all_slots(self) -> dict[Place, Slot]:
        return {slot.place: slot for slot in slots(self.request, self.spec.schemas)}

    @cached_property
    def slots(self) -> list[Slot]:
        """What is safe to change, outermost first: not the path, credentials, files, or a write's target."""
        parameters = self.operation.parameters
        barred: set[Place] = {(it.location, it.name) for it in parameters if left_out(it, self.spec)}
        encodings = self.request.media.encoding if self.request.media else {}
        barred |= {("body", name) for name, how in encodings.items() if how.filename or how.is_text}
        places = ("query", "header", "cookie") if self.case.has("raw") else ("query", "header", "cookie", "body")
        found = [
            slot
            for place, slot in self.all_slots.items()
            if place[0] in places and place not in barred and self.variation.may_change(place)
        ]
        return sorted(found, key=lambda slot: len(slot.place))

    @property
    def redirects(self) -> bool:
        return any(str(status).startswith("3") for status in listed_statuses(self.case.expected_status))

    @property
    def not_a_crash(self) -> ExpectedStatus:
        """For a request that the server may accept or refuse."""
        return ["2XX", "3XX", "4XX"] if self.redirects else ["2XX", "4XX"]

    def response_schema(self, operation: Operation, place: Place = ()) -> dict[str, Any]:
        """The schema of an operation's successful JSON response, or of a property in it."""
        successes = (response for status, response in operation.responses.items() if status.startswith("2"))
        schemas = (media.schema for response in successes for media in response.media if is_json(media.media_type))
        flat = self.spec.schemas.flatten(next(schemas, True))
        for name in place:
            flat = self.spec.schemas.flatten(flat.get("properties", {}).get(name, True))
        return flat

    def request_schema(self, place: Place) -> dict[str, Any]:
        """The schema of a property of the body, also of one inside an object that the request leaves out."""
        flat = self.spec.schemas.flatten(self.request.media.schema if self.request.media else True)
        for step in place[1:]:
            inner = flat.get("items", True) if isinstance(step, int) else flat.get("properties", {}).get(step, True)
            flat = self.spec.schemas.flatten(inner)
        return self.all_slots[place].schema if place in self.all_slots else flat

    def documents(self, *statuses: int) -> bool:
        return any(str(status) in self.operation.responses for status in statuses)

    def breaks_the_spec(self, edits: Sequence[Edit]) -> bool:
        """Whether the edits break a rule that the request kept before them."""
        edited = self.edited(edits)
        return bool(self._faults(edited) - self._faults_before)

    def alone(self, edits: Sequence[Edit]) -> list[Edit]:
        """The edits, and after them those that take every other optional field out of the body."""
        kept = {place[:2] for place, _ in edits}
        optional = (it for it in self.slots if it.is_top_level and it.place[0] == "body" and not it.required)
        return [*edits, *((it.place, ABSENT) for it in optional if it.is_sent and it.place not in kept)]

    def sample(self, value: Any) -> Any:
        """A value as it might be sent, as far as built-in placeholders and `let` decide that."""

        def filled(text: str, depth: int = 0) -> Any:
            pieces = [piece if isinstance(piece, str) else stand_in(piece, depth) for piece in placeholders.parse(text)]
            return pieces[0] if len(pieces) == 1 else "".join(map(styles.text, pieces))

        def stand_in(found: placeholders.Placeholder, depth: int) -> Any:
            own = self.case.let.get(found.name) if found.owner == "this" and not depth else None
            if own is not None:
                return filled(own, 1) if isinstance(own, str) else own
            if wanted := found.owner is None and placeholders.random_text(found.name):
                return wanted[0][1] * wanted[1]
            if numbers := found.owner is None and placeholders.random_number(found.name):
                return numbers[0]
            if year := found.owner is None and placeholders.random_millennium(found.name):
                return f"{year}-06-15"
            return _SAMPLES["unique" if found.owner else found.name]

        return placeholders.map_text(value, filled)

    def variant(self, kind: Kind, name: str, edits: Sequence[Edit] = (), *, claim: str = "", **keys: Any) -> TestCase:
        """The case with some edits. It expects what the happy case does, unless `keys` say otherwise.

        A `claim` is for the title of a case whose name does not say what it proves.
        """
        case = dict(self._inherited)
        if edits:
            after = render(self.edited(edits))
            # Keys that the edits do not touch stay as they are written, which matters after a hand edit.
            case |= {key: after.get(key, ABSENT) for key in changed_keys(self._rendered, after)}
            self._adapt_cleanup(case, edits)
        own_id = snake_case(name)
        title = default_title(self.case.title, own_id)
        title = f"{(self.case.title or self.operation.key).rstrip('.')}: {claim}" if claim else title
        case |= {"id": f"{self.case.id}__{own_id}", "title": title or ABSENT, "kind": kind}
        case |= {"expected_status": self.case.expected_status} | keys
        if case["expected_status"] == "2XX":
            del case["expected_status"]
        return TestCase.model_validate({key: value for key, value in case.items() if value is not ABSENT})

    def admitted(self, derived: TestCase) -> TestCase | None:
        """A derived case with the proof that it needs, or None if the judge refuses its change."""
        if not self.step.may_write or all(getattr(derived, key) == getattr(self.case, key) for key in REQUEST_KEYS):
            return derived
        if (step := step_of(derived, self.graph.model)) is None:
            return derived.changed(proof=ABSENT)  # its path is of no operation any more
        if self.step.endpoint.effect != Effect.READS and self._reaching(step) - self._reaching(self.step):
            return None
        if self.case.proof is not False and (step.cleanup or self.case.proof):
            step = self._with_own_proof(step)
            outputs = {"capture": dict(step.capture) or ABSENT, "let": dict(step.let) or ABSENT}  # a proof may read one
            derived = derived.changed(proof=ABSENT if step.proof is None else step.proof, **outputs)
        return derived if judge_step(step, self.graph).refusal in (None, self.verdict.refusal) else None

    def _reaching(self, step: BoundStep) -> set[Place]:
        return {slot.place for slot in slots(step.request, self.spec.schemas) if traits.reaches_others(slot)}

    def _with_own_proof(self, step: BoundStep) -> BoundStep:
        """A change may take the marker away. The happy case's proof stays where it can, as it may be a person's."""
        if step.cleanup and any(is_unused(key) for key in step.cleanup.values.get("path", {}).values()):
            return replace(step, proof=False)  # nobody had that key
        kind = proof_kind(step, self.graph)
        shows = step.proof.get("shows") if isinstance(step.proof, Mapping) else None
        has_same_marker = kind != "marker" or (
            with_proof(step, self.graph).proof == step.proof if shows else is_marked(step)
        )
        if kind == self._proof_kind and has_same_marker and self.case.path == render(step.request)["path"]:
            return step
        if kind == "absence" and isinstance(step.proof, Mapping) and "list" in step.proof:
            return replace(step, proof={**step.proof, "by": kind})
        return with_proof(step, self.graph)

    @cached_property
    def _proof_kind(self) -> str | None:
        return proof_kind(self.step, self.graph)

    def _adapt_cleanup(self, case: dict[str, Any], edits: Sequence[Edit]) -> None:
        """A request that is wrongly accepted must still be undone, under the key that it sent."""
        if self.case.cleanup is None:
            return
        cleanup = dict(case["cleanup"])
        if self.variation.creates and "${uuid}" not in case["path"]:
            cleanup["path"] = _under_new_parents(cleanup["path"], self.case.path, case["path"])
        for place, new in edits:
            old = self.request.get(place)
            if not self._is_key_in_cleanup(place, old) or not new or not isinstance(new, str | int):
                continue
            let = case.get("let", {})
            if any(found.owner == "this" for found in placeholders.find(new)):
                continue
            if let:
                case["let"] = {key: new if old in (it, f"${{this.{key}}}") else it for key, it in let.items()}
            parts = cleanup["path"].split("/")
            cleanup["path"] = "/".join(styles.encoded(new) if part == styles.encoded(old) else part for part in parts)
        case["cleanup"] = cleanup

    def _is_key_in_cleanup(self, place: Place, old: Any) -> bool:
        """Several fields can hold the same unique text; of those, the thing's key is the one called a name."""
        if place[0] == "path" or not isinstance(old, str) or not any(placeholders.find(old)):
            return False
        holders = [other for other, value in self.request.leaves() if value == old]
        in_let = [other for other in holders if other[-1] in self.case.let]
        named = [other for other in holders if traits.is_name_key(str(other[-1]))]
        return (in_let or named or holders)[:1] == [place] and not self.refers(old)

    def refers(self, value: Any) -> bool:
        """Whether a value comes from a resource or a setting."""
        return any(found.owner not in (None, "this") for found in placeholders.find(value))

    def edited(self, edits: Sequence[Edit]) -> RequestData:
        request = self.request
        for place, value in edits:
            request = request.put(place, value)
        return request

    @cached_property
    def _inherited(self) -> dict[str, Any]:
        return {key: value for key, value in self.case.content("variants").items() if key in _INHERITED}

    @cached_property
    def _rendered(self) -> dict[str, Any]:
        return render(self.request)

    @cached_property
    def _faults_before(self) -> set[tuple[str, str]]:
        return self._faults(self.request)

    def _faults(self, request: RequestData) -> set[tuple[str, str]]:
        for place, value in request.leaves():
            if self.refers(value):
                request = request.put(place, self._stand_in(place))
        values, schemas = self.sample(dict(request.values)), self.spec.schemas
        faults: set[tuple[str, str]] = set()
        for parameter in self.operation.parameters:
            value = values.get(parameter.location, {}).get(parameter.name, ABSENT)
            if parameter.required if value is ABSENT else not schemas.is_valid(parameter.schema, value, "request"):
                faults.add((parameter.location, parameter.name))
        if request.media and "body" in values:
            faults |= {
                (it.pointer, it.keyword) for it in schemas.mismatches(request.media.schema, values["body"], "request")
            }
        elif self.operation.body and self.operation.body.required:
            faults.add(("", "required"))
        return faults

    def _stand_in(self, place: Place) -> Any:
        """A value of the right type for what only the run will know."""
        slot = self.all_slots.get(place)
        parent = self.all_slots.get(place[:-1])
        items = parent.schema.get("items", True) if parent else True
        schema = slot.schema if slot else self.spec.schemas.flatten(items)
        if "integer" in str(schema.get("type")):
            return 1
        return "${uuid}" if "uuid" in str(schema.get("format")) else "${unique}"


def _under_new_parents(cleanup: str, old: str, new: str) -> str:
    """A cleanup's path, with the part that it shares with its creation's path as that now is."""
    ours, before, after = (path.split("/") for path in (cleanup, old.partition("?")[0], new.partition("?")[0]))
    shared = ilen(longest_common_prefix((ours, before))) if len(before) == len(after) else 0
    return "/".join([*after[:shared], *ours[shared:]])


def label(place: Place) -> str:
    """A place as a title names it."""
    return ".".join(map(str, place[1:])) or "the body"
