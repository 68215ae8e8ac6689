"""`--lingtest-calibrate`, `--lingtest-snapshot` and `--lingtest-snapshot-update`."""

import os
import re
import shutil
import signal
import string
from itertools import count

import pytest

import pytest_lingtest.plugin.commands  # noqa: F401  (pytester unloads whatever a run imports)
from tests.support.cli import lingtest
from tests.support.project import Project
from tests.support.rest import NUMBER, TEXT, Store, collection, document, listing, obj, op
from tests.support.server import Reply, serve

BOTH = ("cases", "--lingtest-calibrate", "--lingtest-snapshot")
NOTE = obj(id_=NUMBER, title=TEXT, colour=TEXT, state=TEXT)
NOTES = {"GET /notes": op(returns=listing(NOTE)), **collection("/notes", obj(title_=TEXT, colour=TEXT), NOTE)}
PAGES = {
    "POST /notes/{id}/pages": op(obj(title_=TEXT), NOTE, 201),
    "GET /notes/{id}/pages": op(returns=listing(NOTE)),
}
CUSTOMER = obj(id_=NUMBER, name=TEXT)
CUSTOMERS = {
    "DELETE /customers/{customer_id}": op(status=204, operationId="remove"),
    "GET /customers/{customer_id}": op(returns=CUSTOMER, operationId="read"),
    "PATCH /customers/{customer_id}": op(obj(name_=TEXT), CUSTOMER, operationId="rename"),
    **collection("/customers/{customer_id}/notes", obj(title_=TEXT, colour=TEXT), NOTE),
}
# A login, a variable and a database for each test.
CONFTEST = """
import httpx, pytest

@pytest.fixture
def lingtest_auth(lingtest_base_url, tmp_path):
    yield httpx.get(f"{lingtest_base_url}/begin").text
    httpx.get(f"{lingtest_base_url}/rollback")
"""


class Api(Store):
    """A note needs a colour, which the spec does not say. Only the token of the open transaction works."""

    def __init__(self, token=None):
        super().__init__({"GET /begin": self._begin, "GET /rollback": self._rollback, ".*": self._answer})
        self.token, self.state, self.on_request, self._tokens = token, "open", lambda seen: None, count()

    def _begin(self, _):
        self.token = f"sesame-token-{next(self._tokens)}"
        return self.token

    def _rollback(self, _):
        self.token, self.things, self._ids = None, {}, count(100)
        return {}

    def _answer(self, seen):
        self.on_request(seen)
        if seen.headers["Authorization"] != f"Bearer {self.token}":
            return Reply(401, {})
        if seen.method == "PATCH" and seen.path in self.things:
            self.things[seen.path] |= seen.json
        is_a_note = seen.method == "POST" and seen.path.endswith("/notes")
        return Reply(422, {"detail": "colour is required"}) if is_a_note and "colour" not in seen.json else None

    def create(self, seen):
        thing = super().create(seen)
        thing["state"] = self.state
        return thing


@pytest.fixture
def api():
    return Api()


@pytest.fixture
def project(pytester, monkeypatch, api):
    monkeypatch.setattr("pytest_lingtest.snapshot.rounds._PAUSE_S", 0)
    project = Project(pytester, monkeypatch)
    with serve(api) as project.server:
        project.write("lingtest.toml", f'base_url = "{project.server.url}"\n')
        # Building httpx's default context for each request would take most of the time.
        project.conftest(CONFTEST.replace('")', '", verify=False)'), "cases")
        generate(project, NOTES)
        yield project


def generate(project, operations, *flags):
    project.write("spec.json", document(operations, numbers=("id", "customer_id")))
    done = lingtest("generate", "spec.json", "-o", "cases/api.json", *flags)
    assert done.code == 0, done.text


def files(folder):
    paths = (path for path in folder.rglob("*") if path.suffix in (".json", ".lock", ".snap"))
    return {path.relative_to(folder): path.read_bytes() for path in paths}


def edit(project, id, **keys):
    content = project.read("cases/api.json")
    next(case for case in content["cases"] if case["id"] == id).update(keys)
    project.write("cases/api.json", content)


def add_to_conftest(project, source):
    project.write("cases/conftest.py", f"{(project.path / 'cases/conftest.py').read_text()}\n{source}")


def recorded(project):
    return set(project.read("cases/__snapshots__/api.json.snap")["cases"])


