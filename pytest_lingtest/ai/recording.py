"""Exchanges kept on disk, one file each, so that a run can be repeated offline."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from pytest_lingtest.ai.masking import ANY_MASK
from pytest_lingtest.ai.prompt import digest
from pytest_lingtest.ai.provider import Provider, Reply, Request, TokenLimits, Usage
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import InputError, ModelError
from pytest_lingtest.text.files import write_text
from pytest_lingtest.text.jsontext import format_json
from pytest_lingtest.text.store import read_artifact

# Some keys of version 1 are digests of text that is worded, or masked, differently now. Such an exchange is found by
# this part of its data.
_SUBJECTS = {
    "analyze/1": r"<document>.*</document>",
    "compare/1": r"<pairs>.*</pairs>",
    "plan/1": r"<requirements>.*</requirements>",
    "author-plan/1": r"<operation>\n\S+ [^\s:]+",
    "author-write/1": r"<operation>\n\S+ [^\s:]+",
}


class NotRecorded(ModelError):
    """The recording has no answer to a prompt."""


class RecordedExchange(BaseModel):
    """Both directions are masked. The token limits are kept since they decide how input is split."""

    schema_version: Literal[1] = 1
    artifact: Literal["exchange"] = "exchange"
    provider: str
    model: str
    prompt: str
    answer_schema: str | None
    max_prompt_tokens: int
    max_output_tokens: int
    messages: list[dict[str, str]]
    reply: str
    truncated: bool
    prompt_tokens: int
    output_tokens: int


def record(folder: Path, provider: Provider, request: Request, reply: Reply, limits: TokenLimits) -> None:
    exchange = RecordedExchange(
        provider=provider.name,
        model=provider.model,
        prompt=request.prompt,
        answer_schema=digest(request.schema) if request.schema else None,
        max_prompt_tokens=limits.prompt,
        max_output_tokens=limits.output,
        messages=[{"role": message["role"], "content": message["content"]} for message in request.messages],
        reply=reply.text,
        truncated=reply.truncated,
        prompt_tokens=reply.usage.prompt_tokens,
        output_tokens=reply.usage.output_tokens,
    )
    write_text(folder / f"{request.key}.exchange.json", format_json(exchange.model_dump()))


class ReplayProvider:
    """Answers from a recording and opens no connection."""

    def __init__(self, folder: Path, settings: Settings) -> None:
        self._folder = folder
        self._exchanges = {
            path.name.removesuffix(".exchange.json"): read_artifact(path, RecordedExchange, settings)
            for path in sorted(folder.glob("*.exchange.json"))
        }
        if not self._exchanges:
            raise InputError("there is no recording here", where=folder, remedy="Make one with --record DIR.")
        first = next(iter(self._exchanges.values()))
        self.name, self.model = first.provider, first.model

    def recorded_with(self, name: str) -> RecordedExchange | None:
        """An exchange of the named prompt, whose limits a rerun must split its input by."""
        return next((item for item in self._exchanges.values() if item.prompt.startswith(f"{name}/")), None)

    def complete(self, request: Request) -> Reply:
        alike = (exchange for exchange in self._exchanges.values() if _has_the_subject(exchange, request))
        exchange = self._exchanges.get(request.key) or next(alike, None)
        if exchange is None:
            raise NotRecorded(
                f"the recording has no answer to this {request.prompt} prompt; the input has changed",
                where=self._folder,
                remedy="Record it again with --record and a provider.",
            )
        self.name, self.model = exchange.provider, exchange.model
        return Reply(exchange.reply, Usage(1, exchange.prompt_tokens, exchange.output_tokens), exchange.truncated)

    def close(self) -> None:
        """Nothing is held open."""


def _has_the_subject(exchange: RecordedExchange, request: Request) -> bool:
    """A mask in the recording stands for any text of its line."""
    pattern = _SUBJECTS.get(exchange.prompt)
    is_same_kind = exchange.prompt.partition("/")[0] == request.prompt.partition("/")[0]
    if not (pattern and is_same_kind and len(exchange.messages) == len(request.messages)):
        return False
    then, now = _subject(pattern, exchange.messages), _subject(pattern, request.messages)
    return bool(then and re.fullmatch(".+".join(map(re.escape, ANY_MASK.split(then))), now))


def _subject(pattern: str, messages: Sequence[Mapping[str, Any]]) -> str:
    found = re.search(pattern, "".join(message.get("content", "") for message in messages[1:2]), re.DOTALL)
    return found[0] if found else ""
