"""Read and write any of our JSON files through its model."""

from pathlib import Path
from typing import Any, NamedTuple, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from pytest_lingtest.errors import InputError
from pytest_lingtest.text.files import read_text, write_text
from pytest_lingtest.text.jsontext import Location, format_json, line_of, parse_json
from pytest_lingtest.text.limits import ReadLimits
from pytest_lingtest.text.record import Record
from pytest_lingtest.text.wording import closest

M = TypeVar("M", bound=BaseModel)

_TYPE_NAMES = {
    "bool": "true or false",
    "dict": "an object",
    "float": "a number",
    "int": "a number",
    "list": "an array",
    "model": "an object",
    "string": "a string",
}


class Source(NamedTuple):
    """Where a value came from, so that a message can name its file, line and field."""

    name: object
    text: str | None = None
    bare_array: bool = False

    def place(self, location: Location) -> str:
        if self.bare_array:
            location = location[1:]
        file = self.name if self.text is None else f"{self.name}:{line_of(self.text, location)}"
        field = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in location).removeprefix(".")
        return f"{file}: {field}" if field else str(file)


def read_artifact(path: Path, model: type[M], limits: ReadLimits | None = None) -> M:
    """The file as a model, or an error with its file, line and field."""
    text = read_text(path, limits)
    return validate(parse_json(text, path, limits), model, Source(path, text))


def write_artifact(path: Path, model: BaseModel) -> None:
    """Write a model atomically, as readable JSON."""
    data = model.to_json() if isinstance(model, Record) else model.model_dump(mode="json", by_alias=True)
    write_text(path, format_json(data, open_levels=3))


def validate(data: Any, model: type[M], source: Source) -> M:
    """Parsed JSON as a model. Files of a later version, or of another kind, are refused as such."""
    if isinstance(data, dict):
        _check_version_and_kind(data, model, source)
    try:
        return model.model_validate(data)
    except ValidationError as error:
        location, problem = explain(error, data)
        raise InputError(problem, where=source.place(location)) from None


def _check_version_and_kind(data: dict[str, Any], model: type[BaseModel], source: Source) -> None:
    wanted = model.model_fields["artifact"].default if "artifact" in model.model_fields else "case"
    version, field = data.get("schema_version"), model.model_fields.get("schema_version")
    if field and isinstance(version, int | float) and version > (latest := max(get_args(field.annotation))):
        is_case_file = "artifact" in model.model_fields and "artifact" not in data and "cases" in data
        if is_case_file:
            raise InputError(f"this is a case file, and a {wanted} file is needed here", where=source.name)
        problem = f"the file is of version {version}, and this pytest-lingtest reads version {latest}"
        raise InputError(problem, where=source.place(["schema_version"]), remedy="Upgrade pytest-lingtest.")
    found = data.get("artifact", wanted)
    if isinstance(wanted, str) and found != wanted:
        given, needed = (f"{'an' if kind == 'analysis' else 'a'} {kind} file" for kind in (found, wanted))
        raise InputError(f"this is {given}, and {needed} is needed here", where=source.name)


def explain(invalid: ValidationError, data: Any) -> tuple[Location, str]:
    """The first fault. Pydantic reports one for each member of a union; the one that got furthest is the one meant."""
    located = [(_in_data(error, data), error) for error in invalid.errors(include_url=False)]
    first = located[0][0]
    related = [(location, error) for location, error in located if location[: len(first)] == first]
    location, error = max(related, key=lambda pair: (len(pair[0]), _expected_type(pair[1]) is None))
    if error["type"] == "missing":
        key = str(error["loc"][-1])
        typo = closest(key, error["input"]) if isinstance(error["input"], dict) else None
        if typo:
            return [*location, typo], f'unknown key "{typo}"; did you mean "{key}"?'
        return location, f'"{key}" is missing'
    if error["type"] == "recursion_loop":
        return location[:3], "the value is nested too deeply"
    if _expected_type(error):
        kinds = dict.fromkeys(filter(None, (_expected_type(other) for place, other in related if place == location)))
        return location, f"should be {' or '.join(kinds)}"
    cause = error.get("ctx", {}).get("error")
    if key := getattr(cause, "key", ""):
        location = [*location, key]
    return location, str(cause or error["msg"].removeprefix("Input "))


def _expected_type(error: Any) -> str | None:
    kind, _, fault = error["type"].partition("_")
    return _TYPE_NAMES.get(kind) if fault in ("type", "parsing") else None


def _in_data(error: Any, data: Any) -> list[str | int]:
    """An error's location without the names of union members, which are not in the file."""
    location: list[str | int] = []
    for key in error["loc"]:
        if (isinstance(data, dict) and key in data) or (isinstance(data, list) and isinstance(key, int)):
            location.append(key)
            data = data[key]
    return location
