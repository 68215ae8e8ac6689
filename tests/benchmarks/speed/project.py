"""The commands that are compared, each with the files that it needs."""

import json
import re
import shutil
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from tests.benchmarks.speed.server import USER
from tests.benchmarks.speed.timing import OUTPUT, Command, cost_of

LINGTEST = Path(sys.executable).with_name("lingtest")

_SCHEMA = {
    "type": "object",
    "required": list(USER),
    "properties": {
        "id": {"type": "integer"},
        "name": {"type": "string"},
        "email": {"type": "string", "format": "email"},
        "roles": {"type": "array", "items": {"enum": ["admin", "editor"]}},
    },
}
_OPERATION = {"get": {"responses": {"200": {"description": "", "content": {"application/json": {"schema": _SCHEMA}}}}}}
_SPEC = {"openapi": "3.1.0", "info": {"title": "Users", "version": "1"}, "paths": {"/{speed}/{id}": _OPERATION}}

_BY_HAND = """
import httpx, pytest

@pytest.fixture(scope="session")
def client():
    with httpx.Client(base_url="{url}") as client:
        yield client

@pytest.mark.parametrize("number", range({count}))
def test_user(client, number):
    assert client.get(f"/fast/{{number}}").status_code == 200
"""
_FIXTURES = """
import pytest

@pytest.fixture(scope="session")
def lingtest_base_url():
    return "{url}"

@pytest.fixture(scope="session")
def lingtest_auth():
    return "open-sesame"
"""
_BARE_LOOP = """
import httpx

with httpx.Client(base_url="{url}") as client:
    for number in range({count}):
        assert client.get(f"/fast/{{number}}").status_code == 200
"""
_TAVERN_TEST = """---
test_name: user {number}
stages:
  - name: get
    request: {{method: GET, url: "{url}/fast/{number}"}}
    response: {{status_code: 200{more}}}
"""
_TAVERN_TYPES = ", json: {id: !anyint '', name: !anystr '', email: !anystr '', roles: !anylist ''}"
_NO_CASES = """
import sys

def test_nothing_heavy_is_imported():
    assert not {"httpx", "pydantic", "hypothesis", "openai"} & sys.modules.keys()
"""
_LOAD = """
import sys
from pytest_lingtest.cases.suite import load_suite

suite = load_suite(sys.argv[1])
assert suite.line_of(suite.cases[-1].id)
"""
_WRITE_SPEC = """
import json, pathlib, tracker_app

pathlib.Path("openapi.json").write_text(json.dumps(tracker_app.app.openapi()))
"""
_DRAW_ONE_EACH = """
import sys, schemathesis
from hypothesis import HealthCheck, Phase, given, settings

once = settings(
    max_examples=1, phases=[Phase.generate], derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
for operation in schemathesis.openapi.from_path(sys.argv[1]).get_all_operations():
    @given(operation.ok().as_strategy())
    @once
    def draw(case):
        pass

    draw()
"""


