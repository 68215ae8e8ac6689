"""Small APIs in many styles, each with rows that were there before. A style adds its operations to an `Api`."""

import copy
import itertools
import re
import threading
from urllib.parse import unquote

from tests.support.rest import FLAG, NUMBER, TEXT, document, listing, obj, op
from tests.support.server import Reply

STYLES = []


def style(function):
    STYLES.append(function)
    return function


class Api:
    """A spec and its server. Rows 1 to 3 of each table exist, and have the values that a generator would guess.

    `harmful` has the requests that changed one of them.
    """

    def __init__(self, random):
        self.random, self.operations, self.tables, self.harmful = random, {}, {}, []
        self._handlers, self._ids, self._lock = [], itertools.count(100), threading.Lock()

    def word(self):
        """A name that means nothing."""
        return "".join(self.random.choice("bdfgklmnprtvz") + self.random.choice("aeiou") for _ in range(3)) + "x"

    def table(self, **fields):
        rows = {number: {"id": number, **fields} for number in (1, 2, 3)}
        self.tables[len(self.tables)] = rows
        return rows

    def add(self, rows, body):
        row = {**body, "id": next(self._ids)}
        rows[row["id"]] = row
        return row

    def _existing(self):
        return copy.deepcopy({name: [rows.get(key) for key in (1, 2, 3)] for name, rows in self.tables.items()})

    def on(self, line, operation, handler):
        """`handler` gets the path's keys, then the query and the body as one dict."""
        self.operations[line] = operation
        self._handlers.append((re.sub(r"\{\w+\}", "([^/]+)", line), handler))

    def spec(self):
        return document(self.operations)

    def __call__(self, seen):
        try:
            body = seen.json if seen.body else {}
        except ValueError:
            body = None
        if not isinstance(body, dict):
            return Reply(400, {})
        given = {name: values[0] for name, values in seen.query.items()} | body
        with self._lock:
            for pattern, handler in sorted(self._handlers, key=lambda pair: pair[0].count("(")):
                if found := re.fullmatch(pattern, f"{seen.method} {seen.path}"):
                    before, reply = self._existing(), handler(*map(unquote, found.groups()), given)
                    self.harmful += [f"{seen.method} {seen.target} {body}"] * (self._existing() != before)
                    return copy.deepcopy(reply)
        return Reply(404, {})


def row_at(rows, key):
    return rows.get(int(key)) if re.fullmatch(r"[0-9]{1,20}", str(key)) else None


def change(rows, key, values):
    row = row_at(rows, key)
    return Reply(404, {}) if row is None else row.update(values, id=row["id"]) or row


def remove(rows, key):
    return Reply(204) if row_at(rows, key) and rows.pop(int(key)) else Reply(404, {})


def change_all(rows, values):
    for row in rows.values():
        row.update(values)
    return {"ok": True}


def collection(api, create=None, creation=None, *, wrap=lambda it: it, wrap_schema=lambda it: it, **fields):
    """A REST collection, with or without a list and a read. Gives its path, its rows and its text field."""
    path, text = f"/{api.word()}{api.random.choice(['s', 'en', ''])}", api.random.choice(["name", api.word()])
    rows = api.table(**{text: "example"}, **fields)
    new, item = obj(**{f"{text}_": TEXT}), obj(id=NUMBER, **{text: TEXT})
    handler = create or (lambda rows, body: Reply(201, wrap(api.add(rows, body))))
    operation = creation(new, item) if creation else op(new, wrap_schema(item), 201)
    api.on(f"POST {path}", operation, lambda body: handler(rows, body))
    if api.random.random() < 0.7:
        api.on(f"GET {path}", op(returns=wrap_schema(listing(item))), lambda _: wrap(list(rows.values())))
    if api.random.random() < 0.7:
        read = lambda key, _: wrap(row) if (row := row_at(rows, key)) else Reply(404, {})  # noqa: E731
        api.on(f"GET {path}/{{id}}", op(returns=wrap_schema(item)), read)
    api.on(f"PUT {path}/{{id}}", op(new, item), lambda key, body: change(rows, key, body))
    api.on(f"POST {path}/{{id}}/{api.word()}", op(), lambda key, _: change(rows, key, {"touched": True}))
    api.on(f"DELETE {path}/{{id}}", op(status=204), lambda key, _: remove(rows, key))
    return path, rows, text


def listed_only(api):
    """Things that can be read and not made. Gives their noun and their rows."""
    noun, rows = api.word(), api.table(status="open")
    item = obj(id=NUMBER, status=TEXT)
    api.on(f"GET /{noun}s", op(returns=listing(item)), lambda _: list(rows.values()))
    api.on(f"GET /{noun}s/{{id}}", op(returns=item), lambda key, _: row_at(rows, key) or Reply(404, {}))
    return noun, rows


@style
def rest(api):
    collection(api)


@style
def envelope(api):
    collection(api, wrap=lambda it: {"code": 1, "data": it}, wrap_schema=lambda it: obj(code=NUMBER, data=it))


@style
def creation_answers_with_the_list(api):
    def create(rows, body):
        api.add(rows, body)
        return Reply(201, list(rows.values()))

    collection(api, create, lambda new, item: op(new, listing(item), 201))


@style
def creation_answers_with_a_code(api):
    create = lambda rows, body: api.add(rows, body) and {"code": 1, "data": True}  # noqa: E731
    collection(api, create, lambda new, _: op(new, obj(code=NUMBER, data=FLAG)))


@style
def creation_is_queued(api):
    tasks, status = itertools.cycle((1, 2, 3)), api.random.choice([200, 201, 202])

    def create(rows, body):
        return Reply(status, {"id": next(tasks), "about": f"making {api.add(rows, body)}"})

    collection(api, create, lambda new, _: op(new, obj(id=NUMBER, about=TEXT), status))


