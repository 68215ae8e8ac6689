"""The fixtures that a project has, read from its conftest.py files without running them."""

import ast
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from pytest_lingtest.workflows.discovery import project_files
from pytest_lingtest.workflows.scaffold.syntax import (
    Function,
    assignments,
    calls_in,
    parse_module,
    required_parameters,
)

CONFTEST = "conftest.py"
_TEST_CLIENTS = frozenset({"TestClient", "APIClient", "test_client", "ASGITransport", "WSGITransport"})
_LOGGED_IN = re.compile(r"(^|_)(auth|authed|authenticated|authori[sz]ed|logged_in|user|admin|superuser)_")
_LOGS_IN = re.compile(r"force_authenticate|force_login|\.credentials\(|\.login\(|authorization", re.IGNORECASE)
_UNUSABLE = re.compile(
    r"(^|_)(anon|unauth|unverif|no_|expired|invalid|bad|wrong|fake|inactive|refresh|reset|csrf|verif)"
)
_ADMINISTRATOR = "admin|super|staff"
_SECOND_CHOICE = re.compile(f"{_ADMINISTRATOR}|other|second")
_CLIENT = r"(\w+_)?(client|ac)(_\w+)?"
_HEADERS = r"(\w+_)?(auth\w*|token|user|admin|jwt|bearer)_headers?"
_TOKEN = r"(\w+_)?(token|jwt|api_key)"
_USER = r"((test|normal|regular|active|default|admin|staff)_|super_?)?user"
_MAX_DEPTH = 3


@dataclass(frozen=True)
class Fixture:
    """A factory is a fixture whose value is a function."""

    name: str
    needs: tuple[str, ...]
    source: str
    calls: frozenset[str]
    is_async: bool
    is_autouse: bool
    is_factory: bool


class Fixtures:
    """Those that tests in a folder can request. Each method that chooses one gives None if there is none."""

    def __init__(self, folder: Path) -> None:
        here, folder = Path.cwd(), folder.resolve()
        folders = [each for each in (*reversed(folder.parents), folder) if each.is_relative_to(here) or each == folder]
        files = (file for each in folders for file in _with_imports(each / CONFTEST))
        self._all = {fixture.name: fixture for file in files for fixture in _fixtures_in(file)}

    def __contains__(self, name: str) -> bool:
        return name in self._all

    def client(self) -> Fixture | None:
        """One that calls the app in the process. An ordinary user's is preferred, and then one with no login."""
        clients = [each for each in self._usable(_CLIENT) if self._is_test_client(each)]
        return min(clients, key=lambda each: (_is_second_choice(each), not self.logs_in(each)), default=None)

    def logs_in(self, client: Fixture) -> bool:
        if _LOGGED_IN.search(client.name) or _LOGS_IN.search(client.source):
            return True
        return bool(re.search(r"dependency_overrides\[[\w.]*(user|auth)", self._source_with_needs(client)))

    def headers(self) -> Fixture | None:
        return self._best(_HEADERS)

    def token(self) -> Fixture | None:
        return self._best(_TOKEN)

    def user(self) -> Fixture | None:
        return self._best(_USER)

    def administrators(self) -> list[str]:
        """The names of the logins that may do more than an ordinary user."""
        logins = self._usable(f"{_HEADERS}|{_TOKEN}|{_USER}|{_CLIENT}")
        return [each.name for each in logins if re.search(_ADMINISTRATOR, each.name)]

    def database(self) -> Fixture | None:
        """One that points the app at a test database comes first."""
        found = self._usable(r"(\w+_)?(db|database|session)")
        return min(found, key=lambda each: (not self.overrides_dependencies(each), len(each.name)), default=None)

    def overrides_dependencies(self, fixture: Fixture) -> bool:
        return "dependency_overrides" in self._source_with_needs(fixture)

    def set_up_with(self, names: Iterable[str]) -> set[str]:
        """These, the autouse fixtures, and all that those request."""
        return self._closure([*names, *(each.name for each in self._all.values() if each.is_autouse)])

    def _closure(self, names: Iterable[str]) -> set[str]:
        reached, waiting = set(), list(names)
        while waiting:
            if (name := waiting.pop()) not in reached:
                reached.add(name)
                waiting += self._all[name].needs if name in self._all else ()
        return reached

    def _source_with_needs(self, fixture: Fixture) -> str:
        return "\n".join(self._all[name].source for name in self._closure([fixture.name]) if name in self._all)

    def _is_test_client(self, fixture: Fixture) -> bool:
        """Not a client of Redis, say, or of a real server. A `client` that no file defines is a plugin's."""
        bases = [name for name in fixture.needs if name.endswith("client")]
        if any(name == fixture.name or (name == "client" and name not in self._all) for name in bases):
            return True
        built = [fixture, *(self._all[name] for name in self._closure(bases) if name in self._all)]
        return any(each.calls & _TEST_CLIENTS or "Client(app=" in each.source for each in built)

    def _usable(self, pattern: str) -> list[Fixture]:
        named = (each for each in self._all.values() if re.fullmatch(pattern, each.name))
        return [each for each in named if not each.is_factory and not _UNUSABLE.search(each.name)]

    def _best(self, pattern: str) -> Fixture | None:
        return min(self._usable(pattern), key=lambda each: (_is_second_choice(each), len(each.name)), default=None)


