"""What earlier calibrations settled on a server, so that the next tries only what has changed.

It is a cache in `.lingtest/`: without it, everything is tried.
"""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from pydantic import BaseModel, TypeAdapter

from pytest_lingtest.cases.format import Resource, TestCase
from pytest_lingtest.cases.lineage import lineage
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import InputError
from pytest_lingtest.model import KEY, ApiModel, Shape
from pytest_lingtest.run.target import Target
from pytest_lingtest.text.files import write_text
from pytest_lingtest.text.record import digest_of


class Settled(BaseModel):
    """`refusal` is a digest of the server's first answer, for a case that does not work."""

    digest: str
    refusal: str | None = None
    stages_learnt: int = 0


_FILE = TypeAdapter(dict[str, Settled])


class Memory:
    """Of one suite on one server. An app in the same process has none, since its code is what changes."""

    def __init__(self, suite: Path, kinds: Sequence[str], model: ApiModel, target: Target, settings: Settings) -> None:
        name = digest_of([str(suite.resolve()), target.redactor.text(target.base_url)])
        self._path = None if target.is_in_process else settings.root.resolve() / ".lingtest/calibrated" / f"{name}.json"
        pins = (settings.producers, settings.effects, settings.values, settings.identity_for)
        callers = (settings.identity, settings.other_identity, sorted(settings.identities))
        self._model, self._context = model, digest_of([version("pytest-lingtest"), list(kinds), repr((pins, callers))])
        self._entries: dict[str, Settled] = {}
        if self._path and not settings.afresh:
            with suppress(OSError, ValueError):
                self._entries = _FILE.validate_json(self._path.read_bytes())

    def settled(self, cases: Sequence[TestCase], resources: Mapping[str, Resource]) -> dict[str, Settled]:
        """The cases that are as they were, by id. What is learnt of one also rests on the others of its collections."""
        known = ((case, self._entries.get(case.id)) for case in cases)
        same = {case.id: it for case, it in known if it and it.digest == self._digest(case, resources)}
        worked = {name for name, it in self._entries.items() if it.refusal is None}
        if worked and worked.isdisjoint(same):  # generated anew, so what was found for the refused ones is gone too
            return {}
        changed = {self._collection(case.operation) for case in cases if case.id not in same}
        for case in (case for case in cases if case.id in same):
            if not changed.isdisjoint(map(self._collection, _operations(case, resources))):
                same[case.id] = same[case.id].model_copy(update={"stages_learnt": 0})
        return same

    def remember(self, case: TestCase, resources: Mapping[str, Resource], refusal: str | None, stages: int) -> None:
        self._entries[case.id] = Settled(digest=self._digest(case, resources), refusal=refusal, stages_learnt=stages)

    def forget(self, case: TestCase) -> None:
        self._entries.pop(case.id, None)

    def save(self) -> None:
        if self._path:
            with suppress(InputError, OSError):  # a folder that cannot be written costs only time
                write_text(self._path, _FILE.dump_json(self._entries).decode())

    def _digest(self, case: TestCase, resources: Mapping[str, Resource]) -> str:
        entries = [case, *(resources[name] for name in lineage(case, resources))]
        is_confirmed = bool(case.origin and case.origin.confirmed)
        return digest_of([self._context, is_confirmed, [it.fingerprint() for it in entries], self._described(case)])

    def _described(self, case: TestCase) -> str:
        """All that the spec says of the case's operation."""
        if (operation := self._model.spec.operation(case.operation or "")) is None:
            return ""
        bodies = [operation.body, *operation.responses.values()]
        schemas = [
            *(it.schema for it in operation.parameters),
            *(it.schema for body in bodies if body for it in body.media),
        ]
        return repr((operation, [self._model.schemas.standalone(schema, "request") for schema in schemas]))

    def _collection(self, operation: str | None) -> Shape:
        found = self._model.spec.operation(operation or "")
        member = self._model.index.members.get(operation or "")
        shape = member.stem if member else self._model.index.route(found).shape if found else ()
        return shape[: shape.index(KEY)] if KEY in shape else shape


def _operations(case: TestCase, resources: Mapping[str, Resource]) -> Iterable[str | None]:
    return (case.operation, *(resources[name].operation for name in lineage(case, resources)))
