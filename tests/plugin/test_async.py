"""Async fixtures under pytest-asyncio and anyio. The app refuses to work on any loop but its fixtures'."""

import asyncio  # noqa: F401  (pytester unloads whatever a run imports, and these must stay)

import anyio.pytest_plugin  # noqa: F401
import pytest

import pytest_lingtest.run.async_client  # noqa: F401
from tests.support.project import USER_RESOURCE, Project, case
from tests.support.server import Reply, serve

APP = """
import asyncio, contextvars

state = {}
tenant = contextvars.ContextVar("tenant")

def log(line):
    with open("events.txt", "a") as file:
        print(line, file=file)

async def finish_job():
    for _ in range(20):
        await asyncio.sleep(0.001)
    state["done"] = True

async def app(scope, receive, send):
    assert asyncio.get_running_loop() is state["loop"]
    if scope["type"] == "lifespan":
        for phase in ("startup", "shutdown"):
            await receive()
            log(phase)
            await send({"type": f"lifespan.{phase}.complete"})
        return
    path, headers = scope["path"], dict(scope["headers"])
    log(f"{scope['method']} {path}")
    if path == "/hang":
        await asyncio.sleep(600)
    if path == "/crash":
        raise TimeoutError("boom")
    if path == "/other_loop":
        await state["foreign"]
    if path == "/job":
        state["job"] = asyncio.create_task(finish_job())
    refused = path == "/me" and (headers.get(b"authorization"), tenant.get()) != (b"Bearer sesame-token", "north")
    refused |= b"cookie" in headers or (path == "/done" and "done" not in state)
    kind = b"text/event-stream" if path == "/events" else b"application/json"
    sent = [(b"content-type", kind), (b"set-cookie", b"seen=1")]
    await send({"type": "http.response.start", "status": 401 if refused else 200, "headers": sent})
    while path in ("/events", "/endless"):
        await send({"type": "http.response.body", "body": b"data: tick\\n\\n" * 9999, "more_body": True})
    await send({"type": "http.response.body", "body": b'{"id": 7}'})
"""
DATABASE = """
import asyncio, pytest, {library} as httpx
from service import app, log, state, tenant
{header}

@fixture(scope="{scope}", autouse=True)
async def database():
    state["loop"] = asyncio.get_running_loop()
    tenant.set("north")
    yield
    log("rollback")

@fixture(scope="{scope}")
async def lingtest_auth():
    return "sesame-token"

@fixture(scope="{scope}")
async def lingtest_variables():
    return {{"who": "me"}}
"""
CLIENT = """
@fixture(scope="{scope}")
async def lingtest_client():
    async with httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://test") as client:
        yield client
"""
ASYNCIO = ("-pasyncio", "-o", "asyncio_default_fixture_loop_scope=function")
AUTO = (*ASYNCIO, "--asyncio-mode=auto")
BACKEND = "from pytest import fixture\n@fixture(scope='session')\ndef anyio_backend(): return 'asyncio'"
# name: (flags, what conftest.py needs, the fixtures' scope, the client's library)
PLUGINS = {
    "strict": (ASYNCIO, "from pytest_asyncio import fixture", "function", "httpx"),
    "auto": (AUTO, "from pytest import fixture", "function", "httpx2"),
    "session": (
        (*AUTO, "-o", "asyncio_default_fixture_loop_scope=session"),
        "from pytest import fixture",
        "session",
        "httpx",
    ),
    "anyio": (("-panyio",), BACKEND, "function", "httpx"),
    "anyio beside pytest-asyncio": (("-panyio", *ASYNCIO), BACKEND, "session", "httpx2"),
}
READ = case("read", "/users/${user.id}")
MADE, READS, REMOVED = "POST /users", "GET /users/7", "DELETE /users/7"


@pytest.fixture
def project(pytester, monkeypatch):
    project = Project(pytester, monkeypatch)
    project.write("service.py", APP)
    return project


def run(project, plugin, *arguments, conftest=CLIENT):
    flags, header, scope, library = PLUGINS[plugin]
    project.write("conftest.py", (DATABASE + conftest).format(header=header, scope=scope, library=library))
    quiet = ("-W", "ignore::pytest.PytestAssertRewriteWarning")
    return project.pytest(*flags, *quiet, "--lingtest-report=report.json", *arguments)


def events(project):
    return (project.path / "events.txt").read_text().splitlines()


@pytest.mark.parametrize("plugin", PLUGINS)
@pytest.mark.parametrize("way", ["client", "app"])
def test_requests_and_cleanups_run_on_the_fixtures_loop(project, plugin, way):
    me = {"method": "GET", "path": "/${var.who}", "expected_status": 200}
    anonymous = me | {"auth": False, "expected_status": 401}
    project.cases([READ | {"then": [me, anonymous]}, READ | {"id": "again"}], resources={"user": USER_RESOURCE})
    conftest = CLIENT if way == "client" else ""
    run(project, plugin, "--lingtest-app=service:app", conftest=conftest).assert_outcomes(passed=2)
    start, end = (["startup"], ["shutdown", "rollback"]) if way == "app" else ([], ["rollback"])
    between = [REMOVED, *end, *start, MADE] if PLUGINS[plugin][2] == "function" else []
    assert events(project) == [*start, MADE, READS, "GET /me", "GET /me", *between, READS, REMOVED, *end]


