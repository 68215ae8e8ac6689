"""Workflows that calibration has to find its way through, and what it then checks at their later stages."""

import re
from datetime import UTC, datetime, timedelta

from tests.support.calibrated import red
from tests.support.lending import SETTINGS
from tests.support.rest import NUMBER, TEXT, Store, children, collection, listing, obj, op
from tests.support.server import Reply

NAMED, THING = obj(name_=TEXT), obj(id=NUMBER, name=TEXT)
KINDS = ("--kind", "happy,lifecycle,query")
STAGES = ["open", "waiting", "solved", "closed"]


class HelpDesk(Store):
    """A solved ticket can be opened again, and a closed one is final. A customer goes with their closed tickets."""

    def __init__(self, fault=None):
        super().__init__({"POST /tickets": self._create, "PATCH /tickets/\\d+": self._change})
        self.rules |= {"POST .*/move": self._move, "POST .*/merge": self._merge, "DELETE /customers/.*": self._remove}
        self.rules |= {"POST .*/tags": self._tag, "DELETE .*/tags/.*": self._untag, "GET /tickets": self._tickets}
        self.fault = fault

    def _tickets_of(self, path):
        return [it for it in children(self, "/tickets") if path == f"/customers/{it['customer_id']}"]

    def _create(self, seen):
        ticket = self.create(seen)
        ticket.update(stage="open", solved_at=None, tags=[], due_at=self._due(seen.json.get("priority", "low")))
        return Reply(201, ticket)

    def _due(self, priority):
        hours = {"low": 72, "mid": 24, "high": 4}[priority]
        return (datetime.now(UTC) + timedelta(hours=hours)).isoformat()

    def _change(self, seen):
        ticket = self.things[seen.path]
        is_known = "customer_id" not in seen.json or f"/customers/{seen.json['customer_id']}" in self.things
        if is_known or self.fault == "saves_the_refused":
            ticket.update({key: it for key, it in seen.json.items() if is_known or key != "customer_id"})
        if "priority" in seen.json and self.fault != "stale_deadline":
            ticket["due_at"] = self._due(ticket["priority"])
        return ticket if is_known else Reply(422)

    def _move(self, seen):
        ticket, to = self.things[seen.path.removesuffix("/move")], seen.json["stage"]
        if to == ticket["stage"] or (ticket["stage"] == "closed" and (self.fault, to) != ("revives", "waiting")):
            return Reply(409)
        if to == "solved" or (to != "closed" and self.fault != "stays_solved"):
            ticket["solved_at"] = datetime.now(UTC).isoformat() if to == "solved" else None
        return ticket.update(stage=to) or ticket

    def _remove(self, seen):
        if any(it["stage"] != "closed" for it in self._tickets_of(seen.path)):
            return Reply(409)
        for it in self._tickets_of(seen.path) * (self.fault != "orphans"):
            del self.things[f"/tickets/{it['id']}"]
        return None

    def _merge(self, seen):
        ticket, target = (
            self.things[seen.path.removesuffix("/merge")],
            self.things[f"/tickets/{seen.json['target_id']}"],
        )
        is_foreign = ticket["customer_id"] != target["customer_id"] and self.fault != "merges_any"
        return Reply(409) if is_foreign else ticket

    def _tag(self, seen):
        self.things[seen.path.removesuffix("/tags")]["tags"].append(seen.json["tag"])
        return Reply(201, seen.json)

    def _untag(self, seen):
        path, _, name = seen.path.partition("/tags/")
        if name not in (tags := self.things.get(path, {}).get("tags", [])):
            return Reply(404)
        del tags[tags.index(name) : None if self.fault == "untags_the_rest" else tags.index(name) + 1]
        return Reply(204)

    def _tickets(self, seen):
        by = seen.query.get("sort", ["id"])[0]
        if by == "solved_at" and self.fault == "sort_crashes":
            return Reply(500)
        return sorted(children(self, "/tickets"), key=lambda it: it[by.lstrip("-")] or 0, reverse=by[0] == "-")


