"""Keeps secrets out of what a tool takes from a server or a model into a case file. No value is ever masked there."""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeVar

from pytest_lingtest.cases.format import Entry, Resource, SourceRequirement, TestCase
from pytest_lingtest.cases.lineage import lineage
from pytest_lingtest.cases.placeholders import Placeholder, map_text
from pytest_lingtest.cases.steps import REQUEST_KEYS
from pytest_lingtest.secrets.redact import Redactor, is_distinctive
from pytest_lingtest.text.record import Record

E = TypeVar("E", bound=Entry)

_WITH_PLACEHOLDERS = ("let", *REQUEST_KEYS)
_FITTED = (*_WITH_PLACEHOLDERS, "capture", "cleanup")


def unwritten_secrets(redactor: Redactor, written: Iterable[Any]) -> Redactor:
    """The secrets that are in none of these records and JSON values, such as the spec and the case files.

    The others only equal an ordinary value, as the password "admin" equals a role. To write one again reveals nothing.
    """
    documents = [each.to_json() if isinstance(each, Record) else each for each in written]
    return redactor.apart_from(json.dumps(documents, ensure_ascii=False, default=str))


def with_prose_masked(case: TestCase, secrets: Redactor) -> TestCase:
    prose: dict[str, Any] = {key: secrets.known(text) for key in ("title", "skip") if (text := getattr(case, key))}
    if isinstance(source := case.source_requirement, SourceRequirement):
        prose["source_requirement"] = source.changed(quote=secrets.known(source.quote))
    return case.changed(**prose)


class FittedEntries:
    """Checks the entries whose requests were fitted to a server's words. `variables` are those that a case may read.

    `resources` are the fitted ones, each secret in them replaced by its variable, but for those that cannot be written.
    """

    def __init__(self, secrets: Redactor, variables: Mapping[str, str], resources: Mapping[str, Resource]) -> None:
        self._secrets, self._names = secrets, {value: name for name, value in variables.items()}
        self._all = {name: self._with_variables(resource) for name, resource in resources.items()}
        self._leaking = {name for name, resource in self._all.items() if self._leaks(resource)}
        self.resources = {name: it for name, it in self._all.items() if self._is_clean(it)}

    def case(self, case: TestCase) -> TestCase | None:
        """The case as it may be written, or None if it or one of its resources would still hold a secret."""
        case = self._with_variables(case)
        return case if self._is_clean(case) else None

    def _is_clean(self, entry: Entry) -> bool:
        return not self._leaks(entry) and self._leaking.isdisjoint(lineage(entry, self._all))

    def _leaks(self, entry: Entry) -> bool:
        return any(map(self._secrets_in, _texts(_keys_of(entry, _FITTED))))

    def _secrets_in(self, text: str) -> list[str]:
        """A plain word counts only as a whole value or path segment: we make up values such as "test${unique}"."""
        wholes = (text, *text.split("/"))
        found = (secret for secret in self._secrets.found_in(text) if is_distinctive(secret) or secret in wholes)
        return sorted(found, key=len, reverse=True)

    def _with_variables(self, entry: E) -> E:
        written = _keys_of(entry, _WITH_PLACEHOLDERS)
        replaced = map_text(written, self._with_variable)
        return entry if replaced == written else entry.changed(**replaced).signed_again()

    def _with_variable(self, text: str) -> str:
        for secret in self._secrets_in(text):
            if secret in self._names:
                text = text.replace(secret, str(Placeholder("env", self._names[secret])))
        return text


def _keys_of(entry: Entry, keys: Iterable[str]) -> dict[str, Any]:
    return entry.model_dump(mode="json", by_alias=True, exclude_unset=True, include=set(keys))


def _texts(value: Any) -> Iterator[str]:
    """Numbers too, since a server can name a PIN as a limit."""
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
    elif isinstance(value, str) or type(value) is int:
        yield str(value)
