"""Fixtures as resources, through the seam that the pytest plugin uses."""

import json
from dataclasses import dataclass
from datetime import UTC, date, datetime
from decimal import Decimal
from enum import Enum
from functools import partial
from itertools import count
from types import SimpleNamespace
from uuid import UUID

import pytest

from pytest_lingtest import hookspecs
from pytest_lingtest.cases.fixtures import fixture_names
from pytest_lingtest.cases.suite import load_suite
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.run.runner import Runner
from pytest_lingtest.run.target import Target
from pytest_lingtest.workflows.hooks import load_hooks
from tests.support.engine import play_one, step, suite
from tests.support.server import Reply, serve

CUSTOMER = {"customer": {"fixture": "customer"}}
ORDER = step(
    "POST /customers/${customer.pk}/orders",
    capture={"id": "$.id"},
    proof="parent",
    cleanup=step("DELETE /customers/${customer.pk}/orders/${this.id}"),
)


class Tier(Enum):
    GOLD = "gold"


@dataclass
class Customer:
    pk: int = 7
    name: str = "Ann"

    def __str__(self):
        return self.name


@pytest.fixture
def api():
    ids = count(100)
    with serve({"POST *": lambda _: Reply(201, {"id": next(ids)}), "GET /broken": Reply(500), "*": {}}) as server:
        yield server


def run_all(api, loaded, fixtures, plugin=None, **given):
    settings = Settings(base_url=api.url, **given)
    manager = None
    if plugin:
        manager = pytest.PytestPluginManager()
        manager.add_hookspecs(hookspecs)
        manager.register(plugin)
    with Target(settings, hooks=manager and load_hooks(settings, manager)) as target:
        runner, get = Runner(target), fixtures and fixtures.__getitem__
        results = [runner.run(case, loaded, None, fixtures=get) for case in loaded.cases]
        assert runner.close() == []
    return results


def run_one(api, case, resources, fixtures, **given):
    return run_all(api, suite([case], resources), fixtures, **given)[0]


def test_attributes_and_keys_become_json(api):
    key = UUID(int=1)
    customer = SimpleNamespace(
        pk=key,
        credit=Decimal("9.50"),
        born=date(2001, 2, 3),
        seen=datetime(2020, 1, 2, 3, 4, tzinfo=UTC),
        tier=Tier.GOLD,
        address={"lines": ["a", "b"], "zip": 12},
    )
    names = ("credit", "born", "seen", "tier", "address", "address.lines.1", "address.zip")
    case = step("PUT /customers/${customer.pk}", body=[f"${{customer.{name}}}" for name in names])
    assert run_one(api, case, CUSTOMER, {"customer": customer}).status == "passed"
    assert api.lines == [f"PUT /customers/{key}"]
    assert api.seen[0].json == ["9.50", "2001-02-03", "2020-01-02T03:04:00+00:00", "gold", customer.address, "b", 12]


def test_a_plain_value_is_usable(api):
    resources = {"a": {"fixture": "shop_slug"}, "b": {"fixture": "tags"}}
    case = step("PUT /${a.value}/${a.id}/${a.slug}/${b.0}", body="${b.value}")
    run_one(api, case, resources, {"shop_slug": "north", "tags": ["x", "y"]})
    assert (api.lines, api.seen[0].json) == (["PUT /north/north/north/x"], ["x", "y"])


@pytest.mark.parametrize("as_class", [False, True])
def test_a_factory_is_called_once_for_each_instance(api, as_class):
    ids = count(1)

    class Factory:
        def __new__(cls):
            return Customer(next(ids))

    resources = {"one": {"fixture": "make"}, "other": {"like": "one"}, "many": {"fixture": "make", "count": 2}}
    case = step("PUT /${one.pk}/${one.pk}/${other.pk}/${many.1.pk}", body="${many.*.pk}")
    run_one(api, case, resources, {"make": Factory if as_class else lambda: Factory()})
    assert (api.lines, api.seen[0].json) == (["PUT /1/1/2/4"], [3, 4])


async def make_later():
    return Customer()


