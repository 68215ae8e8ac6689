import pytest

from tests.support.project import USER_RESOURCE, Project, case
from tests.support.server import Reply, serve

SCOPES = ["function", "module", "session"]
MADE_AND_REMOVED = ["POST /users", "GET /users/7", "DELETE /users/7"]


@pytest.fixture
def project(pytester, monkeypatch):
    return Project(pytester, monkeypatch)


@pytest.fixture
def server():
    with serve({"DELETE *": Reply(204), "*": {"id": 7}}) as server:
        yield server


@pytest.mark.parametrize("scope", SCOPES)
def test_base_url_auth_and_variables_are_overridden_at_any_scope(project, server, scope):
    project.write("lingtest.toml", '[variables]\nteam = "red"\nshop = "stored"')
    project.cases([case("a", "/${var.team}/${var.shop}"), case("anonymous", auth=False)])
    project.conftest(f"""
        import pytest

        @pytest.fixture(scope="{scope}")
        def lingtest_base_url(): return "{server.url}/v1"

        @pytest.fixture(scope="{scope}")
        def lingtest_auth(): return "sesame-token"

        @pytest.fixture(scope="{scope}")
        def lingtest_variables(): return {{"shop": "given"}}
    """)
    project.pytest().assert_outcomes(passed=2)
    assert server.lines == ["GET /v1/red/given", "GET /v1/ok"]
    assert [seen.headers["authorization"] for seen in server.seen] == ["Bearer sesame-token", None]


@pytest.mark.parametrize("scope", SCOPES)
def test_an_overridden_client_is_still_open_for_cleanups(project, server, scope):
    project.cases([case("get", "/users/${user.id}")], resources={"user": USER_RESOURCE})
    project.conftest(f"""
        import httpx, pytest

        @pytest.fixture(scope="{scope}")
        def lingtest_client():
            with httpx.Client(base_url="{server.url}", headers={{"X-Via": "mine"}}) as client:
                yield client
    """)
    project.pytest().assert_outcomes(passed=1)
    assert server.lines == MADE_AND_REMOVED
    assert {seen.headers["x-via"] for seen in server.seen} == {"mine"}


def test_an_override_may_extend_the_default_client_for_its_own_folder(project, server):
    project.cases([case("a"), case("anonymous", auth=False)], "a/cases.json")
    project.cases([case("b")], "b/cases.json")
    project.conftest(
        """
        import pytest

        @pytest.fixture
        def lingtest_client(lingtest_client):
            lingtest_client.headers["X-Tenant"] = "one"
            return lingtest_client
        """,
        "a",
    )
    result = project.pytest(f"--lingtest-base-url={server.url}", "--lingtest-header=Authorization: Bearer sesame")
    result.assert_outcomes(passed=3)
    sent = [(seen.headers["x-tenant"], seen.headers["authorization"]) for seen in server.seen]
    assert sent == [("one", "Bearer sesame"), ("one", None), (None, "Bearer sesame")]


def test_later_cases_of_a_file_get_what_the_first_one_got(project, server):
    project.write("lingtest.toml", f'base_url = "{server.url}"')
    project.cases([case(name, "/${var.turn}") for name in "abc"])
    project.conftest("""
        import itertools, pytest

        turns = itertools.count(1)

        @pytest.fixture
        def token(lingtest_variables):
            lingtest_variables["turn"] = turn = next(turns)
            return f"sesame-{turn}"

        @pytest.fixture
        def lingtest_auth(lingtest_auth, token):
            return token
    """)
    project.pytest().assert_outcomes(passed=3)
    assert server.lines == ["GET /1", "GET /2", "GET /3"]
    assert [seen.headers["authorization"] for seen in server.seen] == [f"Bearer sesame-{turn}" for turn in (1, 2, 3)]


@pytest.mark.parametrize("scope", SCOPES)
def test_an_override_under_another_function_name_holds_for_every_case(project, server, scope):
    project.cases([case(name) for name in "abc"])
    project.conftest(f"""
        import pytest

        @pytest.fixture(name="lingtest_auth", scope="{scope}")
        def token(): return "sesame-token"
    """)
    project.pytest(f"--lingtest-base-url={server.url}").assert_outcomes(passed=3)
    assert [seen.headers["authorization"] for seen in server.seen] == ["Bearer sesame-token"] * 3


