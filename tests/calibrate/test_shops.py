"""The caller's one cart, and workflows in which a step locks what was made."""

import json
import re
import time

from tests.support.calibrated import red
from tests.support.rest import NUMBER, TEXT, Store, children, collection, listing, obj, op
from tests.support.server import Reply

NAMED, THING = obj(name_=TEXT), obj(id=NUMBER, name=TEXT)
ORDER = obj(id=NUMBER, note=TEXT)
SHOP = collection("/products", NAMED, THING) | {
    "POST /cart/items": op(obj(product_id_=NUMBER), operationId="add"),
    "POST /orders": op(obj(note_=TEXT), ORDER, 201, operationId="checkout"),
    "GET /orders/{id}": op(returns=ORDER),
    "POST /orders/{id}/pay": op(operationId="pay"),
    "POST /orders/{id}/cancel": op(operationId="cancel"),
}


def shop(pause=0):
    """A checkout takes all that is in the cart. `pause` gives another worker the time to get in between."""
    api, cart = Store(), []

    def add(seen):
        cart.append(seen.json["product_id"])
        time.sleep(pause)
        return {}

    def checkout(seen):
        items, cart[:] = [it for it in cart if f"/products/{it}" in api.things], []
        api.largest_order = max(api.largest_order, len(items))
        return None if items else Reply(409, {"message": "the cart has no items"})

    api.rules = {"POST /cart/items": add, "POST /orders": checkout, "POST /orders/.*/.*": lambda _: {}}
    api.largest_order = 0
    return api


def test_cases_that_fill_the_cart_take_turns(project):
    project.generate(SHOP)
    project.calibrate(shop())
    assert [name for name, it in project.cases.items() if it.get("exclusive")] == ["add"]
    statuses = project.run(api := shop(0.05), "--workers", "4")
    assert ({*statuses.values()}, api.largest_order) == ({"passed"}, 1)


def test_what_a_refused_case_put_in_the_cart_is_not_kept_for_the_next(project):
    project.generate(SHOP)
    project.calibrate(shop())
    content = project.content
    checkout = project.cases["checkout"]
    refused = {"kind": "negative", "needs": checkout["needs"], "method": "POST", "path": "/nothing/1"}
    content["cases"] = [refused | {"id": "refused", "expected_status": 404}, checkout]
    project.file.write_text(json.dumps(content))
    assert (red(project, api := shop()), api.largest_order) == (set(), 1)


def test_a_cart_with_an_id_is_nobody_elses(project):
    project.generate(collection("/carts", NAMED, THING) | collection("/carts/{cart_id}/items", NAMED, THING))
    assert "exclusive" not in project.file.read_text()


def ticket_office():
    """An event with a ticket can be published. Then no ticket is deleted, and reviews and orders are taken."""
    api = Store()

    def event_of(seen):
        return api.things.get("/".join(seen.path.split("/")[:3]), {})

    def publish(seen):
        if not children(api, seen.path.replace("publish", "tickets")):
            return Reply(422, {"message": "There is nothing to sell."})
        return event_of(seen).update(status="published") or event_of(seen)

    def once_published(event):
        return None if event.get("status") else Reply(409, {"message": "Too early."})

    def order(seen):
        path = next(it for it in api.things if it.endswith(f"/tickets/{seen.json['ticket_id']}"))
        return once_published(api.things[path.partition("/tickets")[0]])

    api.rules = {
        "POST .*/publish": publish,
        "POST .*/withdraw": lambda seen: once_published(it := event_of(seen)) or it.update(status=None) or it,
        "POST .*/reviews": lambda seen: once_published(event_of(seen)),
        "POST /orders": order,
        "DELETE .*/tickets/.*": lambda seen: Reply(409) if event_of(seen).get("status") else None,
        "DELETE /events/[^/]*": lambda seen: Reply(409) if event_of(seen).get("status") else None,
    }
    return api


