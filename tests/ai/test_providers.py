"""The real SDK against a scripted server."""

import json
import socket
import time
from pathlib import Path

import keyring
import pytest

from pytest_lingtest.ai.presets import choose_endpoint
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import SafetyError
from tests.support import server
from tests.support.cli import lingtest
from tests.support.proposals import analysis, finding, load
from tests.support.provider import Raw, completion, scripted_provider

GOOD = analysis(ambiguities=[finding("a suitable discount")])
TEXT = json.dumps(GOOD)
KEYS = {
    name: f"{name.lower()}-0123456789"
    for name in ("OPENAI_API_KEY", "DEEPSEEK_API_KEY", "DASHSCOPE_API_KEY", "LINGTEST_API_KEY")
}


@pytest.fixture
def keys(monkeypatch):
    for name, value in KEYS.items():
        monkeypatch.setenv(name, value)


@pytest.mark.parametrize(
    "reply",
    [
        f"```json\n{TEXT}\n```",
        {"result": GOOD},
        f"Sure! Here is the {{analysis}}:\n{TEXT}\nAnything else?",
        f"<think>Perhaps {json.dumps(analysis())}? No.</think>\n{TEXT}",
        f'{{"summary": maybe... I should look again.\n</think>\n{TEXT}',
        f"The shape is {json.dumps(analysis())}, so:\n```\n{TEXT}\n```",
        TEXT.replace('"high"', '"High"').replace(
            '["a suitable discount"]', '[{"quote": "a suitable discount", "line": 99}]'
        ),
    ],
    ids=["fence", "wrapped", "prose", "reasoning", "closing tag alone", "example first", "habits of form"],
)
def test_the_answer_is_extracted(reply):
    with scripted_provider(reply) as provider:
        done = lingtest("analyze", "prd.md", *provider.flags)
    assert (done.code, len(provider.requests)) == (0, 1)
    assert load("analysis.json")["ambiguities"][0]["evidence"] == [{"quote": "a suitable discount", "line": 6}]
    assert "1 model call: 100 tokens in, 20 out" in done.err


@pytest.mark.parametrize(
    ("first", "told"),
    [
        (analysis(ambiguities=[finding("a suitable discount", severity="grave")]), "severity: should be"),
        ({}, "summary: Field required"),
        (TEXT[:-1] + ",}", "not valid JSON"),
        ("   ", "the answer is empty"),
        ("I like shops.", "no JSON object"),
        ('{"a":' * 5000, "not valid JSON"),
    ],
    ids=["wrong value", "empty object", "trailing comma", "spaces", "prose", "deep"],
)
def test_a_bad_answer_is_repaired_with_its_errors(first, told):
    with scripted_provider(first, GOOD) as provider:
        assert lingtest("analyze", "prd.md", *provider.flags).code == 0
    assert told in provider.requests[1].json["messages"][-1]["content"]
    assert len(load("analysis.json")["ambiguities"]) == 1


