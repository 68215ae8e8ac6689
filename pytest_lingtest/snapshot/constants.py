"""Which values may be written down as they are: those that rest on no server, day, key or secret."""

import re
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Any

from pytest_lingtest.cases.steps import Step
from pytest_lingtest.model import generalisations, is_plural, success_schema, traits, words
from pytest_lingtest.run.checks.operators import as_number
from pytest_lingtest.run.checks.snapshot import FORMS
from pytest_lingtest.run.target import Target
from pytest_lingtest.spec.api import Spec

_SMALLEST_EPOCH = 10**9
_SMALLEST_EPOCH_MS = 10**12
_A_YEAR = {"day": 365, "hour": 365 * 24, "minute": 365 * 24 * 60}
_LONGEST_TEXT = 200
# In turn: a date, a time of day, a hash or a token, a URL, a path, an address, a version, a serial such as INV-0042.
_UNSTEADY_TEXT = re.compile(
    r"\d{4}-\d\d-\d\d|\d\d?:\d\d|(?=[\w-]*\d)[\w-]{16,}|://|^[/\\]|@|\d+\.\d+\.\d+|localhost|[^\W\d][-_#/]?\d{3,}|#\d"
)


class Constants:
    def __init__(self, target: Target, spec: Spec | None) -> None:
        segments = {segment for it in (spec.operations if spec else ()) for segment in it.path.split("/")}
        self._nouns = {words(segment) for segment in segments if is_plural(segment) and "{" not in segment}
        self._redactor, self._spec = target.redactor, spec
        self._foreign = (target.address.url.host, str(datetime.now(UTC).year))

    def allows(self, name: str, value: Any, markers: Iterable[str] = ()) -> bool:
        """For a field of the run's own thing. `markers` are the run's ${unique} values."""
        if isinstance(value, list):
            return all(not isinstance(it, dict | list) and self.allows(name, it, markers) for it in value)
        if value is None or isinstance(value, bool):
            return value is None or not traits.follows_the_clock(name)
        if isinstance(value, dict) or self.is_secret(name, value) or is_time(name, value):
            return False
        is_foreign_key = isinstance(value, int) and not self._nouns.isdisjoint(generalisations(words(name)))
        if is_foreign_key or traits.is_handed_out(name):
            return value in ("", 0)
        if "byte" in words(name):  # what a server stores has ids and times in it, whose length varies
            return value in ("", 0, "0")
        if isinstance(value, str):
            is_foreign = any(text in value.lower() for text in (*self._foreign, *markers))
            return len(value) <= _LONGEST_TEXT and not is_foreign and not _UNSTEADY_TEXT.search(value)
        return True

    def may_be_null(self, step: Step, place: Sequence[str | int]) -> bool:
        """Whether the spec says so of a field of the step's reply."""
        operation = self._spec.called(step.method, step.path, step.operation) if self._spec else None
        if not (self._spec and operation and place and (schema := success_schema(operation))):
            return False
        for name in place:
            schema = self._spec.schemas.flatten(schema).get("properties", {}).get(name, False)
        return bool(schema) and self._spec.schemas.is_valid(schema, None, "response")

    def is_secret(self, name: str, value: Any) -> bool:
        return self._redactor.is_sensitive(name) or bool(self._redactor.found_in(str(value)))


def form_of(value: Any) -> str | None:
    return next((name for name, form in FORMS.items() if isinstance(value, str) and form.fullmatch(value)), None)


def is_time(name: str, value: Any) -> bool:
    """Whether it is a time, or a number that may follow the clock."""
    number = as_number(value)
    least = _A_YEAR.get(traits.unit_of_time(name), _SMALLEST_EPOCH)  # as from today to one of our fixed dates
    is_clocked = number is not None and (abs(number) >= least or traits.follows_the_clock(name))
    return is_clocked or form_of(value) in ("date", "date-time")


def is_exact_time(value: Any) -> bool:
    """Two times that agree below the second were not read from the clock twice."""
    if isinstance(value, str):
        return bool(re.search(r":\d\d\.\d*[1-9]", value))
    return bool(value >= _SMALLEST_EPOCH_MS and value % 1000)