def folder_with_client() -> Path | None:
    """The shallowest folder whose tests have a client or a database fixture."""
    folders = [path.parent for path in project_files(Path(), _MAX_DEPTH) if path.name == CONFTEST]
    known = [(folder, Fixtures(folder)) for folder in sorted(folders, key=lambda folder: len(folder.parts))]
    with_client = (folder for folder, fixtures in known if fixtures.client())
    with_others = (folder for folder, fixtures in known if fixtures.database() or fixtures.user() or "app" in fixtures)
    return next(with_client, None) or next(with_others, None)


def _is_second_choice(fixture: Fixture) -> bool:
    """An administrator passes checks that an ordinary user would show to be missing."""
    return bool(_SECOND_CHOICE.search(fixture.name))


def _with_imports(conftest: Path) -> Iterator[Path]:
    """The modules that a conftest.py takes whole, by `pytest_plugins` or `import *`, and then the file itself."""
    module = parse_module(conftest)
    plugins = ast.walk(assignments(module).get("pytest_plugins", ast.Pass()))
    names = [node.value for node in plugins if isinstance(node, ast.Constant) and isinstance(node.value, str)]
    imports = (node for node in module.body if isinstance(node, ast.ImportFrom) and node.names[0].name == "*")
    for name in (*names, *(node.module for node in imports if node.module)):
        yield from (folder / f"{name.replace('.', '/')}.py" for folder in (Path(), conftest.parent))
    yield conftest


def _fixtures_in(file: Path) -> Iterator[Fixture]:
    for node in parse_module(file).body:
        if isinstance(node, Function):
            decorators = (ast.unparse(each) for each in node.decorator_list)
            if decorator := next((each for each in decorators if re.match(r"([\w.]+\.)?fixture\b", each)), None):
                renamed = re.search(r"\bname='(\w+)'", decorator)
                yield Fixture(
                    name=renamed[1] if renamed else node.name,
                    needs=required_parameters(node),
                    source=ast.unparse(node),
                    calls=frozenset(calls_in(node)),
                    is_async=isinstance(node, ast.AsyncFunctionDef),
                    is_autouse="autouse=True" in decorator,
                    is_factory=_gives_function(node),
                )


def _gives_function(fixture: Function) -> bool:
    inner = {node.name for node in fixture.body if isinstance(node, Function)}
    last = (node.value if isinstance(node, ast.Expr) else node for node in fixture.body)
    values = (node.value for node in last if isinstance(node, ast.Return | ast.Yield) and node.value)
    return any(isinstance(value, ast.Lambda) or ast.unparse(value) in inner for value in values)
