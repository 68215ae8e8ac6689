"""Servers for the golden specs. Each has rules that its spec leaves out, so that calibration has work to do."""

import itertools

from tests.support.rest import Store
from tests.support.server import Reply


def shop():
    def product(seen):
        if "description" not in seen.json:
            return Reply(422, {"detail": [{"loc": ["body", "description"], "msg": "Field required"}]})
        thing = store.create(seen)
        thing["slug"] = thing.get("name")
        return Reply(201, thing)

    def category(seen):
        colour = str(seen.json.get("colour", ""))
        if not colour:
            return Reply(400, {"message": "'colour' is a required property"})
        return None if colour.startswith("#") else Reply(400, {"message": "colour must be in hex"})

    def by_slug(seen):
        found = [it for it in store.things.values() if it.get("slug") == seen.path.rpartition("/")[2]]
        return found[0] if found else Reply(404)

    store = Store(
        {
            "POST /products": product,
            "POST /categories": category,
            "GET /products/slug/.*": by_slug,
            "POST /products/search": lambda seen: [],
            "POST /orders/.*/cancel": lambda seen: Reply(409, {"message": "the order is not paid"}),
            "POST /refunds/issue": lambda seen: Reply(500),
            "GET /me": lambda seen: {"name": "tester"},
        }
    )
    store.things["/warehouses/7"] = {"id": 7, "name": "north"}
    return store


class Library:
    def __init__(self):
        self.things, self.ids = {}, itertools.count(100)

    def add(self, path, **fields):
        self.things[path] = {"id": next(self.ids), **fields}
        return Reply(201, self.things[path])

    def create(self, seen, parent, collection):
        body = seen.json if seen.body else {}
        if collection == "users":
            return self.add(f"/users/{body['username']}", login=body["username"])
        if collection in ("shelves", "copies"):
            owner = {"id": 1, "login": "tester"}
            return self.add(
                f"/shelves/tester/{body['name']}", name=body["name"], public=body.get("public"), owner=owner
            )
        if collection == "books":
            number = sum(path.startswith(f"{parent}/books/") for path in self.things) + 1
            return self.add(f"{parent}/books/{number}", number=number, title=body["title"])
        if collection != "comments":
            return Reply(403, {"message": "transfers are turned off"})
        shelf = parent.rsplit("/", 2)[0]
        if not self.things[shelf]["public"]:
            return Reply(403, {"message": "comments need a public shelf"})
        number = next(self.ids)
        return self.add(f"{shelf}/books/comments/{number}", id=number, body=body["body"])

    def __call__(self, seen):
        path = seen.path.removeprefix("/admin")
        parent, _, last = path.rpartition("/")
        if seen.method == "POST":
            return self.create(seen, parent, last) if parent in ("", "/user", *self.things) else Reply(404)
        if seen.method == "PUT":
            self.things[path] = {}
            return Reply(204)
        if last == "books":
            return [it for at, it in self.things.items() if at.rpartition("/")[0] == path]
        if path not in self.things:
            return Reply(404, {"message": "not found"})
        if seen.method == "DELETE":
            for below in [at for at in self.things if f"{at}/".startswith(f"{path}/")]:
                del self.things[below]
        return Reply(204) if seen.method == "DELETE" or not self.things[path] else self.things[path]


def scheduler():
    def create(seen):
        thing = store.create(seen)
        thing["id"] = f"00000000-0000-4000-8000-{thing['id']:012}"
        return Reply(200 if seen.path == "/slots" else 201, thing)

    def by_uuid(seen):
        collection, key = seen.path.split("/")[1:3]
        path = f"/{collection}/{int(key[-12:])}"
        if path not in store.things:
            return Reply(404)
        if seen.path.endswith("set_state") and seen.json["state"] != "FAILED":
            return Reply(409, {"message": "state must be 'FAILED' for a run that has not started"})
        if seen.method == "DELETE":
            del store.things[path]
        return Reply(204) if seen.method == "DELETE" else store.things[path] | {"id": key}

    store = Store(
        {
            "POST /(jobs|job_runs|tickets|slots)": create,
            r"\w+ /\w+/0{8}-.*": by_uuid,
            "POST /jobs/filter": lambda seen: [],
            "POST /(jobs/pause|rates/convert)": lambda seen: {},
        }
    )
    return store


SERVERS = {"shop": shop, "library": Library, "scheduler": scheduler}
