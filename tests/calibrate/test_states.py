"""What a thing's state forbids and what it changes, each on a small API of its own."""

import pytest

from tests.support.calibrated import red
from tests.support.rest import FLAG, NUMBER, TEXT, Store, children, collection, listing, obj, op
from tests.support.server import Reply
from tests.support.small_specs import ref

NAMED, THING = obj(name_=TEXT), obj(id=NUMBER, name=TEXT)
KINDS = ("--kind", "happy,lifecycle,query")


def tracker(fault=None):
    api = Store()

    def project_of(seen):
        return api.things.get("/".join(seen.path.split("/")[:3]), {})

    def create(seen):
        if project_of(seen).get("archived") and fault != "writes_to_the_archive":
            return Reply(409)
        thing = api.create(seen)
        thing.update({"status": "open"} if "issues" in seen.path else {"archived": False})
        return Reply(201, thing)

    def move(seen):
        issue = api.things[seen.path.removesuffix("/transitions")]
        issue["status"] = seen.json["to"]
        return issue

    def stats(seen):
        done = ("closed",) if fault == "forgets_resolved" else ("resolved", "closed")
        return {"done": sum(it["status"] in done for it in children(api, seen.path.replace("stats", "issues")))}

    def projects(seen):
        wanted = seen.query.get("archived", [None])[0]
        is_ignored = wanted is None or (wanted == "false" and fault == "false_is_no_filter")
        return [it for it in children(api, "/projects") if is_ignored or it["archived"] == (wanted == "true")]

    api.rules = {"POST .*/transitions": move, "POST .*": create, "GET .*/stats": stats, "GET /projects": projects}
    api.rules["PATCH /projects/\\d+"] = lambda seen: project_of(seen).update(seen.json)
    return api


def test_states_that_a_request_names(project):
    status = TEXT | {"enum": ["open", "resolved", "closed"]}
    path, archived = "/projects/{project_id}/issues", {"name": "archived", "in": "query", "schema": FLAG}
    operations = collection("/projects", NAMED, THING) | collection(path, NAMED, ref("Issue"))
    operations |= {
        "GET /projects": op(returns=listing(THING), parameters=[archived], operationId="projects"),
        "PATCH /projects/{id}": op(obj(archived=FLAG), THING, operationId="change"),
        "GET /projects/{id}/stats": op(returns=obj(done=NUMBER)),
        f"POST {path}/{{id}}/transitions": op(obj(to_=status), ref("Issue"), operationId="move"),
    }
    project.generate(operations, *KINDS, numbers=("id", "project_id"), Issue=obj(id=NUMBER, status=status))
    project.calibrate(tracker())
    assert red(project, tracker()) == set()
    assert red(project, tracker("writes_to_the_archive")) == {"change__forbids"}
    assert red(project, tracker("false_is_no_filter")) == {"projects__filters"}
    assert "move__transitions" in red(project, tracker("forgets_resolved"))


def box_office(fault=None):
    """An order cannot be deleted. It keeps its price, takes seats, and is refunded with its show."""
    api = Store()

    def orders_of(show):
        return [it for it in children(api, "/orders") if it["show_id"] == show["id"]]

    def order(seen):
        show, seats = api.things[f"/shows/{seen.json['show_id']}"], seen.json["quantity"]
        made = api.create(seen)
        made.update(status="pending", price=show["price"], total=show["price"] * (1 if fault == "one_seat" else seats))
        show["sold"] = show.get("sold", 0) + seats
        return Reply(201, made)

    def change(seen):
        show = api.things[seen.path]
        if seen.json.get("seats", show["seats"]) < show.get("sold", 0) and fault != "oversold":
            return Reply(409)
        for it in orders_of(show) * (fault == "reprices"):
            it["price"] = seen.json.get("price", it["price"])
        return show.update(seen.json)

    def cancel(seen):
        show = api.things[seen.path.removesuffix("/cancel")]
        for it in orders_of(show):
            it["status"] = "void" if it["status"] == "pending" or fault == "keeps_the_money" else "refunded"
        return show.update(status="cancelled") or show

    def pay(seen):
        return api.things[seen.path.removesuffix("/pay")].update(status="paid") or {}

    api.rules = {"POST /orders": order, "PATCH /shows/.*": change, "POST .*/cancel": cancel, "POST .*/pay": pay}
    return api


