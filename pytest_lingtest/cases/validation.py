"""The checks of a case file that its model cannot make: references, cycles and the syntax of expressions."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from pytest_lingtest.cases import placeholders
from pytest_lingtest.cases.format import CaseFile, Entry, Resource, TestCase, Variant
from pytest_lingtest.cases.lineage import BadCopy, direct_needs, resolve_like, steps_of, templated_strings
from pytest_lingtest.cases.placeholders import Placeholder
from pytest_lingtest.cases.steps import Cleanup, Pages, Step
from pytest_lingtest.cases.variants import Expander, VariantError, location_in, with_inherited_marks
from pytest_lingtest.errors import InputError
from pytest_lingtest.secrets.redact import looks_sensitive
from pytest_lingtest.text.jsontext import Location
from pytest_lingtest.text.pointers import plain_keys, split_segment
from pytest_lingtest.text.store import Source
from pytest_lingtest.text.wording import counted, suggestion

_NOT_CREDENTIALS = re.compile(r"page|next|continu|cursor|sync|client.?token|idempoten|csrf|signature", re.I)
_PLAINLY_FAKE = re.compile(r"invalid|wrong|bad|expired|fake|example|redacted|^\W*$|^(bearer|basic)\s*$", re.I)


class Credential(NamedTuple):
    """A value that looks like a credential, with the entry that has it and that entry's name in the lock file."""

    name: str
    entry: Entry | Variant
    location: Location

    def warning(self, source: Source) -> str:
        return (
            f"{source.place(self.location)}: this looks like a credential, and case files get committed."
            " Use ${env.NAME}, or set it at run time."
        )