def test_a_workflow_whose_stages_a_request_names(project):
    stage, priority = TEXT | {"enum": STAGES}, TEXT | {"enum": ["low", "mid", "high"]}
    ticket = obj(id=NUMBER, customer_id=NUMBER, stage=stage)
    sort = {"name": "sort", "in": "query", "schema": TEXT | {"enum": ["id", "-id", "solved_at"]}}
    operations = collection("/customers", NAMED, THING)
    operations |= collection("/tickets", obj(title_=TEXT, customer_id_=NUMBER, priority=priority), ticket)
    operations |= {
        "DELETE /customers/{id}": op(status=204, operationId="remove"),
        "GET /tickets": op(returns=listing(ticket), parameters=[sort], operationId="tickets"),
        "PATCH /tickets/{id}": op(obj(title=TEXT, customer_id=NUMBER, priority=priority), ticket, operationId="change"),
        "POST /tickets/{id}/move": op(obj(stage_=stage), ticket, operationId="move"),
        "POST /tickets/{id}/merge": op(obj(target_id_=NUMBER), ticket, operationId="merge"),
        "POST /tickets/{id}/tags": op(obj(tag_=TEXT), obj(tag=TEXT), 201),
        "DELETE /tickets/{id}/tags/{tag}": op(status=204, operationId="untag"),
    }
    project.generate(operations, *KINDS)
    project.calibrate(HelpDesk())
    expected = {
        None: set(),
        "stays_solved": {"move__transitions"},
        "revives": {"move__transitions"},
        "orphans": {"remove__dependents_later"},
        "stale_deadline": {"change__read_back"},
        "saves_the_refused": {"change__atomic"},
        "merges_any": {"merge__other_parent"},
        "untags_the_rest": {"untag__gone"},
        "sort_crashes": {"tickets__sorting"},
    }
    assert {fault: red(project, HelpDesk(fault)) for fault in expected} == expected


def rentals(fault=None):
    """A rental takes its film's budget only once it is confirmed, and cannot be cancelled once it is paid."""
    api = Store()

    def confirm(seen):
        rental = api.things[seen.path.removesuffix("/confirm")]
        film = api.things[f"/films/{rental['film_id']}"]
        if film["budget_cents"] < 500:
            return Reply(409, {"message": "This would exceed the budget"})
        film["committed"] = 500
        return rental.update(status="confirmed") or rental

    def pay(seen):
        is_due = api.things[seen.path.removesuffix("/payments")].get("status") == "confirmed"
        return None if is_due else Reply(409, {"message": "not yet"})

    def cancel(seen):
        path = seen.path.removesuffix("/cancel")
        if children(api, f"{path}/payments") and fault != "cancels_the_paid":
            return Reply(409)
        return api.things[path].update(status="cancelled") or api.things[path]

    def change(seen):
        film = api.things[seen.path]
        is_too_low = seen.json.get("budget_cents", 500) < film.get("committed", 0) and fault != "below_committed"
        return Reply(409) if is_too_low else film.update(seen.json)

    def summary(seen):
        budget = api.things.get(seen.path.removesuffix("/summary"), {}).get("budget_cents")
        return Reply(500) if budget == 0 and fault == "divides_by_zero" else {"used": 0}

    api.rules = {"POST .*/confirm": confirm, "POST .*/payments": pay, "POST .*/cancel": cancel}
    api.rules |= {"PATCH /films/\\d+": change, "GET .*/summary": summary}
    return api