def test_they_write_and_print_what_the_commands_do_and_run_no_test(project, monkeypatch, tmp_path_factory):
    generate(project, NOTES | PAGES, "--kind", "lifecycle", "--kind", "query", "--kind", "auth")
    twin = shutil.copytree(project.path, tmp_path_factory.mktemp("twin"), dirs_exist_ok=True)
    project.pytester.makepyfile("def test_by_hand(): assert False")
    result = project.pytest(".", *BOTH[1:], "-prandomly", "--lingtest-report=report.json")
    result.assert_outcomes()
    assert (result.ret, (project.path / "report.json").exists()) == (0, False)
    with serve(Api("sesame-token")) as server, monkeypatch.context() as patch:
        patch.chdir(twin)
        flags = ("--base-url", server.url, "-H", "Authorization: Bearer sesame-token")
        printed = "".join(lingtest(command, "cases", *flags).out for command in ("calibrate", "snapshot"))
    assert files(project.path / "cases") == files(twin / "cases")
    assert "fitted, and confirmed" in printed
    assert "Learnt from the server" in printed
    lines = [line for line in printed.splitlines() if "curl" not in line]
    result.stdout.re_match_lines([re.sub(r"\d+(?=\\ (requests|to))", r"\\d+", re.escape(line)) for line in lines])
    assert project.pytest("cases", "-prandomly").ret == 0


def test_a_change_exits_1_until_it_is_accepted(project, api):
    assert project.pytest(*BOTH).ret == 0
    api.state, before = "draft", files(project.path)
    result = project.pytest("--lingtest-snapshot")
    result.stdout.fnmatch_lines(["* not written; if the API is right, add --lingtest-snapshot-update:"])
    assert (result.ret, files(project.path)) == (1, before)
    result = project.pytest("--lingtest-snapshot-update")
    result.stdout.fnmatch_lines(["Accepted 1 change:", '*recorded "open", now "draft"*'])
    assert (result.ret, project.pytest().ret) == (0, 0)


def test_what_each_set_up_chooses_anew_is_no_constant(project, api):
    states, begin = iter(string.ascii_letters), api.rules["GET /begin"]
    project.pytest("--lingtest-calibrate")
    api.rules["GET /begin"] = lambda seen: setattr(api, "state", next(states)) or begin(seen)
    assert project.pytest("--lingtest-snapshot").ret == 0
    assert "post_notes" in recorded(project)
    project.pytest().assert_outcomes(passed=5)


def test_snapshots_follow_pytests_selection_and_the_settings(project):
    project.pytest("--lingtest-calibrate")
    project.pytest("cases/api.json::post_notes", "--lingtest-snapshot")
    assert recorded(project) == {"post_notes"}
    project.pytest("-k", "notes_id", "--lingtest-method=GET", "--lingtest-snapshot")
    assert recorded(project) == {"post_notes", "get_notes_id"}
    assert "Run `lingtest snapshot" not in project.pytest(*BOTH).stdout.str()  # the gaps are filled at once


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["-k", "post"], "cases/api.json: --lingtest-calibrate works on whole case files, and the selection leaves*"),
        (["-k", "nothing"], "no API case is selected*"),
        (["--lingtest-tag=a"], "*works on whole case files. Leave out --lingtest-tag."),
        (["-pxdist", "-n2"], "*--lingtest-calibrate runs in one process, and xdist is on. Add -n 0."),
        (["--lingtest-spec=spec.json"], "*needs case files*"),
        (["--lingtest-observe=spec.json"], "*runs no test*"),
    ],
)
def test_what_cannot_work_is_refused_before_anything_is_sent(project, flags, message):
    result = project.pytest(*BOTH, *flags)
    pytest.LineMatcher(result.outlines + result.errlines).fnmatch_lines([message])
    assert (result.ret, project.server.lines) == (4, [])


def test_n_0_undoes_xdist_and_collect_only_sends_nothing(project):
    assert (project.pytest(*BOTH, "--collect-only").ret, project.server.lines) == (0, [])
    assert project.pytest(*BOTH, "-pxdist", "-nauto", "-n0").ret == 0
    assert len(recorded(project)) == 5


BY_MARK = """
@pytest.fixture(autouse=True)
def by_mark(request, lingtest_client):
    if request.node.get_closest_marker("admin"):
        lingtest_client.headers["X-Admin"] = "yes"

def pytest_collection_modifyitems(items):
    for item in items:
        if item.name.startswith("patch"):
            item.add_marker("admin")
"""


