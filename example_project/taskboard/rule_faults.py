"""Business faults: each breaks a rule of prd.md in some ordinary situation, while every response fits the spec."""

import secrets
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any

from .accounts import PASSWORDS, issue_token, user_of
from .store import Row
from .tampering import Behaviour, Call, Fault, Reply, Serve

JSON = {"content-type": "application/json"}
NAME_TAKEN = Reply(409, JSON, {"message": "You already have a project of that name"})


def caller(call: Call) -> str | None:
    return user_of(call.headers.get("authorization", "").partition(" ")[2])


def as_others(call: Call) -> list[Call]:
    """The same request, from each of the other users."""
    tokens = (issue_token(user) for user in PASSWORDS if user != caller(call))
    return [replace(call, headers=call.headers | {"authorization": f"Bearer {token}"}) for token in tokens]


async def read(call: Call, serve: Serve, path: str, **query: str) -> Any:
    """What the caller finds at a path, or None."""
    reply = await serve(replace(call, method="GET", path=path, query=query, body=None))
    return reply.body if reply.status == 200 else None


async def all_projects(call: Call, serve: Serve) -> list[Row]:
    projects: list[Row] = []
    while page := await read(call, serve, "/projects", limit="100", offset=str(len(projects))):
        projects += page
    return projects


async def accept_any_password(call: Call, serve: Serve) -> Reply:
    reply = await serve(call)
    if reply.status == 401 and call.body["username"] in PASSWORDS and call.body["password"] in PASSWORDS.values():
        return await serve(replace(call, body=call.body | {"password": PASSWORDS[call.body["username"]]}))
    return reply


async def check_owner_late(call: Call, serve: Serve) -> Reply:
    reply = await serve(call)
    if reply.status == 404:
        for other in as_others(call):
            await serve(other)
    return reply


async def skip_owner_check(call: Call, serve: Serve) -> Reply:
    reply = await serve(call)
    for other in as_others(call):
        if reply.status == 404:
            reply = await serve(other)
    return reply


async def share_names(call: Call, serve: Serve) -> Reply:
    reply = await serve(call)
    if reply.status == 201:
        for other in as_others(call):
            if any(project["name"] == reply.body["name"] for project in await all_projects(other, serve)):
                await serve(replace(call, method="DELETE", path=reply.headers["location"], body=None))
                return NAME_TAKEN
    return reply


async def rename_unchecked(call: Call, serve: Serve) -> Reply:
    """The database refuses a duplicate, so it gets a stand-in, and responses show the name that was asked for."""
    names = call.memory.setdefault("names", {})
    reply = await serve(call)
    if call.method == "PATCH" and reply.status == 409:
        stand_in = secrets.token_hex(8)
        names[stand_in] = call.body["name"]
        reply = await serve(replace(call, body=call.body | {"name": stand_in}))
    if reply.status == 200:
        for project in rows(reply):
            project["name"] = names.get(project["name"], project["name"])
    return reply


def rows(reply: Reply) -> list[Row]:
    return reply.body if isinstance(reply.body, list) else [reply.body]


def counting(*statuses: str) -> Behaviour:
    """Count the tasks with these statuses as the open ones."""

    async def behave(call: Call, serve: Serve) -> Reply:
        reply = await serve(call)
        if reply.status == 200:
            for project in rows(reply):
                tasks = await read(call, serve, f"/projects/{project['id']}/tasks") or []
                project["open_tasks"] = sum(task["status"] in statuses for task in tasks)
        return reply

    return behave


def leaving(find: Callable[[Call, Serve], Awaitable[dict[str, Row]]]) -> Behaviour:
    """Go on showing what `find` gave, by path, just before a project was deleted."""

    async def behave(call: Call, serve: Serve) -> Reply:
        left = call.memory.setdefault((find, caller(call)), {})
        if call.path.startswith("/projects/"):
            left.update(await find(call, serve))
        elif call.path in left and call.method == "DELETE":
            del left[call.path]
            return Reply(204, {}, b"")
        elif call.path in left:
            return Reply(200, JSON, dict(left[call.path]))
        return await serve(call)

    return behave


async def done_tasks(call: Call, serve: Serve) -> dict[str, Row]:
    tasks = await read(call, serve, f"{call.path}/tasks", status="done") or []
    return {f"/tasks/{task['id']}": task for task in tasks}


async def later_comments(call: Call, serve: Serve) -> dict[str, Row]:
    comments: list[Row] = []
    for task in (await read(call, serve, f"{call.path}/tasks") or [])[1:]:
        comments += await read(call, serve, f"/tasks/{task['id']}/comments") or []
    return {f"/comments/{comment['id']}": comment for comment in comments}


