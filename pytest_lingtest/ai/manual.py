"""The provider that sends nothing: the caller takes each prompt to a model of their own, and brings its answer back."""

import re
from collections.abc import Mapping

from pydantic import BaseModel

from pytest_lingtest.ai.answers import UnusableAnswer, extract
from pytest_lingtest.ai.provider import Reply, Request, Usage
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import AnswersDue, InputError
from pytest_lingtest.report.text import one_line
from pytest_lingtest.text.files import read_text, write_texts
from pytest_lingtest.text.jsontext import compact_json
from pytest_lingtest.text.wording import counted, listed

_PROMPT, _ANSWER = ".prompt.md", ".answer.json"
_CLAIMED_NAME = re.compile(r'"prompt_id"\s*:\s*"([^"]*)"')


class _Text(BaseModel):
    text: str


class ManualProvider:
    """Answers come from the `exchange` folder, or from `answers`, by the name of their prompt.

    That name is a digest of the prompt, so an answer to an earlier form of it is never looked at.
    """

    name = "manual"

    def __init__(self, settings: Settings, answers: Mapping[str, str] | None = None) -> None:
        self.model = settings.model or "of the caller"
        self._settings, self._answers = settings, answers or {}
        self._folder = settings.exchange if answers is None else None
        self._asked: set[str] = set()
        self._repairs: dict[str, str] = {}  # what was wrong, by the name of the prompt that says so
        if answers is None and self._folder is None:
            raise InputError("the provider manual needs --exchange DIR, a folder for its prompts and your answers")

    def complete(self, request: Request) -> Reply:
        self._asked.add(request.name)
        path = self._folder and self._folder / f"{request.name}{_ANSWER}"
        text = read_text(path, self._settings) if path and path.exists() else self._answers.get(request.name, "")
        if not text.strip():
            if len(request.messages) > 2:
                self._repairs[request.name] = request.messages[-1]["content"].rpartition("Answer ")[0]
            raise AnswersDue({request.name: _page(request)})
        check_name(text, request.name, where=path)
        return Reply(text if request.schema else _text_in(text), Usage())

    def hand_over(self, prompts: Mapping[str, str]) -> AnswersDue:
        """Write the prompts that are due, and give the error that says what to do with them."""
        if (folder := self._folder) is None:
            return AnswersDue(prompts)
        write_texts({folder / f"{name}{_PROMPT}": page for name, page in prompts.items()})
        lines = ["Nothing was sent. Have a model answer each, and run the same command again:"]
        for name in prompts:
            lines.append(f"  {folder / name}{_PROMPT} -> {folder / name}{_ANSWER}")
            if fault := self._repairs.get(name):
                lines.append(f"    It repairs an earlier answer, which you may fix instead. {one_line(fault, 300)}")
        kinds = tuple({name.removesuffix(name.rpartition("-")[2]) for name in self._asked})
        files = [
            path.name for path in sorted(folder.glob("*.json")) if path.name.removesuffix(_ANSWER) not in self._asked
        ]
        if stale := [name for name in files if name.startswith(kinds) and name.endswith(_ANSWER)]:
            lines.append(f"Not used, as the input differs: {counted(len(stale), 'stale answer')}, {listed(stale, 3)}")
        if misnamed := [name for name in files if not name.endswith(_ANSWER)]:
            lines.append(f"Not read, as the name does not end in {_ANSWER}: {listed(misnamed, 3)}")
        return AnswersDue(prompts, "\n".join(lines))

    def close(self) -> None:
        """Nothing is held open."""


def check_name(answer: str, name: str, where: object = None) -> None:
    """An answer that names no prompt is left to the checks of its quotes."""
    claimed = _CLAIMED_NAME.findall(answer)
    if claimed and claimed[-1] != name:
        problem = f"this answers the prompt {claimed[-1]!r}, and not {name!r}"
        raise InputError(problem, where=where, remedy="Answer that prompt as it is now.")


def _text_in(answer: str) -> str:
    try:
        return extract(answer, _Text).text
    except UnusableAnswer:
        return answer


def _page(request: Request) -> str:
    schema = dict(
        request.schema or {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}
    )
    schema["properties"] = {"prompt_id": {"const": request.name}, **schema["properties"]}
    schema["required"] = ["prompt_id", *schema.get("required", ())]
    wrapping = "" if request.schema else ' Put what is asked for above in its "text".'
    parts = [
        f"# Prompt {request.name}",
        *(f"## {message['role'].capitalize()}\n\n{message['content']}" for message in request.messages),
        f'## Answer\n\nGive one JSON object that starts with "prompt_id": "{request.name}".{wrapping} Its JSON Schema:',
        f"```json\n{compact_json(schema)}\n```\n",
    ]
    return "\n\n".join(parts)