def test_a_hook_finds_the_fixtures_of_every_case(project, server):
    project.cases([case(name) for name in "abc"])
    project.conftest("""
        def pytest_runtest_call(item):
            assert item.funcargs["request"].node is item
            assert item.funcargs["lingtest_base_url"].startswith("http://127.0.0.1")
            assert "lingtest_auth" in item.funcargs["request"].fixturenames
    """)
    project.pytest(f"--lingtest-base-url={server.url}").assert_outcomes(passed=3)


def test_a_case_has_the_default_client_only_if_it_is_asked_for(project, server):
    project.cases([case(name) for name in "abc"])
    project.conftest("""
        import httpx

        NAMES = {"lingtest_base_url", "lingtest_auth", "lingtest_variables", "request"}

        def pytest_runtest_setup(item):
            assert not item.funcargs

        def pytest_runtest_call(item):
            assert set(item.funcargs) == set(item.fixturenames) == NAMES
            client = item.funcargs["request"].getfixturevalue("lingtest_client")
            assert isinstance(client, httpx.Client)
            client.get("/hook")
    """)
    project.pytest(f"--lingtest-base-url={server.url}").assert_outcomes(passed=3)
    assert server.lines == ["GET /hook", "GET /ok"] * 3


def test_a_session_fixture_that_was_torn_down_early_is_set_up_again(project, server):
    project.cases([case(name) for name in "abc"])
    project.conftest(f"""
        import itertools, pytest

        turns = itertools.count(1)

        @pytest.fixture(scope="session")
        def lingtest_base_url(): return f"{server.url}/{{next(turns)}}"

        def pytest_runtestloop(session):
            a, b, c = session.items
            for item, following in ((a, b), (b, None), (c, None)):
                item.ihook.pytest_runtest_protocol(item=item, nextitem=following)
            return True
    """)
    project.pytest().assert_outcomes(passed=3)
    assert server.lines == ["GET /1/ok", "GET /1/ok", "GET /2/ok"]


def test_each_folder_keeps_its_own_session_fixture_when_their_cases_take_turns(project, server):
    override = "import pytest\n@pytest.fixture(scope='session')\ndef lingtest_base_url(): return {!r}"
    for folder in ("one", "two"):
        project.write(f"cases/{folder}/api.json", {"schema_version": 1, "cases": [case("a"), case("b")]})
        project.write(f"cases/{folder}/conftest.py", override.format(f"{server.url}/{folder}"))
    project.conftest("def pytest_collection_modifyitems(items): items.sort(key=lambda item: item.name)")
    project.pytest().assert_outcomes(passed=4)
    assert server.lines == ["GET /one/ok", "GET /two/ok"] * 2


def test_an_autouse_fixture_gets_a_client_for_its_own_case(project, server):
    project.cases([case("a"), case("b")])
    project.conftest(f"""
        import pytest

        @pytest.fixture(scope="session", params=["one", "two"])
        def lingtest_base_url(request): return "{server.url}/" + request.param

        @pytest.fixture(autouse=True)
        def seed(request, lingtest_client):
            lingtest_client.post("/seed")
            if request.node.originalname == "a":
                lingtest_client.headers["X-Only"] = "a"
    """)
    project.pytest().assert_outcomes(passed=4)
    assert server.lines == ["POST /one/seed", "GET /one/ok"] * 2 + ["POST /two/seed", "GET /two/ok"] * 2
    assert [seen.headers["x-only"] for seen in server.seen] == [None, "a", None, None] * 2


def test_what_an_autouse_fixture_adds_to_the_client_is_sent_by_that_case(project, server):
    project.cases([case("a"), case("b"), case("c")])
    project.conftest("""
        import pytest

        @pytest.fixture(autouse=True)
        def trace(request, lingtest_client):
            lingtest_client.headers["X-Test"] = request.node.name
    """)
    project.pytest(f"--lingtest-base-url={server.url}").assert_outcomes(passed=3)
    assert [seen.headers["x-test"] for seen in server.seen] == ["a", "b", "c"]


