"""Each client's responses are checked once, and its tests see what they would see without us."""

import pytest

from tests.support.server import Raw, Reply, drip, serve

HOPS = ["GET /me 302", "GET /users/{id} 200"]
WRONG_ID = ["/id type"]
ROUTES = {"GET /me": Reply(302, headers={"Location": "/users/2"}), "GET /users/2": {"id": "2"}}


def test_every_client_is_checked_once_for_each_hop(project):
    project.tests("""
        import asyncio, httpx, httpx2, pytest, requests, werkzeug.test
        from fastapi import FastAPI, responses, testclient
        from web import app

        asgi = FastAPI()
        asgi.get("/me")(lambda: responses.RedirectResponse("/users/2", 302))
        asgi.get("/users/2")(lambda: {"id": "2"})

        def fetch(library, url, **options):
            async def get():
                async with library.AsyncClient(follow_redirects=True, verify=False, **options) as client:
                    return await client.get(url)
            return asyncio.run(get())

        CLIENTS = {
            "httpx": lambda url: httpx.get(url, follow_redirects=True, verify=False).json(),
            "httpx2": lambda url: httpx2.get(url, follow_redirects=True, verify=False).json(),
            "async": lambda url: fetch(httpx, url).json(),
            "async2": lambda url: fetch(httpx2, url).json(),
            "asgi": lambda _: fetch(httpx, "http://test/me", transport=httpx.ASGITransport(asgi)).json(),
            "wsgi": lambda _: httpx.Client(transport=httpx.WSGITransport(app), follow_redirects=True).get("http://t/me").json(),
            "requests": lambda url: requests.get(url).json(),
            "starlette": lambda _: testclient.TestClient(asgi).get("/me").json(),
            "flask": lambda _: app.test_client().get("/me", follow_redirects=True).json,
            "buffered": lambda _: werkzeug.test.Client(app).get("/me", follow_redirects=True, buffered=True).json,
        }

        @pytest.mark.parametrize("name", CLIENTS)
        def test(name, lingtest_base_url):
            assert CLIENTS[name](f"{lingtest_base_url}/me") == {"id": "2"}

        def test_our_client(lingtest_client):
            assert lingtest_client.get("/me", follow_redirects=True).json() == {"id": "2"}
    """)
    with serve(ROUTES) as server:
        project.observe(f"--lingtest-base-url={server.url}").assert_outcomes(passed=11)
    assert list(project.calls().values()) == [HOPS] * 11
    assert list(project.breaches().values()) == [WRONG_ID] * 11


def test_the_clients_of_django_and_drf(project):
    project.pytester.makepyfile(
        settings="SECRET_KEY = 'k'; ROOT_URLCONF = 'urls'; MIDDLEWARE = ['django.middleware.gzip.GZipMiddleware']",
        urls="""
            from django.http import HttpResponseRedirect, JsonResponse, StreamingHttpResponse
            from django.urls import path

            urlpatterns = [
                path("me", lambda _: HttpResponseRedirect("/users/2")),
                path("users/2", lambda _: JsonResponse({"id": "2", "bio": "x" * 500})),
                path("users/3", lambda _: StreamingHttpResponse([b"{", b"}"], content_type="application/json")),
                path("users/4", lambda _: 1 / 0),
            ]
        """,
    )
    project.tests("""
        import pytest
        from django.test import SimpleTestCase

        def test_client(client):
            assert client.get("/me", follow=True).json()["id"] == "2"

        def test_gzip(client):
            assert client.get("/users/2", headers={"accept-encoding": "gzip"})["content-encoding"] == "gzip"

        def test_stream(client):
            assert client.get("/users/3").getvalue() == b"{}"

        def test_crash(client):
            with pytest.raises(ZeroDivisionError):
                client.get("/users/4")

        class Tests(SimpleTestCase):
            def test_drf(self):
                from rest_framework.test import APIClient
                self.assertEqual(APIClient().get("/me", follow=True).status_code, 200)

            async def test_async(self):
                self.assertEqual((await self.async_client.get("/me", follow=True)).status_code, 200)
    """)
    result = project.observe("-ppytest_django.plugin", "--ds=settings", "--lingtest-observe-strict", apart=True)
    result.assert_outcomes(passed=2, failed=4)
    assert project.calls() == {
        **dict.fromkeys(["test_client", "Tests::test_drf", "Tests::test_async"], HOPS),
        **dict.fromkeys(["test_gzip", "test_stream"], HOPS[1:]),
    }
    assert list(project.breaches().values()) == [WRONG_ID] * 4


