"""Short ways to write a REST spec, and a server that stores what it is sent."""

import itertools
import re

from tests.support.server import Reply

TEXT, NUMBER, FLAG = {"type": "string"}, {"type": "integer"}, {"type": "boolean"}


def obj(**properties):
    """An object schema. A name that ends in `_` is required."""
    required = [name[:-1] for name in properties if name.endswith("_")]
    schema = {"type": "object", "properties": {name.removesuffix("_"): it for name, it in properties.items()}}
    return schema | ({"required": required} if required else {})


def listing(item):
    return {"type": "array", "items": item}


def op(body=None, returns=None, status=200, response=None, **more):
    content = {"content": {"application/json": {"schema": returns}}} if returns else {}
    operation = {"responses": {str(status): {"description": "", **content, **(response or {})}}, **more}
    return operation | ({"requestBody": {"content": {"application/json": {"schema": body}}}} if body else {})


def document(operations, numbers=("id",), **schemas):
    """`operations` is keyed by "METHOD /path". Path parameters are text, unless `numbers` names them."""
    paths = {}
    for key, operation in operations.items():
        method, path = key.split()
        given = operation.get("parameters", [])
        names = [name for name in re.findall(r"\{(.+?)\}", path) if name not in [it["name"] for it in given]]
        keys = [
            {"name": it, "in": "path", "required": True, "schema": NUMBER if it in numbers else TEXT} for it in names
        ]
        paths.setdefault(path, {})[method.lower()] = operation | {"parameters": keys + given}
    info = {"title": "test", "version": "1"}
    return {"openapi": "3.1.0", "info": info, "paths": paths, "components": {"schemas": schemas}}


def collection(path, body, item, key="id", status=201):
    """Create, read, change and delete."""
    return {
        f"POST {path}": op(body, item, status),
        f"GET {path}/{{{key}}}": op(returns=item),
        f"PATCH {path}/{{{key}}}": op(obj(), item),
        f"DELETE {path}/{{{key}}}": op(status=204),
    }


def children(api, path):
    return [it for at, it in api.things.items() if at.rpartition("/")[0] == path]


class Store:
    """Keeps things by their path. `rules` maps "METHOD regex" to a function that may answer in the store's place."""

    def __init__(self, rules=None, key="id", first_id=100):
        self.things, self.rules, self.key = {}, rules or {}, key
        self._ids = itertools.count(first_id)

    def skip_ids(self, number):
        self._ids = itertools.count(next(self._ids) + number)

    def create(self, seen):
        thing = {"id": next(self._ids), **(seen.json if seen.body else {})}
        self.things[f"{seen.path}/{thing[self.key]}"] = thing
        return thing

    def __call__(self, seen):
        for pattern, rule in self.rules.items():
            if re.fullmatch(pattern, f"{seen.method} {seen.path}") and (reply := rule(seen)) is not None:
                return reply
        parent = seen.path.rpartition("/")[0]
        is_collection = seen.path.count("/") % 2
        if is_collection and parent and parent not in self.things:
            return Reply(404, {"message": "no such parent"})
        if is_collection and seen.method == "POST":
            return Reply(201, self.create(seen))
        if is_collection:
            return children(self, seen.path)
        if seen.path not in self.things:
            return Reply(404, {"message": f"nothing at {seen.path}"})
        if seen.method == "DELETE":
            self.things = {path: it for path, it in self.things.items() if not f"{path}/".startswith(f"{seen.path}/")}
            return Reply(204)
        return self.things[seen.path]