def test_a_client_that_a_fixture_asks_for_by_name_is_used_by_that_case(project, server):
    project.cases([case("a"), case("b")])
    project.conftest("""
        import pytest

        @pytest.fixture(autouse=True)
        def trace(request):
            if request.node.name == "a":
                request.getfixturevalue("lingtest_client").headers["X-Test"] = "a"
    """)
    project.pytest(f"--lingtest-base-url={server.url}").assert_outcomes(passed=2)
    assert [seen.headers["x-test"] for seen in server.seen] == ["a", None]


@pytest.mark.parametrize("home", ["cases/conftest.py", "tenants.py"])
def test_a_parametrised_client_under_another_name_may_wrap_the_default(project, server, home):
    project.cases([case("a"), case("b")])
    override = """
import pytest

@pytest.fixture(name="lingtest_client", params=["north", "south"])
def tenant(request, lingtest_client):
    lingtest_client.headers["X-Tenant"] = request.param
    return lingtest_client
"""
    project.write(home, override)
    project.conftest("pytest_plugins = ['tenants']" if home == "tenants.py" else "")
    project.pytest(f"--lingtest-base-url={server.url}").assert_outcomes(passed=4)
    assert [seen.headers["x-tenant"] for seen in server.seen] == ["north", "south"] * 2


def test_pytest_generate_tests_can_parametrise_the_client(project, server):
    project.cases([case("a")])
    project.conftest("""
        import httpx

        def answering(status):
            return httpx.Client(transport=httpx.MockTransport(lambda _: httpx.Response(status)))

        def pytest_generate_tests(metafunc):
            if "lingtest_client" in metafunc.fixturenames:
                metafunc.parametrize("lingtest_client", [answering(200), answering(500)])
    """)
    project.pytest(f"--lingtest-base-url={server.url}").assert_outcomes(passed=1, failed=1)


def test_what_a_fixture_assigns_to_the_client_holds_for_that_case_only(project, server):
    project.cases([case("a"), case("b")])
    project.conftest("""
        import pytest

        @pytest.fixture(autouse=True)
        def log_in(request, lingtest_client):
            if request.node.name == "a":
                lingtest_client.auth = ("ann", "sesame")
    """)
    project.pytest(f"--lingtest-base-url={server.url}").assert_outcomes(passed=2)
    assert [seen.headers["authorization"] for seen in server.seen] == ["Basic YW5uOnNlc2FtZQ==", None]


def test_a_hand_written_test_gets_the_client_with_credentials(project, server):
    project.write("lingtest.toml", f'base_url = "{server.url}"\n[identities.default]\ntype="bearer"\ntoken="sesame"')
    project.pytester.makepyfile(f"""
        def test_own(lingtest_client, lingtest_base_url):
            assert lingtest_base_url == "{server.url}"
            assert lingtest_client.post("/users", json={{}}).json() == {{"id": 7}}
    """)
    project.pytest().assert_outcomes(passed=1)
    assert server.seen[0].headers["authorization"] == "Bearer sesame"


def test_without_a_base_url_ours_error_in_one_line_and_the_rest_runs(project):
    project.cases([case("a")])
    project.pytester.makepyfile("def test_own(): pass\ndef test_client(lingtest_client): pass")
    result = project.pytest()
    result.assert_outcomes(passed=1, errors=2)
    result.stdout.fnmatch_lines(
        ["*ERROR at call of a *", "*no base URL*--lingtest-base-url*", "*test_client*", "*no base URL*"],
        consecutive=True,
    )


