"""Hosts and writes. Hosts that are not loopback are played by a mock transport, so nothing leaves the process."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import httpx
import pytest

from pytest_lingtest.errors import InputError, SafetyError
from pytest_lingtest.run.resources import Scope
from pytest_lingtest.run.runner import Runner
from pytest_lingtest.run.target import Target
from pytest_lingtest.text.access import AccessPolicy, access_policy, enforce
from tests.support.engine import play, settings_for, statuses, step, suite

FAR = "https://api.invalid"
RESOURCES = {"user": step("POST /users", cleanup=step("DELETE /users/1"))}
WRITERS = [
    step("POST /a"),
    step("PURGE /a"),
    step("GET /a", headers={"X-HTTP-Method-Override": "DELETE"}),
    step("GET /a?_method=put"),
    step("GET /a", needs=["user"]),
    step("GET /a", then=[step("PUT /a")]),
    step("GET /a", cleanup=step("DELETE /a")),
]


@pytest.fixture
def sent():
    return []


@pytest.fixture
def mocked(sent):
    return {"transport": httpx.MockTransport(lambda request: sent.append(request) or httpx.Response(200, json={}))}


@pytest.mark.parametrize("writer", WRITERS)
def test_a_write_to_another_host_stops_the_run_before_anything_is_sent(mocked, sent, writer):
    with pytest.raises(SafetyError, match=r'"case_1" would write to api.invalid.*--allow-writes or --read-only'):
        play(FAR, step("GET /a"), writer, resources=RESOURCES, target=mocked)
    assert sent == []


def test_case_by_case_it_is_an_error_and_a_scope_refuses_too(mocked, sent):
    loaded = suite(WRITERS, RESOURCES)
    with Target(settings_for(FAR), **mocked) as target:
        assert {Runner(target).run(case, loaded, None).status for case in loaded.cases} == {"error"}
        with pytest.raises(SafetyError):
            Scope(target, loaded.resources, None).instance("user")
    assert sent == []


@pytest.mark.parametrize("url", [FAR, "http://127.0.0.1"])
def test_read_only_skips_writers_everywhere_and_beats_allow_writes(mocked, sent, url):
    report = play(
        url, step("QUERY /a"), *WRITERS, resources=RESOURCES, target=mocked, read_only=True, allow_writes=True
    )
    assert (statuses(report), len(sent)) == (["passed", *["skipped"] * len(WRITERS)], 1)


def test_allowed_writes_are_sent_and_a_skipped_one_needs_no_choice(mocked):
    assert statuses(play(FAR, WRITERS[0], target=mocked, allow_writes=True)) == ["passed"]
    assert statuses(play(FAR, WRITERS[0] | {"skip": "not now"}, target=mocked)) == ["skipped"]


@pytest.mark.parametrize(
    ("host", "free"),
    [
        ("localhost", True),
        ("app.localhost", True),
        ("127.8.8.8", True),
        ("[::1]", True),
        ("localhost.invalid", False),
        ("127.0.0.1.invalid", False),
        ("127.0.0.1@api.invalid", False),
        ("192.0.2.1", False),
    ],
)
def test_what_counts_as_loopback(mocked, host, free):
    with Target(settings_for(f"http://{host}:8000"), **mocked) as target:
        assert target.may_write is free


@pytest.mark.parametrize("path", ["//other.invalid/a", "/@other.invalid", "/\\other.invalid", "/${var.x}"])
def test_no_path_leaves_the_origin(mocked, sent, path):
    play(FAR, step(f"GET {path}"), target=mocked, variables={"x": "https://other.invalid"})
    assert [request.url.host for request in sent] == ["api.invalid"]


def test_allow_hosts_bounds_base_urls_and_views(mocked):
    with Target(settings_for(FAR, allow_hosts=("*.invalid:443", "localhost")), **mocked) as target:
        assert target.using(base_url="http://LOCALHOST:9").base_url == "http://localhost:9"
        for url in ("http://api.invalid", "http://127.0.0.1"):
            with pytest.raises(SafetyError, match="allow_hosts"):
                target.using(base_url=url)


@pytest.mark.parametrize(
    "url",
    [
        None,
        "localhost:8000",
        "ftp://a.invalid",
        "http://",
        "http://a b",
        "http://u:hunter2@a:port",
        "http://a?key=hunter2",
    ],
)
def test_a_bad_base_url_is_named_without_its_secrets(mocked, url):
    with pytest.raises(InputError, match="base URL") as caught:
        play(url, step("GET /a"), target=mocked)
    assert "hunter2" not in str(caught.value)


@dataclass
class Budget(AccessPolicy):
    left: int

    def before_send(self, url, *, cleanup=False):
        self.left -= not cleanup
        if self.left < 0 and not cleanup:
            raise SafetyError("the budget is spent")


def test_an_access_policy_stops_the_run_and_cleanups_still_go(server):
    cases = [step("GET /a"), step("GET /a", needs=["user"]), step("GET /b")]
    with enforce(Budget(2)):
        report = play(server.url, *cases, resources=RESOURCES)
    assert (report.stopped, statuses(report)) == ("the budget is spent", ["passed"])
    assert server.lines == ["GET /a", "POST /users", "DELETE /users/1"]


def test_a_target_keeps_its_access_policy_on_any_thread(server):
    with enforce(Budget(0)):
        target = Target(settings_for(server.url))
    with target, ThreadPoolExecutor() as pool, pytest.raises(SafetyError, match="budget is spent"):
        pool.submit(target.client().get, "/a").result()
    assert server.lines == []


def test_workers_inherit_the_access_policy(server):
    policy, seen = Budget(9), []
    with enforce(policy):
        play(
            server.url, step("GET /a"), step("GET /b"), workers=2, on_result=lambda _: seen.append(access_policy.get())
        )
    assert seen == [policy, policy]


def test_a_dry_run_shows_all_and_sends_nothing_not_even_a_login(mocked, sent):
    resources = {"user": step("POST /users", capture={"id": "$.id"}, cleanup=step("DELETE /users/${user.id}"))}
    identities = {"default": {"type": "login", "path": "/login", "capture": "$.token"}}
    case = step("PUT /users/${user.id}", poll={"timeout_s": 60})
    (result,) = play(FAR, case, resources=resources, identities=identities, target=mocked, dry_run=True).results
    shown = [f"{exchange.method} {exchange.url.removeprefix(FAR)}" for exchange in result.exchanges]
    assert shown == ["POST /users", "PUT /users/__user.id__", "DELETE /users/__user.id__"]
    assert (result.status, sent, "Bearer $" in result.exchanges[0].curl) == ("skipped", [], True)
