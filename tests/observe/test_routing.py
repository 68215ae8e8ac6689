"""Which traffic is the API's, and which of its responses are breaches."""

from tests.support.observed import spec
from tests.support.project import USER_RESOURCE, case
from tests.support.server import Reply, serve

USER = ["GET /users/{id} 200"]
NETWORK_AND_MOCKS = """
    import io, httpx, requests, urllib3
    from unittest import mock

    def mocked(url):
        httpx.Client(transport=httpx.MockTransport(lambda _: httpx.Response(200, json={{}}))).get(url)

    def test_api(): requests.get("{api}/v1/users/1")
    def test_by_name(): httpx.get("{api}/v1/users/1".replace("127.0.0.1", "localhost"), verify=False)
    def test_outside_the_prefix(): requests.get("{api}/v10/users/1")
    def test_other_server(): requests.get("{other}/v1/users/1")
    def test_mocked_third_party(): mocked("https://pay.test/v1/users/1")
    def test_mocked_loopback(): mocked("http://localhost:1/v1/users/1")

    def test_mocked_adapter():
        send = lambda self, request, **_: self.build_response(request, urllib3.HTTPResponse(io.BytesIO(), status=200))
        with mock.patch("requests.adapters.HTTPAdapter.send", send):
            assert requests.get("http://localhost:1/v1/users/1").ok
"""


def test_a_named_server_is_the_api_or_else_loopback(project):
    with serve({"*": {"id": 1}}) as api, serve({"*": {"id": 1}}) as other:
        project.tests(NETWORK_AND_MOCKS.format(api=api.url, other=other.url))
        named = dict.fromkeys(["test_api", "test_by_name"], USER)
        for servers, flags, expected in [
            ([f"{api.url}/v1"], [], named),
            ([], [f"--lingtest-base-url={api.url}/v1/"], named),
            (["/v1"], [f"--lingtest-base-url={api.url}"], named | {"test_outside_the_prefix": []}),
            (["/v1"], [], named | {"test_other_server": USER}),
        ]:
            project.write("openapi.json", spec(servers=[{"url": url} for url in servers]))
            project.observe(*flags).assert_outcomes(passed=7)
            assert project.calls() == expected


def test_a_run_that_saw_nothing_says_what_it_ignored_and_a_fixture_can_name_it(project):
    project.write("openapi.json", spec(servers=[{"url": "https://api.test"}]))
    with serve({"*": {"id": 1}}) as server:
        project.tests(f"import requests\ndef test(lingtest_base_url): requests.get('{server.url}/users/1')")
        lines = ["Observed: 0 responses*", f"Ignored: requests to {server.url}. *--lingtest-base-url."]
        project.observe().stdout.fnmatch_lines(lines)
        project.conftest(f"import pytest\n@pytest.fixture\ndef lingtest_base_url(): return '{server.url}'")
        project.observe()
    assert project.calls() == {"test": USER}


def test_an_app_may_serve_the_api_with_the_prefix_or_without(project):
    project.write("openapi.json", spec(servers=[{"url": "https://api.test/api/v1"}]))
    project.tests("""
        from fastapi import FastAPI, responses
        from fastapi.testclient import TestClient

        site = FastAPI()
        site.get("/api/v1/users/1")(lambda: {"id": 1})
        site.get("/users/1")(lambda: {"id": 1})
        site.get("/me")(lambda: responses.HTMLResponse("a page"))

        def test_with(): TestClient(site).get("/api/v1/users/1")
        def test_without(): TestClient(site).get("/users/1")
        def test_page(): TestClient(site).get("/me")
        def test_not_served(): TestClient(site).get("/users/2")
        def test_root_path(): TestClient(site, root_path="/api/v1").get("/users/2")
    """)
    project.observe().assert_outcomes(passed=5)
    assert project.calls() == {"test_with": USER, "test_without": USER, "test_root_path": ["GET /users/{id} 404"]}


def test_refusals_and_unlisted_operations_are_no_breaches_but_an_unlisted_5xx_is(project):
    project.tests("""
        from web import app

        client = app.test_client()

        def test_no_such_path(): client.get("/nowhere")
        def test_no_such_method(): client.delete("/users/1")
        def test_preflight(): client.options("/users/1")
        def test_unlisted_404(): client.get("/users/9")
        def test_unlisted_operation(): client.get("/debug/1"), client.get("/debug/2")
        def test_unlisted_503(): client.get("/users/3")
    """)
    result = project.observe("--lingtest-observe-strict")
    result.assert_outcomes(passed=5, failed=1)
    assert project.breaches() == {"test_unlisted_503": ["503"]}
    assert {name: test["notices"] for name, test in project.observed().items() if test["notices"]} == {
        "test_unlisted_404": ["the spec does not list 404"],
        "test_unlisted_operation": ["the spec has no operation for GET /debug/{id}"],
    }


def test_cases_and_their_cleanups_are_not_observed_but_share_the_coverage(project):
    project.cases([case("read", "/users/${user.id}")], spec="../openapi.json", resources={"user": USER_RESOURCE})
    project.conftest("""
        import httpx, pytest

        @pytest.fixture(scope="session")
        def lingtest_client():
            with httpx.Client(verify=False) as client:
                yield client
    """)
    project.tests("def test(lingtest_client, lingtest_base_url): lingtest_client.get(lingtest_base_url + '/me')")
    with serve({"* /users*": {"id": 7}, "GET /me": Reply(302, headers={"Location": "/"})}) as server:
        result = project.observe(f"--lingtest-base-url={server.url}")
    assert "DELETE /users/7" in server.lines
    assert (project.verdicts(), project.calls()) == ({"read": "passed"}, {"test": ["GET /me 302"]})
    assert not project.observed()["test"]["notices"]
    result.stdout.fnmatch_lines(["Observed: 1 response in 1 test*", "Coverage: 2 of 3 *", "Verified: fields 0 of 1*"])
