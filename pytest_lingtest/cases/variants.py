"""A variant as the flat case that runs, and a flat case as a variant."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from pydantic import ValidationError

from pytest_lingtest.cases.format import Origin, TestCase, Variant
from pytest_lingtest.cases.placeholders import map_text
from pytest_lingtest.cases.steps import Step, listed_statuses, replaced
from pytest_lingtest.errors import InputError
from pytest_lingtest.text.jsontext import Location
from pytest_lingtest.text.pointers import place_of, pointer, tokens_of
from pytest_lingtest.text.record import ABSENT
from pytest_lingtest.text.store import explain
from pytest_lingtest.text.wording import suggestion

_NEVER_INHERITED = frozenset({"id", "title", "xfail", "variants", "only_variants", "origin", "snapshot"})
# These are about the answer that the case expects, so a variant that expects another status leaves them behind.
_EXPECTATIONS = frozenset({"contract", "assertions", "pages", "poll", "then"})
_POINTED_AT = (*Step.model_fields, "needs", "then")
_EMPTY_BY_DEFAULT = ("let", "query", "headers", "cookies", "capture")


class VariantError(InputError):
    """A variant does not fit its case. `location` is the place in the variant."""

    def __init__(self, problem: str, location: Location, remedy: str | None = None) -> None:
        super().__init__(problem, remedy=remedy)
        self.location = location


def flat_cases(case: TestCase) -> list[TestCase]:
    """What runs for a case: itself, unless it is `only_variants`, and each variant."""
    if not case.variants and not case.only_variants:
        return [case]
    expander = Expander(case)
    return [*([] if case.only_variants else [expander.itself()]), *map(expander.expand, case.variants)]


def with_inherited_marks(flat: list[TestCase], written: Sequence[TestCase]) -> list[TestCase]:
    """A case that is named as a variant is, CASE__NAME, has that case's marks unless it has its own.

    Tools write such cases from a happy case, and they need the database as much as it does.
    """
    marks = {case.id: case.marks for case in written if case.marks}

    def marked(case: TestCase) -> TestCase:
        found = None if case.has("marks") else marks.get(case.id.rpartition("__")[0])
        return case.model_copy(update={"marks": found}) if found else case

    return [*map(marked, flat)] if marks else flat


def fits_on_a_line(derived: TestCase) -> bool:
    """Whether a derived case is written as a variant. One with later steps reads better as a case of its own."""
    return not derived.then and derived.kind != "lifecycle"


def default_title(case_title: str, variant_id: str) -> str:
    return f"{case_title.rstrip('.')}: {variant_id.replace('_', ' ')}" if case_title else ""


class Expander:
    """Goes between the variants of one case and flat cases."""

    def __init__(self, case: TestCase) -> None:
        self._case = case
        self._written = case.content("variants")
        self._is_approved = case.origin is not None and case.origin.by == "model" and not case.lacks_approval

    def itself(self) -> TestCase:
        return self._approved(TestCase.model_validate(self._written))

    def expand(self, variant: Variant) -> TestCase:
        keys = variant.to_json()
        keys.pop("set", None)
        keys.pop("drop", None)
        flat = self._with_keys(
            keys, has_own_status="expected_status" in keys or "/expected_status" in variant.set_values
        )
        if variant.set_values or variant.drop:
            flat = _edited(flat, variant)
        if self._case.origin:
            flat["origin"] = {"by": self._case.origin.by}
        try:
            case = TestCase.model_validate(flat)
        except ValidationError as error:
            location, problem = explain(error, flat)
            raise VariantError(problem, location_in(variant, location)) from None
        return self._approved(self._cleaned_up_by_owner(case, variant))

    def fold(self, flat: TestCase) -> Variant:
        """The variant that expands to a flat case, whose id must be the case's with a suffix.

        It always has a status of its own, so that it takes no assertion that the case gains later.
        """
        wanted = {key: value for key, value in flat.to_json().items() if key != "origin"}
        keys = {"id": flat.id.removeprefix(f"{self._case.id}__"), "expected_status": flat.expected_status}
        inherited = self._with_keys(keys, has_own_status=True)
        if not flat.has("marks"):
            inherited.pop("marks", None)  # it has the case's either way
        for key in (inherited | wanted).keys() - keys.keys():
            old, new = inherited.get(key, ABSENT), wanted.get(key, ABSENT)
            is_edited_inside = key in _EMPTY_BY_DEFAULT or (key in _POINTED_AT and _are_alike(old, new))
            if new is ABSENT and key not in _POINTED_AT:
                new = getattr(flat, key)  # the default
            if new is not ABSENT and not is_edited_inside and not is_same(old, new):
                keys[key] = new
        empty: dict[str, Any] = {key: {} for key in _EMPTY_BY_DEFAULT}
        before, after = empty | self._with_keys(keys, has_own_status=True), empty | wanted
        edits = [edit for key in _POINTED_AT for edit in _edits(before.get(key, ABSENT), after.get(key, ABSENT), key)]
        edits = [edit for edit in edits if edit[0] != "/expected_status"]
        pointers = {
            "set": {place: value for place, value in edits if value is not ABSENT},
            "drop": [place for place, value in edits if value is ABSENT],
        }
        return Variant.model_validate(dict(sorted(keys.items())) | {key: it for key, it in pointers.items() if it})

    def _with_keys(self, keys: dict[str, Any], *, has_own_status: bool) -> dict[str, Any]:
        left = _NEVER_INHERITED | _EXPECTATIONS if has_own_status else _NEVER_INHERITED
        inherited = {key: it for key, it in self._written.items() if key not in left and not key.startswith("x-")}
        if "then" in inherited:
            inherited["then"] = [{key: it[key] for key in it if key != "snapshot"} for it in inherited["then"]]
        if title := default_title(self._case.title, keys["id"]):
            inherited["title"] = title
        return replaced(inherited, keys) | {"id": f"{self._case.id}__{keys['id']}"}

    def _cleaned_up_by_owner(self, flat: TestCase, variant: Variant) -> TestCase:
        """If a caller who should be refused gets through, the case's own identity undoes it."""
        cleanup, owner = flat.cleanup, self._case.auth
        if cleanup is None or cleanup.has("auth") or variant.has("cleanup") or flat.auth == owner:
            return flat
        is_refused = not any(str(status).startswith("2") for status in listed_statuses(flat.expected_status))
        owner, caller = (None if auth in (False, "invalid") else auth for auth in (owner, flat.auth))
        if not is_refused or owner == caller:
            return flat
        return flat.model_copy(update={"cleanup": cleanup.changed(auth=owner)})

    def _approved(self, flat: TestCase) -> TestCase:
        """The approval of a model's case passes to each flat case. So does the lack of one."""
        origin = self._case.origin
        if origin is None or origin.by != "model":
            return flat
        if self._is_approved:
            return flat.signed("model", approved_by=origin.approved_by, approved_at=origin.approved_at)
        return flat.model_copy(update={"origin": Origin(by="model", approved_by=origin.approved_by)})


