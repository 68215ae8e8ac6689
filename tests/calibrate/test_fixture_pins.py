"""A producer that is pinned to a fixture, from `generate` to calibration, snapshots and `explore`."""

import json
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import pytest

from pytest_lingtest.cases.suite import load_suite
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.run.runner import Runner
from pytest_lingtest.run.target import Target
from pytest_lingtest.run.wire import Wire
from pytest_lingtest.workflows.calibrate import calibrate
from pytest_lingtest.workflows.snapshot import snapshot
from tests.support.cli import lingtest
from tests.support.rest import FLAG, NUMBER, TEXT, Store, collection, listing, obj, op
from tests.support.server import Reply, serve

CUSTOMER = obj(id_=NUMBER, name=TEXT, active=FLAG)
ORDER = obj(id_=NUMBER, note=TEXT, colour=TEXT, state=TEXT)
SHOP = {
    "GET /customers/{customer_id}": op(returns=CUSTOMER, operationId="get_customer"),
    "PATCH /customers/{customer_id}": op(obj(name_=TEXT), CUSTOMER, operationId="rename"),
    "DELETE /customers/{customer_id}": op(status=204, operationId="remove"),
    "GET /customers/{customer_id}/orders": op(returns=listing(ORDER), operationId="orders"),
    **collection("/customers/{customer_id}/orders", obj(note_=TEXT, colour=TEXT), ORDER),
    **collection("/notes", obj(title_=TEXT), obj(id_=NUMBER, title=TEXT)),
}
GENERATED = {"origin": {"by": "generate"}}
PIN = 'customer_id = {fixture = "customer", attribute = "pk"}'


class Shop(Store):
    """An order needs a colour, which the spec does not say."""

    def __init__(self, name="Ann", is_active=True):
        super().__init__({r"POST /customers/\d+/orders": self._order})
        self._keys, self._customer = count(1), {"name": name, "active": is_active}

    def _order(self, seen):
        if "colour" not in seen.json:
            return Reply(422, {"detail": "colour is required"})
        if not (customer := self.things.get(seen.path.removesuffix("/orders"))):
            return None
        order = self.create(seen)
        order |= {"state": "open", "label": f"for {customer['name']}", "customer_active": customer["active"]}
        return Reply(201, order | {"customer_id": customer["id"]})

    def make_customer(self):
        key = next(self._keys)
        self.things[f"/customers/{key}"] = {"id": key, **self._customer}
        return SimpleNamespace(pk=key, **self._customer)

    def fixtures(self, name):
        return {"customer": self.make_customer}[name]


def generate(project, pin=PIN, *flags):
    Path("lingtest.toml").write_text(f"[producers]\n{pin}\n")
    project.generate(SHOP, *flags, numbers=("id", "customer_id"))


def red_inside_pytest(project, shop):
    suite = load_suite(project.file)
    with serve(shop) as server, Target(Settings(base_url=server.url)) as target:
        runner = Runner(target)
        results = [runner.run(case, suite, None, fixtures=shop.fixtures) for case in suite.cases]
        runner.close()
    return {result.case_id: result.error or result.reason for result in results if result.status != "passed"}


def test_the_writes_to_its_thing_are_not_skipped(project):
    generate(project, "")
    assert "skip" in project.cases["remove"]
    generate(project)
    assert project.content["resources"]["customer"] == {"fixture": "customer", **GENERATED}
    assert [name for name, case in project.cases.items() if "skip" in case] == []
    assert project.cases["remove"]["path"] == "/customers/${customer.pk}"
    assert "${unique}" in project.cases["rename"]["body"]["name"]
    assert (project.content["resources"]["order"]["proof"], project.cases["orders"]["needs"]) == ("parent", ["order"])
    shown = lingtest("explain", project.spec, "--operation", "remove").out
    assert "path.customer_id: own, from fixture customer at pk (pin in [producers])" in shown


@pytest.mark.parametrize(
    ("name", "attribute"), [("owner_id", "id"), ("owner", "id"), ("shop_slug", "slug"), ("userName", "username")]
)
def test_the_attribute_is_the_keys_own_word_by_default(project, name, attribute):
    Path("lingtest.toml").write_text(f'[producers]\nthings.{name} = {{fixture = "made"}}\n')
    project.generate({f"DELETE /things/{{{name}}}": op(operationId="remove")})
    assert project.cases["remove"]["path"] == f"/things/${{made.{attribute}}}"