def test_each_case_is_sent_with_its_own_marks(project):
    generate(project, NOTES, "--kind", "lifecycle", "--kind", "happy")
    edit(project, "get_notes", marks=[{"name": "skip", "kwargs": {"reason": "too slow"}}])
    edit(project, "get_notes_id", marks=["admin"])
    add_to_conftest(project, BY_MARK)
    result = project.pytest(*BOTH, "-o", "markers=admin")
    result.stdout.fnmatch_lines(["*get_notes: pytest skips it: too slow", "*skipped: pytest skips it: too slow."])
    assert result.ret == 0
    assert "get_notes" not in recorded(project)
    assert {seen.headers["X-Admin"] for seen in project.server.seen if seen.method == "PATCH"} == {"yes"}
    assert {seen.headers["X-Admin"] for seen in project.server.seen if seen.method == "POST"} == {"yes", None}


CUSTOMER_FIXTURE = """
@pytest.fixture{}
def customer(lingtest_client):
    return lingtest_client.post("/customers", json={{"name": "Ann"}}).json()
"""


@pytest.mark.parametrize("options", ["", "(params=[1, 2])"])
def test_a_fixtures_thing_is_fresh_after_a_case_has_deleted_or_changed_it(project, options):
    (project.path / "cases/api.json").unlink()
    (project.path / "cases/api.json.lock").unlink()
    project.write("lingtest.toml", f'base_url = "{project.server.url}"\nproducers.customer_id.fixture = "customer"')
    generate(project, CUSTOMERS, "--kind", "lifecycle", "--kind", "happy")
    add_to_conftest(project, CUSTOMER_FIXTURE.format(options))
    result = project.pytest(*BOTH)
    assert result.ret == 0
    assert {"remove", "read", "rename"} <= recorded(project)
    result.stdout.fnmatch_lines(["Learnt from the server, and confirmed: *"])
    result.stdout.no_re_match_line(".*(not green|not fully tried)")
    assert project.pytest("-prandomly").parseoutcomes().keys() == {"passed"}


FAILING = """
from itertools import count
calls = count()

@pytest.fixture(autouse=True)
def flaky(request):
    if {}:
        raise RuntimeError("no database")
"""


@pytest.mark.parametrize("when", ["True", "next(calls) > 2"], ids=["at once", "midway"])
def test_a_failing_fixture_is_shown_by_pytest_and_changes_no_file(project, api, when):
    add_to_conftest(project, FAILING.format(when))
    before = files(project.path)
    result = project.pytest(*BOTH)
    result.assert_outcomes(errors=1)
    result.stdout.fnmatch_lines(["*raise RuntimeError*", "*a fixture failed: RuntimeError: no database*", "No file*"])
    assert (result.ret, files(project.path), api.token) == (1, before, None)


def test_one_that_only_some_cases_have_costs_only_those(project):
    edit(project, "get_notes", marks=["broken"])
    add_to_conftest(project, FAILING.format("request.node.get_closest_marker('broken')"))
    result = project.pytest(*BOTH, "-o", "markers=broken")
    result.assert_outcomes(errors=1)
    assert (result.ret, len(recorded(project))) == (1, 4)


@pytest.mark.parametrize("flags", [BOTH, ["--lingtest-snapshot"]])
def test_ctrl_c_cleans_up_before_the_teardown_and_keeps_only_what_calibration_found(project, api, flags, request):
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, usual))
    if flags is not BOTH:
        project.pytest("--lingtest-calibrate")
    before, patches = files(project.path), count()
    api.on_request = lambda seen: seen.method == "PATCH" and not next(patches) and os.kill(os.getpid(), signal.SIGINT)
    result = project.pytest(*flags)
    result.stdout.fnmatch_lines(["Stopped early: interrupted", "Updated *" if flags is BOTH else "No file changed."])
    assert (result.ret, files(project.path) == before, any(project.path.rglob("*.snap"))) == (
        2,
        flags is not BOTH,
        False,
    )
    lines = project.server.lines
    patch = max(index for index, line in enumerate(lines) if line.startswith("PATCH"))
    assert lines[patch].replace("PATCH", "DELETE") in lines[patch : lines.index("GET /rollback", patch)]
    assert api.token is None
