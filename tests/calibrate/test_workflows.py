"""Workflows of several steps, and the limits that one thing sets for another."""

import shutil
from datetime import UTC, datetime

import pytest

from tests.support.calibrated import red
from tests.support.lending import SETTINGS
from tests.support.rest import FLAG, NUMBER, TEXT, Store, collection, listing, obj, op
from tests.support.school import School, operations
from tests.support.server import Reply


@pytest.fixture
def school(project, tmp_path_factory):
    """The project, calibrated against the healthy school. That is done once."""
    kept = tmp_path_factory.getbasetemp() / "school"
    if not kept.exists():
        project.file.with_name("lingtest.toml").write_text(SETTINGS)
        project.generate(operations(), "--kind", "happy,negative,lifecycle,query,isolation")
        done = project.calibrate(api := School())
        assert (done.code, "skipped" in done.out, "not fully tried" in done.out) == (0, False, False), done.text
        assert not api.things
        shutil.copytree(project.file.parent, kept)
    shutil.copytree(kept, project.file.parent, dirs_exist_ok=True)
    return project


def test_the_healthy_server_is_green_and_left_empty(school):
    assert red(school, api := School(), "--exclude-kind", "negative") == set()  # it validates no input
    assert not api.things


def test_each_step_of_a_workflow_needs_the_one_before(school):
    resources = school.content["resources"]
    assert [school.cases["post_courses_id_close"]["needs"], resources["pay"]["needs"]] == [["pay"], ["staff"]]


def test_a_parent_gets_room_for_three_children_and_no_more_is_changed(school):
    course = {"language": "en", "seats": 10000, "budget": 10000, "starts_on": "2020-01-15", "name": "test${unique}"}
    assert school.content["resources"]["course"]["body"] == school.cases["post_courses"]["body"] == course


@pytest.mark.parametrize(
    ("fault", "case"),
    [
        ("names_are_global", "post_teachers__namesake"),
        ("names_heed_case", "post_teachers__twice"),
        ("search_heeds_case", "get_teachers__filters"),
        ("lists_the_archived", "get_teachers__hidden"),
        ("null_breaks_sort", "get_teachers__nulls"),
        ("never_touched", "patch_teachers_id__read_back"),
        ("one_seat_more", "post_courses_id_pupils__full"),
        ("two_speakers", "patch_pupils_id__only_one"),
        ("moves_onto_a_twin", "post_pupils_id_move__clash"),
        ("refuses_the_next_lesson", "post_courses_id_lessons__overlap"),
        ("drops_the_offset", "post_courses_id_lessons__zones"),
        ("forgets_earlier_expenses", "post_courses_id_expenses__threshold"),
        ("refusal_is_saved", "patch_expenses_id__threshold"),
        ("no_tax", "post_courses_id_expenses__computed"),
        ("ends_a_day_late", "post_courses__computed"),
        ("pays_in_a_draft", "post_expenses_id_pay__too_early"),
        ("closes_the_cancelled", "post_courses_id_cancel__effects"),
        ("keeps_the_teacher", "post_courses_id_cancel__later"),
        ("deletion_keeps_the_teacher", "delete_courses_id__releases"),
        ("staffs_the_archived", "post_courses_id_staff__barred"),
        ("search_takes_patterns", "get_teachers__filters"),
        ("marks_go_back", "post_courses_id_marks__backwards"),
        ("update_restores", "post_teachers_id_archive__effects"),
        ("sums_the_unpaid", "post_courses_id_expenses__sums"),
    ],
)
def test_a_regression_turns_its_case_red(school, fault, case):
    only = ("--operation", school.cases[case]["operation"], "--kind", school.cases[case]["kind"])
    assert case in red(school, School(fault), *only) - red(school, School(), *only)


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
