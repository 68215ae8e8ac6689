"""Faults that can be turned on by name, to see what a failure looks like and which case catches it."""

import json
import secrets
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from .accounts import issue_token, user_of
from .rule_faults import RULE_FAULTS
from .tampering import Behaviour, Call, Fault, Reply, Serve

CRASH = Reply(500, {"content-type": "text/plain"}, b"Internal Server Error")
REFUSAL = Reply(422, {"content-type": "application/json"}, {"message": "The value is too large"})


def answering(change: Callable[[Reply], Reply], status: int | None = None) -> Behaviour:
    """Change successful responses, or those with one status."""

    async def behave(call: Call, serve: Serve) -> Reply:
        reply = await serve(call)
        return change(reply) if (reply.status == status if status else reply.status < 300) else reply

    return behave


def with_body(change: Callable[[Any], Any], status: int | None = None) -> Behaviour:
    return answering(lambda reply: replace(reply, body=change(reply.body)), status)


def with_headers(change: Callable[[dict[str, str]], dict[str, str]]) -> Behaviour:
    return answering(lambda reply: replace(reply, headers=change(reply.headers)))


def instead(wrong: Reply, when: Callable[[dict[str, Any]], bool]) -> Behaviour:
    """Give a fixed response to a signed-in user's request whose query or body meets the condition."""

    async def behave(call: Call, serve: Serve) -> Reply:
        fields = call.query | (call.body if isinstance(call.body, dict) else {})
        signed_in = user_of(call.headers.get("authorization", "").removeprefix("Bearer "))
        return wrong if signed_in and when(fields) else await serve(call)

    return behave


def reading(change: Callable[[dict[str, Any]], dict[str, Any]]) -> Behaviour:
    """Change a request's body before the service sees it."""
    return lambda call, serve: serve(replace(call, body=change(call.body)) if isinstance(call.body, dict) else call)


def asking(change: Callable[[dict[str, str]], dict[str, str]]) -> Behaviour:
    """Change a request's query before the service sees it."""
    return lambda call, serve: serve(replace(call, query=change(call.query)))


def excusing(field: str, wrong: Callable[[Any], bool], substitute: Any) -> Behaviour:
    """Accept a value that should be refused."""
    return reading(lambda body: body | {field: substitute} if field in body and wrong(body[field]) else body)


def as_alice(when: Callable[[str], bool]) -> Behaviour:
    """Treat the request as Alice's if its Authorization header meets the condition."""

    async def behave(call: Call, serve: Serve) -> Reply:
        if when(call.headers.get("authorization", "")):
            call.headers["authorization"] = f"Bearer {issue_token('alice')}"
        return await serve(call)

    return behave


def is_bob(header: str) -> bool:
    return " bob." in header


def without(fields: dict[str, Any], name: str) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if key != name}


def number(value: Any) -> int:
    return int(value) if str(value).isdecimal() else 0


async def forget_delete(call: Call, serve: Serve) -> Reply:
    found = await serve(replace(call, method="GET"))
    return Reply(204, {}, b"") if found.status == 200 else found


async def forget_update(call: Call, serve: Serve) -> Reply:
    before = await serve(replace(call, method="GET"))
    reply = await serve(call)
    if reply.status == 200:
        await serve(replace(call, body=before.body))
    return reply


async def forget_clearing(call: Call, serve: Serve) -> Reply:
    is_cleared = isinstance(call.body, dict) and call.body.get("description") == ""
    return await (forget_update(call, serve) if is_cleared else serve(call))


async def reverse_sort(call: Call, serve: Serve) -> Reply:
    reply = await serve(call)
    return replace(reply, body=reply.body[::-1]) if reply.status == 200 and "sort" in call.query else reply


async def allow_duplicate(call: Call, serve: Serve) -> Reply:
    reply = await serve(call)
    if reply.status == 409:
        reply = await serve(replace(call, body=call.body | {"name": secrets.token_hex(8)}))
        reply.body["name"] = call.body["name"]
    return reply