@pytest.mark.parametrize(
    ("value", "name", "more", "problem"),
    [
        (Customer(), "id", {}, 'gives a value of type Customer, which has no "id" (it has name, pk)'),
        ({"owner": {"a": 1}}, "owner.b", {}, '"owner" gives a value of type dict, which has no "b" (it has a)'),
        ({"owner": Customer()}, "owner", {}, '"owner" is a value of type Customer, and not a JSON value'),
        (Customer(), "__class__.__name__", {}, 'has no "__class__"'),
        (7, "pk", {}, 'its one name is "value"'),
        (Customer(), "0.pk", {"count": 2}, '"count" needs a factory'),
        (partial(divmod, 1, 0), "pk", {}, "called with no arguments, raised ZeroDivisionError"),
        (make_later, "pk", {}, "is async"),
    ],
)
def test_what_a_fixture_does_not_give_is_an_error_before_the_request(api, value, name, more, problem):
    case = step("DELETE /all", then=[step(f"GET /${{customer.{name}}}")], needs=["customer"])
    result = run_one(api, case, {"customer": {"fixture": "customer", **more}}, {"customer": value})
    assert (result.status, api.lines) == ("error", [])
    assert problem in result.error


def test_the_error_names_the_file_and_the_line(api, tmp_path):
    resources = CUSTOMER | {"order": step("POST /orders", body={"by": "${customer.mail}"})}
    variant = {"id": "by_age", "set": {"/query/age": "${customer.age}"}}
    cases = [step("GET /a", id="a", needs=["order"]), step("GET /b", id="b", only_variants=True, variants=[variant])]
    files = {"shared.json": {"resources": resources}, "cases.json": {"include": ["shared.json"], "cases": cases}}
    for name, content in files.items():
        (tmp_path / name).write_text(json.dumps({"schema_version": 2} | content, indent=1))
    results = run_all(api, load_suite(tmp_path / "cases.json"), {"customer": Customer()})
    for result, name, word in zip(results, files, (".mail}", ".age}"), strict=True):
        lines = (tmp_path / name).read_text().splitlines()
        assert f"{name}:{next(at for at, line in enumerate(lines, 1) if word in line)}: " in result.error


def test_what_the_fixture_raises_is_left_to_pytest_after_the_cleanups(api):
    note = step("POST /notes", capture={"id": "$.id"}, cleanup=step("DELETE /notes/${this.id}"))
    with pytest.raises(KeyError, match="customer"):
        run_one(api, step("PUT /${note.id}/${customer.pk}"), CUSTOMER | {"note": note}, {"other": 1})
    assert api.lines == ["POST /notes", "DELETE /notes/100"]


@pytest.mark.parametrize("scope", [{}, {"scope": "worker"}])
def test_it_is_a_proven_parent_that_is_neither_shared_nor_cleaned_up(api, scope):
    ids = count(1)
    loaded = suite([step("GET /orders/${order.id}")] * 2, CUSTOMER | {"order": ORDER | scope})
    results = run_all(api, loaded, {"customer": lambda: Customer(next(ids))})
    assert [result.status for result in results] == ["passed", "passed"]
    assert api.lines == [
        *("POST /customers/1/orders", "GET /orders/100", "DELETE /customers/1/orders/100"),
        *("POST /customers/2/orders", "GET /orders/101", "DELETE /customers/2/orders/101"),
    ]


def test_a_fixture_is_no_write_and_a_dry_run_calls_none(api):
    case = step("GET /customers/${customer.pk}")
    assert run_one(api, case, CUSTOMER, {"customer": Customer()}, read_only=True).status == "passed"
    result = run_one(api, case, CUSTOMER, {"other": 1}, dry_run=True)
    assert (result.reason, len(api.seen)) == ("dry run", 1)
    assert result.exchanges[0].url.endswith("/customers/__customer.pk__")


def test_a_secret_from_a_fixture_is_redacted(api):
    case = step("GET /broken", query={"note": "${customer.password}"})
    result = run_one(api, case, CUSTOMER, {"customer": {"password": "open-sesame-42"}})
    assert result.status == "failed"
    assert "open-sesame-42" not in result.model_dump_json()


def test_outside_pytest_the_case_is_skipped(api):
    case, resources = step("GET /orders/${order.id}"), CUSTOMER | {"order": ORDER}
    loaded = suite([case], resources)
    assert fixture_names(loaded.cases[0], loaded.resources) == ["customer"]
    result = play_one(api.url, case, resources=resources)
    assert (result.status, api.lines) == ("skipped", [])
    assert result.reason == 'it needs the pytest fixture "customer", so only pytest can run it'


class Checks:
    def pytest_lingtest_check(self, name, args, getfixturevalue):
        return args in getfixturevalue("rows") if name == "stored" else None


def test_a_check_can_ask_for_a_fixture(api):
    cases = [step("GET /", assertions=[{"check": "stored", "args": key}]) for key in (1, 2)]
    inside, outside = (run_all(api, suite(cases), fixtures, Checks()) for fixtures in ({"rows": [1]}, None))
    assert [result.status for result in (*inside, *outside)] == ["passed", "failed", "skipped", "skipped"]
    assert 'needs the pytest fixture "rows"' in outside[0].reason