class FileValidator:
    """Checks one file. `resources` is all that the file can use, with `like` resolved, and `cases` are flat."""

    def __init__(self, file: CaseFile, included: Mapping[str, Resource], source: Source) -> None:
        self._file, self._source = file, source
        self._variant: tuple[int, Variant] | None = None
        self._check_likes(included)
        try:
            # What is included is resolved already, and hundreds of files may include the same thousand resources.
            self.resources = resolve_like({**included, **file.resources}) if file.resources else dict(included)
        except BadCopy as error:
            raise self._error(error.location, error.problem) from None
        self.cases: list[TestCase] = []
        self.credentials: list[Credential] = []
        self.warnings: list[str] = []

    def check(self) -> None:
        own = {name: self.resources[name] for name in self._file.resources}
        for name, resource in own.items():
            found = self._check_entry(resource, ("resources", name), name)
            self.credentials += [Credential(f"resource {name}", self._file.resources[name], at) for at in found]
        self._refuse_cycle({name: direct_needs(resource, name) for name, resource in own.items()}, "need")
        refuse_duplicate_ids(self._file, self._source)
        for index, case in enumerate(self._file.cases):
            self._check_case(case, ("cases", index))
        self.cases = with_inherited_marks(self.cases, self._file.cases)

    def _check_case(self, case: TestCase, location: Location) -> None:
        """Only what runs is checked: a case with `only_variants` may leave values to its variants."""
        expander = Expander(case) if case.variants else None
        if not case.only_variants:
            found = self._check_entry(case, location, "this")
            self.credentials += [Credential(f"case {case.id}", case, at) for at in found]
            self.cases.append(expander.itself() if expander else case)
        elif not case.variants:
            problem = f'"{case.id}" has no variants, so nothing of it runs. Add one, or remove "only_variants".'
            self.warnings.append(f"{self._source.place((*location, 'only_variants'))}: {problem}")
        for index, variant in enumerate(case.variants):
            place = (*location, "variants", index)
            try:
                self.cases.append(flat := (expander or Expander(case)).expand(variant))
            except VariantError as error:
                raise self._error((*place, *error.location), error.problem, error.remedy) from None
            self._variant = len(place), variant
            for at in map(self._in_file, self._check_entry(flat, place, "this")):
                if len(at) > len(place):  # else it is inherited
                    self.credentials.append(Credential(f"case {flat.id}", variant, at))
            self._variant = None

    def _check_likes(self, included: Mapping[str, Resource]) -> None:
        own = self._file.resources
        for name, resource in own.items():
            if name in included:
                raise self._error(("resources", name), f'an included file has a resource "{name}" too', "Rename one.")
            if resource.like is not None and resource.like not in own and resource.like not in included:
                raise self._no_resource(("resources", name, "like"), resource.like, [*own, *included])
        self._refuse_cycle({name: [resource.like] for name, resource in own.items() if resource.like}, "copy")

    def _refuse_cycle(self, graph: Mapping[str, Iterable[str]], verb: str) -> None:
        try:
            TopologicalSorter(graph).prepare()
        except CycleError as error:
            cycle = error.args[1][::-1]
            problem = f"these resources {verb} each other: {' -> '.join(cycle)}"
            raise self._error(("resources", cycle[0]), problem, "Break the cycle.") from None

    def _check_entry(self, entry: Entry, location: Location, own_name: str) -> list[Location]:
        """Raises at the first fault. Returns the places of what looks like a credential."""
        for name in entry.needs:
            if name == own_name != "this":
                raise self._error((*location, "needs"), "a resource cannot need itself")
            if name not in self.resources:
                raise self._no_resource((*location, "needs"), name, self.resources)
        known: set[str] = set()
        credentials: list[Location] = []
        for inner, step in steps_of(entry):
            place = (*location, *inner)
            if len(inner) == 2 and inner[0] == "each":
                known = set()
            known.update(step.let)
            for field, text in templated_strings(step):
                visible = {*known, *step.capture} if field[0] == "assertions" else known
                self._check_text(text, (*place, *field), own_name, visible)
            known.update(step.capture)
            for field, problem in _bad_expressions(step):
                raise self._error((*place, *field), problem)
            for field, values in (("headers", step.headers), ("query", step.query), ("cookies", step.cookies)):
                credentials += [(*place, field, name) for name, value in values.items() if _is_credential(name, value)]
        return credentials

    def _check_text(self, text: str, location: Location, own_name: str, own_values: set[str]) -> None:
        try:
            pieces = placeholders.parse(text)
        except InputError as error:
            raise self._error(location, error.problem, error.remedy) from None
        for piece in pieces:
            if not isinstance(piece, Placeholder) or piece.owner in (None, "var", "env"):
                continue
            name = piece.name
            if piece.owner in ("this", own_name):
                values = own_values
            elif piece.owner in self.resources:
                name, members = self._members_meant(piece, location)
                if self.resources[piece.owner].fixture:
                    continue  # only a run knows what it has
                values = set.intersection(*({*member.let, *member.capture} for member in members))
            else:
                raise self._no_resource(location, piece.owner, self.resources)
            if name not in values:
                has = f"it has {', '.join(sorted(values))}" if values else "it has none"
                problem = f'{piece} cannot be filled: "{piece.owner}" has no value "{name}" at this point ({has})'
                raise self._error(location, problem, 'Give it one with "capture" or "let".')

    def _members_meant(self, piece: Placeholder, location: Location) -> tuple[str, Sequence[Step]]:
        """The name of the value that a placeholder reads, and the steps that must give it."""
        owner, (index, _, name) = piece.owner, piece.name.partition(".")
        resource = self.resources[str(owner)]
        if not resource.is_group:
            if index == "*":
                problem = f'{piece} cannot be filled: "{owner}" is one instance'
                raise self._error(location, problem, 'Give it "each" or "count" to make several.')
            return piece.name, [resource]
        members, size = resource.members, counted(len(resource.members), "instance")
        if not name or not re.fullmatch(r"\*|0|[1-9][0-9]{0,8}", index):
            name = name or index
            remedy = f"Write ${{{owner}.0.{name}}} for the first, or ${{{owner}.*.{name}}} for a list of all."
            raise self._error(location, f'{piece} cannot be filled: "{owner}" has {size}', remedy)
        if index == "*":
            return name, members if resource.each else members[:1]
        if int(index) >= len(members):
            problem = f'{piece} cannot be filled: "{owner}" has {size}, numbered from 0 to {len(members) - 1}'
            raise self._error(location, problem)
        return name, [members[int(index)]]

    def _in_file(self, location: Location) -> Location:
        """A place in the variant that is being checked, from the place in its flat case."""
        if self._variant is None:
            return location
        depth, variant = self._variant
        return (*location[:depth], *location_in(variant, location[depth:]))

    def _no_resource(self, location: Location, name: str, known: Iterable[str]) -> InputError:
        remedy = suggestion(name, known) or 'Add it to "resources", or "include" the file that has it.'
        return self._error(location, f'no resource is called "{name}"', remedy)

    def _error(self, location: Location, problem: str, remedy: str | None = None) -> InputError:
        return InputError(problem, where=self._source.place(self._in_file(location)), remedy=remedy)


