"""Suites as a folder of pytest modules: one for each case file, and a conftest.py for what they share."""

import ast
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from more_itertools import map_reduce

from pytest_lingtest.cases.fixtures import fixtures_among
from pytest_lingtest.cases.format import Entry, Resource, TestCase
from pytest_lingtest.cases.lineage import lineage
from pytest_lingtest.cases.placeholders import escape
from pytest_lingtest.cases.steps import Step
from pytest_lingtest.cases.suite import Suite
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.export import helpers
from pytest_lingtest.export.contract import Contract
from pytest_lingtest.export.functions import write_failing_stub, write_fixture, write_test
from pytest_lingtest.export.logins import Login, without_secrets, write_login
from pytest_lingtest.export.snapshots import Recorded, SnapshotFile
from pytest_lingtest.export.source import Names, call, dict_of, docstring, format_module, literal
from pytest_lingtest.export.values import NotExportable, Scope
from pytest_lingtest.run.auth.authenticator import StepAuth, sender
from pytest_lingtest.run.paging import unknown_next
from pytest_lingtest.secrets.redact import Redactor
from pytest_lingtest.spec.api import Spec
from pytest_lingtest.spec.model import Operation
from pytest_lingtest.text.jsontext import format_json, plain_json

# Names in the code that we write, and fixtures of pytest and common plugins, which a resource must not hide.
_RESERVED_NAMES = (
    *("api", "contract", "variables", "undo_later", "request", "response", "known", "attempt", "value", "item"),
    *("listing", "page", "body", "cursor", "link", "before", "doubt", "snapshot"),
    *("command", "pytest", "urllib", "cache", "capsys", "caplog", "monkeypatch", "tmp_path"),
    *("pytestconfig", "pytestmark", "base_url", "worker_id", "setup", "teardown", "setup_module", "teardown_module"),
    *("setup_function", "teardown_function", "collect_ignore", "collect_ignore_glob"),
)
_OWN_FIXTURES = ("api", "contract", "variables", "undo_later", "snapshot")
_STDLIB_MODULES = ("base64", "functools", "re", "sys", "urllib.parse")

Block = list[str]

_SEARCH_PATH = [
    "# So that the helpers beside this file are found in every import mode of pytest.",
    "sys.path.insert(0, str(Path(__file__).parent))",
]
_UNDO_LATER = '''\
@pytest.fixture
def undo_later(api, request):
    """`api.undo`, deferred until the end of the test."""

    def defer(*arguments, **keys):
        request.node.addfinalizer(functools.partial(api.undo, *arguments, **keys))

    return defer'''
_CONTRACT = """\
@pytest.fixture(scope="session")
def contract():
    return Contract(Path(__file__).with_name("contract.json"))"""
_SNAPSHOT = """\
@pytest.fixture
def snapshot(request):
    return Snapshot(Path(__file__).with_name("snapshots.json"), request)"""


