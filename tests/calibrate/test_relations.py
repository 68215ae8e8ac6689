"""What a write has to do with the things around it, each on a small API of its own."""

from dataclasses import replace
from datetime import UTC, datetime

from tests.support.calibrated import red
from tests.support.rest import FLAG, NUMBER, TEXT, Store, collection, listing, obj, op
from tests.support.server import Reply


def tickets(fault=None):
    """A team numbers its tickets, and a ticket holds a tag."""
    api, held = Store(), []

    def under(path):
        return [it for at, it in api.things.items() if at.rpartition("/")[0] == path]

    def create(seen):
        if api.things[seen.path.rpartition("/")[0]].get("locked") and fault != "ignores_lock":
            return Reply(409)
        if any(it["size"] == seen.json["size"] for it in under(seen.path)):
            return Reply(409)
        team = api.things[seen.path.rpartition("/")[0]]
        team["made"] = len(under(seen.path)) + 1 if fault == "counts_rows" else team.get("made", 0) + 1
        ticket = api.create(seen)
        ticket.update(number=team["made"], status="open", closed_at=None)
        held.append((seen.path, ticket))
        return Reply(201, ticket)

    def move(seen):
        ticket, status = api.things[seen.path.rpartition("/")[0]], seen.json["status"]
        kept = ticket["closed_at"] if fault == "stays_closed" else None
        ticket.update(status=status, closed_at="2030-01-01T00:00:00Z" if status == "done" else kept)
        return ticket

    def lock(seen):
        team = api.things[seen.path.rpartition("/")[0]]
        if not under(seen.path.replace("lock", "tickets")):
            return Reply(409, {"message": "it has no ticket"})
        team["locked"] = True
        return team

    def remove_tag(seen):
        there = (it for _, it in held if fault == "keeps_orphans" or it in api.things.values())
        return Reply(409) if any(f"/tags/{it['tag_id']}" == seen.path for it in there) else None

    api.rules = {"POST .*/tickets": create, "POST .*/move": move, "POST .*/lock": lock, "DELETE /tags/.*": remove_tag}
    return api


def test_numbers_states_and_what_a_deletion_frees(project):
    named, thing = obj(name_=TEXT), obj(id=NUMBER, name=TEXT)
    status = TEXT | {"enum": ["open", "doing", "done"]}
    ticket = obj(id=NUMBER, title=TEXT, size=NUMBER, number=NUMBER, tag_id=NUMBER, status=status)
    path = "/teams/{team_id}/tickets"
    operations = collection("/teams", named, thing) | collection("/tags", named, thing)
    operations |= collection(path, obj(title_=TEXT, size_=NUMBER, tag_id_=NUMBER), ticket)
    operations |= {f"GET {path}": op(returns=listing(ticket)), "POST /teams/{id}/lock": op(operationId="lock")}
    operations[f"POST {path}/{{id}}/move"] = op(obj(status_=status), ticket, operationId="move")
    project.generate(operations, "--kind", "happy,lifecycle", numbers=("id", "team_id"))
    project.calibrate(tickets())
    assert red(project, tickets()) == set()
    assert red(project, tickets("counts_rows")) == {"delete_teams_team_id_tickets_id__gone"}
    assert red(project, tickets("stays_closed")) == {"move__transitions"}
    assert red(project, tickets("ignores_lock")) == {"lock__effects"}
    assert "delete_teams_id__releases" in red(project, tickets("keeps_orphans"), "--max-leftovers", "0")


def blog(fault=None):
    api = Store()

    def comment(seen):
        post, section = api.things.get(f"/posts/{seen.json['post_id']}", {}), seen.json.get("section_id")
        is_a_stranger = section and api.things.get(f"/sections/{section}", {}).get("post_id") != post.get("id")
        is_closed = post.get("comments_enabled") is False
        return (
            Reply(422) if (is_a_stranger and fault != "any_section") or (is_closed and fault != "always_open") else None
        )

    def schedule(seen):
        post, time = api.things[seen.path.rpartition("/")[0]], datetime.fromisoformat(seen.json["at"])
        post["scheduled_for"] = (
            time.replace(tzinfo=UTC) if fault == "drops_offset" else time.astimezone(UTC)
        ).isoformat()
        return {}

    def remove(seen):
        first = next(path for path in api.things if path.startswith(seen.path.rpartition("/")[0]))
        return (
            (api.things.pop(first) and Reply(204)) if fault == "deletes_the_first" and seen.path in api.things else None
        )

    api.rules = {"POST /comments": comment, "POST .*/schedule": schedule, "DELETE /sections/.*": remove}
    return api