def test_autouse_fixtures_run_and_parametrise(project, server):
    project.cases([case("a"), case("b"), case("c", skip="later")])
    project.conftest(f"""
        import httpx, pytest

        @pytest.fixture(autouse=True, params=["pg", "lite"])
        def database(request):
            httpx.get("{server.url}/" + request.param)
    """)
    result = project.pytest("-v", f"--lingtest-base-url={server.url}", "--lingtest-report=report.json")
    result.assert_outcomes(passed=4, skipped=2)
    result.stdout.fnmatch_lines(["cases/api.json::a[[]pg[]] PASSED*", "cases/api.json::b[[]lite[]] PASSED*"])
    assert server.lines == ["GET /pg", "GET /ok", "GET /lite", "GET /ok"] * 2
    assert len(project.read("report.json")["results"]) == 6


def test_pytest_generate_tests_can_parametrise_by_mark(project, server):
    project.cases([case("plain"), case("a", tags=["versioned"]), case("b", tags=["versioned"])])
    project.conftest(f"""
        def pytest_generate_tests(metafunc):
            if metafunc.definition.get_closest_marker("tag_versioned"):
                metafunc.parametrize("lingtest_base_url", ["{server.url}/v1", "{server.url}/v2"], ids=["v1", "v2"])
    """)
    project.pytest(f"--lingtest-base-url={server.url}").assert_outcomes(passed=5)
    assert server.lines == ["GET /ok", *["GET /v1/ok", "GET /v2/ok"] * 2]


def test_pytest_generate_tests_sees_every_case(project, server):
    project.cases([case("a"), case("b")])
    project.conftest(f"""
        def pytest_generate_tests(metafunc):
            if metafunc.definition.name == "b":
                metafunc.parametrize("lingtest_base_url", ["{server.url}/v1", "{server.url}/v2"])
    """)
    project.pytest(f"--lingtest-base-url={server.url}").assert_outcomes(passed=3)
    assert server.lines == ["GET /ok", "GET /v1/ok", "GET /v2/ok"]


def test_shared_resources_go_before_the_fixture_that_they_were_made_under(project, server):
    project.cases([case("a", "/users/${user.id}"), case("b", "/users/${user.id}")], resources={"user": USER_RESOURCE})
    project.conftest(f"""
        import httpx, pytest

        @pytest.fixture(autouse=True, scope="session", params=[1, 2])
        def database():
            yield
            httpx.get("{server.url}/dropped")
    """)
    project.pytest(f"--lingtest-base-url={server.url}").assert_outcomes(passed=4)
    assert server.lines == ["POST /users", "GET /users/7", "GET /users/7", "DELETE /users/7", "GET /dropped"] * 2


def test_a_fixture_that_breaks_or_skips_is_in_the_report(project, server):
    project.cases([case("breaks"), case("skips"), case("moves")])
    project.conftest("""
        import pytest

        @pytest.fixture(autouse=True)
        def prepare(request, monkeypatch, tmp_path):
            monkeypatch.chdir(tmp_path)
            if request.node.name == "breaks":
                raise RuntimeError("no database")
            if request.node.name == "skips":
                pytest.skip("not today")
    """)
    project.pytest(f"--lingtest-base-url={server.url}", "--lingtest-report=report.json")
    results = project.read("report.json")["results"]
    assert [(each["file"], each["status"], each["error"] or each["reason"]) for each in results] == [
        ("cases/api.json", "error", "RuntimeError: no database"),
        ("cases/api.json", "skipped", "not today"),
        ("cases/api.json", "passed", None),
    ]


def test_hooks_of_a_conftest_hold_for_its_folder(project, server):
    project.cases([case("a", assertions=[{"check": "is_seven"}])], "a/cases.json")
    project.cases([case("b")], "b/cases.json")
    project.conftest(
        """
        def pytest_lingtest_before_request(request):
            request.headers["X-Trace"] = "on"

        def pytest_lingtest_check(name, response):
            return response.json()["id"] == 7

        def pytest_lingtest_report(report):
            print("reporter saw", len(report.results))
        """,
        "a",
    )
    result = project.pytest(f"--lingtest-base-url={server.url}")
    result.assert_outcomes(passed=2)
    result.stdout.fnmatch_lines(["*reporter saw 2"])
    assert [seen.headers["x-trace"] for seen in server.seen] == ["on", None]


