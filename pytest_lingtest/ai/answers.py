"""Reading a model's answer: the JSON in its text, and field types that accept common variations of form."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, GetPydanticSchema, ValidationError
from pydantic_core import core_schema

from pytest_lingtest.text.store import explain

Answer = TypeVar("Answer", bound=BaseModel)
T = TypeVar("T")

_OPENING = re.compile(r"\s*<(think|thinking|reasoning)>", re.IGNORECASE)
# Some chat templates put the opening tag in the prompt, so the reply holds only the closing one.
_CLOSING = re.compile(r"</(think|thinking|reasoning)>", re.IGNORECASE)
_OBJECT = re.compile(r'\{\s*["}]')
_MAX_OBJECTS = 50
_MAX_ERRORS = 8


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("should not be empty")
    return text.strip()


def _quote(value: Any) -> Any:
    """Whatever line a model claims is ignored; code finds it."""
    return value.get("quote", value) if isinstance(value, dict) else value


def _quotes(value: Any) -> Any:
    return [_quote(item) for item in (value if isinstance(value, list) else [value])]


any_case = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
quote_only = BeforeValidator(_quote)
quotes_only = BeforeValidator(_quotes)

NonBlank = Annotated[str, AfterValidator(_not_blank)]
Level = Annotated[Literal["high", "medium", "low"], any_case]


@dataclass(frozen=True)
class Invalid:
    """An item of a list that does not fit its model. It is lost alone."""

    given: Any
    reason: str

    def text_of(self, key: str) -> str:
        value = self.given.get(key) if isinstance(self.given, dict) else None
        return " ".join(map(str, _quotes(value))) if value else ""


def or_invalid(model: type[BaseModel]) -> GetPydanticSchema:
    """For `Annotated[Model | Invalid, or_invalid(Model)]`."""

    def validated(given: Any, handler: Callable[[Any], Any]) -> Any:
        try:
            return handler(given)
        except ValidationError as error:
            place, problem = explain(error, given)
            return Invalid(given, f"{'.'.join(map(str, place))}: {problem}" if place else problem)

    return GetPydanticSchema(
        lambda _, schema_of: core_schema.no_info_wrap_validator_function(validated, schema_of(model))
    )


def after_repair(
    attempts: Sequence[Sequence[T]], is_faulty: Callable[[T], object], label: Callable[[T], str]
) -> list[T]:
    """The sound items of a first answer, what the repair gave for the others, and those that it left out."""
    first, *repaired = attempts
    if not repaired:
        return list(first)
    faulty, sound = ([item for item in first if bool(is_faulty(item)) == wanted] for wanted in (True, False))
    replaced = {label(item) for item in faulty}
    kept = {label(item) for item in sound} - replaced
    new = [item for item in repaired[0] if label(item) not in kept]
    unanswered = [item for item in faulty if label(item) not in map(label, new)] if len(new) < len(faulty) else []
    return [*sound, *new, *unanswered]


class UnusableAnswer(ValueError):
    """The text is written for the model, which gets one chance to repair its answer."""


def without_reasoning(text: str) -> str:
    if text.lstrip().startswith(("{", "```")) and not re.search(r"^\s*</\w+>\s*$", text, re.MULTILINE):
        return text
    if closing := _CLOSING.search(text):
        return text[closing.end() :]
    return "" if _OPENING.match(text) else text


def extract(text: str, answer: type[Answer]) -> Answer:
    """The last JSON object that fits, since models show examples first. Else the errors of the largest."""
    problems = []
    for size, found in reversed(list(_objects(without_reasoning(text)))):
        if isinstance(found, str):
            problems.append((size, found))
            continue
        try:
            return answer.model_validate(_unwrapped(found, answer))
        except ValidationError as error:
            problems.append((size, _explain(error)))
    if not problems:
        raise UnusableAnswer("the answer holds no JSON object" if text.strip() else "the answer is empty")
    raise UnusableAnswer(max(problems)[1])


def _unwrapped(found: dict[str, Any], answer: type[BaseModel]) -> Any:
    """Some models put the answer under one key of their own, such as "result"."""
    if len(found) != 1 or found.keys() & answer.model_fields.keys():
        return found
    [inner] = found.values()
    inner = inner[0] if isinstance(inner, list) and len(inner) == 1 else inner
    return inner if isinstance(inner, dict) else found


def _objects(text: str) -> Iterator[tuple[int, dict[str, Any] | str]]:
    """Each outermost object with its size, or why it cannot be parsed."""
    decoder = json.JSONDecoder(strict=False, parse_constant=lambda _: None)
    position = 0
    for _ in range(_MAX_OBJECTS):
        start = _OBJECT.search(text, position)
        if start is None:
            return
        try:
            value, position = decoder.raw_decode(text, start.start())
            json.dumps(value, ensure_ascii=False).encode()  # half a surrogate pair could not be saved
            yield position - start.start(), value
        except (ValueError, RecursionError) as error:
            position = max(getattr(error, "pos", 0), start.end(), position)
            yield len(text) - start.start(), f"the answer is not valid JSON: {error}"


def _explain(error: ValidationError) -> str:
    errors = error.errors(include_url=False)[:_MAX_ERRORS]
    return "; ".join(f"{'.'.join(map(str, item['loc'])) or 'the object'}: {item['msg']}" for item in errors)