def test_a_key_in_the_body_picks_the_target(project):
    Path("lingtest.toml").write_text('[producers]\n"pets.id" = {fixture = "pet"}\n')
    pet = obj(id=NUMBER, name_=TEXT)
    project.generate(collection("/pets", obj(name_=TEXT), pet) | {"PUT /pets": op(pet, pet, operationId="replace")})
    assert project.cases["replace"]["body"]["id"] == "${pet.id}"
    assert "skip" not in project.cases["replace"]


@pytest.mark.parametrize(
    ("pin", "problem"),
    [
        ('{fixture = "a b"}', "producers.customer_id.fixture: 'a b' is not"),
        ('{fixture = "a", attribute = "$.id"}', "producers.customer_id.attribute: '$.id' is not"),
        ('{fixture = "a", capture = "$.id"}', 'has no "capture"'),
    ],
)
def test_a_bad_pin_is_refused(project, pin, problem):
    generate(project)
    Path("lingtest.toml").write_text(f"[producers]\ncustomer_id = {pin}\n")
    done = lingtest("generate", project.spec, "-o", project.file)
    assert (done.code, problem in done.err) == (2, True), done.text


def test_a_pin_replaces_a_calibrated_resource(project):
    operations, api = collection("/notes", obj(title_=TEXT, colour=TEXT), obj(id_=NUMBER, title=TEXT)), Store()
    api.rules["POST /notes"] = lambda seen: None if "colour" in seen.json else Reply(422, "colour is required")
    project.generate(operations)
    project.calibrate(api)
    assert "colour" in project.content["resources"]["note"]["body"]
    Path("lingtest.toml").write_text('[producers]\n"notes.id" = {fixture = "note"}\n')
    project.generate(operations)
    assert project.content["resources"] == {"note": {"fixture": "note", **GENERATED}}


def test_calibration_fits_them_with_fixtures_and_leaves_them_alone_without(project):
    generate(project, PIN, "--kind", "all")
    shop = Shop()
    with serve(shop) as server:
        outcome = calibrate([project.file], Settings(base_url=server.url), fixtures=shop.fixtures)
    assert {case.status for case in outcome.cases} == {"worked", "fitted"}
    assert project.content["resources"]["customer"] == {"fixture": "customer", **GENERATED}
    assert "colour" in project.content["resources"]["order"]["body"]
    before = project.content
    done = project.calibrate(Shop())
    assert 'remove: it needs the pytest fixture "customer"' in done.out
    assert not [line for line in project.server.lines if "/customers" in line]
    assert project.content == before


def test_calibration_applies_a_new_pin(project):
    generate(project, "")
    shop, pins = Shop(), {"customer_id": {"fixture": "customer", "attribute": "pk"}}
    with serve(shop) as server:
        calibrate([project.file], Settings(base_url=server.url, producers=pins), fixtures=shop.fixtures)
    assert red_inside_pytest(project, Shop()) == {}
    assert project.cases["remove"]["path"] == "/customers/${customer.pk}"


def test_a_snapshot_has_relations_to_a_fixture_and_none_of_its_values(project, monkeypatch):
    monkeypatch.setattr(Wire, "pause", lambda *_, **__: None)
    generate(project)
    shop = Shop()
    with serve(shop) as server:
        calibrate([project.file], settings := Settings(base_url=server.url), fixtures=shop.fixtures)
        snapshot([project.file], settings, fixtures=shop.fixtures)
    recorded = Path("__snapshots__/cases.json.snap").read_text()
    fields = {name: case["steps"][0].get("fields") for name, case in json.loads(recorded)["cases"].items()}
    assert fields["get_customer"]["$.name"] == {"same_as": "customer.reply.name"}
    assert fields["post_customers_customer_id_orders"]["$.customer_id"] == {"same_as": "customer.values.pk"}
    assert fields["post_customers_customer_id_orders"]["$.state"] == {"equals": "open"}
    assert red_inside_pytest(project, Shop("Bob", is_active=False)) == {}
    broken = Shop()
    broken.rules[r"GET /customers/\d+"] = lambda seen: broken.things[seen.path] | {"name": "somebody"}
    assert red_inside_pytest(project, broken).keys() == {"get_customer"}
    assert 'cases skipped: it needs the pytest fixture "customer"' in project.snapshot(Shop()).text
    assert Path("__snapshots__/cases.json.snap").read_text() == recorded


def test_explore_passes_over_them(project):
    generate(project)
    with serve(Shop()) as server:
        done = lingtest("explore", project.file, "--base-url", server.url, "--max-time", "0.3", "-o", "found.json")
    assert 'remove is skipped: it needs the pytest fixture "customer"' in done.text
    assert server.lines
    assert not [line for line in server.lines if "/customers" in line]