def test_a_stream_is_left_to_the_test_and_checked_as_far_as_it_was_read(project):
    project.tests("""
        import httpx, pytest, requests
        from flask import Flask

        app, produced = Flask(__name__), []

        @app.get("/users/1")
        def chunks():
            return app.response_class((produced.append(it) or it for it in '{}'), mimetype="application/json")

        def test_httpx_endless(lingtest_base_url):
            with httpx.stream("GET", f"{lingtest_base_url}/users/1", verify=False) as response:
                assert next(response.iter_raw()).startswith(b"[")

        def test_httpx_read_later(lingtest_base_url):
            with httpx.stream("GET", f"{lingtest_base_url}/users/2", verify=False) as response:
                assert not response.is_stream_consumed and response.read()

        def test_requests_raw(lingtest_base_url):
            assert requests.get(f"{lingtest_base_url}/users/2", stream=True).raw.read() == b'{"id": "2"}'

        def test_wrong_type_unread(lingtest_base_url):
            requests.get(f"{lingtest_base_url}/users/3", stream=True).close()

        def test_flask_unread():
            assert app.test_client().get("/users/1").is_streamed and produced == ["{"]

        def test_flask_read():
            assert app.test_client().get("/users/1").text == "{}"
    """)
    endless = Raw(drip(b"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\n\r\n[", b"1,"))
    routes = ROUTES | {"GET /users/1": endless, "GET /users/3": Reply(200, "a", {"content-type": "text/csv"})}
    with serve(routes) as server:
        project.observe(f"--lingtest-base-url={server.url}").assert_outcomes(passed=6)
    assert list(project.calls().values()) == [HOPS[1:]] * 6
    assert project.breaches() == {
        "test_httpx_read_later": WRONG_ID,
        "test_wrong_type_unread": ["text/csv"],
        "test_flask_read": ["/id required"],
    }


def test_what_an_app_sends_is_not_the_tests_and_a_forwarded_request_counts_once(project):
    project.tests("""
        import httpx
        from fastapi import FastAPI, testclient
        from web import app

        front = FastAPI()
        front.get("/users/1")(lambda: {"id": int(app.test_client().get("/users/2").json["id"])})

        def test_nested():
            assert testclient.TestClient(front).get("/users/1").json() == {"id": 2}

        def test_forwarded():
            forward = lambda request: httpx.Response(200, json=app.test_client().get(request.url.path).json)
            httpx.Client(transport=httpx.MockTransport(forward)).get("http://api.test/users/1")
    """)
    project.observe("--lingtest-base-url=http://api.test").assert_outcomes(passed=2)
    assert project.calls() == dict.fromkeys(["test_nested", "test_forwarded"], HOPS[1:])
    assert not project.breaches()


def test_libraries_are_imported_only_for_code_that_names_them(project):
    project.pytester.makepyfile(helper="def get(url):\n import httpx2\n return httpx2.get(url, verify=False)")
    project.tests("""
        import sys, helper

        def test_nothing_more():
            assert not {"django", "werkzeug", "httpx2"} & set(sys.modules) and "urllib3" not in sys.modules
            assert not [finder for finder in sys.meta_path if "lingtest" in type(finder).__module__]

        def test_in_the_body(lingtest_base_url):
            import requests
            requests.get(f"{lingtest_base_url}/me")

        def test_in_a_helper(lingtest_base_url):
            helper.get(f"{lingtest_base_url}/me")

        def test_afterwards(lingtest_base_url):
            helper.get(f"{lingtest_base_url}/me")
    """)
    with serve(ROUTES) as server:
        result = project.observe(f"--lingtest-base-url={server.url}", apart=True)
    result.assert_outcomes(passed=4)
    assert project.calls() == {"test_in_the_body": HOPS, "test_afterwards": HOPS[:1]}
    result.stdout.fnmatch_lines(["warning: httpx2 was first imported inside test_own.py::test_in_a_helper*"])


def test_everything_is_restored(project):
    import httpx
    import httpx2
    import requests
    import werkzeug.test

    from pytest_lingtest.run.wire import Wire

    owners = [requests.sessions, requests.Response, werkzeug.test.Client, Wire]
    owners += [getattr(module, name) for module in (httpx, httpx2) for name in ("Client", "AsyncClient", "Response")]
    before = [dict(vars(owner)) for owner in owners]
    project.tests("import httpx\ndef test(): assert hasattr(httpx.Response.read, '__wrapped__')")
    project.observe().assert_outcomes(passed=1)
    assert [dict(vars(owner)) for owner in owners] == before


@pytest.mark.parametrize("broken", ["app_clients._from_environ", "checking.check_step", "evidence.Evidence"])
def test_a_fault_of_ours_fails_no_test(project, monkeypatch, broken):
    monkeypatch.setattr(f"pytest_lingtest.observe.{broken}", None)
    project.tests("from web import app\ndef test(): assert app.test_client().get('/users/2').json == {'id': '2'}")
    result = project.observe("--lingtest-observe-strict")
    assert result.ret == 0
    result.stdout.fnmatch_lines(["warning: a response* could not be observed: TypeError in pytest-lingtest"])
