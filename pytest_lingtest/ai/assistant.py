"""Every model call goes through here: mask, send, extract, validate, and repair once."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import partial

from pydantic import BaseModel

from pytest_lingtest.ai.answers import Answer, UnusableAnswer, extract, without_reasoning
from pytest_lingtest.ai.masking import Masker
from pytest_lingtest.ai.presets import choose_endpoint, hide_keys
from pytest_lingtest.ai.prompt import Prompt, digest
from pytest_lingtest.ai.provider import Message, Provider, Reply, Request, Usage, prompt_tokens
from pytest_lingtest.ai.recording import ReplayProvider, record
from pytest_lingtest.artifacts.proposals import Provenance
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import InputError, LingtestError, ModelError
from pytest_lingtest.run.secrets import redactor_for
from pytest_lingtest.secrets.redact import Redactor

Middleware = Callable[[Request, Callable[[], Reply]], Reply]
"""Gets each request and the function that sends it. It can raise to enforce a budget."""


class Preview(LingtestError):
    """Ends a workflow under `preview`. Its text is what would have been sent."""

    def __init__(self, requests: Sequence[Request]) -> None:
        lines = []
        for number, request in enumerate(requests, 1):
            lines.append(f"===== prompt {number} of {len(requests)}: {request.prompt} =====")
            lines += [f"----- {message['role']} -----\n{message['content']}" for message in request.messages]
        tokens = sum(prompt_tokens(request.messages) for request in requests)
        super().__init__("\n".join([*lines, f"===== about {tokens} tokens; nothing was sent ====="]))


@dataclass(frozen=True)
class TokenLimits:
    """The tokens that one prompt's data, and its answer, may take."""

    prompt: int
    output: int


class Assistant(AbstractContextManager["Assistant"]):
    """A session with the chosen provider, which is not contacted until the first prompt.

    It masks what `redactor` knows: by default, every secret that the settings name.
    """

    def __init__(
        self, settings: Settings, redactor: Redactor | None = None, *, middleware: Middleware | None = None
    ) -> None:
        if settings.record and settings.replay:
            raise InputError("--record and --replay cannot be used together")
        self._redactor = redactor or redactor_for(settings)
        hide_keys(self._redactor)
        self.usage = Usage()
        self.masker = Masker(self._redactor, settings.mask)
        self._settings = settings
        self._middleware = middleware
        self._replay = ReplayProvider(settings.replay, settings) if settings.replay else None
        self._provider: Provider | None = self._replay

    def __exit__(self, *_: object) -> None:
        if self._provider is not None:
            self._provider.close()

    @property
    def available(self) -> bool:
        """Whether the user has chosen anything that can answer."""
        return bool(self._settings.provider or self._settings.replay or self._settings.preview)

    def token_limits(self, name: str) -> TokenLimits:
        limits = (self._replay and self._replay.recorded_with(name)) or self._settings
        return TokenLimits(limits.max_prompt_tokens, limits.max_output_tokens)

    def provenance(self, prompt: Prompt) -> Provenance:
        provider = self._connect()
        replayed = self._replay is not None
        return Provenance(provider=provider.name, model=provider.model, prompt=prompt.label, replayed=replayed)

    def preview(self, *questions: tuple[Sequence[Prompt], type[BaseModel] | None]) -> None:
        """Under `preview`, stop here with every prompt of a job, rather than with its first."""
        if self._settings.preview:
            raise Preview([self._request(prompt, answer) for prompts, answer in questions for prompt in prompts])

    def ask(self, prompt: Prompt, answer: type[Answer]) -> Answer:
        self.preview(([prompt], answer))
        request = self._request(prompt, answer)
        text = self._send(request)
        try:
            return extract(text, answer)
        except UnusableAnswer as problem:
            text = self._send(self._repair(request, text, problem))
        try:
            return extract(text, answer)
        except UnusableAnswer as problem:
            raise ModelError(
                f"the model's answer is unusable, also after one repair: {problem}",
                remedy="Run again, or choose a stronger model.",
            ) from None

    def ask_text(self, prompt: Prompt) -> str:
        """An answer that is not JSON, such as code. Checking it is the caller's job."""
        self.preview(([prompt], None))
        return without_reasoning(self._send(self._request(prompt, None))).strip()

    def _request(self, prompt: Prompt, answer: type[BaseModel] | None) -> Request:
        messages = prompt.messages(prompt.schema(answer) if answer else None, self.masker.mask)
        schema = prompt.schema(answer, with_choices=True) if answer else None
        identity = messages[-1]["content"] if prompt.identity is None else self.masker.mask(prompt.identity)
        key = f"{prompt.name}-{digest(prompt.version, identity)}"
        return Request(key, prompt.label, messages, schema, self.token_limits(prompt.name).output)

    def _repair(self, request: Request, text: str, problem: UnusableAnswer) -> Request:
        feedback = f"That cannot be used: {problem}. Answer again with the whole JSON object, corrected."
        follow_up: list[Message] = [
            {"role": "assistant", "content": without_reasoning(text).strip() or "(empty)"},
            {"role": "user", "content": feedback},
        ]
        return replace(request, key=f"{request.key}-repair", messages=[*request.messages, *follow_up])

    def _send(self, request: Request) -> str:
        provider = self._connect()
        send = partial(provider.complete, request)
        reply = self._middleware(request, send) if self._middleware else send()
        reply = replace(reply, text=self.masker.mask_reply(reply.text))
        self.usage += reply.usage
        if self._settings.record:
            record(self._settings.record, provider, request, reply, self._settings)
        if reply.truncated:
            problem = f"the model's answer was cut off (truncated) at its limit of {request.max_tokens} tokens"
            raise ModelError(problem, remedy="Raise --max-output-tokens, or lower --max-prompt-tokens.")
        return reply.text

    def _connect(self) -> Provider:
        if self._provider is None:
            endpoint = choose_endpoint(self._settings)
            from pytest_lingtest.ai.compatible import CompatibleProvider

            hide_keys(self._redactor, endpoint.key)
            self._provider = CompatibleProvider(endpoint, self._settings, self._redactor)
        return self._provider
