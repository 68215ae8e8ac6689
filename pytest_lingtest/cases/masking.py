"""Keeps known secrets out of the case files that we write."""

from collections.abc import Callable, Collection
from itertools import groupby
from typing import Any, TypeVar

from pytest_lingtest.cases import placeholders
from pytest_lingtest.cases.format import CaseFile, Entry
from pytest_lingtest.cases.placeholders import escape, map_text
from pytest_lingtest.errors import InputError

E = TypeVar("E", bound=Entry)

# These keys hold names, which may equal a development password such as "admin" by chance.
_UNMASKED_KEYS = frozenset(
    {"id", "kind", "operation", "tags", "like", "needs", "method", "auth", "capture", "pages", "drop", "origin"}
)


def masked(file: CaseFile, mask: Callable[[str], str]) -> CaseFile:
    """The file with `mask` applied to its values. Names, placeholders and the spec's own path segments stay."""
    entries = [*file.cases, *file.resources.values()]
    segments = {segment for entry in entries if entry.operation for segment in entry.operation.split("/")}
    masker = _Masker(mask, segments)
    return file.with_entries(lambda _, entry: masker.entry(entry))


class _Masker:
    def __init__(self, mask: Callable[[str], str], segments: Collection[str]) -> None:
        self._mask, self._segments = mask, segments

    def entry(self, entry: E) -> E:
        written = entry.to_json()
        cleaned = self._step(written)
        if cleaned == written:
            return entry
        result = entry.model_validate(cleaned)
        if entry.origin is None or entry.hand_edited:
            return result
        # Signed again, so that masking does not count as a person's edit.
        return result.signed_again()

    def _step(self, step: dict[str, Any]) -> dict[str, Any]:
        return {key: self._value(key, value) for key, value in step.items()}

    def _value(self, key: str, value: Any) -> Any:
        if key in _UNMASKED_KEYS or value is None:
            return value
        if key == "cleanup":
            return self._step(value)
        if key in ("then", "variants", "each"):
            return [self._step(step) for step in value]
        if key == "set":
            return {place: self._value(place.removeprefix("/"), item) for place, item in value.items()}
        if key == "path":
            # Runs of other segments are masked together, since a secret can hold a slash.
            runs = groupby(value.split("/"), key=self._segments.__contains__)
            return "/".join("/".join(run) if known else self._text("/".join(run)) for known, run in runs)
        return map_text(value, self._text)

    def _text(self, text: str) -> str:
        cleaned = self._mask(text)
        if cleaned == text:
            return text
        try:
            pieces = placeholders.parse(text)
        except InputError:  # a title or a note, in which ${ means nothing
            return cleaned
        return "".join(escape(self._mask(piece)) if isinstance(piece, str) else str(piece) for piece in pieces)