def test_what_rests_on_a_thing_and_cannot_be_deleted(project, monkeypatch):
    monkeypatch.setattr("pytest_lingtest.snapshot.rounds._PAUSE_S", 0)
    operations = collection("/shows", obj(name_=TEXT, price_=NUMBER, seats_=NUMBER), THING)
    order = obj(id=NUMBER, show_id=NUMBER)
    operations |= {
        "PATCH /shows/{id}": op(obj(price=NUMBER, seats=NUMBER), THING, operationId="change"),
        "POST /shows/{id}/cancel": op(operationId="cancel"),
        "POST /orders": op(obj(show_id_=NUMBER, quantity_=NUMBER), order, 201, operationId="order"),
        "GET /orders": op(returns=listing(order)),
        "GET /orders/{id}": op(returns=order),
        "POST /orders/{id}/pay": op(operationId="pay"),
    }
    project.generate(operations, *KINDS)
    project.calibrate(box_office())
    project.snapshot(box_office())
    assert red(project, box_office()) == set()
    assert "order" in red(project, box_office("one_seat"))
    assert red(project, box_office("keeps_the_money")) == {"cancel__dependents_later"}
    assert red(project, box_office("reprices")) == {"change__dependents"}
    assert red(project, box_office("oversold")) == {"change__threshold_in_use"}


def ledger(fault=None):
    api = Store()

    def read(seen):
        bill = api.things.get(seen.path, {})
        paid = sum(it["amount"] for it in children(api, f"{seen.path}/payments"))
        was_settled = bill.get("settled") and fault == "stays_settled"
        bill.update(paid=paid, settled=bool(was_settled or paid == bill.get("total")))

    def pay(seen):
        path = seen.path.removesuffix("/payments")
        paid = sum(it["amount"] for it in children(api, seen.path))
        return Reply(409) if paid + seen.json["amount"] > api.things[path]["total"] else None

    api.rules = {"GET /bills/\\d+": read, "POST .*/payments": pay}
    return api


def test_what_reaching_a_limit_sets_off_is_taken_back(project, monkeypatch):
    monkeypatch.setattr("pytest_lingtest.snapshot.rounds._PAUSE_S", 0)
    operations = collection("/bills", obj(name_=TEXT, total_=NUMBER), THING)
    operations |= collection("/bills/{bill_id}/payments", obj(amount_=NUMBER), obj(id=NUMBER))
    project.generate(operations, *KINDS, numbers=("id", "bill_id"))
    project.calibrate(ledger())
    project.snapshot(ledger())
    assert red(project, ledger()) == set()
    assert red(project, ledger("stays_settled")) == {"post_bills_bill_id_payments__threshold"}


def one_timer(status, *, ends_with_its_job=False):
    api, jobs = Store(), []

    def start(seen):
        if any(f"/jobs/{it}" in api.things or not ends_with_its_job for it in jobs):
            return Reply(409, {"message": "A timer is already running"})
        jobs.append(seen.json["job_id"])
        return Reply(status, seen.json)

    api.rules["POST /timer/start"] = start
    return api


def timing(status):
    timer = obj(job_id_=NUMBER, description=TEXT)
    return collection("/jobs", NAMED, THING) | {"POST /timer/start": op(timer, timer, status, operationId="start")}


@pytest.mark.parametrize("status", [200, 201])
def test_a_write_that_starts_the_callers_one_timer_is_skipped(project, status):
    project.generate(timing(status), *KINDS)
    project.calibrate(one_timer(status))
    assert "worked once" in project.cases["start"]["skip"]
    api = one_timer(status)
    assert red(project, api) == red(project, api) == set()


def test_a_timer_that_a_cleanup_ends_is_kept(project):
    project.generate(timing(201))
    project.calibrate(one_timer(201, ends_with_its_job=True))
    assert "skip" not in project.cases["start"]


def test_a_refusal_is_seen_to_be_for_the_state_and_not_for_a_missing_child(project):
    def events(*states_to_publish):
        api = Store()

        def act(seen):
            path, _, action = seen.path.rpartition("/")
            event = api.things[path]
            if action == "publish" and not children(api, f"{path}/rooms"):
                return Reply(409, {"message": "it has no room"})
            if event.get("status", "draft") not in (states_to_publish if action == "publish" else ("draft",)):
                return Reply(409, {"message": "not now"})
            event["status"] = {"publish": "published", "cancel": "cancelled"}[action]
            return event

        api.rules["POST .*/(publish|cancel)"] = act
        return api

    operations = collection("/events", NAMED, THING) | collection("/events/{event_id}/rooms", NAMED, THING)
    operations |= {f"POST /events/{{id}}/{it}": op(operationId=it) for it in ("publish", "cancel")}
    project.generate(operations, "--kind", "happy,lifecycle", numbers=("id", "event_id"))
    project.calibrate(events("draft"))
    assert (red(project, events("draft")), red(project, events("draft", "cancelled"))) == (set(), {"cancel__forbids"})