def test_a_workflow_that_needs_a_larger_amount_half_way_goes_on_with_the_usual_resources(project):
    budget = NUMBER | {"minimum": 0, "maximum": 50_000}
    operations = collection("/films", obj(name_=TEXT, budget_cents_=budget), THING)
    operations |= collection("/rentals", obj(name_=TEXT, film_id_=NUMBER), THING)
    operations |= {
        "PATCH /films/{id}": op(obj(budget_cents=budget), THING, operationId="change"),
        "GET /films/{id}/summary": op(returns=obj(used=NUMBER)),
        "POST /rentals/{id}/confirm": op(operationId="confirm"),
        "POST /rentals/{id}/cancel": op(operationId="cancel"),
        "POST /rentals/{id}/payments": op(obj(note_=TEXT), THING, 201, operationId="pay"),
    }
    project.generate(operations, "--kind", "happy,lifecycle,boundary")
    project.calibrate(rentals())
    assert (project.cases["pay"]["path"], project.cases["pay"]["needs"]) == (
        "/rentals/${rental.id}/payments",
        ["confirm"],
    )
    assert project.content["resources"]["film"]["body"]["budget_cents"] == 10_000
    expected = {
        None: set(),
        "cancels_the_paid": {"pay__blocks"},
        "below_committed": {"change__threshold_in_use"},
        "divides_by_zero": {"change__limits"},
    }
    assert {fault: red(project, rentals(fault)) for fault in expected} == expected


def bank(fault=None):
    api = Store()

    def transfer(seen):
        source, target = (api.things[f"/accounts/{seen.json[it]}"] for it in ("from_account_id", "to_account_id"))
        if source is target:
            return Reply(422, {"message": "Source and destination must differ"})
        is_short = seen.json["amount"] + (fault == "keeps_a_cent") > source.get("opening_balance", 0)
        return Reply(409, {"message": "Insufficient funds"}) if is_short else None

    def budget(seen):
        if not re.fullmatch(r".*/\d{4}-\d\d", seen.path) or seen.path.partition("/budgets")[0] not in api.things:
            return Reply(404)
        return api.things.setdefault(seen.path, {}).update(seen.json)

    api.rules = {"POST /transfers": transfer, "PUT .*/budgets/.*": budget}
    return api


def test_a_shortage_that_names_no_field_and_a_month_as_a_key(project):
    month = {"name": "month", "in": "path", "required": True, "schema": TEXT | {"example": "2025-03"}}
    body, path = obj(from_account_id_=NUMBER, to_account_id_=NUMBER, amount_=NUMBER), "/accounts/{id}/budgets/{month}"
    operations = collection("/accounts", obj(name_=TEXT, opening_balance=NUMBER), THING)
    operations |= collection("/transfers", body | {"properties": body["properties"] | {"note": TEXT}}, THING)
    operations |= {
        f"PUT {path}": op(obj(amount_=NUMBER), obj(amount=NUMBER), parameters=[month]),
        f"GET {path}": op(returns=obj(amount=NUMBER), parameters=[month]),
        f"DELETE {path}": op(status=204, parameters=[month]),
    }
    project.generate(operations, *KINDS)
    project.calibrate(bank())
    assert set(project.run(bank()).values()) == {"passed"}
    assert red(project, bank("keeps_a_cent")) == {"post_transfers__threshold"}


def test_a_long_list_of_leftovers_goes_to_a_file(project):
    project.generate({"POST /notes": op(NAMED, THING, 201), "GET /notes": op(returns=listing(THING))}, *KINDS)
    done = project.calibrate(api := Store())
    [saved] = project.file.parent.glob(".lingtest/leftovers/calibrate-*.txt")
    assert saved.read_text().count("POST /notes (") == len(api.things) > done.out.count("POST /notes (") == 3
    assert f"All are listed in .lingtest/leftovers/{saved.name}." in done.out


def shopping(fault=None):
    """An item is answered with its whole list. A list with items can be sent to a shop, which makes an order."""
    api = Store()

    def shown(path):
        return api.things[path] | {"items": children(api, f"{path}/items")} if path in api.things else None

    def add(seen):
        number = max((it["id"] for it in children(api, seen.path)), default=0) + 1
        api.things[f"{seen.path}/{number}"] = seen.json | {"id": number}
        return Reply(201, shown(seen.path.removesuffix("/items")))

    def remove(seen):
        path = seen.path.rpartition("/")[0]
        if fault == "removes_the_first" and seen.path in api.things:
            del api.things[f"{path}/{children(api, path)[0]['id']}"]
            return Reply(204)
        return None

    def order(seen):
        has_items = children(api, seen.path.replace("orders", "items"))
        return None if has_items else Reply(409, {"message": "The list is empty"})

    api.rules = {"GET /lists/\\d+": lambda seen: shown(seen.path), "POST .*/items": add, "DELETE .*/items/.*": remove}
    api.rules["POST .*/orders"] = order
    return api