def test_a_stored_allow_writes_does_not_follow_a_fixture_to_another_host(project):
    project.write("lingtest.toml", '[environments.staging]\nbase_url = "https://staging.test"\nallow_writes = true')
    project.cases([case("write", method="POST")])
    project.conftest("""
        import httpx, pytest

        @pytest.fixture(params=["staging", "production"])
        def lingtest_base_url(request): return f"https://{request.param}.test"

        @pytest.fixture
        def lingtest_client(): return httpx.Client(transport=httpx.MockTransport(lambda _: httpx.Response(200)))
    """)
    result = project.pytest("--lingtest-env=staging")
    result.assert_outcomes(passed=1, errors=1)
    result.stdout.fnmatch_lines(["*would write to production.test*--lingtest-allow-writes*"])


ASGI = """
async def app(scope, receive, send):
    if scope["type"] == "lifespan":
        for phase in ("startup", "shutdown"):
            await receive()
            with open("events.txt", "a") as file:
                print(phase, file=file)
            await send({"type": f"lifespan.{phase}.complete"})
        return
    await send({"type": "http.response.start", "status": 200, "headers": []})
    await send({"type": "http.response.body", "body": b""})
"""
WSGI = "def app(environ, start):\n    start('200 OK', [])\n    return [b'']"


@pytest.mark.parametrize(("source", "events"), [(ASGI, "startup\nshutdown\n"), (WSGI, "")], ids=["asgi", "wsgi"])
def test_an_app_is_tested_in_process(project, source, events):
    project.write("service.py", source)
    log = project.write("events.txt", "")
    project.cases([case("read"), case("write", method="POST")])
    project.pytest("--lingtest-app=service:app").assert_outcomes(passed=2)
    assert log.read_text() == events


@pytest.mark.parametrize(
    ("stored", "typed", "expected"), [(False, False, "/ini"), (True, False, "/stored"), (True, True, "/typed")]
)
def test_pytest_base_url_is_honoured(project, server, stored, typed, expected):
    project.cases([case("a")])
    project.write("lingtest.toml", f'base_url = "{server.url}/stored"' if stored else "")
    flags = ["--base-url", f"{server.url}/typed"] if typed else []
    project.pytest("-p", "base_url", "-o", f"base_url={server.url}/ini", *flags).assert_outcomes(passed=1)
    assert server.lines == [f"GET {expected}/ok"]


@pytest.mark.parametrize("chosen", ["a", "b"])
def test_a_fixture_that_a_hook_adds_to_one_case_reaches_no_other(project, server, chosen):
    project.cases([case("a"), case("b"), case("c")])
    conftest = f"""
import pytest

def pytest_collection_modifyitems(items):
    next(item for item in items if item.name == {chosen!r}).fixturenames.append("extra")

@pytest.fixture
def extra(request):
    with open("used.txt", "a") as file:
        print(request.node.name, file=file)
"""
    project.write("conftest.py", conftest)
    used = project.write("used.txt", "")
    project.pytest("--lingtest-base-url", server.url).assert_outcomes(passed=3)
    assert used.read_text() == f"{chosen}\n"


OWN_CLIENT = """
import pytest
from starlette.testclient import TestClient
from service import app

@pytest.fixture
def lingtest_client():
    {}
"""


@pytest.mark.parametrize(
    ("name", "client", "events"),
    [
        ("make()", "return TestClient(app)", ""),
        ("app", "return TestClient(app)", "startup\nshutdown\n"),
        ("app", "with TestClient(app) as client: yield client", "startup\nshutdown\n"),
    ],
)
def test_beside_an_own_client_the_app_is_started_only_if_that_may_need_it(project, name, client, events):
    project.write("service.py", f"{ASGI}\ndef make(): raise RuntimeError('no production database')")
    log = project.write("events.txt", "")
    project.pytester.syspathinsert()
    project.conftest(OWN_CLIENT.format(client))
    project.cases([case("read")])
    project.pytest(f"--lingtest-app=service:{name}").assert_outcomes(passed=1)
    assert log.read_text() == events
