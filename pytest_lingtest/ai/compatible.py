"""The provider protocol on the `openai` SDK, for every server that speaks its chat API."""

import json
from time import monotonic
from typing import Any

import httpx2
import openai

from pytest_lingtest.ai.parameters import LIMIT_FIELDS, parameters_for, refused_parameter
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
_BAD_REQUEST = (400, 422)
_STATUSES = {
    401: ("rejected the key", "Check {key}."),
    402: ("wants payment", "Add credit to the provider's account, or choose another provider."),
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
        self._refused: set[str] = set()
        hooks = [] if self.name == "openai" else [self._drop_openai_headers]
        self._client = openai.OpenAI(
            api_key=endpoint.key or "none",
            base_url=endpoint.url,
            default_query={"api-version": endpoint.api_version} if endpoint.api_version else None,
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
            if self._endpoint.api_version:  # Azure's dated API takes a key here, and a token as the bearer
                request.headers["api-key"] = self._endpoint.key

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
        try:
            return self._negotiate(request)
        except (openai.APITimeoutError, httpx2.TimeoutException):
            problem = f"timed out after {self._timeout:g} s"
            raise self._error(problem, "Raise --provider-timeout, or lower --max-output-tokens.") from None
        except openai.APIConnectionError as error:
            remedy = "Check --provider-url, and that the server is running."
            raise self._error("cannot be reached", remedy, str(error.__cause__ or "")) from None
        except httpx2.RequestError as error:
            raise self._error("broke off its answer", "Run again.", str(error)) from None
        except openai.APIStatusError as error:
            raise self._status_error(error.status_code, error.response.text) from None

    def _negotiate(self, request: Request) -> str:
        """Send the request again without each parameter that the server refuses, and remember what worked."""
        refused = set(self._refused)
        while True:
            parameters = parameters_for(request, self._endpoint.preset, refused)
            try:
                text = self._send(request.messages, parameters)
            except openai.APIStatusError as error:
                name = refused_parameter(error.response.text, parameters)
                if error.status_code not in _BAD_REQUEST or name is None:
                    raise
                refused.add(name)
            else:
                self._refused = refused
                return text

    def _send(self, messages: Any, parameters: dict[str, Any]) -> str:
        # The raw reply, since the SDK lets HTML pages and error objects through as completions.
        with self._client.chat.completions.with_streaming_response.create(
            model=self.model, messages=messages, extra_body=parameters
        ) as response:
            return self._read(response.http_response)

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

    def _status_error(self, status: int, body: str) -> ModelError:
        if status in _STATUSES:
            problem, remedy = _STATUSES[status]
        elif status in _BAD_REQUEST and any(name in body for name in LIMIT_FIELDS):
            problem, remedy = "refused the limit on the answer", "Lower --max-output-tokens."
        else:
            problem, remedy = "failed", "Try again later." if status >= 500 else "Check --model and the URL."
        key = self._endpoint.preset.key_variable or "the server's access rules"
        return self._error(f"{problem} (HTTP {status})", remedy.format(key=key), body)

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