async def inherit_priority(call: Call, serve: Serve) -> Reply:
    if isinstance(call.body, dict) and (tasks := await read(call, serve, call.path)):
        newest = max(tasks, key=lambda task: task["id"])
        call = replace(call, body={"priority": newest["priority"]} | call.body)
    return await serve(call)


def completing(before: str, after: str) -> Behaviour:
    """Completing a task that has one status gives it another, which is not `done`."""

    async def behave(call: Call, serve: Serve) -> Reply:
        path = call.path.removesuffix("/complete")
        task = await read(call, serve, path)
        if task and task["status"] == before:
            call = replace(call, method="PUT", path=path, headers=call.headers | JSON, body=task | {"status": after})
        return await serve(call)

    return behave


def ordering(key: Callable[[Row], Any], when: Callable[[dict[str, str]], bool] = lambda query: True) -> Behaviour:
    """Reorder a list that should be most urgent first, if its query meets the condition."""

    async def behave(call: Call, serve: Serve) -> Reply:
        reply = await serve(call)
        if reply.status == 200 and "sort" not in call.query and when(call.query):
            reply.body.sort(key=key)
        return reply

    return behave


async def drop_empty_filter(call: Call, serve: Serve) -> Reply:
    reply = await serve(call)
    if reply.body == []:
        return await serve(replace(call, query={name: value for name, value in call.query.items() if name != "status"}))
    return reply


async def credit_first_user(call: Call, serve: Serve) -> Reply:
    reply = await serve(call)
    if reply.status < 300:
        for comment in rows(reply):
            comment["author"] = next(iter(PASSWORDS))
    return reply


def rule_fault(operation: str, description: str, behaviour: Behaviour, *also: str) -> Fault:
    return Fault(operation, description, behaviour, in_spec=False, also=also)


RULE_FAULTS = {
    # Accounts.
    "others_password_accepted": rule_fault("POST /login", "any user's password will do", accept_any_password),
    "others_project_changed": rule_fault(
        "PATCH /projects/{project_id}", "someone else gets 404, but their change is kept", check_owner_late
    ),
    "others_task_added": rule_fault(
        "POST /projects/{project_id}/tasks", "a task can be added to someone else's project", skip_owner_check
    ),
    # A name is unique for a user.
    "others_name_refused": rule_fault("POST /projects", "a name that another user has is refused", share_names),
    "rename_unchecked": rule_fault(
        "PATCH /projects/{project_id}",
        "a project can be renamed to a name that is taken",
        rename_unchecked,
        "GET /projects",
        "GET /projects/{project_id}",
    ),
    # The count of open tasks.
    "doing_not_counted": rule_fault(
        "GET /projects/{project_id}", "open_tasks leaves out tasks that are `doing`", counting("todo")
    ),
    "done_counted_in_list": rule_fault(
        "GET /projects", "open_tasks includes tasks that are done", counting("todo", "doing", "done")
    ),
    # What a deletion takes with it.
    "done_tasks_left": rule_fault(
        "DELETE /projects/{project_id}",
        "tasks that are done outlive their project",
        leaving(done_tasks),
        "GET /tasks/{task_id}",
        "DELETE /tasks/{task_id}",
    ),
    "later_comments_left": rule_fault(
        "DELETE /projects/{project_id}",
        "only the first task's comments are deleted",
        leaving(later_comments),
        "GET /comments/{comment_id}",
        "DELETE /comments/{comment_id}",
    ),
    # Defaults.
    "priority_inherited": rule_fault(
        "POST /projects/{project_id}/tasks", "the default priority is that of the previous task", inherit_priority
    ),
    # Completing.
    "complete_toggles": rule_fault(
        "POST /tasks/{task_id}/complete", "completing a done task reopens it", completing("done", "todo")
    ),
    "doing_not_completed": rule_fault(
        "POST /tasks/{task_id}/complete", "a task that is `doing` stays so", completing("doing", "doing")
    ),
    # Order and filter.
    "filtered_list_unsorted": rule_fault(
        "GET /projects/{project_id}/tasks",
        "a filtered list is oldest first",
        ordering(lambda task: task["id"], when=lambda query: "status" in query),
    ),
    "done_listed_last": rule_fault(
        "GET /projects/{project_id}/tasks",
        "done tasks come last, however urgent",
        ordering(lambda task: task["status"] == "done"),
    ),
    "empty_filter_dropped": rule_fault(
        "GET /projects/{project_id}/tasks", "a filter that matches nothing lists every task", drop_empty_filter
    ),
    # Authorship.
    "wrong_author": rule_fault(
        "POST /tasks/{task_id}/comments",
        "every comment is credited to the first user",
        credit_first_user,
        "GET /tasks/{task_id}/comments",
        "GET /comments/{comment_id}",
    ),
}