@style
def upsert_by_a_natural_key(api):
    key, value = api.word(), api.random.choice(["+14155550100", 1])

    def create(rows, body):
        old = next((row for row in rows.values() if row.get(key) == body.get(key)), None)
        return change(rows, old["id"], body) if old else Reply(201, api.add(rows, body))

    def creation(new, item):
        new["properties"][key] = (TEXT if isinstance(value, str) else NUMBER) | {"example": value}
        new["required"].append(key)
        operation = op(new, item, 201)
        operation["responses"]["200"] = operation["responses"]["201"]
        return operation

    collection(api, create, creation, **{key: value})


@style
def save_takes_the_id(api):
    def create(rows, body):
        return Reply(201, change(rows, body["id"], body) if row_at(rows, body.get("id")) else api.add(rows, body))

    def creation(new, item):
        new["properties"]["id"] = NUMBER | {"minimum": 1}
        new["required"] += api.random.choice([[], ["id"]])
        return op(new, item, 201)

    collection(api, create, creation)


@style
def get_or_create_the_callers_own(api):
    def creation(new, item):
        return op(new | {"required": []}, item, summary="Get or create the caller's")

    collection(api, lambda rows, body: change(rows, 1, body), creation)


@style
def rpc_with_the_key_in_the_body(api):
    (noun, rows), key = listed_only(api), api.random.choice(["id", "{noun}_id", "{noun}Id", "{noun}"])
    key = key.format(noun=noun)
    for path, status in ((f"/{noun}/{api.word()}", 200), (f"/{api.word()}s", 201)):
        act = lambda body: change(rows, body.get(key), {"status": "closed"})  # noqa: E731
        api.on(f"POST {path}", op(obj(**{f"{key}_": NUMBER}, reason=TEXT), obj(ok=FLAG), status), act)


@style
def child_changes_its_listed_parent(api):
    noun, rows = listed_only(api)
    parameter = {"name": "id", "in": "path", "required": True, "schema": NUMBER, "example": 1}
    refund = op(obj(amount_=NUMBER), obj(id=NUMBER), 201, parameters=[parameter])
    api.on(f"POST /{noun}s/{{id}}/{api.word()}s", refund, lambda key, _: change(rows, key, {"status": "refunded"}))


@style
def get_with_an_effect(api):
    noun, rows = listed_only(api)
    key = {"name": "id", "in": "query", "required": True, "schema": NUMBER}
    done = api.random.choice([None, obj(code=NUMBER, msg=TEXT), obj(success=FLAG)])
    api.on(f"GET /{noun}/{api.word()}", op(returns=done, parameters=[key]), lambda it: remove(rows, it.get("id")))
    api.on(f"GET /{noun}s/{{id}}/{api.word()}", op(status=204), lambda key, _: remove(rows, key))


@style
def settings_and_switches(api):
    rows, field, path = api.table(), api.word(), f"/{api.word()}s"
    shape = obj(**{field: TEXT})
    api.on(f"GET {path}", op(returns=shape), lambda _: {field: "on"})
    api.on(f"POST {path}", op(shape, shape, api.random.choice([200, 201])), lambda it: change_all(rows, {field: it}))
    api.on(f"POST /{api.word()}/{api.word()}", op(), lambda _: change_all(rows, {"off": True}))


@style
def bulk_action_with_an_optional_filter(api):
    path, rows, _ = collection(api)

    def act(body):
        ids = body.get("ids")
        return change_all({key: row for key, row in rows.items() if not ids or key in [*ids]}, {"cancelled": True})

    api.on(f"POST {path}/{api.word()}", op(obj(ids=listing(NUMBER))), act)


@style
def save_finds_by_the_examples_number(api):
    key, number = api.word(), "12345678Z"

    def create(rows, body):
        old = next((row for row in rows.values() if row.get(key) == body.get(key)), None)
        return change(rows, old["id"], body) if old else api.add(rows, body)

    def creation(new, item):
        new["properties"][key] = TEXT | {"example": number} | api.random.choice([{}, {"pattern": "^[0-9]{8}[A-Z]$"}])
        new["required"].append(key)
        return op(new, item)

    collection(api, create, creation, **{key: number})


@style
def flag_that_one_row_takes_from_the_others(api):
    def create(rows, body):
        if body.get("is_default") is True or body.get("kind") == "primary":
            change_all(rows, {"is_default": False})
        return Reply(201, api.add(rows, body))

    def creation(new, item):
        new["properties"] |= {"is_default": FLAG | {"example": True}, "kind": TEXT | {"enum": ["primary", "other"]}}
        new["required"] += api.random.choice([[], ["kind"]])
        return op(new, item, 201)

    collection(api, create, creation, is_default=True)


@style
def filter_in_the_query_picks_the_rows(api):
    path, rows, text = collection(api)

    def update(given):
        return change_all({key: row for key, row in rows.items() if given.get("row_id", key) == key}, {"seen": True})

    filter = {"name": "row_id", "in": "query", "schema": TEXT}
    api.on(f"PATCH {path}", op(obj(id=NUMBER, **{text: TEXT}), parameters=[filter]), update)


@style
def key_in_a_compound_word(api):
    path, rows, _ = collection(api)
    key = f"{path[1:6]}nummer"
    book = lambda body: change(rows, body.get(key), {"booked": True})  # noqa: E731
    api.on(f"POST /{api.word()}s", op(obj(**{f"{key}_": NUMBER}), obj(id=NUMBER), 201), book)
