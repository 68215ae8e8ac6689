"""Live instances of resources, on which requests are tried."""

import re
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from pytest_lingtest.artifacts.report import Leftover
from pytest_lingtest.cases import placeholders
from pytest_lingtest.cases.format import Resource
from pytest_lingtest.cases.lineage import direct_needs, references
from pytest_lingtest.cases.placeholders import Placeholder
from pytest_lingtest.cases.steps import Step, status_matches
from pytest_lingtest.errors import CaseError
from pytest_lingtest.run.checks.jsonpath import captured
from pytest_lingtest.run.expansion import expand
from pytest_lingtest.run.resources.scope import ResourceError, Scope
from pytest_lingtest.run.response import Response
from pytest_lingtest.run.secrets import learn_capture
from pytest_lingtest.run.target import Target
from pytest_lingtest.spec.api import Spec
from pytest_lingtest.text.record import ABSENT

_ANY_STATUS: list[int | str] = ["1XX", "2XX", "3XX", "4XX", "5XX"]
_UNIQUE = "lingtest-unique"


class Blocked(Exception):
    """A request cannot be sent, because of the resource `name`."""

    def __init__(self, name: str, response: Response | None = None) -> None:
        self.name, self.response = name, response


class Bench:
    """The engine sends each request, but captures and cleanups are applied here, from `lookup` as it is at the time.

    So a key can be chosen after its response has been seen, and a wrong guess at one leaves nothing behind.
    """

    def __init__(self, target: Target, spec: Spec, lookup: Callable[[str], Resource]) -> None:
        self._lookup = lookup
        self._redactor = target.redactor
        self._bare: dict[str, Resource] = {}
        self._made: dict[str, Resource | None] = {}
        self._exit = ExitStack()
        self._scope = self._exit.enter_context(Scope(target, self._bare, spec))
        self._tried = 0
        self._deleted: set[str] = set()

    @property
    def size(self) -> int:
        return len(self._made)

    def make(self, name: str) -> Response:
        """The response that made a named resource. Raises Blocked."""
        if name not in self._bare:
            self._send(name, self._lookup(name), own=False)
        response = self._scope.instance(name).response
        if not status_matches(self._lookup(name).expected_status, response.status):
            raise Blocked(name, response)
        return response

    def attempt(self, step: Resource) -> tuple[str, Response]:
        """Send a request that has no name yet. Gives a handle for `undo`."""
        self._tried += 1
        handle = f"attempt-{self._tried}"
        try:
            response = self._send(handle, step, own=True)
        except ResourceError as error:
            # Only the engine takes an attempt for a resource; its handle would mean nothing in a message.
            raise CaseError(str(error).removeprefix(f'the resource "{handle}" could not be made: ')) from None
        if step.method == "DELETE" and response.status in (200, 204) and not step.has("body"):
            self._deleted.add(self._shown(handle, step.path))
        return handle, response

    def undo(self, handle: str, step: Resource) -> Response | None:
        """Send the cleanup of `step` for what an attempt made. If it fails, it is not sent again."""
        self._made[handle] = step.changed(cleanup=ABSENT)
        return self._clean(handle, step)

    def revise(self, handle: str, step: Resource) -> None:
        """Use these captures and this cleanup for what an attempt made."""
        if handle in self._made:
            self._made[handle] = step

    def scrubbed(self, text: str) -> str:
        """Text without the keys of this run, which would differ in the next."""
        for name in [*self._made, *list(self._bare)[-1:]]:
            for key, value in self._values(name).items():
                if isinstance(value, str) and len(value) > 7 and key == _UNIQUE:
                    text = re.sub(rf"(test)?{re.escape(value)}", "…", text, flags=re.IGNORECASE)
                elif isinstance(value, int) and not isinstance(value, bool):
                    text = re.sub(rf"(?<![\w.]){value}(?![\w.])", "…", text)
        return text

    def close(self) -> list[Leftover]:
        leftovers = []
        while self._made:
            name = next(reversed(self._made))
            step = self._made[name] or self._lookup(name)
            try:
                response = self._clean(name, step)
                reason = ""
                if response and step.cleanup and not status_matches(step.cleanup.expected_status, response.status):
                    reason = f"answered {response.status}"
            except CaseError as error:
                reason = str(error)
            if reason and step.cleanup:
                request = f"{step.cleanup.method} {self._shown(name, step.cleanup.path)}"
                leftovers.append(Leftover(name=step.operation or name, request=request, reason=reason))
            del self._made[name]
        self._exit.close()
        return leftovers

    def _send(self, name: str, step: Resource, *, own: bool) -> Response:
        bare = step.changed(
            capture=ABSENT,
            cleanup=ABSENT,
            expected_status=_ANY_STATUS if not step.poll else step.expected_status,
            let={_UNIQUE: "${unique}", **step.let},
        )
        self._prepare(bare, name)
        self._bare[name] = bare
        try:
            response = self._scope.instance(name).response
        except BaseException:
            del self._bare[name]
            raise
        finally:
            self._scope.log.clear()
        if not 400 <= response.status < 500:
            self._made[name] = step if own else None
        return response

    def _prepare(self, step: Step, own_name: str) -> None:
        for parent in direct_needs(step, own_name):
            if not parent.startswith("attempt-"):
                self.make(parent)
        for found in references(step):
            if found.owner in self._bare and found.owner != own_name and self._value(found) is ABSENT:
                raise Blocked(str(found.owner))

    def _clean(self, name: str, step: Resource) -> Response | None:
        status, cleanup = self._scope.instance(name).response.status, step.cleanup
        if cleanup is None or not status_matches(cleanup.after_status or _ANY_STATUS, status):
            return None
        if self._shown(name, cleanup.path) in self._deleted:
            return None
        made, self._made[name] = self._made[name], step
        written = placeholders.rename(cleanup.step_json(), "this", name)
        written = placeholders.map_text(
            written, lambda text: re.sub(r"(?<!\$)\$\{unique\}", f"${{{name}.{_UNIQUE}}}", text)
        )
        undoing = Step.model_validate({"auth": step.auth} | written)
        try:
            for found in references(undoing):
                if found.owner in self._bare and self._value(found) is ABSENT:
                    return None
            return self._scope.clean_up(undoing)
        finally:
            self._made[name] = made

    def _values(self, name: str) -> dict[str, Any]:
        return self._scope.instance(name).values

    def _value(self, found: Placeholder) -> Any:
        """A key of an instance, which is also handed to the engine."""
        name = str(found.owner)
        instance, step = self._scope.instance(name), self._made.get(name) or self._lookup(name)
        if found.name in step.capture:
            source = step.capture[found.name]
            value = captured(source, instance.response)
            learn_capture(found.name, source, value, self._redactor)
        elif found.name in instance.values or found.name not in step.let:
            value = instance.values.get(found.name, ABSENT)
        else:
            value = expand(step.let[found.name], lambda inner: self._inside(name, inner))
        if value is ABSENT or value in (None, ""):
            return ABSENT
        instance.values[found.name] = value
        return value

    def _inside(self, name: str, found: Placeholder) -> Any:
        if found.owner is None:
            return self._values(name)[_UNIQUE]
        owner = name if found.owner == "this" else found.owner
        value = self._value(Placeholder(owner, found.name)) if owner in self._bare else ABSENT
        if value is ABSENT:
            raise Blocked(name)
        return value

    def _shown(self, name: str, path: str) -> str:
        def value_of(found: Placeholder) -> Any:
            try:
                return self._inside(name, found)
            except Blocked:
                return str(found)

        return self._redactor.text(str(expand(path, value_of)))