@pytest.mark.parametrize(
    ("reply", "said", "calls"),
    [
        ("I like shops.", "unusable, also after one repair", 2),
        (completion(TEXT[:40], "length"), "Raise --max-output-tokens", 1),
        (completion(None, refusal="I cannot help."), "refused to answer: I cannot help", 1),
        (completion("", "content_filter"), "refused to answer", 1),
        (Raw(401, {"error": {"message": f"Bad key {KEYS['LINGTEST_API_KEY']}"}}), "Check LINGTEST_API_KEY", 1),
        (Raw(402, {"error": {"message": "Balance is 0"}}), "wants payment (HTTP 402): Balance is 0. Add credit", 1),
        (Raw(404, {"error": "no such model"}), "(HTTP 404): no such model", 1),
        (Raw(429, {"error": {"message": "Slow down"}}), "rate limit or quota (HTTP 429): Slow down", 3),
        (Raw(502, "<h1>Bad gateway</h1>"), "failed (HTTP 502)", 3),
        (Raw(200, "<html>Sign in\x1b[2J</html>"), "not JSON: <html>Sign in[2J", 1),
        (Raw(200, {"error": {"message": "No credit"}}), "without a completion: No credit", 1),
        (Raw(200, {"choices": []}), "without a completion", 1),
        (Raw(307, "", {"Location": "/elsewhere"}), "HTTP 307", 1),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_failure_gets_one_plain_message_and_leaves_the_old_file(reply, said, calls, keys):
    with scripted_provider(GOOD, reply) as provider:
        lingtest("analyze", "prd.md", *provider.flags)
        before = Path("analysis.json").read_bytes()
        done = lingtest("analyze", "prd.md", *provider.flags)
    assert (done.code, len(provider.requests) - 1) == (2, calls)
    assert said in done.err
    assert KEYS["LINGTEST_API_KEY"] not in done.text
    assert Path("analysis.json").read_bytes() == before


def test_a_timeout_names_its_setting():
    with scripted_provider(Raw(hang=True)) as provider:
        done = lingtest("analyze", "prd.md", *provider.flags, "--provider-timeout", "0.1", "--provider-retries", "0")
    assert done.code == 2
    assert "timed out after 0.1 s. Raise --provider-timeout" in done.err
    assert not Path("analysis.json").exists()


@pytest.mark.parametrize(("blank_lines", "words"), [(2000, "timed out after 0.5 s"), (0, "broke off its answer")])
def test_an_answer_that_drips_or_breaks_off(blank_lines, words):
    def chunks():
        yield b"HTTP/1.1 200 OK\r\nContent-Length: 9999\r\n\r\n"
        for _ in range(blank_lines):
            time.sleep(0.01)
            yield b"\n"

    with server.serve({"POST /chat/completions": lambda _: server.Raw(chunks())}) as provider:
        flags = ["--provider", "custom", "--provider-url", provider.url, "--model", "m", "--provider-timeout", "0.5"]
        done = lingtest("analyze", "prd.md", *flags)
    assert (done.code, words in done.err) == (2, True), done.text


def test_a_provider_that_is_down():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/v1"
        done = lingtest(
            "analyze", "prd.md", "--provider=ollama", "--model=m", "--base-url", url, "--provider-retries=0"
        )
    assert done.code == 2
    assert f"ollama at {url} cannot be reached" in done.err


def test_a_rate_limit_that_passes_is_waited_out():
    with scripted_provider(Raw(429), GOOD) as provider:
        assert lingtest("analyze", "prd.md", *provider.flags).code == 0


def test_a_prompt_that_ollama_cut_short_is_an_error():
    Path("prd.md").write_text("".join(f"- Rule number {n} must hold at all times.\n" for n in range(250)))
    with scripted_provider(completion(TEXT, prompt_tokens=1024)) as provider:
        done = lingtest("analyze", "prd.md", *provider.flags, "--provider", "ollama")
    assert done.code == 2
    assert "read only 1024 of about" in done.err


@pytest.mark.parametrize(
    ("name", "key", "body"),
    [
        ("openai", "OPENAI_API_KEY", {"max_completion_tokens": 8000, "temperature": None, "max_tokens": None}),
        ("deepseek", "DEEPSEEK_API_KEY", {"max_tokens": 8000, "thinking": {"type": "disabled"}}),
        ("qwen", "DASHSCOPE_API_KEY", {"enable_thinking": False}),
        ("ollama", None, {"max_tokens": 8000, "temperature": 0, "reasoning_effort": "none"}),
        ("custom", "LINGTEST_API_KEY", {"response_format": {"type": "json_object"}}),
    ],
)
def test_each_provider_gets_its_own_dialect_and_key_alone(name, key, body, keys, monkeypatch):
    monkeypatch.setenv("OPENAI_ORG_ID", "org-ours")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway-Key: org-gateway")
    with scripted_provider(GOOD) as provider:
        assert lingtest("analyze", "prd.md", *provider.flags, "--provider", name).code == 0
    [sent] = provider.requests
    assert sent.headers.get("authorization") == (key and f"Bearer {KEYS[key]}")
    assert {field: sent.json.get(field) for field in body} == body
    assert ("org-" in str(sent.headers)) == (name == "openai")
    assert "json" in sent.text.lower()
    assert "api-key" not in sent.headers


@pytest.mark.parametrize("ending", ["", "/", "/chat/completions"])
def test_a_url_with_an_api_version_is_called_as_azure_expects(ending, keys):
    with scripted_provider(GOOD) as provider:
        url = f"{provider.url}/deployments/mine{ending}?api-version=2025-04-01-preview"
        assert lingtest("analyze", "prd.md", *provider.flags, "--provider-url", url).code == 0
    [sent] = provider.requests
    assert sent.path == "/v1/deployments/mine/chat/completions?api-version=2025-04-01-preview"
    assert sent.headers["api-key"] == KEYS["LINGTEST_API_KEY"]


@pytest.mark.parametrize("query", ["key=canary", "api-version=1&key=canary", "key=canary?api-version=1"])
def test_any_other_query_is_refused_and_not_shown(query):
    with scripted_provider(GOOD) as provider:
        done = lingtest("analyze", "prd.md", *provider.flags, "--provider-url", f"{provider.url}?{query}")
    assert (done.code, provider.requests, "canary" in done.text) == (2, [], False)
    assert "no query but ?api-version=" in done.err


def test_qwen_gets_its_key_at_its_workspace_hosts_and_not_elsewhere_in_the_same_cloud(keys):
    def key_for(host):
        return choose_endpoint(Settings(provider="qwen", provider_url=f"https://{host}/compatible-mode/v1")).key

    for host in ("ws-1.ap-southeast-1.maas.aliyuncs.com", "cn-hongkong.dashscope.aliyuncs.com"):
        assert key_for(host) == KEYS["DASHSCOPE_API_KEY"]
    for host in ("dashscope-x.oss-cn-beijing.aliyuncs.com", "ws-1.maas.aliyuncs.com.example"):
        with pytest.raises(SafetyError, match="does not get DASHSCOPE_API_KEY"):
            key_for(host)


def test_a_custom_provider_without_a_key_gets_none(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEYS["OPENAI_API_KEY"])
    with scripted_provider(GOOD) as provider:
        lingtest("analyze", "prd.md", *provider.flags)
    assert "authorization" not in provider.requests[0].headers


def test_the_keyring_is_read_only_when_asked_for(monkeypatch):
    monkeypatch.setattr(
        keyring, "get_password", lambda *entry: {("lingtest", "DEEPSEEK_API_KEY"): "from-keyring"}[entry]
    )
    with scripted_provider(GOOD) as provider:
        arguments = ("analyze", "prd.md", *provider.flags, "--provider", "deepseek")
        assert "Set DEEPSEEK_API_KEY" in lingtest(*arguments).err
        assert lingtest(*arguments, "--keyring").code == 0
    assert [sent.headers["authorization"] for sent in provider.requests] == ["Bearer from-keyring"]


def test_a_recording_replays_offline_and_nothing_else_is_cached(keys):
    Path("prd.md").write_text(Path("prd.md").read_text() + f"6. Mail ann@corp.example with {KEYS['OPENAI_API_KEY']}.\n")
    with scripted_provider("Hm.", GOOD) as provider:
        lingtest("analyze", "prd.md", *provider.flags, "--record", "tape", "--max-output-tokens", "900")
        lingtest("analyze", "prd.md", *provider.flags)
    assert len(provider.requests) == 3
    tape = [load(path) for path in Path("tape").iterdir()]
    assert [exchange["prompt"] for exchange in tape] == ["analyze/1"] * 2
    assert all(exchange["answer_schema"] for exchange in tape)
    assert not any(secret in json.dumps(tape) for secret in ("ann@", *KEYS.values()))

    done = lingtest("analyze", "prd.md", "--replay", "tape", "-o", "again.json")
    assert "Replayed from a recording of the model scripted" in done.out
    assert load("again.json")["ambiguities"] == load("analysis.json")["ambiguities"]

    Path("prd.md").write_text("1. Something else must hold.")
    assert "the input has changed" in lingtest("analyze", "prd.md", "--replay", "tape").err
    assert "there is no recording here" in lingtest("analyze", "prd.md", "--replay", "nowhere").err
