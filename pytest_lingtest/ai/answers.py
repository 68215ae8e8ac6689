"""Field types for a model's answers. They accept common variations of form, such as letter case."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator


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