def refuse_duplicate_ids(file: CaseFile, source: Source) -> None:
    ids: set[str] = set()
    for index, case in enumerate(file.cases):
        variants = [(case.id_of(variant), ("variants", number)) for number, variant in enumerate(case.variants)]
        for name, inner in ((case.id, ()), *variants):
            if name in ids:
                where = source.place(("cases", index, *inner, "id"))
                raise InputError(f'two cases have the id "{name}"', where=where, remedy="Rename one.")
            ids.add(name)


def _is_credential(name: str, value: object) -> bool:
    if not isinstance(value, str) or "${" in value:
        return False
    return looks_sensitive(name) and not _NOT_CREDENTIALS.search(name) and not _PLAINLY_FAKE.search(value)


def _bad_expressions(step: Step) -> Iterator[tuple[Location, str]]:
    captures: dict[Location, str | None] = {("capture", name): capture for name, capture in step.capture.items()}
    captures |= {("wait", "task"): step.wait.task, ("wait", "state"): step.wait.state} if step.wait else {}
    for place, capture in captures.items():
        if capture is None or capture.startswith("header:"):
            continue
        if problem := _jsonpath_problem(split_segment(capture)[0]):
            yield place, f"{problem}; a capture is a JSONPath such as $.id, or header:NAME"
    if step.pages:
        yield from _bad_pages(step, step.pages)
    for index, assertion in enumerate(step.assertions):
        if assertion.jsonpath is not None and (problem := _jsonpath_problem(_with_dummy_values(assertion.jsonpath))):
            yield ("assertions", index, "jsonpath"), problem
        if assertion.matches is not None and (problem := _regex_problem(_with_dummy_values(assertion.matches))):
            yield ("assertions", index, "matches"), problem
        if assertion.json_schema and (problem := _schema_problem(json.dumps(assertion.json_schema))):
            yield ("assertions", index, "schema"), problem


def _bad_pages(step: Step, pages: Pages) -> Iterator[tuple[Location, str]]:
    if step.cleanup or isinstance(step, Cleanup):
        yield ("pages",), "a step with pages only reads, so it neither has a cleanup nor is one"
    if step.wait:
        yield ("wait",), "a step with pages only reads, so it has no task to wait for"
    if not pages.by and not pages.next.startswith("header:") and (problem := _jsonpath_problem(pages.next)):
        yield ("pages", "next"), f"{problem}; write a JSONPath such as $.next, or header:Link"
    if problem := _jsonpath_problem(pages.items):
        yield ("pages", "items"), problem
    if pages.into is not None:
        try:
            step.with_cursor("")
        except InputError as error:
            yield ("pages", "into"), error.problem
    if pages.by and type(step.page_start) is not int:
        yield ("pages", "by"), f"{pages.into} is counted up, so the request has a whole number there, or nothing"


def _with_dummy_values(text: str) -> str:
    """The text with a dummy value for each placeholder, so that its syntax can be checked."""
    return "".join(piece if isinstance(piece, str) else "1" for piece in placeholders.parse(text))


@lru_cache(maxsize=4096)
def _jsonpath_problem(path: str) -> str | None:
    if plain_keys(path) is not None:
        return None
    import jsonpath_rfc9535

    try:
        jsonpath_rfc9535.compile(path)
    except (jsonpath_rfc9535.JSONPathError, RecursionError, ValueError, OverflowError) as error:
        return f"{path!r} is not a JSONPath (RFC 9535): {str(error).splitlines()[0]}"
    return None


@lru_cache(maxsize=4096)
def _regex_problem(pattern: str) -> str | None:
    import regex

    try:
        regex.compile(pattern)
    except (regex.error, RecursionError, ValueError, OverflowError) as error:
        return f"{pattern!r} is not a regular expression: {error}"
    return None


@lru_cache(maxsize=4096)
def _schema_problem(schema: str) -> str | None:
    import jsonschema_rs

    try:
        jsonschema_rs.validator_for(json.loads(schema), offline=True)
    except (ValueError, jsonschema_rs.ReferencingError) as error:
        return f"this is not a JSON Schema that stands alone: {str(error).splitlines()[0]}"
    return None
