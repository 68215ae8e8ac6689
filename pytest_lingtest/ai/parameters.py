"""The optional parameters of a chat request, and which of them a server's error refuses."""

import re
from collections.abc import Collection, Iterable
from typing import Any

from pytest_lingtest.ai.presets import Preset
from pytest_lingtest.ai.provider import Request

LIMIT_FIELDS = ("max_tokens", "max_completion_tokens")

_OTHER_NAMES = {
    "response_format": "response.format|json.object|json.mode",
    "reasoning_effort": "reasoning.effort|(?:reasoning|think) value",
}
_UNSUPPORTED = re.compile(
    r"unsupported|unknown|unrecogni[sz]ed|deprecated|instead|not (?:support|allowed|permitted)", re.IGNORECASE
)


def parameters_for(request: Request, preset: Preset, refused: Collection[str]) -> dict[str, Any]:
    """An answer does not depend on any of them: the prompt holds the schema, and we validate the reply."""
    parameters = dict(preset.body)
    if limit := next((name for name in (preset.limit_field, *LIMIT_FIELDS) if name not in refused), None):
        parameters[limit] = request.max_tokens
    if request.schema is not None:
        enforced = {"type": "json_schema", "json_schema": {"name": "answer", "schema": request.schema}}
        parameters["response_format"] = enforced if preset.enforces_schema else {"type": "json_object"}
    return {name: value for name, value in parameters.items() if name not in refused}


def refused_parameter(error: str, sent: Iterable[str]) -> str | None:
    """The parameter that the error names first. The rest of the error may be an echo of the request."""
    places = {
        name: found.start()
        for name in sent
        if (found := re.search(rf"\b(?:{_OTHER_NAMES.get(name, name)})\b", error, re.IGNORECASE))
    }
    name = min(places, key=places.__getitem__, default=None)
    # A limit that is only too high stays: a server that ignores its other name would answer with no limit.
    return None if name in LIMIT_FIELDS and not _UNSUPPORTED.search(error) else name
