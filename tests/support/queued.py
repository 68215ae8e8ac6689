"""An API whose writes are queued: each takes effect, or fails, only once its task has been read twice."""

from functools import partial

from tests.support.rest import NUMBER, TEXT, obj, op
from tests.support.server import Reply

SHELF = obj(name_=TEXT, colour=TEXT)
TASK = obj(id=NUMBER, status=TEXT | {"enum": ["queued", "done", "failed"]})


def operations(receipt=None, response=None):
    """`receipt` is the schema of a 202."""
    queued = partial(op, returns=receipt, status=202, response=response)
    return {
        "POST /shelves": queued(SHELF),
        "GET /shelves/{name}": op(returns=SHELF),
        "PATCH /shelves/{name}": queued(obj(colour_=TEXT)),
        "DELETE /shelves/{name}": queued(),
        "GET /jobs/{id}": op(returns=TASK),
    }


class Queued:
    """`refuses(method, body)` gives the error of a task that fails."""

    def __init__(self, refuses=lambda method, body: None, by_link=False, looks=2):
        self.shelves, self._tasks = {}, []
        self._refuses, self._by_link, self._looks = refuses, by_link, looks

    def __call__(self, seen):
        _, collection, name, *_ = f"{seen.path}/".split("/")
        if collection == "jobs":
            return self._look(int(name)) if name.isdigit() and int(name) < len(self._tasks) else Reply(404, {})
        if seen.method == "GET":
            return self.shelves.get(name) or Reply(404, {})
        work = partial(self._work, seen.method, name, seen.json if seen.body else {})
        self._tasks.append({"work": work, "looks": 0})
        number = len(self._tasks) - 1
        return Reply(202, {}, {"Location": f"/jobs/{number}"}) if self._by_link else Reply(202, {"job_id": number})

    def _look(self, number):
        task = self._tasks[number]
        task["looks"] += 1
        if task["looks"] < self._looks:
            return {"id": number, "status": "queued"}
        if "error" not in task:
            task["error"] = task["work"]()
        return {"id": number, "status": "failed" if task["error"] else "done", "error": task["error"]}

    def _work(self, method, name, body):
        needed = {"POST": "name", "PATCH": "colour"}.get(method)
        if not isinstance(body, dict) or (needed and needed not in body):
            return f"{needed} is required"
        if error := self._refuses(method, body) or any(type(it) is not str for it in body.values()):
            return str(error)
        if method == "POST":
            self.shelves[body["name"]] = body
        elif name not in self.shelves:
            return "shelf not found"
        elif method == "PATCH":
            self.shelves[name] |= body
        else:
            del self.shelves[name]
        return None