FAULTS = {
    # The response breaks the contract.
    "wrong_type": Fault(
        "GET /tasks/{task_id}",
        "priority is a string",
        with_body(lambda task: task | {"priority": str(task["priority"])}),
    ),
    "missing_field": Fault(
        "GET /projects/{project_id}", "created_at is left out", with_body(lambda body: without(body, "created_at"))
    ),
    "null_field": Fault("GET /me", "email is null", with_body(lambda user: user | {"email": None})),
    "leaked_field": Fault("GET /me", "an internal field is shown", with_body(lambda user: user | {"is_admin": False})),
    "unknown_enum_value": Fault(
        "POST /tasks/{task_id}/complete", "status is `finished`", with_body(lambda task: task | {"status": "finished"})
    ),
    "wrong_format": Fault(
        "GET /comments/{comment_id}",
        "created_at is not RFC 3339",
        with_body(lambda comment: comment | {"created_at": "31/01/2030 09:00"}),
    ),
    "broken_pattern": Fault(
        "GET /projects",
        "each color lacks its #",
        with_body(lambda projects: [project | {"color": project["color"][1:]} for project in projects]),
    ),
    "broken_item": Fault(
        "GET /projects/{project_id}/tasks",
        "listed tasks lack their title",
        with_body(lambda tasks: [without(task, "title") for task in tasks]),
    ),
    "wrapped_list": Fault(
        "GET /projects/{project_id}/tasks", "the array is inside an object", with_body(lambda tasks: {"items": tasks})
    ),
    "cut_json": Fault("GET /health", "the JSON is cut short", with_body(lambda body: json.dumps(body).encode()[:-2])),
    "wrong_media_type": Fault(
        "GET /health",
        "JSON is sent as text/html",
        with_headers(lambda headers: headers | {"content-type": "text/html"}),
    ),
    "missing_header": Fault(
        "POST /projects", "Location is left out", with_headers(lambda headers: without(headers, "location"))
    ),
    "wrong_header": Fault(
        "GET /projects", "X-Total-Count is a word", with_headers(lambda headers: headers | {"x-total-count": "many"})
    ),
    "wrong_status": Fault(
        "POST /tasks/{task_id}/comments", "200 instead of 201", answering(lambda reply: replace(reply, status=200))
    ),
    "wrong_error_body": Fault(
        "GET /projects/{project_id}",
        "a 404 has `detail` instead of `message`",
        with_body(lambda error: {"detail": error["message"]}, status=404),
    ),
    # The service crashes.
    "crash": Fault("GET /tasks/{task_id}/comments", "every request gets 500", instead(CRASH, lambda fields: True)),
    "crash_on_create": Fault(
        "POST /projects/{project_id}/tasks", "no task can be made", instead(CRASH, lambda fields: True)
    ),
    "crash_on_null": Fault(
        "PATCH /projects/{project_id}", "a null field gets 500", instead(CRASH, lambda fields: None in fields.values())
    ),
    "crash_on_overflow": Fault(
        "GET /projects", "a huge offset gets 500", instead(CRASH, lambda fields: number(fields.get("offset")) >= 2**31)
    ),
    "crash_on_unknown_id": Fault("GET /tasks/{task_id}", "500 instead of 404", answering(lambda reply: CRASH, 404)),
    # A limit is off by one.
    "longest_refused": Fault(
        "POST /projects/{project_id}/tasks",
        "a title of 80 characters is refused",
        instead(REFUSAL, lambda fields: len(str(fields.get("title"))) == 80),
    ),
    "largest_refused": Fault(
        "GET /projects", "limit=100 is refused", instead(REFUSAL, lambda fields: fields.get("limit") == "100")
    ),
    # Bad input is accepted.
    "missing_accepted": Fault(
        "POST /tasks/{task_id}/comments", "text is optional", reading(lambda body: {"text": "(empty)"} | body)
    ),
    "wrong_type_accepted": Fault(
        "POST /tasks/{task_id}/comments",
        "text may be a number or an object",
        excusing("text", lambda text: isinstance(text, int | float | dict), "0"),
    ),
    "out_of_range_accepted": Fault(
        "POST /projects/{project_id}/tasks",
        "priority may be above 5",
        excusing("priority", lambda priority: number(priority) > 5, 5),
    ),
    "too_long_accepted": Fault(
        "POST /tasks/{task_id}/comments",
        "text may be of any length",
        excusing("text", lambda text: len(str(text)) > 200, "(long)"),
    ),
    "unknown_choice_accepted": Fault(
        "PUT /tasks/{task_id}",
        "status may be any word",
        excusing("status", lambda status: isinstance(status, str) and status not in ("todo", "doing", "done"), "todo"),
    ),
    # Credentials are not checked.
    "no_token_needed": Fault("GET /projects", "no token is needed", as_alice(lambda header: not header)),
    "any_token_accepted": Fault("DELETE /tasks/{task_id}", "the token is not verified", as_alice(bool)),
    # A write does not last.
    "delete_forgotten": Fault("DELETE /comments/{comment_id}", "204, but the comment stays", forget_delete),
    "update_forgotten": Fault("PATCH /projects/{project_id}", "the change is shown but not kept", forget_update),
    "field_dropped": Fault(
        "POST /projects", "description is not kept", reading(lambda body: without(body, "description"))
    ),
    # The spec does not show that these are wrong. Cases that calibration learnt from the healthy service catch them.
    "todo_filter_ignored": Fault(
        "GET /projects/{project_id}/tasks",
        "a filter of `todo` lists every task",
        asking(lambda query: without(query, "status") if query.get("status") == "todo" else query),
        False,
    ),
    "sort_reversed": Fault("GET /projects/{project_id}/tasks", "`sort` goes the wrong way", reverse_sort, False),
    "offset_ignored": Fault(
        "GET /projects",
        "every page is the first",
        asking(lambda query: without(query, "offset") if 0 < number(query.get("offset")) < 2**31 else query),
        False,
    ),
    "clearing_forgotten": Fault(
        "PATCH /projects/{project_id}", "an emptied description is shown but not kept", forget_clearing, False
    ),
    "others_task_shown": Fault("GET /tasks/{task_id}", "Bob can read Alice's task", as_alice(is_bob), False),
    "others_projects_listed": Fault("GET /projects", "Bob is shown Alice's projects", as_alice(is_bob), False),
    "others_comment_deleted": Fault(
        "DELETE /comments/{comment_id}", "Bob can delete Alice's comment", as_alice(is_bob), False
    ),
    # These values are allowed by the spec, and differ from the snapshots.
    "listed_count_wrong": Fault(
        "GET /projects",
        "open_tasks is one too high",
        with_body(lambda projects: [project | {"open_tasks": project["open_tasks"] + 1} for project in projects]),
        False,
    ),
    "wrong_default": Fault(
        "POST /projects/{project_id}/tasks",
        "a new task is `doing`",
        reading(lambda body: {"status": "doing"} | body),
        False,
    ),
    "due_lost": Fault(
        "POST /tasks/{task_id}/complete", "the reply's due is null", with_body(lambda task: task | {"due": None}), False
    ),
    # These break rules of the PRD, which have hand-written cases or a test.
    "others_project_shown": Fault(
        "GET /projects/{project_id}", "Bob can read Alice's project", as_alice(is_bob), False
    ),
    "duplicate_name_accepted": Fault("POST /projects", "two projects may have one name", allow_duplicate, False),
    "filter_ignored": Fault(
        "GET /projects/{project_id}/tasks",
        "a filter of `done` lists every task",
        asking(lambda query: {} if query.get("status") == "done" else query),
        False,
    ),
    "wrong_count": Fault(
        "GET /projects/{project_id}", "open_tasks is always 0", with_body(lambda body: body | {"open_tasks": 0}), False
    ),
    "wrong_order": Fault(
        "GET /projects/{project_id}/tasks", "the most urgent task is last", with_body(lambda tasks: tasks[::-1]), False
    ),
    **RULE_FAULTS,
}


def faults_named(names: Iterable[str]) -> list[Fault]:
    try:
        return [FAULTS[name] for name in names]
    except KeyError as error:
        raise ValueError(f"There is no fault called {error}. Choose from: {', '.join(FAULTS)}") from None