TICKETS = collection("/events", NAMED, THING) | {
    **collection("/events/{event_id}/tickets", NAMED, THING),
    **collection("/events/{event_id}/reviews", NAMED, THING),
    "POST /events/{id}/publish": op(operationId="publish"),
    "POST /events/{id}/withdraw": op(operationId="withdraw"),
    "POST /orders": op(obj(ticket_id_=NUMBER, note_=TEXT), ORDER, 201, operationId="order"),
}


def test_a_request_keeps_only_the_preparations_that_it_needs(project):
    project.generate(TICKETS, numbers=("id", "event_id"))
    project.calibrate(ticket_office())
    assert (project.cases["publish"]["needs"], project.cases["order"]["needs"]) == (["ticket"], ["publish"])


def test_what_an_earlier_action_locks_does_not_stop_its_operation(project):
    project.generate(TICKETS, numbers=("id", "event_id"))
    project.calibrate(ticket_office())
    content = project.content
    content["resources"]["late_ticket"] = {"like": "ticket"}
    late = {"needs": ["publish", "late_ticket"], "method": "PATCH", "path": "/events/${event.id}", "body": {}}
    content["cases"] = [late | {"id": f"late_{number}"} for number in range(4)]
    project.file.write_text(json.dumps(content))
    assert red(project, ticket_office()) == set()


def catalogue(fault=None):
    api = Store()

    def create(seen):
        if not isinstance(seen.json.get("name"), str):
            return Reply(422)
        made = api.create(seen)
        return Reply(201, made, {"Location": f"/api/books/{made['id'] + (fault == 'next_location')}"})

    def books(seen):
        if "cursor" in seen.query:
            return Reply(500 if fault == "decodes_any_cursor" else 400)
        fold = str if fault == "heeds_case" else str.lower
        return [it for it in children(api, "/books") if fold(seen.query.get("name", [""])[0]) in fold(it["name"])]

    def malformed(_):
        return Reply(500 if fault == "crashes_on_text" else 404)

    api.rules = {"POST /books": create, "GET /books": books, r"GET /books/\D.*": malformed}
    return api


def test_the_location_the_case_of_a_filter_and_a_malformed_id(project):
    query = [{"name": it, "in": "query", "schema": TEXT} for it in ("name", "cursor")]
    operations = collection("/books", NAMED, THING) | {"GET /books": op(returns=listing(THING), parameters=query)}
    project.generate(operations, "--kind", "all")
    project.calibrate(catalogue())
    assert red(project, catalogue()) == set()
    assert red(project, catalogue("next_location")) == {"post_books__read_back"}
    assert red(project, catalogue("heeds_case")) == {"get_books__filters"}
    assert red(project, catalogue("crashes_on_text")) == {"get_books_id__unstated"}
    assert red(project, catalogue("decodes_any_cursor")) == {"get_books__unstated"}


def store(fault=None):
    """The cart keeps some earlier lines, and answers with all its lines."""
    api, lines = Store(first_id=500), [{"product_id": 1, "quantity": 4}]

    def add(seen):
        key, quantity = seen.json["product_id"], seen.json["quantity"]
        line = next((it for it in lines if it["product_id"] == key), {"product_id": key, "quantity": 0})
        total = quantity + line["quantity"] * (fault != "replaces")
        if total > api.things[f"/products/{key}"]["stock"] + (fault == "oversells"):
            return Reply(409, {"message": "not enough stock"})
        others = [it for it in lines if it is not line]
        lines[:] = [*others[:3], line | {"quantity": total}]
        return {"items": lines}

    api.rules = {"POST /cart/items": add}
    return api


def test_a_line_adds_up_and_stops_at_a_stock_that_no_single_request_could_reach(project):
    product = obj(name_=TEXT, stock_=NUMBER | {"example": 900})
    line = obj(product_id_=NUMBER, quantity_=NUMBER | {"minimum": 1, "maximum": 50})
    operations = collection("/products", product, THING) | {"POST /cart/items": op(line, operationId="add")}
    project.generate(operations, "--kind", "happy,lifecycle")
    project.calibrate(store())
    assert red(project, store()) == set()
    assert not re.search(r"items\[\d", project.file.read_text())
    assert "add__twice" in red(project, store("replaces"))
    assert red(project, store("oversells")) == {"add__threshold"}
