"""Servers that refuse some of the parameters that we send."""

import pytest

from tests.support.cli import lingtest
from tests.support.proposals import analysis
from tests.support.provider import Raw, scripted_provider

GOOD = analysis()


def error(message, status=400):
    return Raw(status, {"error": {"message": message}})


def unsupported(name):
    return error(f"Unsupported parameter '{name}' for this model.")


def refusing(refusals):
    return lambda body: next((reply for name, reply in refusals.items() if name in body), GOOD)


def parameters(provider):
    return [sent.json.keys() - {"model", "messages"} for sent in provider.requests]


@pytest.mark.parametrize(
    ("name", "refusals", "accepted"),
    [
        ("custom", {"temperature": error("Temperature can only be 1.")}, {"max_tokens", "response_format"}),
        (
            "custom",
            {"max_tokens": error("Send max_completion_tokens instead of max_tokens.")},
            {"temperature", "max_completion_tokens", "response_format"},
        ),
        (
            "custom",
            {"response_format": Raw(400, {"error": "response_format.type has to be json_schema"})},
            {"temperature", "max_tokens"},
        ),
        ("custom", {"response_format": error("This model has no JSON mode.")}, {"temperature", "max_tokens"}),
        (
            "custom",
            {"temperature": Raw(422, {"detail": [{"loc": ["body", "temperature"], "input": {"max_tokens": 8000}}]})},
            {"max_tokens", "response_format"},
        ),
        (
            "custom",
            {
                name: unsupported(name)
                for name in ("response_format", "max_tokens", "max_completion_tokens", "temperature")
            },
            set(),
        ),
        ("openai", {"max_completion_tokens": unsupported("max_completion_tokens")}, {"max_tokens", "response_format"}),
        (
            "ollama",
            {"reasoning_effort": error("invalid reasoning value: none")},
            {"temperature", "max_tokens", "response_format"},
        ),
    ],
    ids=["temperature", "successor", "format", "format in words", "echo", "everything", "predecessor", "thinking"],
)
def test_the_request_goes_again_without_what_was_refused(name, refusals, accepted, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "local")
    with scripted_provider(refusing(refusals)) as provider:
        done = lingtest("analyze", "prd.md", *provider.flags, "--provider", name)
    assert done.code == 0, done.text
    assert (parameters(provider)[-1], len(provider.requests)) == (accepted, len(refusals) + 1)
    assert "1 model call" in done.err


def test_a_refusal_is_remembered():
    with scripted_provider(unsupported("max_tokens"), "Not JSON, so a repair follows.", GOOD) as provider:
        assert lingtest("analyze", "prd.md", *provider.flags).code == 0
    assert [sent.json.get("max_completion_tokens") for sent in provider.requests] == [None, 8000, 8000]


@pytest.mark.parametrize(
    ("reply", "said", "calls"),
    [
        (error("max_tokens is at most 4096"), "at most 4096. Lower --max-output-tokens", 1),
        (error("The prompt is too long"), "failed (HTTP 400): The prompt is too long", 1),
        (error("Your plan has no temperature", 403), "refused access", 1),
        (error("Something about temperature"), "failed (HTTP 400): Something about temperature", 2),
    ],
    ids=["limit too high", "no parameter", "another status", "named though not sent"],
)
def test_any_other_error_ends_the_command(reply, said, calls):
    with scripted_provider(reply) as provider:
        done = lingtest("analyze", "prd.md", *provider.flags)
    assert (done.code, len(provider.requests)) == (2, calls)
    assert said in done.err