def test_children_that_only_their_parent_shows_are_told_apart(project, monkeypatch):
    monkeypatch.setattr("pytest_lingtest.snapshot.rounds._PAUSE_S", 0)
    whole = obj(id=NUMBER, name=TEXT, items=listing(THING))
    operations = collection("/lists", NAMED, whole) | {
        "POST /lists/{id}/items": op(NAMED, whole, 201),
        "DELETE /lists/{id}/items/{item_id}": op(status=204, operationId="remove"),
        "POST /lists/{id}/orders": op(NAMED, obj(id=NUMBER), 201, operationId="order"),
    }
    project.generate(operations, *KINDS, numbers=("id", "item_id"))
    project.calibrate(shopping())
    project.snapshot(shopping())
    assert set(project.run(shopping()).values()) == {"passed"}
    assert red(project, shopping("removes_the_first")) == {"remove__gone"}


def test_the_other_user_makes_public_what_only_a_stranger_may_rate(project):
    def create(seen):
        recipe = api.create(seen)
        return recipe.update(by=seen.headers["authorization"]) or Reply(201, recipe)

    def rate(seen):
        recipe = api.things[seen.path.removesuffix("/ratings")]
        if recipe["by"] == seen.headers["authorization"]:
            return Reply(403, {"message": "You cannot rate your own recipe"})
        return None if recipe.get("visibility") == "public" else Reply(404)

    api = Store({"POST /recipes": create, "POST .*/ratings": rate})
    project.file.with_name("lingtest.toml").write_text(SETTINGS)
    operations = collection("/recipes", obj(name_=TEXT, visibility=TEXT | {"enum": ["private", "public"]}), THING)
    project.generate(operations | {"POST /recipes/{id}/ratings": op(NAMED, THING, 201, operationId="rate")})
    project.calibrate(api)
    assert project.run(api)["rate"] == "passed"


def test_an_action_gets_the_child_that_it_needs_beneath_its_things_parent(project):
    def send(seen):
        campaign = api.things[seen.path.removesuffix("/send")]
        has_readers = children(api, f"/lists/{campaign['list_id']}/subscribers")
        return {} if has_readers else Reply(409, {"message": "The campaign has no recipients"})

    api = Store({"POST .*/send": send})
    operations = collection("/lists", NAMED, THING) | collection("/lists/{list_id}/subscribers", NAMED, THING)
    operations |= collection("/campaigns", obj(name_=TEXT, list_id_=NUMBER), THING)
    project.generate(operations | {"POST /campaigns/{id}/send": op(operationId="send")}, numbers=("id", "list_id"))
    project.calibrate(api)
    assert (project.cases["send"]["needs"], project.run(api)["send"]) == (["subscriber"], "passed")


def test_a_state_off_the_way_is_entered_and_left(project):
    def sales(clears=True):
        def move(seen):
            deal, stage = api.things[seen.path.removesuffix("/stage")], seen.json["stage"]
            if deal.get("stage") == "won":
                return Reply(409)
            is_closed = stage in ("won", "lost") or (not clears and deal.get("is_closed", False))
            return deal.update(stage=stage, is_closed=is_closed) or deal

        api = Store({"POST .*/stage": move})
        return api

    stage = TEXT | {"enum": ["open", "offered", "won", "lost"]}
    deal = obj(id=NUMBER, name=TEXT, stage=stage)
    move = {"POST /deals/{id}/stage": op(obj(stage_=stage), deal, operationId="move")}
    project.generate(collection("/deals", NAMED, deal) | move, *KINDS)
    project.calibrate(sales())
    assert (red(project, sales()), red(project, sales(clears=False))) == (set(), {"move__transitions"})
