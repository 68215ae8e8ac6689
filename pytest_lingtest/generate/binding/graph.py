"""The resources of a suite by name, and which of them each one needs."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from pytest_lingtest.cases.format import RESERVED_NAMES, Resource
from pytest_lingtest.cases.steps import ProofKind
from pytest_lingtest.generate.binding.outputs import OutputFinder
from pytest_lingtest.generate.binding.step import BoundStep, Output, free_name
from pytest_lingtest.model import ApiModel, PathKey, Score, Shape, WantedKey, literals, noun_of, snake, words
from pytest_lingtest.request.data import RequestData

KeyValues = dict[PathKey, Output | str]
"""For each key of a group: an output of the step itself, or the placeholder of another resource's."""


class ResourceGraph:
    """No two resources have the same identity. `stored` has those of the case files, also any outside the spec.

    `fixtures` has those that pytest gives, stored or new. They send nothing, so they are not among the steps.
    """

    def __init__(self, model: ApiModel, stored: Mapping[str, Resource] | None = None) -> None:
        self.model, self.stored = model, stored or {}
        self.fixtures = {name: resource for name, resource in self.stored.items() if resource.fixture}
        self.outputs = OutputFinder(model)
        self.hiding_the_marker: set[str] = set()
        """The creations whose marker a real server showed nowhere."""
        self.named_elsewhere: set[str] = set()
        """The creations whose things a write names without their parent, which is then no proof."""
        self.waits: dict[str, Mapping[str, Any] | None] = {}
        """How to wait for an operation's task, where a real server has shown that the spec does not tell."""
        self.proof_kinds: dict[int, tuple[BoundStep, ProofKind | None]] = {}
        """By the step's `id`. Emptied whenever what a proof rests on changes."""
        self._steps: dict[str, BoundStep] = {}
        self._names: dict[str, str] = {}
        self._taken = {*self.stored, *RESERVED_NAMES}

    def __getitem__(self, name: str) -> BoundStep:
        return self._steps[name]

    def __setitem__(self, name: str, step: BoundStep) -> None:
        if name in self._steps and self._names.get(self[name].identity) == name:
            del self._names[self[name].identity]
        self.proof_kinds.clear()
        self._steps[name] = step
        self._names.setdefault(step.identity, name)
        self._taken.add(name)

    def __contains__(self, name: object) -> bool:
        return name in self._steps

    def __iter__(self) -> Iterator[str]:
        return iter(list(self._steps))

    def get(self, name: str | None) -> BoundStep | None:
        return self._steps.get(name or "")

    def hides_the_marker(self, step: BoundStep) -> None:
        self.hiding_the_marker.add(step.operation.key)
        self.proof_kinds.clear()

    def note_named_elsewhere(self, step: BoundStep) -> None:
        self.named_elsewhere.add(step.operation.key)
        self.proof_kinds.clear()

    def with_known_wait(self, request: RequestData) -> RequestData:
        wait = self.waits.get(request.operation.key, request.wait)
        return request if wait == request.wait else replace(request, wait=wait)

    def name_of(self, step: BoundStep) -> str | None:
        return self._names.get(step.identity)

    def add(self, step: BoundStep, *wishes: str) -> str:
        """The name of this step. A new one gets the first free one of `wishes`, or else is named for its entity."""
        name = self.name_of(step)
        if name is None:
            self[name := free_name(wishes or self._usual_names(step), self._taken)] = step
        return name

    def add_fixture(self, fixture: str) -> str:
        """The name of the resource that is one instance of a fixture."""
        name = next((name for name, it in self.fixtures.items() if it.fixture == fixture and not it.is_group), None)
        if name is None:
            name = free_name([fixture], self._taken)
            self.fixtures[name] = Resource(fixture=fixture)
            self._taken.add(name)
        return name

    def fixtures_of(self, steps: Iterable[BoundStep]) -> dict[str, Resource]:
        """The resources from fixtures that some steps depend on."""
        needed = {name for step in steps for name in self.lineage(step)} if self.fixtures else ()
        return {name: resource for name, resource in self.fixtures.items() if name in needed}

    def lineage(self, step: BoundStep) -> list[str]:
        """Every resource that a step depends on, parents first."""
        found: dict[str, None] = {}

        def visit(name: str) -> None:
            if name not in found:
                for parent in self[name].parents if name in self else ():
                    visit(parent)
                found[name] = None

        for parent in step.parents:
            visit(parent)
        return list(found)

    def ancestors(self, step: BoundStep) -> list[str]:
        """The lineage without the resources that are outside the spec."""
        return [name for name in self.lineage(step) if name in self._steps] if step.parents else []

    def collections_at_hand(self, step: BoundStep) -> set[Shape]:
        """The collections of which the step's lineage has a member."""
        return {producer.collection for name in self.ancestors(step) if (producer := self[name].producer)}

    def placeholder(self, name: str, output: Output) -> str:
        """The placeholder for a resource's output, which the resource has from now on."""
        self._steps[name], field_name = self[name].with_output(output)
        return f"${{{name}.{field_name}}}"

    def best_key(self, name: str, want: WantedKey) -> str | None:
        """The placeholder for a resource's likeliest key."""
        found = self.outputs.find(self[name], want)
        return self.placeholder(name, found[0].output) if found else None

    def ancestor_key(self, step: BoundStep, want: WantedKey) -> str | None:
        """The key of the resource that a name such as `flow_id` refers to, if it is in the step's lineage."""
        ancestors = self.ancestors(step) if want.noun else ()
        for noun in want.nouns:
            for name in reversed(ancestors):
                if noun in self[name].endpoint.nouns:
                    return self.best_key(name, want.of_entity(noun))
        return None

    def keys_of(self, step: BoundStep, group: Sequence[PathKey], *, guess: bool) -> KeyValues:
        """Values for keys that together name what a step makes. With `guess`, one of them may be a weak match."""
        values: KeyValues = {}
        weak: KeyValues = {}
        for key in group:
            want = self.model.wanted(key)
            best = next(iter(self.outputs.find(step, want)), None)
            if best and best.score >= Score.SURE:
                values[key] = best.output
            elif inherited := self.ancestor_key(step, want):
                values[key] = inherited
            elif key is not group[-1] and isinstance(sent := step.get(("body", key.name)), str):
                values[key] = step.sent_output(key.name, sent)
            elif best and not weak:
                weak[key] = best.output
        has_own = any(isinstance(value, Output) for value in values.values())
        return values | weak if guess and not has_own else values

    def swapped(self, step: BoundStep, old: str, new: str) -> BoundStep:
        """A step that uses the resource `new` wherever it used `old`. The resources in between are copied."""
        for parent in step.parents:
            if parent == old:
                self.copy_outputs(old, new)
                step = step.renamed(old, new)
            elif parent != new and parent in self and old in self.lineage(self[parent]):
                copy = self.add(self.moved(self[parent], old, new), parent, f"{parent}_in_{new}")
                self.copy_outputs(parent, copy)
                step = step.renamed(parent, copy)
        return step

    def moved(self, resource: BoundStep, old: str, new: str) -> BoundStep:
        """As `swapped`. What the maker of the old thing did to it, the maker of the new one does."""
        step = self.swapped(resource, old, new)
        return replace(step, maker=self[new].maker) if resource.maker == self[old].maker != self[new].maker else step

    def copy_outputs(self, old: str, new: str) -> None:
        giver, taker = self[old], self[new]
        let = {name: value for name, value in giver.let.items() if name not in taker.capture}
        capture = {name: path for name, path in giver.capture.items() if name not in taker.let}
        self._steps[new] = replace(taker, let={**let, **taker.let}, capture={**capture, **taker.capture})

    def _usual_names(self, step: BoundStep) -> list[str]:
        """Where several operations make a `label`, the one under /orgs/{org} is `org_label`."""
        route, noun = step.route, step.endpoint.noun or ("thing",)
        parents = step.producer.parent_keys if step.producer else route.keys
        above = [noun_of(route.shape[: key.index]) for key in reversed(parents)]
        above += [words(segment) for segment in reversed(literals(route.shape)[:-1])]
        names = [snake(noun), *(snake((*qualifier, *noun)) for qualifier in dict.fromkeys(above) if qualifier != noun)]
        collections = {other.collection for other in self.model.producers.making(noun) if other.noun == noun}
        if parents and len(collections) > 1:
            names = names[1:] or names
        return names if step.may_write else [f"any_{name}" for name in names]
