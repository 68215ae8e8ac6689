"""How resources relate: which ones a step depends on, and which one a resource copies by `like`."""

from collections.abc import Iterator, Mapping
from graphlib import TopologicalSorter
from typing import Any

from pydantic import ValidationError

from pytest_lingtest.cases import placeholders
from pytest_lingtest.cases.format import RESERVED_NAMES, Resource, Scenario, TestCase
from pytest_lingtest.cases.placeholders import Placeholder, find
from pytest_lingtest.cases.steps import OPERATORS, REQUEST_KEYS, SUBJECTS, Proof, Step, overridden
from pytest_lingtest.errors import InputError
from pytest_lingtest.text.jsontext import Location
from pytest_lingtest.text.store import explain

# The fields whose text is expanded: those of a step, then of its assertions and parts.
_TEMPLATED_FIELDS = {"let", *REQUEST_KEYS, "assertions", "set_values"}
_TEMPLATED_FIELDS |= {*SUBJECTS, *OPERATORS, "args", "filename", "json_value"}


class BadCopy(InputError):
    """A resource's own keys do not fit the one that it is `like`. `location` is the place in the file."""

    def __init__(self, name: str, location: Location, problem: str) -> None:
        super().__init__(problem, where=f"resources.{name}")
        self.location: Location = ("resources", name, *location)


def steps_of(entry: Step) -> Iterator[tuple[Location, Step]]:
    """An entry's own steps, those that follow and their cleanups, each with its place in the entry."""
    steps: list[tuple[Location, Step]] = [((), entry)]
    if isinstance(entry, Scenario):
        steps += [(("then", index), step) for index, step in enumerate(entry.then)]
    elif isinstance(entry, Resource) and entry.each:
        steps = [(("each", index), member) for index, member in enumerate(entry.members)]
    elif isinstance(entry, Resource) and entry.fixture:
        steps = []
    for location, step in steps:
        yield location, step
        if isinstance(step.proof, Proof):
            yield from (((*location, "proof", key), look) for key, look in step.proof.steps.items())
        while step.cleanup is not None:
            location, step = (*location, "cleanup"), step.cleanup
            yield location, step
            yield from [((*location, "if_refused"), step.if_refused)] if step.if_refused else []


def templated_strings(value: Any, location: Location = ()) -> Iterator[tuple[Location, str]]:
    """The strings of one step, or of a value in it, that hold `${` and are expanded, each with its place."""
    if isinstance(value, str):
        if "${" in value:
            yield location, value
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from templated_strings(item, (*location, key))
    elif hasattr(value, "model_fields_set"):
        written = value.model_fields_set
        for name, item in vars(value).items():
            if item and name in written and name in _TEMPLATED_FIELDS:
                yield from templated_strings(item, (*location, "json" if name == "json_value" else name))


def references(entry: Step) -> Iterator[Placeholder]:
    """Every placeholder of an entry, in its later steps and cleanups too."""
    for _, step in steps_of(entry):
        for _, text in templated_strings(step):
            yield from find(text)


def direct_needs(entry: Step, own_name: str | None = None) -> list[str]:
    """The resources that an entry lists in `needs` or refers to. A resource's cleanup may use its `own_name`."""
    names = [*getattr(entry, "needs", ()), *(found.owner for found in references(entry) if found.owner)]
    return [name for name in dict.fromkeys(names) if name not in RESERVED_NAMES and name != own_name]


def needs_of(step: Step) -> list[str]:
    """The resources that must exist before a step is sent. Those of a case's later steps are left out."""
    return direct_needs(step.model_copy(update={"then": []}) if isinstance(step, TestCase) and step.then else step)


def lineage(entry: Step, resources: Mapping[str, Resource]) -> list[str]:
    """Every resource that an entry needs, parents first. Names that `resources` lacks are left out."""
    if not resources:
        return []
    ordered: list[str] = []
    seen: set[str] = set()
    stack = [("", iter(direct_needs(entry)))]
    while stack:
        name = next(stack[-1][1], None)
        if name is None:
            ordered.append(stack.pop()[0])
        elif name not in seen and name in resources and resources[name] is not entry:
            seen.add(name)
            stack.append((name, iter(direct_needs(resources[name]))))
    return ordered[:-1]


def resolve_like(resources: Mapping[str, Resource]) -> dict[str, Resource]:
    """The resources with each `like` written out. Each `like` must lead, without a loop, to one of them."""
    resolved = dict(resources)
    originals = {name: [resource.like] for name, resource in resources.items() if resource.like}
    for name in TopologicalSorter(originals).static_order():
        if original := resources[name].like:
            try:
                resolved[name] = _copy(resolved[original], resources[name])
            except ValidationError as error:
                raise BadCopy(name, *explain(error, resources[name].to_json())) from None
    return resolved


def _copy(original: Resource, resource: Resource) -> Resource:
    overrides = resource.to_json()
    name = overrides.pop("like")
    dropped = ("origin", "each", "count") if resource.is_group else ("origin",)
    # The original's cleanup names the original; the copy's must remove the copy.
    copied = placeholders.rename(original.to_json(), name, "this")
    return Resource.model_validate(overridden({k: v for k, v in copied.items() if k not in dropped}, overrides))


def draws_a_value(step: Step) -> bool:
    """One such as ${digits:3} is now and then taken by chance, and is another when it is drawn again."""
    return any(found.is_drawn for found in references(step))
