"""Every model call goes through here: mask, send, extract, validate, and repair once."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Generic

from pydantic import BaseModel

from pytest_lingtest.ai.answers import Answer, UnusableAnswer, extract, without_reasoning
from pytest_lingtest.ai.manual import ManualProvider
from pytest_lingtest.ai.masking import Masker
from pytest_lingtest.ai.presets import choose_endpoint, hide_keys
from pytest_lingtest.ai.prompt import Prompt, digest
from pytest_lingtest.ai.provider import Message, Provider, Reply, Request, TokenLimits, Usage, prompt_tokens
from pytest_lingtest.ai.recording import NotRecorded, ReplayProvider, record
from pytest_lingtest.artifacts.proposals import Provenance
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import AnswersDue, InputError, LingtestError, ModelError
from pytest_lingtest.run.secrets import redactor_for
from pytest_lingtest.secrets.redact import Redactor

_KEY_FORMAT = 1
# The default suits a small local model. The caller's own has room for more, and each prompt costs them a round trip.
_MANUAL_PROMPT_TOKENS = 12_000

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


class UnusableReply(ModelError):
    """The provider answered one prompt with nothing that can be used. It may do better with the next."""


@dataclass(frozen=True)
class Question(Generic[Answer]):
    """`faults` says, for the model, what is wrong with the items of an answer that has the right shape."""

    prompt: Prompt
    answer: type[Answer]
    faults: Callable[[Answer], Sequence[str]] = lambda _: ()


@dataclass(frozen=True)
class Outcome(Generic[Answer]):
    """The answers that had the right shape: the first, its repair, or both. Without any, `error` says why."""

    attempts: Sequence[Answer]
    error: UnusableReply | None = None


def require_an_answer(outcomes: Sequence[Outcome[Any]]) -> None:
    """So that a model which fails at every prompt does not leave an empty file in place of an earlier one."""
    errors = [outcome.error for outcome in outcomes if outcome.error]
    if errors and len(errors) == len(outcomes):
        raise errors[0]


class Assistant(AbstractContextManager["Assistant"]):
    """A session with the chosen provider, which is not contacted until the first prompt.

    It masks what `redactor` knows: by default, every secret that the settings name. With `answers`, the provider is
    the manual one, and has no folder.
    """

    def __init__(
        self,
        settings: Settings,
        redactor: Redactor | None = None,
        *,
        middleware: Middleware | None = None,
        answers: Mapping[str, str] | None = None,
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
        self._answers = answers
        self._is_manual = answers is not None or settings.provider == "manual"

    def __exit__(self, *_: object) -> None:
        if self._provider is not None:
            self._provider.close()

    @property
    def available(self) -> bool:
        """Whether the user has chosen anything that can answer."""
        return bool(self._is_manual or self._settings.provider or self._settings.replay or self._settings.preview)

    def token_limits(self, name: str) -> TokenLimits:
        recorded = self._replay and self._replay.recorded_with(name)
        limits = recorded or self._settings
        if not recorded and self._is_manual and limits.max_prompt_tokens == Settings.max_prompt_tokens:
            return TokenLimits(_MANUAL_PROMPT_TOKENS, limits.max_output_tokens)
        return TokenLimits(limits.max_prompt_tokens, limits.max_output_tokens)

    def provenance(self, prompt: Prompt) -> Provenance:
        provider, recorded = self._connect(), self._replay and self._replay.recorded_with(prompt.name)
        label = recorded.prompt if recorded else prompt.label
        return Provenance(provider=provider.name, model=provider.model, prompt=label, replayed=bool(self._replay))

    def ask_all(self, questions: Sequence[Question[Any]]) -> list[Outcome[Any]]:
        """A job's questions go together, so that a preview, or the manual provider, shows them all at once."""
        requests = [self._request(question.prompt, question.answer) for question in questions]
        if self._settings.preview:
            raise Preview(requests)
        outcomes: list[Outcome[Any]] = []
        due: dict[str, str] = {}
        for request, question in zip(requests, questions, strict=True):
            try:
                outcomes.append(Outcome(self._attempts(request, question)))
            except UnusableReply as error:
                outcomes.append(Outcome([], error))
            except AnswersDue as waiting:
                due |= waiting.prompts
        if due:
            raise self.hand_over(due)
        return outcomes

    def ask(self, prompt: Prompt, answer: type[Answer]) -> Answer:
        outcomes: list[Outcome[Answer]] = self.ask_all([Question(prompt, answer)])
        require_an_answer(outcomes)
        return outcomes[0].attempts[-1]

    def ask_text(self, prompt: Prompt) -> str:
        """An answer that is not JSON, such as code. Checking it is the caller's job."""
        request = self._request(prompt, None)
        if self._settings.preview:
            raise Preview([request])
        try:
            return without_reasoning(self._send(request)).strip()
        except AnswersDue as waiting:
            raise self.hand_over(waiting.prompts) from None

    def hand_over(self, prompts: Mapping[str, str]) -> AnswersDue:
        """The error that ends a job whose prompts wait for the caller."""
        assert isinstance(self._provider, ManualProvider)
        return self._provider.hand_over(prompts)

    def _attempts(self, request: Request, question: Question[Answer]) -> list[Answer]:
        text = self._send(request)
        try:
            attempts = [extract(text, question.answer)]
        except UnusableAnswer as problem:
            feedback = f"That cannot be used: {problem}. Answer again with the whole JSON object, corrected."
            return [self._repaired(request, text, feedback, question.answer)]
        if faults := question.faults(attempts[0]):
            ask = "Answer with a JSON object of the same shape that has only these, corrected. The rest is kept."
            feedback = "\n".join(["These cannot be used:", *(f"- {fault}" for fault in faults), ask])
            with suppress(UnusableReply, NotRecorded):  # the recording of an earlier release may have no such repair
                attempts.append(self._repaired(request, text, self.masker.mask(feedback), question.answer))
        return attempts

    def _repaired(self, request: Request, text: str, feedback: str, answer: type[Answer]) -> Answer:
        follow_up: list[Message] = [
            {"role": "assistant", "content": without_reasoning(text).strip() or "(empty)"},
            {"role": "user", "content": feedback},
        ]
        key, name = f"{request.key}-repair", f"{request.name}-repair-{digest(text, length=6)}"
        try:
            return extract(
                self._send(replace(request, key=key, name=name, messages=[*request.messages, *follow_up])), answer
            )
        except UnusableAnswer as problem:
            remedy = f"Correct the answer to {name}." if self._is_manual else "Run again, or choose a stronger model."
            raise UnusableReply(
                f"the model's answer is unusable, also after one repair: {problem}", remedy=remedy
            ) from None

    def _request(self, prompt: Prompt, answer: type[BaseModel] | None) -> Request:
        messages = prompt.messages(prompt.schema(answer) if answer else None, self.masker.mask)
        schema = prompt.schema(answer, with_choices=not self._is_manual) if answer else None
        identity = messages[-1]["content"] if prompt.identity is None else self.masker.mask(prompt.identity)
        steady = {tag: tag in prompt.volatile or self.masker.mask(text) for tag, text in prompt.data.items() if text}
        key, name = digest(_KEY_FORMAT, identity), digest(messages[0]["content"], identity, steady)
        limit = self.token_limits(prompt.name).output
        return Request(f"{prompt.name}-{key}", f"{prompt.name}-{name}", prompt.label, messages, schema, limit)

    def _send(self, request: Request) -> str:
        provider = self._connect()
        send = partial(provider.complete, request)
        reply = self._middleware(request, send) if self._middleware else send()
        reply = replace(reply, text=self.masker.mask_reply(reply.text))
        self.usage += reply.usage
        if self._settings.record:
            record(self._settings.record, provider, request, reply, self.token_limits(request.prompt.partition("/")[0]))
        if reply.truncated:
            problem = f"the model's answer was cut off (truncated) at its limit of {request.max_tokens} tokens"
            raise UnusableReply(problem, remedy="Raise --max-output-tokens, or lower --max-prompt-tokens.")
        return reply.text

    def _connect(self) -> Provider:
        if self._provider is None and self._is_manual:
            self._provider = ManualProvider(self._settings, self._answers)
        elif self._provider is None:
            endpoint = choose_endpoint(self._settings)
            from pytest_lingtest.ai.compatible import CompatibleProvider

            hide_keys(self._redactor, endpoint.key)
            self._provider = CompatibleProvider(endpoint, self._settings, self._redactor)
        return self._provider
