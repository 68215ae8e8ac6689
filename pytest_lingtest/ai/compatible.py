"""The provider protocol on the `openai` SDK, for every server that speaks its chat API."""

import json
from time import monotonic
from typing import Any

import httpx2
import openai

from pytest_lingtest.ai.presets import Endpoint
from pytest_lingtest.ai.provider import Reply, Request, Usage, estimate_tokens, prompt_tokens
from pytest_lingtest.artifacts.report import Message
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import ModelError
from pytest_lingtest.report.bodies import error_message
from pytest_lingtest.secrets.redact import Redactor

# The SDK reads the last one back from its own request.
_PLAIN_HEADERS = frozenset({"host", "content-length", "x-stainless-raw-response"})
_CHECK_URL = "Check --provider-url; it usually ends in /v1."
_STATUSES = {
    401: ("rejected the key", "Check {key}."),
    403: ("refused access", "Check that {key} may use this model."),
    404: ("has no such model or path", "Check --model and --provider-url."),
    429: ("is over its rate limit or quota", "Wait and run again, or check the account's quota."),
}


class CompatibleProvider:
    def __init__(self, endpoint: Endpoint, settings: Settings, redactor: Redactor) -> None:
        self.name = endpoint.provider
        self.model = endpoint.model
        self._endpoint = endpoint
        self._redactor = redactor
        self._timeout = settings.provider_timeout
        hooks = [] if self.name == "openai" else [self._drop_openai_headers]
        self._client = openai.OpenAI(
            api_key=endpoint.key or "none",
            base_url=endpoint.url,
            timeout=settings.provider_timeout,
            max_retries=max(settings.provider_retries, 0),
            # A redirect would take the prompt to a host that nobody chose.
            http_client=httpx2.Client(
                follow_redirects=False, trust_env=not endpoint.local, event_hooks={"request": hooks}
            ),
        )

    def _drop_openai_headers(self, request: httpx2.Request) -> None:
        """The SDK adds OpenAI's organisation, project and custom headers from the environment, for any host."""
        for name in set(request.headers) - _PLAIN_HEADERS:
            del request.headers[name]
        request.headers.update({"Accept": "application/json", "Content-Type": "application/json"})
        request.headers["User-Agent"] = "pytest-lingtest"
        if self._endpoint.key:
            request.headers["Authorization"] = f"Bearer {self._endpoint.key}"

    def complete(self, request: Request) -> Reply:
        text = self._post(request)
        try:
            document = json.loads(text)
        except (ValueError, RecursionError):
            raise self._error("answered with something that is not JSON", _CHECK_URL, text) from None
        try:
            choice = document["choices"][0]
            content, refusal = choice["message"].get("content") or "", choice["message"].get("refusal")
            if isinstance(content, list):
                content = "".join(part.get("text", "") for part in content)
            usage = _usage(document.get("usage") or {}, request, content)
        except (LookupError, TypeError, AttributeError, ValueError):
            raise self._error("answered without a completion", _CHECK_URL, text) from None
        if refusal or choice.get("finish_reason") == "content_filter":
            raise self._error("refused to answer", "See what was sent with --preview.", str(refusal or ""))
        self._check_prompt_was_read(request, usage)
        return Reply(content, usage, truncated=choice.get("finish_reason") == "length")

    def _post(self, request: Request) -> str:
        preset = self._endpoint.preset
        body: dict[str, Any] = {**preset.body, preset.limit_field: request.max_tokens}
        if request.schema is not None:
            enforced = {"type": "json_schema", "json_schema": {"name": "answer", "schema": request.schema}}
            body["response_format"] = enforced if preset.enforces_schema else {"type": "json_object"}
        messages: Any = request.messages
        try:
            # The raw reply, since the SDK lets HTML pages and error objects through as completions.
            with self._client.chat.completions.with_streaming_response.create(
                model=self.model, messages=messages, extra_body=body
            ) as response:
                return self._read(response.http_response)
        except (openai.APITimeoutError, httpx2.TimeoutException):
            problem = f"timed out after {self._timeout:g} s"
            raise self._error(problem, "Raise --provider-timeout, or lower --max-output-tokens.") from None
        except openai.APIConnectionError as error:
            remedy = "Check --provider-url, and that the server is running."
            raise self._error("cannot be reached", remedy, str(error.__cause__ or "")) from None
        except httpx2.RequestError as error:
            raise self._error("broke off its answer", "Run again.", str(error)) from None
        except openai.APIStatusError as error:
            fallback = ("failed", "Try again later." if error.status_code >= 500 else "Check --model and the URL.")
            problem, remedy = _STATUSES.get(error.status_code, fallback)
            remedy = remedy.format(key=preset.key_variable or "the server's access rules")
            raise self._error(f"{problem} (HTTP {error.status_code})", remedy, error.response.text) from None

    def _read(self, response: httpx2.Response) -> str:
        """A busy provider sends blank lines to keep the connection alive, which a timeout on each read never ends."""
        deadline, pieces = monotonic() + self._timeout, []
        for piece in response.iter_text():
            if monotonic() > deadline:
                raise httpx2.ReadTimeout("the deadline passed")
            pieces.append(piece)
        return "".join(pieces)

    def _check_prompt_was_read(self, request: Request, usage: Usage) -> None:
        """Ollama silently drops what does not fit its context, which is never under 1,024 tokens."""
        sent = prompt_tokens(request.messages)
        if self._endpoint.preset.cuts_prompts and 1024 <= usage.prompt_tokens < 0.6 * sent:
            raise self._error(
                f"read only {usage.prompt_tokens} of about {sent} tokens of the prompt",
                "Lower --max-prompt-tokens, or raise OLLAMA_CONTEXT_LENGTH on the server.",
            )

    def _error(self, problem: str, remedy: str, body: str = "") -> ModelError:
        message = error_message(Message(body=" ".join(body.split())))
        words = " ".join(self._redactor.text(message).split())[:200]
        detail = "".join(filter(str.isprintable, f": {words}")) if words else ""
        return ModelError(f"the provider {self.name} at {self._endpoint.url} {problem}{detail}", remedy=remedy)

    def close(self) -> None:
        self._client.close()


def _usage(counted: dict[str, Any], request: Request, content: str) -> Usage:
    estimates = {"prompt_tokens": prompt_tokens(request.messages), "completion_tokens": estimate_tokens(content)}
    return Usage(1, *(int(counted.get(name) or estimate) for name, estimate in estimates.items()))
