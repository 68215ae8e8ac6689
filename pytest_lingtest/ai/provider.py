"""The interface that every model provider implements."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import astuple, dataclass
from typing import Any, Literal, Protocol, TypedDict


class Message(TypedDict):
    role: Literal["system", "user", "assistant"]
    content: str


@dataclass(frozen=True)
class Request:
    """Masked messages. Without `schema`, the answer is plain text.

    `key` names the exchange in a recording, and stays when the wording or the context changes. `name` does not.
    """

    key: str
    name: str
    prompt: str
    messages: Sequence[Message]
    schema: Mapping[str, Any] | None
    max_tokens: int


@dataclass(frozen=True)
class TokenLimits:
    """The tokens that one prompt's data, and its answer, may take."""

    prompt: int
    output: int


@dataclass(frozen=True)
class Usage:
    """What the provider counted, or our estimate where it counts nothing."""

    calls: int = 0
    prompt_tokens: int = 0
    output_tokens: int = 0

    @property
    def tokens(self) -> int:
        return self.prompt_tokens + self.output_tokens

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(*map(sum, zip(astuple(self), astuple(other), strict=True)))


@dataclass(frozen=True)
class Reply:
    text: str
    usage: Usage
    truncated: bool = False


class Provider(Protocol):
    name: str
    model: str

    def complete(self, request: Request) -> Reply:
        """Raises ModelError when no answer comes."""

    def close(self) -> None: ...


def estimate_tokens(text: str) -> int:
    """Tokenizers give about four ASCII characters a token, and about one for each of the others."""
    plain = len(text.encode("ascii", "ignore"))
    return (plain + 3) // 4 + len(text) - plain


def prompt_tokens(messages: Sequence[Message]) -> int:
    return sum(estimate_tokens(message["content"]) for message in messages)


def within(lines: Iterable[str], tokens: int) -> str:
    """Each line once, as long as there is room."""
    kept: dict[str, None] = {}
    for line in lines:
        if line not in kept and (size := estimate_tokens(line) + 1) <= tokens:
            kept[line], tokens = None, tokens - size
    return "\n".join(kept)