@dataclass(frozen=True)
class Project:
    """A folder to work in, and the server that its tests call."""

    folder: Path
    url: str

    def run(self, count: int, speed: str = "fast", workers: int = 1) -> Command:
        return [LINGTEST, "run", self._cases(count, speed), f"--base-url={self.url}", f"--workers={workers}"]

    def bare_loop(self, count: int) -> Command:
        return [sys.executable, self._write("loop.py", _BARE_LOOP.format(url=self.url, count=count))]

    def pytest(self, count: int) -> Command:
        return self._pytest(self._cases(count, "fast"), "lingtest", f"--lingtest-base-url={self.url}")

    def pytest_with_fixtures(self, count: int) -> Command:
        cases = self._cases(count, "fast", "with-fixtures")
        (cases / "conftest.py").write_text(_FIXTURES.format(url=self.url), encoding="utf-8")
        return self._pytest(cases, "lingtest")

    def by_hand(self, count: int) -> Command:
        return self._pytest(self._write("test_by_hand.py", _BY_HAND.format(url=self.url, count=count)), "no:lingtest")

    def tavern(self, count: int, python: Path, *, with_types: bool) -> Command:
        more = _TAVERN_TYPES if with_types else ""
        tests = "".join(_TAVERN_TEST.format(url=self.url, number=number, more=more) for number in range(count))
        return self._pytest(self._write("test_users.tavern.yaml", tests), "tavern", python=python)

    def no_cases(self, plugin: str) -> Command:
        """Any `-p NAME` has pytest search the installed packages, as it always does outside this benchmark."""
        self._write("empty.py", "")
        return self._pytest(self._write("plain/test_plain.py", _NO_CASES).parent, plugin)

    def observed_suite(self) -> tuple[Command, Command]:
        """A FastAPI project's tests, with `--lingtest-observe` and without. Strict, so that a breach would show."""
        folder = shutil.copytree(Path(__file__).with_name("tracker"), self.folder / "tracker")
        cost_of([sys.executable, "-c", _WRITE_SPEC], folder)
        plain = self._pytest(folder / "tracker_tests.py", "lingtest")
        flags = ["--lingtest-observe=tracker/openapi.json", "--lingtest-observe-strict", "--lingtest-min-coverage=100"]
        cost_of(observed := [*plain, *flags], self.folder)  # compiles the modules
        return observed, plain

    def generate(self, spec: Path, output: str = OUTPUT) -> Command:
        return [LINGTEST, "generate", spec, "-o", output]

    def schemathesis(self, spec: Path, python: Path) -> Command:
        return [python, self._write("draw.py", _DRAW_ONE_EACH), spec]

    def tenfold(self, spec: Path) -> Path:
        copy = self.folder / "tenfold.json"
        _apart(_write_tenfold, spec, copy)
        return copy

    def load_variants(self, spec: Path) -> tuple[Command, Command]:
        """Loading one file with a spec's cases ten times over, and once."""
        cost_of([*self.generate(spec, "once.json"), "--kind=happy,boundary,negative,auth"], self.folder)
        _apart(_write_cases_tenfold, self.folder / "once.json", self.folder / "ten-times.json")
        load = self._write("load.py", _LOAD)
        return [sys.executable, load, "ten-times.json"], [sys.executable, load, "once.json"]

    def one_github_case(self, spec: Path) -> tuple[Command, Command]:
        """A case of the whole generated suite, by `lingtest run` and by pytest. Its response has a large schema."""
        cost_of(self.generate(spec, "github/cases"), self.folder)
        case = "repos_list_for_authenticated_user"
        return (
            [LINGTEST, "run", "github/cases", "--operation=GET /user/repos", f"--base-url={self.url}"],
            self._pytest(f"github/cases/repos.json::{case}", "lingtest", f"--lingtest-base-url={self.url}"),
        )

    def _pytest(self, tests: Path | str, plugin: str, *options: str, python: Path | str = sys.executable) -> Command:
        self._write("pytest.ini", "[pytest]\n")
        return [python, "-m", "pytest", "-q", "-p", plugin, f"--override-ini=cache_dir={OUTPUT}", tests, *options]

    def _cases(self, count: int, speed: str, name: str = "plain") -> Path:
        self._write("openapi.json", json.dumps(_SPEC))
        cases = self._write(f"{name}-{speed}-{count}/cases/users.json", "")
        _apart(_write_cases, cases, count, speed)
        return cases.parent

    def _write(self, name: str, text: str) -> Path:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        return path


def _apart(write, *arguments) -> None:
    """Large files are made in another process, as a child's peak memory starts from its parent's."""
    with ProcessPoolExecutor(1) as pool:
        pool.submit(write, *arguments).result()


def _write_cases(path: Path, count: int, speed: str) -> None:
    cases = [{"id": f"c{n}", "method": "GET", "path": f"/{speed}/{n}", "expected_status": 200} for n in range(count)]
    path.write_text(json.dumps({"schema_version": 1, "spec": "../../openapi.json", "cases": cases}, indent=1))


def _write_cases_tenfold(cases: Path, copy: Path) -> None:
    file = json.loads(cases.read_text(encoding="utf-8"))
    file["cases"] = [case | {"id": f"v{number}_{case['id']}"} for number in range(10) for case in file["cases"]]
    copy.write_text(json.dumps(file, indent=1), encoding="utf-8")


def _write_tenfold(spec: Path, copy: Path) -> None:
    """Ten versions of an API in one spec. Each has components of its own, so that no work is shared."""
    text = spec.read_text(encoding="utf-8")
    tenfold = json.loads(text) | {"paths": {}, "components": {}}
    for version in (f"v{number}" for number in range(10)):
        document = json.loads(re.sub(r'"#/components/\w+/', rf"\g<0>{version}.", text))
        tenfold["paths"] |= {f"/{version}{path}": item for path, item in document["paths"].items()}
        for kind, named in document["components"].items():
            tenfold["components"].setdefault(kind, {}).update({f"{version}.{name}": it for name, it in named.items()})
    copy.write_text(json.dumps(tenfold, indent=2, ensure_ascii=False), encoding="utf-8")