def test_flags_strangers_and_offsets(project):
    thing = obj(id=NUMBER, name=TEXT)
    operations = collection("/posts", obj(name_=TEXT, comments_enabled=FLAG | {"default": True}), thing)
    operations |= collection("/sections", obj(name_=TEXT, post_id_=NUMBER), thing) | {
        "GET /sections": op(returns=listing(thing))
    }
    operations |= collection("/comments", obj(name_=TEXT, post_id_=NUMBER, section_id=NUMBER), thing)
    operations["POST /posts/{id}/schedule"] = op(obj(at_=TEXT | {"format": "date-time"}), operationId="schedule")
    project.generate(operations, "--kind", "happy,lifecycle,negative")
    project.calibrate(blog())

    def caught(fault):
        return red(project, blog(fault), "--operation", "POST /comments", "--operation", "POST /posts/{id}/schedule")

    healthy = caught(None)  # it validates no input
    assert not healthy & project.cases.keys()
    assert "post_comments__other_parent" in caught("any_section")
    assert caught("always_open") - healthy == {"post_comments__switched_off"}
    assert caught("drops_offset") - healthy == {"schedule__effects"}
    assert "delete_sections_id__gone" in red(project, blog("deletes_the_first"), "--kind", "lifecycle")


def test_a_write_gets_the_child_or_the_grandchild_that_it_needs(project):
    api = Store()

    def unless_it_has(path, ending):
        is_there = any(at.startswith(f"{path}/") and f"/{ending}/" in at for at in api.things)
        return None if is_there else Reply(409, {"message": "nothing to do"})

    api.rules = {
        "POST /invoices": lambda seen: unless_it_has(f"/clients/{seen.json['client_id']}", "entries"),
        "POST .*/close": lambda seen: unless_it_has(seen.path.removesuffix("/close"), "jobs") or {},
    }
    named, thing = obj(name_=TEXT), obj(id=NUMBER, name=TEXT)
    operations = {"POST /clients/{id}/close": op(operationId="close")}
    for path in ("/clients", "/clients/{client_id}/jobs", "/clients/{client_id}/jobs/{job_id}/entries"):
        operations |= collection(path, named, thing)
    operations |= collection("/invoices", obj(name_=TEXT, client_id_=NUMBER), thing)
    project.generate(operations, numbers=("id", "client_id", "job_id"))
    project.calibrate(api)
    assert set(project.run(api).values()) == {"passed"}
    assert (project.cases["close"]["needs"], project.cases["post_invoices"]["needs"]) == (["job"], ["entry"])


def test_a_replacement_resets_what_it_leaves_out(project):
    def suppliers(*, merges):
        api = Store()

        def replace(seen):
            old = api.things[seen.path]
            api.things[seen.path] = (old if merges else {"id": old["id"], "days": 7}) | seen.json

        api.rules["PUT .*"] = replace
        return api

    body, thing = obj(name_=TEXT, days=NUMBER | {"default": 7}), obj(id=NUMBER, name=TEXT)
    operations = collection("/suppliers", body, thing) | {"PUT /suppliers/{id}": op(body, thing, operationId="put")}
    project.generate(operations, "--kind", "happy,lifecycle")
    project.calibrate(suppliers(merges=False))
    assert (red(project, suppliers(merges=False)), red(project, suppliers(merges=True))) == (set(), {"put__read_back"})


def decks(fault=None):
    api = Store()

    def create(seen):
        deck = int(seen.path.split("/")[2])
        cards = (it for path, it in api.things.items() if path.startswith("/cards/"))
        if any(
            it["name"] == seen.json["name"] for it in cards if fault == "unique_everywhere" or it["deck_id"] == deck
        ):
            return Reply(409)
        card = api.create(replace(seen, target="/cards"))
        card["deck_id"] = deck
        return Reply(201, card)

    def move(seen):
        card = api.things[seen.path.removesuffix("/move")]
        card.update({} if fault == "move_unsaved" else seen.json)
        return card | seen.json

    def tagged(seen):
        own = [it for it in api.things.values() if f"/decks/{it.get('deck_id')}/cards" == seen.path]
        tags = [(it, " ".join(it.get("tags", ())) if fault == "finds_parts" else it.get("tags", ())) for it in own]
        return [card for card, held in tags if all(tag in held for tag in seen.query.get("tag", ()))]

    api.rules = {"POST .*/cards": create, "POST .*/move": move, "GET .*/cards": tagged}
    return api


def test_moves_tags_and_names_under_another_parent(project):
    thing, path = obj(id=NUMBER, name=TEXT), "/decks/{deck_id}/cards"
    operations = collection("/decks", obj(name_=TEXT), thing) | {
        f"POST {path}": op(obj(name_=TEXT, tags=listing(TEXT)), thing, 201, operationId="add"),
        f"GET {path}": op(parameters=[{"name": "tag", "in": "query", "schema": TEXT}], operationId="list"),
        "GET /cards/{id}": op(returns=thing),
        "DELETE /cards/{id}": op(status=204),
        "POST /cards/{id}/move": op(obj(deck_id_=NUMBER), thing, operationId="move"),
    }
    project.generate(operations, "--kind", "happy,lifecycle,query", numbers=("id", "deck_id"))
    project.calibrate(decks())
    assert red(project, decks()) == set()
    assert red(project, decks("move_unsaved")) == {"move__effects"}
    assert red(project, decks("finds_parts")) == {"list__filters"}
    assert red(project, decks("unique_everywhere")) == {"add__twice"}