def misfits(case: TestCase, variants: Sequence[Variant]) -> Iterator[tuple[Variant, str]]:
    """The variants that cannot be applied to a case, each with the reason."""
    expander = Expander(case)
    for variant in variants:
        try:
            expander.expand(variant)
        except VariantError as error:
            yield variant, error.problem


def location_in(variant: Variant, location: Location) -> Location:
    """The place in a variant that gave a place in its flat case. For an inherited value it is the variant itself."""
    for text in variant.set_values:
        tokens = tokens_of(text)
        if tokens == [str(key) for key in location[: len(tokens)]]:
            return ("set", text)
    return location if location and variant.has(str(location[0])) else ()


def _edited(step: dict[str, Any], variant: Variant) -> dict[str, Any]:
    """`set` comes first. Every index in `drop` counts the items as they are before any is dropped."""
    edited: dict[str, Any] = {key: {} for key in _EMPTY_BY_DEFAULT} | map_text(step, str)
    for text, value in variant.set_values.items():
        holder, key = _place(edited, text, ("set", text), may_be_new=True)
        if isinstance(holder, list) and key == len(holder):
            holder.append(None)
        holder[key] = map_text(value, str)  # a copy, since a later pointer may lead into it
    places = [_place(edited, text, ("drop", index)) for index, text in enumerate(variant.drop)]
    for holder, key in places:
        holder[key] = ABSENT
    return {key: value for key, value in _pruned(edited).items() if value or key not in _EMPTY_BY_DEFAULT}


def _place(step: dict[str, Any], text: str, location: Location, *, may_be_new: bool = False) -> tuple[Any, str | int]:
    first = next(iter(tokens_of(text)), "")
    if not text.startswith("/") or first not in _POINTED_AT:
        remedy = suggestion(f"/{first}", map(pointer, _POINTED_AT)) if text.startswith("/") else None
        problem = f'"{text}" is not a JSON Pointer into the step'
        raise VariantError(problem, location, remedy or 'Write one such as "/body/title" or "/query/limit".')
    try:
        return place_of(step, text, may_be_new=may_be_new)
    except InputError as error:
        raise VariantError(f"in the case, {error.problem}", location, error.remedy) from None


def _pruned(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _pruned(item) for key, item in value.items() if item is not ABSENT}
    return [_pruned(item) for item in value if item is not ABSENT] if isinstance(value, list) else value


def _edits(old: Any, new: Any, *place: str | int) -> Iterator[tuple[str, Any]]:
    """The smallest replacements that turn one value into another. `ABSENT` drops."""
    if not _are_alike(old, new):
        yield from [] if is_same(old, new) else [(pointer(*place), new)]
    elif isinstance(old, dict):
        for key in old | new:
            yield from _edits(old.get(key, ABSENT), new.get(key, ABSENT), *place, key)
    else:
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from _edits(*pair, *place, index)


def _are_alike(old: Any, new: Any) -> bool:
    """Whether two values can be compared member by member: objects, or arrays with as many objects."""
    if isinstance(old, list) and isinstance(new, list):
        return len(old) == len(new) and all(isinstance(item, dict) for item in (*old, *new))
    return isinstance(old, dict) and isinstance(new, dict)


def is_same(old: Any, new: Any) -> bool:
    """Compared as text too, since in Python 1 equals true."""
    return bool(old == new) and (old is new or json.dumps(old, sort_keys=True) == json.dumps(new, sort_keys=True))
