"""The generated case of an operation, as the source of what a planned request leaves open."""

import re
from typing import Any

from pytest_lingtest.cases.format import TestCase
from pytest_lingtest.cases.placeholders import find, map_text
from pytest_lingtest.errors import InputError
from pytest_lingtest.spec.model import Operation
from pytest_lingtest.text.pointers import pointer

BLANK = re.compile(r"(?<!\$)\{([\w.-]+)\}")


class Template:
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
        if value is None or (isinstance(value, str) and BLANK.search(value)):
            raise InputError(f"{wanted} cannot be filled: no generated case of {self._operation.key} has a value there")
        self.used = True
        return value

    def encoding_of(self, step: dict[str, Any]) -> dict[str, Any]:
        """What the spec says of sending the step's fields, and of waiting for its task."""
        sent = {pointer(key, name) for key in ("query", "form") for name in step.get(key, ())}
        keys = {
            "delimiters": {field: it for field, it in self.keys.get("delimiters", {}).items() if field in sent},
            "allow_reserved": [field for field in self.keys.get("allow_reserved", ()) if field in sent],
            "wait": self.keys.get("wait"),
        }
        return {key: value for key, value in keys.items() if value}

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
