"""Queued writes: which reply names a task, and where that task can be read until it ends."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pytest_lingtest.model import replies, vocabulary
from pytest_lingtest.model.index import RouteIndex, success_schema
from pytest_lingtest.model.key_fields import Field, declared_fields
from pytest_lingtest.model.names import Words, is_id, words
from pytest_lingtest.model.routes import KEY, Route, Shape, noun_of
from pytest_lingtest.model.rules import first_match
from pytest_lingtest.request.data import json_path, leaves
from pytest_lingtest.request.memo import by_identity
from pytest_lingtest.spec import templates
from pytest_lingtest.spec.model import Operation, Schema

_MAX_RECEIPT_FIELDS = 8
Wait = dict[str, Any]
"""The value of a step's key `wait`."""


@dataclass(frozen=True)
class TaskRead:
    """A GET of one task. `state` is the field that says how it stands, where that is not a usual one."""

    operation: Operation
    route: Route
    state: str | None
    tells_of_failure: bool
    schema: Words | None
    names: Set[str]

    @cached_property
    def parents(self) -> Shape:
        """The shape of the thing that it lies beneath, if any."""
        return self.route.through(self.route.keys[-2]) if len(self.route.keys) > 1 else ()

    @cached_property
    def noun(self) -> Words:
        return noun_of(self.route.shape)[-1:]

    def wait(self, task: str) -> Wait:
        *parents, _ = templates.variables(path := templates.split(self.operation.path)[0])
        path = templates.VARIABLE.sub(lambda it: "*" if it[1] in parents else "{task}", path)
        return {"task": task, "path": path} | ({"state": self.state} if self.state else {})


@dataclass(eq=False, repr=False)
class Receipt:
    """What the rules look at: a write's reply, as the spec or a real server gives it."""

    fields: Sequence[Field]
    headers: Collection[str]
    is_accepted: bool
    schema: Words | None
    names: Set[str]
    reads: Sequence[TaskRead]


def key_of_a_task(it: Receipt) -> Wait | None:
    """A reply with a `task_id`, or a `job` that has an id, names what GET /tasks/{id} or /jobs/{id} reads."""
    has_own_id = any(len(field.place) == 1 and words(str(field.place[0])) == ("id",) for field in it.fields)
    for read in it.reads if it.is_accepted or not has_own_id else ():
        for field in it.fields if it.is_accepted or read.tells_of_failure else ():
            name = [word for step in field.place if step not in vocabulary.ENVELOPES for word in words(str(step))]
            if tuple(name[-2:-1]) == read.noun and is_id(name[-1]):
                return read.wait(json_path(field.place))
    return None


def the_task_itself(it: Receipt) -> Wait | None:
    """A write that answers with a task, and is no operation on tasks, has been queued."""
    for read in (read for read in it.reads if (it.is_accepted or read.tells_of_failure) and _is_shown_by(read, it)):
        keys = {words(str(field.place[0])): field for field in it.fields if len(field.place) == 1}
        own = next((field for name, field in keys.items() if len(name) == 1 and is_id(name[0])), None)
        if own or ("name",) in keys:
            return read.wait(json_path(own.place) if own else "$.name/-1")
    return None


def _is_shown_by(read: TaskRead, it: Receipt) -> bool:
    """Whether the reply has the schema of the read's task, by its name or by its properties."""
    return (it.schema is not None and it.schema == read.schema) or (len(it.names) > 1 and it.names == read.names)


def link_to_a_task(it: Receipt) -> Wait | None:
    """A 202 says where to look in a `Location` header or the like, or in a field such as `status_url`."""
    if not it.is_accepted:
        return None
    headers = (f"header:{name}" for name in vocabulary.TASK_HEADERS if name.lower() in it.headers)
    names = ((words(" ".join(map(str, field.place))), field) for field in it.fields)
    links = (it for name, it in names if name[-1:] in vocabulary.LINKS and vocabulary.PROGRESS.intersection(name))
    is_a_receipt = len(it.fields) <= _MAX_RECEIPT_FIELDS  # a whole thing has links of its own
    task = next(headers, None) or next((json_path(field.place) for field in links if is_a_receipt), None)
    return {"task": task} if task else None


WAIT_RULES: tuple[Callable[[Receipt], Wait | None], ...] = (key_of_a_task, the_task_itself, link_to_a_task)


def _fields_in(body: Any) -> list[Field]:
    return [Field(place, None) for place, value in leaves(body) if place and isinstance(value, str | int)]