@pytest.mark.parametrize("way", ["client", "app"])
def test_deadlines_streams_crashes_and_background_tasks(project, way):
    polls = {"method": "GET", "path": "/done", "expected_status": 200, "poll": {"timeout_s": 5, "every_s": 0.2}}
    names = ("hang", "events", "endless", "crash")
    project.cases([*(case(name, f"/{name}") for name in names), case("job", "/job", then=[polls])])
    flags = ("--lingtest-app=service:app", "--lingtest-timeout=0.5", "--lingtest-max-response-mb=1")
    run(project, "session", *flags, conftest=CLIENT if way == "client" else "")
    hang, stream, endless, crash, job = project.read("report.json")["results"]
    assert ("timed out" in hang["error"], "over 1 MB" in endless["error"]) == (True, True)
    assert [each["status"] for each in (stream, crash, job)] == ["passed", "failed", "passed"]
    assert "TimeoutError: boom" in crash["exchanges"][0]["response"]["body"]
    assert events(project).count("GET /done") <= 3  # the loop also ran between two polls


@pytest.mark.parametrize("plugin", ["strict", "auto"])
def test_an_async_client_goes_over_the_network(project, plugin):
    project.cases([READ, case("anonymous", auth=False)], resources={"user": USER_RESOURCE})
    with serve({"*": Reply(200, {"id": 7}, {"set-cookie": "seen=1"})}) as server:
        client = CLIENT.replace(
            'transport=httpx.ASGITransport(app), base_url="http://test"', f"base_url={server.url!r}"
        )
        run(project, plugin, conftest=client).assert_outcomes(passed=2)
    assert server.lines == [MADE, READS, REMOVED, "GET /ok"]
    sent = [(seen.headers["authorization"], seen.headers["cookie"]) for seen in server.seen]
    assert sent == [("Bearer sesame-token", None)] * 3 + [(None, None)]


@pytest.mark.parametrize("scope", ["function", "session"], ids=["the same loop", "another loop"])
def test_a_server_on_a_fixtures_loop_answers(project, scope):
    project.cases([case("a"), case("b")])
    conftest = f"""
async def answer(reader, writer):
    await reader.readuntil(b"\\r\\n\\r\\n")
    writer.write(b"HTTP/1.1 200 OK\\r\\nConnection: close\\r\\nContent-Length: 2\\r\\n\\r\\nok")
    writer.close()

@fixture(scope="{scope}", loop_scope="{scope}")
async def lingtest_base_url():
    async with await asyncio.start_server(answer, "127.0.0.1", 0) as server:
        yield "http://127.0.0.1:%d" % server.sockets[0].getsockname()[1]
"""
    run(project, "strict", conftest=conftest).assert_outcomes(passed=2)


def test_a_fixture_seeds_the_app_through_the_default_client_on_that_loop(project):
    project.cases([case("a")])
    seed = """
@pytest.fixture(autouse=True)
def seed(database, lingtest_client):
    lingtest_client.post("/seed")
    lingtest_client.cookies.clear()
"""
    run(project, "auto", "--lingtest-app=service:app", conftest=seed).assert_outcomes(passed=1)
    assert events(project) == ["startup", "POST /seed", "GET /ok", "shutdown", "rollback"]


def test_what_belongs_to_another_loop_is_an_error_with_the_remedy(project):
    project.cases([case("a", "/other_loop")])
    foreign = """
@fixture(scope="session", loop_scope="session", autouse=True)
async def pool():
    state["foreign"] = asyncio.get_running_loop().create_future()
"""
    result = run(project, "strict", conftest=CLIENT + foreign)
    result.assert_outcomes(errors=1)
    result.stdout.fnmatch_lines(["*another event loop*loop_scope*"])


def test_an_async_fixture_that_no_plugin_runs_is_an_error_with_the_remedy(project):
    project.cases([case("a"), case("b")])
    project.conftest("import pytest\n@pytest.fixture\nasync def lingtest_auth(): pass")
    project.pytest(*ASYNCIO, "--lingtest-report=report.json").assert_outcomes(errors=2)
    for result in project.read("report.json")["results"]:
        assert "no plugin runs the async fixture lingtest_auth" in result["error"]
        assert "asyncio_mode = auto" in result["error"]


def test_an_async_client_of_another_async_library_is_an_error_with_the_remedy(project):
    project.cases([case("a")])
    project.conftest("""
        import httpx, pytest

        @pytest.fixture
        async def lingtest_client(): return httpx.AsyncClient(transport=httpx.ASGITransport(None))

        @pytest.hookimpl(wrapper=True)
        def pytest_fixture_setup(fixturedef):
            def run_without_asyncio(function=fixturedef.func):
                with pytest.raises(StopIteration) as ended:
                    function().send(None)
                return ended.value.value

            if fixturedef.argname == "lingtest_client":
                fixturedef.func = run_without_asyncio
            return (yield)
    """)
    result = project.pytest()
    result.assert_outcomes(errors=1)
    result.stdout.fnmatch_lines(['*asyncio only*lingtest_client*anyio_backend that returns "asyncio"*'])


def test_the_event_loop_fixture_of_an_older_pytest_asyncio_gives_the_loop(project):
    project.cases([case("a")])
    project.conftest("""
        import asyncio, pytest
        from service import state

        @pytest.fixture(autouse=True)
        def event_loop():
            with asyncio.Runner() as runner:
                state["loop"] = runner.get_loop()
                yield state["loop"]
    """)
    project.pytest("--lingtest-app=service:app").assert_outcomes(passed=1)
    assert events(project) == ["startup", "GET /ok", "shutdown"]


def test_an_app_that_blocks_the_loop_past_the_deadline_has_timed_out(project):
    project.write("service.py", APP.replace("await asyncio.sleep(600)", "__import__('time').sleep(0.2)"))
    project.cases([case("a", "/hang")])
    run(project, "strict", "--lingtest-timeout=0.1").stdout.fnmatch_lines(["*timed out*", "*1 error*"])
