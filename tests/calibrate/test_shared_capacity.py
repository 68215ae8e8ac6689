"""Things that compete for one parent, and what the server derives from them: dates, totals and a ledger."""

import shutil
from datetime import datetime, timedelta

import pytest

from tests.support.calibrated import red
from tests.support.rest import NUMBER, TEXT, Store, children, collection, listing, obj, op
from tests.support.server import Reply

TIME = TEXT | {"format": "date-time"}
VAN = obj(id=NUMBER, name=TEXT, seats=NUMBER, km=NUMBER)
TOUR = obj(id=NUMBER, name=TEXT, van_id=NUMBER, leaves_at=TIME, minutes=NUMBER, back_at=TIME, status=TEXT)
RIDER = obj(id=NUMBER, name=TEXT, status=TEXT)
ENTRY = obj(id=NUMBER, kind=TEXT, amount=NUMBER, balance=NUMBER)
KIND = {"name": "kind", "in": "query", "schema": TEXT | {"enum": ["charges", "refunds"]}}


def operations():
    van = obj(name_=TEXT, seats_=NUMBER | {"examples": [8]}, km=NUMBER | {"default": 0})
    tour = obj(name_=TEXT, van_id_=NUMBER, leaves_at_=TIME, minutes_=NUMBER | {"maximum": 600})
    money = op(obj(memo_=TEXT, amount_=NUMBER), obj(id=NUMBER, memo=TEXT, amount=NUMBER), 201)
    return {
        **collection("/vans", van, VAN),
        **collection("/tours", tour, TOUR),
        **collection("/vans/{van_id}/riders", obj(name_=TEXT), RIDER),
        "PATCH /tours/{id}": op(obj(minutes=NUMBER | {"maximum": 600}), TOUR, operationId="change_tour"),
        "POST /tours/{id}/start": op(returns=TOUR, operationId="start"),
        "POST /tours/{id}/finish": op(obj(km_=NUMBER), TOUR, operationId="finish"),
        "POST /vans/{van_id}/riders/{id}/cancel": op(returns=RIDER, operationId="cancel"),
        "POST /vans/{van_id}/charges": money,
        "POST /vans/{van_id}/refunds": money,
        "GET /vans/{van_id}/ledger": op(returns=listing(ENTRY), parameters=[KIND], operationId="ledger"),
    }


class Tours(Store):
    def __init__(self, fault=None):
        rules = {
            "POST /vans": lambda seen: Reply(201, self._with(self.create(seen), km=seen.json.get("km", 0))),
            "POST /tours": lambda seen: Reply(201, self._timed(self._with(self.create(seen), status="planned"))),
            "PATCH /tours/.*": self._change,
            "POST /tours/.*/(start|finish)": self._drive,
            "POST /vans/.*/riders": self._board,
            "POST /vans/.*/cancel": self._cancel,
            "GET /vans/.*/ledger": self._ledger,
        }
        super().__init__(rules)
        self.fault = fault

    def _with(self, thing, **fields):
        thing |= fields
        return thing

    def _timed(self, tour):
        back = datetime.fromisoformat(tour["leaves_at"]) + timedelta(minutes=tour["minutes"])
        return self._with(tour, back_at=back.isoformat())

    def _change(self, seen):
        tour = self._with(self.things[seen.path], **seen.json)
        return tour if self.fault == "keeps_its_end" else self._timed(tour)

    def _drive(self, seen):
        path, _, verb = seen.path.rpartition("/")
        tour, van = self.things[path], self.things[f"/vans/{self.things[path]['van_id']}"]
        is_out = any((it["van_id"], it["status"]) == (van["id"], "out") for it in children(self, "/tours"))
        is_taken = verb == "start" and is_out and self.fault != "van_goes_twice"
        if is_taken or tour["status"] != {"start": "planned", "finish": "out"}[verb]:
            return Reply(409, {"message": f"the tour is {tour['status']}"})
        if verb == "finish":
            van["km"] = seen.json["km"] + van["km"] * (self.fault != "sets_km")
        return self._with(tour, status={"start": "out", "finish": "back"}[verb])

    def _board(self, seen):
        seated = sum(it["status"] == "seated" for it in children(self, seen.path))
        is_full = seated >= self.things[seen.path.removesuffix("/riders")]["seats"] + (self.fault == "overbooks")
        return Reply(201, self._with(self.create(seen), status="waiting" if is_full else "seated"))

    def _cancel(self, seen):
        path = seen.path.removesuffix("/cancel")
        if path not in self.things:
            return Reply(404)
        waiting = [it for it in children(self, path.rpartition("/")[0]) if it["status"] == "waiting"]
        if waiting and self.things[path]["status"] == "seated" and self.fault != "nobody_moves_up":
            waiting[0]["status"] = "seated"
        return self._with(self.things[path], status="cancelled")

    def _ledger(self, seen):
        van, wanted = seen.path.removesuffix("/ledger"), seen.query.get("kind", ["charges", "refunds"])
        kinds = wanted if self.fault == "balance_of_the_filtered" else ["charges", "refunds"]
        entries = [it | {"kind": kind} for kind in kinds for it in children(self, f"{van}/{kind}")]
        balance, rows = 0, []
        for entry in sorted(entries, key=lambda it: it["id"]):
            balance += entry["amount"] * (1 if entry["kind"] == "charges" else -1)
            rows.append(entry | {"balance": balance})
        return [it for it in rows if it["kind"] in wanted or self.fault == "ignores_kind"]


@pytest.fixture
def tours(project, tmp_path_factory):
    """The project, calibrated against the healthy server. That is done once."""
    kept = tmp_path_factory.getbasetemp() / "tours"
    if not kept.exists():
        project.generate(operations(), "--kind", "happy,lifecycle,query", numbers=("id", "van_id"))
        done = project.calibrate(Tours())
        assert (done.code, "not fully tried" in done.out) == (0, False), done.text
        shutil.copytree(project.file.parent, kept)
    shutil.copytree(kept, project.file.parent, dirs_exist_ok=True)
    return project


def test_the_healthy_server_is_green_and_left_empty(tours):
    assert red(tours, api := Tours(), "--workers", "2") == set()
    assert api.things == {}


@pytest.mark.parametrize(
    ("fault", "case"),
    [
        ("keeps_its_end", "change_tour__computed"),
        ("van_goes_twice", "start__rival"),
        ("sets_km", "finish__computed"),
        ("overbooks", "post_vans_van_id_riders__waiting"),
        ("nobody_moves_up", "cancel__waiting"),
        ("ignores_kind", "ledger__filters"),
        ("balance_of_the_filtered", "ledger__filters"),
    ],
)
def test_a_regression_turns_its_case_red(tours, fault, case):
    assert case in red(tours, Tours(fault))


@pytest.mark.parametrize("first", ["2030-01-20", "9999-12-31"])
def test_a_date_that_follows_none_of_ours_is_not_pinned(project, first):
    def shop(today):
        api = Store()
        api.rules["POST /passes"] = lambda seen: Reply(201, api.create(seen) | {"expires_on": today})
        return api

    day = TEXT | {"format": "date"}
    passes = collection("/passes", obj(name_=TEXT, starts_on_=day), obj(id=NUMBER, name=TEXT, expires_on=day))
    project.generate(passes, "--kind", "happy,lifecycle")
    assert project.calibrate(shop(first)).code == 0
    assert red(project, shop("2030-01-21")) == set()