class Queues:
    def __init__(self, index: RouteIndex) -> None:
        self._index = index
        self.wait_for = by_identity(self._wait_for)

    def _wait_for(self, operation: Operation) -> Wait | None:
        """By the spec. A 202 whose body it does not describe is taken to be like the API's other ones."""
        if operation.method == "GET":
            return None
        if "202" not in operation.responses:
            return self._declared(operation) if any(it.tells_of_failure for it in self._reads_for(operation)) else None
        is_like_the_others = self._reads_for(operation) and not replies.properties(operation, self._index)
        return self._declared(operation) or (self._usual if is_like_the_others else None)

    def wait_after(self, operation: Operation, body: Any, headers: Iterable[str]) -> Wait | None:
        """By a real 202."""
        return self._wait(operation, _fields_in(body), headers, is_accepted=True)

    def result_of(self, operation: Operation) -> Schema | None:
        """What a task adds to the reply of its write, as far as the spec says."""
        path = (self.wait_for(operation) or {}).get("path")
        reads = (read for read in self._reads if path and read.wait("")["path"] == path)
        shown = next((replies.properties(read.operation, self._index) for read in reads), {})
        results = {name: shown[name] for name in ("result", "response") if name in shown}
        return {"properties": results} if results else None

    def path_of(self, item: Shape) -> str | None:
        """The `path` of a wait for such a task."""
        return next((read.wait("")["path"] for read in self._reads if read.route.shape == item), None)

    def _declared(self, operation: Operation) -> Wait | None:
        nouns, accepted = [read.noun for read in self._reads], operation.responses.get("202")
        fields = [
            it for it in declared_fields(success_schema(operation) or True, self._index.schemas, nouns) if it.place
        ]
        examples = [example for media in accepted.media for example in media.examples] if accepted else []
        headers = [header.name for header in accepted.headers] if accepted else []
        return self._wait(
            operation, fields or _fields_in(next(iter(examples), None)), headers, is_accepted=bool(accepted)
        )

    def _wait(
        self, operation: Operation, fields: Sequence[Field], headers: Iterable[str], *, is_accepted: bool
    ) -> Wait | None:
        if self._is_about_tasks(operation):  # a case that cancels a job needs one that has not ended
            return None
        schema, names = self._index.returned_schema(operation), {name.lower() for name in headers}
        shown = replies.properties(operation, self._index).keys()
        found = first_match(WAIT_RULES, Receipt(fields, names, is_accepted, schema, shown, self._reads_for(operation)))
        return found[0] if found else None

    def _is_about_tasks(self, operation: Operation) -> bool:
        shape = self._index.route(operation).shape
        return any(shape[:end] in self._collections for end in range(1, len(shape) + 1))

    def _reads_for(self, operation: Operation) -> list[TaskRead]:
        """Those whose other keys the operation has too."""
        route = self._index.route(operation)
        reads = (it for it in self._reads if route.shape[: len(it.parents)] == it.parents)
        return [] if self._is_about_tasks(operation) else [*reads]

    @cached_property
    def _collections(self) -> set[Shape]:
        return {read.route.shape[:-1] for read in self._reads}

    @cached_property
    def _usual(self) -> Wait | None:
        """The wait of most 202s that are described."""
        accepted = (it for it in self._index.operations if "202" in it.responses and it.method != "GET")
        waits = [wait for wait in map(self._declared, accepted) if wait and "*" not in wait.get("path", "*")]
        commonest = Counter(map(str, waits)).most_common(1)
        return next((wait for wait in waits if str(wait) == commonest[0][0]), None)

    @cached_property
    def _reads(self) -> list[TaskRead]:
        items = (it for it in self._index.items if vocabulary.TASKS.intersection(noun_of(it)[-1:]) and it[-2] != KEY)
        reads = filter(None, (self._index.at(item).get("GET") for item in items))
        return sorted(filter(None, map(self._as_task_read, reads)), key=lambda it: -len(it.route.keys))

    def _as_task_read(self, read: Operation) -> TaskRead | None:
        """A task has a state. A to-do item has one too, but cannot fail."""
        shown = replies.properties(read, self._index)
        name = next((it for it in shown if words(it)[-1:] in vocabulary.TASK_STATES), None)
        if shown and name is None:
            return None
        options = {word for option in shown.get(name or "", {}).get("enum", ()) for word in words(str(option))}
        can_fail = bool(options & vocabulary.FAILURE) or (name == "done" and "error" in shown)
        state = json_path((name,)) if name and (name,) not in vocabulary.TASK_STATES else None
        return TaskRead(read, self._index.route(read), state, can_fail, self._index.returned_schema(read), shown.keys())