@dataclass
class Export:
    """`files` maps names to text. `tests` gives the node id of each case, by its suite and id."""

    files: dict[str, str] = field(default_factory=dict)
    tests: dict[tuple[Suite, str], str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


class Exporter:
    def __init__(self, settings: Settings, spec_of: Callable[[Suite], Spec | None], redactor: Redactor) -> None:
        self._settings, self._spec_of, self._redactor = settings, spec_of, redactor
        self._names = Names([*_RESERVED_NAMES, *_STDLIB_MODULES, *helpers.public_names()])
        self._reserved = frozenset(self._names.taken)
        self._contract = Contract()
        self._snapshots = SnapshotFile(settings)
        self._recorded: dict[tuple[Suite, str], Recorded] = {}
        self._remembered: set[int] = set()
        self._fixtures: dict[int, str] = {}
        self._export = Export()

    def export(self, chosen: Mapping[Suite, Sequence[TestCase]], logins: Mapping[str, Sequence[Login]]) -> Export:
        uses = [(suite, name) for suite, cases in chosen.items() for name in _needed(cases, suite)]
        users = map_reduce(uses, lambda use: id(use[0].resources[use[1]]))  # suites may include the same resource
        given = fixtures_among(suite.resources[name] for suite, name in uses)
        self._names.taken.update(given)  # so that no fixture of ours hides one of the project's
        for key, ((suite, name), *_) in users.items():
            name += "_values" * bool(suite.resources[name].fixture)
            is_collected = name.lower().startswith(("test", "pytest"))
            self._fixtures[key] = self._names.new(f"the_{name}" if is_collected else name)
        self._read_snapshots(chosen)
        shared = {key: self._fixture(*first) for key, (first, *others) in users.items() if others}
        stems = Names()
        for suite, cases in chosen.items():
            file = stems.new(suite.path.stem if suite.path else "cases", "test_") + ".py"
            self._export.files[file] = self._module(file, suite, cases, shared)
        self._export.files["conftest.py"] = self._conftest(logins, list(shared.values()))
        self._export.files = {name: format_module(source) for name, source in self._export.files.items()}
        self._export.files |= helpers.helper_files(
            with_snapshots=bool(self._snapshots or self._remembered),
            with_fixtures=bool(given),
            code="\n".join(self._export.files.values()),
        )
        if self._snapshots:
            self._export.files["snapshots.json"] = self._snapshots.text()
        if self._contract:
            self._export.files["contract.json"] = format_json(self._contract.to_json(), open_levels=2)
        self._export.warnings += [
            f"the spec's pattern {pattern} needs more than Python's `re`, so the exported tests do not check it"
            for pattern in sorted(self._contract.left_out)
        ]
        self._export.warnings += [
            f"the exported tests cannot check all of the spec: {cause}" for cause in sorted(self._contract.unchecked)
        ]
        return self._export

    def _read_snapshots(self, chosen: Mapping[Suite, Sequence[TestCase]]) -> None:
        """Before any fixture is written, since one that a snapshot refers to must remember its exchange."""
        for suite, cases in chosen.items():
            for case in cases:
                recorded = self._recorded[suite, case.id] = Recorded.of(case, suite)
                self._remembered |= {id(suite.resources[name]) for name in recorded.sources if name in suite.resources}

    def _module(self, file: str, suite: Suite, cases: Sequence[TestCase], shared: Collection[int]) -> str:
        own = [name for name in _needed(cases, suite) if id(suite.resources[name]) not in shared]
        blocks, tests = [self._fixture(suite, name) for name in own], Names()
        blocks += [self._test(file, tests.new(case.id, "test_"), case, suite) for case in cases]
        return _module_text(f"Exported by `lingtest export` from {suite.path.name if suite.path else 'cases'}", blocks)

    def _scope(self, suite: Suite, entry: Step, name: str = "this") -> Scope:
        needed = [*lineage(entry, suite.resources), *([name] if name != "this" else [])]
        fixtures = {need: self._fixtures[id(suite.resources[need])] for need in needed}
        spec = self._spec_of(suite) if self._settings.identities or self._settings.identity_for else None

        def operation_of(step: Step) -> Operation | None:
            return spec.called(step.method, step.path, step.operation) if spec else None

        def usual_sender(step: Step, maker: str | None) -> StepAuth:
            return sender(self._settings, None, operation_of(step), maker)

        def is_public(step: Step) -> bool:
            operation = operation_of(step)
            return bool(spec and spec.security_schemes and operation and operation.public)

        def next_error(step: Step) -> Exception | None:
            return unknown_next(step, self._spec_of(suite))

        names = Names(self._names.taken)
        given = {need: suite.resources[need] for need in needed if suite.resources[need].fixture}
        # A parameter must not hide a helper, so a fixture with such a name is asked for through `request`.
        parameters = [fixture for fixture in fixtures_among(given.values()) if fixture not in self._reserved]
        return Scope(
            names, fixtures, self._settings.secrets, name, is_public, next_error, usual_sender, given, parameters
        )

    def _fixture(self, suite: Suite, name: str) -> Block:
        resource = suite.resources[name]
        family = [resource, *(suite.resources[parent] for parent in lineage(resource, suite.resources))]
        shared = all(member.scope == "worker" for member in family)
        try:
            self._require_exportable(resource)
            scope = self._scope(suite, resource, name)
            return write_fixture(name, resource, scope, shared=shared, remembered=id(resource) in self._remembered)
        except NotExportable as error:
            self._export.warnings.append(f'the resource "{name}" fails in Python, since {error}')
            return write_failing_stub(self._fixtures[id(resource)], str(error))

    def _test(self, file: str, name: str, case: TestCase, suite: Suite) -> Block:
        def contract_check(step: Step, scope: Scope) -> str | None:
            if not step.contract or (spec := self._spec_of(suite)) is None:
                return None
            check, key = f"{scope.use('contract')}.violations", literal(self._contract.add(step, spec))
            if step.pages:
                return f"[item for page in listing.pages for item in {call(check, 'page', key)}]"
            return call(check, "response", key)

        test = self._export.tests[suite, case.id] = f"{file}::{name}"
        recorded, scope = self._recorded[suite, case.id], self._scope(suite, case)
        try:
            self._require_exportable(case)
            if self._redactor.known(constants := recorded.constants) != constants:
                raise NotExportable("its snapshot holds the value of a secret; remove that field from it")
            block = write_test(name, case, scope, contract_check, recorded)
        except NotExportable as error:
            if not case.skip:
                self._export.warnings.append(f'the case "{case.id}" fails in Python, since {error}')
            return write_failing_stub(name, str(error), case)
        spec = self._spec_of(suite) if recorded.steps else None
        self._snapshots.add(test, recorded, case, suite, spec, scope.fixtures)
        return block

    def _require_exportable(self, entry: Entry) -> None:
        if self._redactor.known(written := entry.to_json()) != written:
            raise NotExportable("it holds the value of a secret; write ${env.NAME} in its place")
        if isinstance(entry, Resource) and entry.fixture in _OWN_FIXTURES:
            raise NotExportable(f'the export has a fixture "{entry.fixture}" of its own; rename yours')
        if entry.lacks_approval:
            raise NotExportable("a model wrote it, and it is not approved as it now stands")

    def _conftest(self, logins: Mapping[str, Sequence[Login]], shared: Sequence[Block]) -> str:
        functions = {identity: self._names.new(identity, "log_in_as_") for identity in logins}
        blocks = [
            write_login(functions[identity], identity, credentials, Scope(Names(self._names.taken)), self._redactor)
            for identity, credentials in logins.items()
        ]
        code = "\n".join([*self._export.files.values(), *(line for block in (*blocks, *shared) for line in block)])
        used = {
            name: without_secrets(escape(value), name.rpartition(".")[2], f"LINGTEST_VAR_{name}", self._redactor)
            for name, value in _by_dotted_name(plain_json(self._settings.variables)).items()
            if f"variables[{literal(name)}]" in code
        }
        variables = Scope(Names()).value(used)
        blocks += _common_fixtures(functions, self._settings.identity, variables, contract=bool(self._contract))
        blocks += [_SNAPSHOT.split("\n")] if self._snapshots else []
        return _module_text("The fixtures that the exported tests share", [*blocks, *shared], is_conftest=True)


def _needed(cases: Sequence[TestCase], suite: Suite) -> list[str]:
    return list(dict.fromkeys(name for case in cases for name in lineage(case, suite.resources)))


def _by_dotted_name(table: Mapping[str, Any]) -> dict[str, Any]:
    inner = {
        f"{key}.{name}": item
        for key, value in table.items()
        if isinstance(value, dict)
        for name, item in _by_dotted_name(value).items()
    }
    return inner | dict(table)


def _common_fixtures(identities: Mapping[str, str], default: str, variables: str, *, contract: bool) -> list[Block]:
    """`identities` maps each identity to its login function."""
    return [
        ['@pytest.fixture(scope="session")', "def variables():", f"    return {variables}"],
        [
            '@pytest.fixture(scope="session")',
            "def api(variables):",
            f"    identities = {dict_of(identities.items())}",
            f"    api = Api(identities, variables, default={literal(default)})",
            "    yield api",
            "    api.client.close()",
        ],
        *([_CONTRACT.split("\n")] if contract else []),
        _UNDO_LATER.split("\n"),
    ]


def _module_text(title: str, blocks: Sequence[Block], *, is_conftest: bool = False) -> str:
    body = "\n\n\n".join("\n".join(block) for block in blocks)
    used = {node.id for node in ast.walk(ast.parse(body)) if isinstance(node, ast.Name)}
    used |= {"sys", "Path"} if is_conftest else set()
    standard = [f"import {name}" for name in _STDLIB_MODULES if name.partition(".")[0] in used]
    standard += ["from pathlib import Path"] if "Path" in used else []
    own = []
    for module in helpers.PUBLIC:
        names = [name for name in used if helpers.public_names().get(name) == module]
        names.sort(key=lambda name: (not name.isupper(), name))
        if names:
            own.append(f"from {module} import {', '.join(names)}")
    # Whether isort counts the helpers as first-party depends on where it runs, so fix their place.
    split = ["# isort: split"] if own and "pytest" in used and not is_conftest else []
    sections = [
        [docstring(title)],
        standard,
        ["import pytest"] * ("pytest" in used),
        _SEARCH_PATH * is_conftest,
        split + own,
    ]
    head = "\n\n".join("\n".join(section) for section in sections if section)
    return f"{head}\n\n\n{body}\n"
