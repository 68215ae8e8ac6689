"""The snapshot of one case, from its runs."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from more_itertools import always_iterable

from pytest_lingtest.cases import placeholders
from pytest_lingtest.cases.format import Resource, TestCase
from pytest_lingtest.cases.lineage import lineage, references
from pytest_lingtest.cases.snapshot_format import ReplySnapshot
from pytest_lingtest.cases.snapshots import CaseSnapshot, digest_of_requests
from pytest_lingtest.cases.steps import REQUEST_KEYS, Step, listed_statuses
from pytest_lingtest.model import WantedKey
from pytest_lingtest.request.data import leaves
from pytest_lingtest.run.checks.snapshot import NOTHING, is_same
from pytest_lingtest.snapshot.constants import Constants, is_time
from pytest_lingtest.snapshot.fields import FieldRules, Position, Rule
from pytest_lingtest.snapshot.fixtures import without_fixture_constants
from pytest_lingtest.snapshot.relations import Keys, Relations
from pytest_lingtest.snapshot.rounds import Observation, Run
from pytest_lingtest.text.pointers import plain_keys
from pytest_lingtest.text.snapshot_paths import path_of

# The other kinds repeat a happy case's reply, or judge it by their own assertions.
_WITH_FIELDS = ("happy", "lifecycle")


def recorded(observation: Observation, constants: Constants) -> CaseSnapshot:
    suite, case = observation.chosen
    recorder = _Recorder(case, suite.resources, observation.runs, constants)
    steps = [recorder.step(index) for index in range(len(case.steps))]
    return CaseSnapshot(requests=digest_of_requests(case, suite.resources), steps=steps)


class _Recorder:
    def __init__(
        self, case: TestCase, resources: Mapping[str, Resource], runs: Sequence[Run], constants: Constants
    ) -> None:
        self._case, self._runs, self._constants = case, runs, constants
        self._resources = {name: resources[name] for name in lineage(case, resources)}
        self._listed = {name for name, it in self._resources.items() if not _makes_a_thing(it)}
        self._fixtures = _fixtures_read(case, self._resources)

    def step(self, index: int) -> ReplySnapshot:
        step, statuses = self._case.steps[index], {run.statuses[index] for run in self._runs}
        written: dict[str, Any] = {}
        if len(statuses) == 1 and listed_statuses(step.expected_status) != [*statuses] and max(statuses) < 500:
            written["status"] = max(statuses)
        if all(200 <= status < 300 for status in statuses) and (fields := self._fields(index)):
            has_constants = any(rule.keys() & {"equals", "count", "between"} for rule in fields.values())
            written |= {"given": given} if has_constants and (given := dict(self._givens(index))) else {}
            written["fields"] = fields
        return ReplySnapshot.model_validate(written)

    def _fields(self, index: int) -> dict[str, Rule]:
        step, runs = self._case.steps[index], [run.sources for run in self._runs]
        samples = [(number, run["this"][index].get("reply", NOTHING)) for number, run in enumerate(runs)]
        if self._case.kind not in (*_WITH_FIELDS, "boundary") or any(reply is NOTHING for _, reply in samples):
            return {}
        earlier: list[Keys] = [("this", number) for number in reversed(range(index))]
        places = {name: self._exchanges_of(name) for name in reversed(self._made_by(index))}
        own = [keys for keys in earlier if self._is_about_ours(self._case.steps[int(keys[1])])]
        own += [keys for name, some in places.items() if name not in self._listed for keys in some]
        relations = Relations(runs, [("this", index), *earlier, *(it for some in places.values() for it in some)], own)
        is_queued = any(202 in run.statuses[: index + 1] for run in self._runs)
        rules = FieldRules(relations, self._constants, only_flags=bool(self._fixtures) or self._refers_to_the_unseen())
        is_own = self._is_about_ours(step) and not is_queued
        rules.add(
            samples, Position(is_own=is_own, is_listed=not is_own and (is_queued or self._is_about_the_found(step)))
        )
        for path, rule in rules.rules.items() if not is_own else ():  # on another server, it may be null
            if rule.keys() & {"type", "form"} and self._constants.may_be_null(step, plain_keys(path) or ()):
                rule["type"] = sorted({"null", *always_iterable(rule.get("type", "string"))})
        if self._case.kind == "boundary":
            return _only_as_sent(rules.rules, index)
        if not self._fixtures:
            return rules.rules
        fields = [relations.at(0, (*keys, "reply")) for name in self._fixtures for keys in self._exchanges_of(name)]
        fields = [it for it in fields if it is not NOTHING]
        return without_fixture_constants(rules.rules, fields, is_about_a_fixture=self._is_about_a_fixture(step))

    def _is_about_a_fixture(self, step: Step) -> bool:
        """Whether it neither creates, nor ends its path with the key of a thing that a request made."""
        owners = [found.owner for found in placeholders.find(step.path)]
        return not _creates(step) and (not owners or owners[-1] in self._fixtures)

    def _made_by(self, index: int) -> list[str]:
        """The resources that exist at a step. One that only a later step uses is made then."""
        return list(lineage(self._case.changed(then=self._case.then[:index]), self._resources))

    def _exchanges_of(self, name: str) -> list[Keys]:
        resource = self._resources[name]
        return [(name, index) for index in range(len(resource.members))] if resource.is_group else [(name,)]

    def _is_about_ours(self, step: Step) -> bool:
        """Whether it creates, or names something that the run made."""
        named = placeholders.find([getattr(step, key) for key in ("path", "query", "body", "form")])
        ours = (it for it in named if it.owner not in (*self._listed, "var", "env") and it.name != "now")
        return _creates(step) or not all(map(self._is_always_the_same, ours))

    def _is_always_the_same(self, found: placeholders.Placeholder) -> bool:
        """As the name of our post's author is, who was there before the post."""
        resource = self._resources.get(found.owner or "")
        if resource is None or resource.is_group or resource.fixture or found.name not in resource.capture:
            return False
        values = {str(run.sources[str(found.owner)]["values"].get(found.name)) for run in self._runs}
        return len(values) == 1 and not self._fixtures

    def _is_about_the_found(self, step: Step) -> bool:
        return any(found.owner for found in placeholders.find([step.path, step.query]))

    def _refers_to_the_unseen(self) -> bool:
        """Whether a request has a fixed foreign key, so that a total may derive from a price that we never read."""
        for step in (*self._case.steps, *self._resources.values()):
            sent = step.model_dump(mode="json", include=set(REQUEST_KEYS) - {"path", "headers"}) if step.writes else {}
            for place, value in leaves(sent):
                name = next(str(key) for key in reversed(place) if isinstance(key, str))
                is_fixed = all(found.owner in ("var", "env") for found in placeholders.find(value))
                if value and is_fixed and WantedKey(name).is_id and WantedKey(name).noun:
                    return True
        return False

    def _givens(self, index: int) -> Iterator[tuple[str, Any]]:
        """The steady fields of each listed thing that the case uses."""
        for name in sorted(
            it for it in self._made_by(index) if it in self._listed and not self._resources[it].is_group
        ):
            for holder in {(plain_keys(path) or ())[:-1] for path in self._resources[name].capture.values()}:
                relations = Relations([run.sources for run in self._runs], (), ())
                thing = relations.at(0, keys := (name, "reply", *holder))
                for field, value in thing.items() if isinstance(thing, dict) else ():
                    others = (relations.at(number, (*keys, field)) for number in range(len(self._runs)))
                    is_plain = not isinstance(value, dict | list) and not is_time(field, value)
                    is_fit = self._constants.allows("", value) and not self._constants.is_secret(field, value)
                    if is_plain and is_fit and all(is_same(value, other) for other in others):
                        yield path_of((*keys, field)), value


def _creates(step: Step) -> bool:
    return bool(step.proof or step.cleanup or step.expected_status == 201)


def _fixtures_read(case: TestCase, resources: Mapping[str, Resource]) -> list[str]:
    """The resources from fixtures whose values are used. One that is only needed, as a database is, gives none."""
    names = [name for name, resource in resources.items() if resource.fixture]
    read = {found.owner for entry in (case, *resources.values()) for found in references(entry)} if names else ()
    return [name for name in names if name in read]


def _makes_a_thing(resource: Resource) -> bool:
    """A POST whose key comes from a list is a search."""
    if resource.fixture:
        return True
    is_a_search = not (resource.proof or resource.cleanup) and any("[" in it for it in resource.capture.values())
    return any(member.writes for member in resource.members) and not is_a_search


def _only_as_sent(rules: Mapping[str, Rule], index: int) -> dict[str, Rule]:
    """For a value at a limit, which must come back whole."""
    kept = {path: rule for path, rule in rules.items() if rule.get("same_as", "").startswith(f"this[{index}].body")}
    return (
        {path.rpartition(".")[0]: {"open": True} for path in kept} | kept if all("[" not in it for it in kept) else {}
    )
