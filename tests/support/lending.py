"""A lending library with two users, filters, sorts, four ways of paging, an action, and faults to switch on."""

import itertools
import re
import threading
from datetime import UTC, datetime, timedelta
from urllib.parse import urlencode

from tests.support.rest import FLAG, NUMBER, TEXT, listing, obj, op
from tests.support.server import Reply

SETTINGS = """
other_identity = "bob"
backoff = 0
[identities.default]
type = "bearer"
token = "token-of-alice"
[identities.bob]
type = "bearer"
token = "token-of-bob"
"""
GENRE = TEXT | {"enum": ["novel", "poetry", "essay"], "default": "novel"}
STATUS = TEXT | {"enum": ["available", "lent"]}
WRITABLE = {"genre": GENRE, "pages": NUMBER, "signed": FLAG, "note": TEXT, "due": TEXT | {"format": "date-time"}}
BOOK = obj(id=NUMBER, title=TEXT, status=STATUS | {"readOnly": True}, fee=NUMBER | {"readOnly": True}, **WRITABLE)
DEFAULTS = {"genre": "novel", "pages": 0, "signed": False, "note": "", "due": None}
PAGING = {
    "offset": {"limit": NUMBER, "offset": NUMBER},
    "page": {"per_page": NUMBER, "page": NUMBER},
    "cursor": {"limit": NUMBER, "cursor": TEXT},
    "link": {"limit": NUMBER},
}
FAULTS = (
    *("drops_flag", "takes_twins", "patch_unsaved", "patch_resets", "skips_zero", "takes_fee", "lists_deleted"),
    *(
        "lend_unsaved",
        "lends_twice",
        "ignores_genre",
        "ignores_status",
        "ignores_q",
        "ignores_signed",
        "strict_minimum",
    ),
    *("counts_all", "never_descends", "sorts_as_text", "ignores_limit", "ignores_offset", "skips_a_row", "others_GET"),
    *(
        "others_PATCH",
        "others_DELETE",
        "others_POST",
        "others_list",
        "anyone_reads",
        "wrong_fee",
        "leaks",
        "loses_time",
    ),
)


def operations(paging="offset", search=True):
    inputs = {"genre": GENRE, "status": STATUS, "min_pages": NUMBER, "signed": FLAG, "sort": TEXT} | PAGING[paging]
    query = [
        {"name": name, "in": "query", "schema": it} for name, it in (inputs | {"q": TEXT} if search else inputs).items()
    ]
    book = BOOK | {"properties": BOOK["properties"] | {"due": {"type": ["string", "null"]}}}
    return {
        "POST /books": op(obj(title_=TEXT, **WRITABLE), book, 201, operationId="add"),
        "GET /books": op(returns=obj(items=listing(book), total=NUMBER), parameters=query, operationId="list"),
        "GET /books/{id}": op(returns=book, operationId="get"),
        "PATCH /books/{id}": op(obj(title=TEXT, **WRITABLE), book, operationId="change"),
        "DELETE /books/{id}": op(status=204, operationId="remove"),
        "POST /books/{id}/lend": op(returns=book, operationId="lend"),
    }


class Library:
    """`others` is the number of books that the first user has already, and `days` puts its clock ahead."""

    def __init__(self, *faults, paging="offset", others=0, days=0):
        self.faults, self.paging, self.days = set(faults), paging, days
        self.books, self._ids, self._lock = {}, itertools.count(1), threading.Lock()
        for number in range(others):
            self._add("alice", {"title": f"Old {number}", "pages": number % 50, "genre": GENRE["enum"][number % 3]})

    def __call__(self, seen):
        user = {"Bearer token-of-alice": "alice", "Bearer token-of-bob": "bob"}.get(seen.headers["Authorization"])
        if user is None and not ("anyone_reads" in self.faults and seen.method == "GET"):
            return Reply(401)
        body = seen.json if seen.body else {}
        with self._lock:
            if seen.path == "/books":
                return self._create(user, body) if seen.method == "POST" else self._list(user or "alice", seen)
            book = self.books.get(int(re.findall(r"\d+", seen.path)[0]))
            is_open = f"others_{seen.method}" in self.faults or user is None
            if book is None or (book["owner"] != user and not is_open):
                return Reply(404)
            return getattr(self, f"_{seen.method.lower()}")(book, body)

    def _add(self, user, body):
        now = (datetime.now(UTC) + timedelta(days=self.days)).isoformat()
        book = DEFAULTS | {key: body[key] for key in ("title", *WRITABLE) if key in body}
        book |= {"id": next(self._ids), "owner": user, "status": "available", "created_at": now}
        return self.books.setdefault(book["id"], book | {"shelf_position": len(self.books) + 1, "views": 0})

    def _shown(self, book):
        fee = book["pages"] + 3 if "wrong_fee" in self.faults else 2 * book["pages"] + 3
        shown = book | {"fee": book.get("fee", fee), "due": book["due"] and book["due"].replace("Z", "+00:00")}
        shown |= {"password_hash": "0f3a9c"} if "leaks" in self.faults else {}
        shown |= {"isbn": None} if "new_field" in self.faults else {}
        return {key: it for key, it in shown.items() if not (key == "created_at" and "loses_time" in self.faults)}

    def _create(self, user, body):
        if "note" in body and "refuses_note" in self.faults:
            return Reply(422, {"message": "no"})
        if any(book["title"] == body["title"] for book in self.books.values()) and "takes_twins" not in self.faults:
            return Reply(409)
        return Reply(
            201, self._shown(self._add(user, body | ({"signed": False} if "drops_flag" in self.faults else {})))
        )

    def _get(self, book, _):
        book["views"] += 1
        return self._shown(book)

    def _patch(self, book, body):
        taken = ("title", *WRITABLE, *(["fee"] * ("takes_fee" in self.faults)))
        body = DEFAULTS | body if "patch_resets" in self.faults else body
        changes = {key: it for key, it in body.items() if key in taken and (it or "skips_zero" not in self.faults)}
        shown = self._shown(book | changes)
        book.update({} if "patch_unsaved" in self.faults else changes)
        return shown

    def _delete(self, book, _):
        if book["status"] == "lent" and "keeps_lent" in self.faults:
            return Reply(409)
        book["owner"] = "gone"
        self.books.pop(book["id"]) if "lists_deleted" not in self.faults else None
        return Reply(204)

    def _post(self, book, _):
        if book["status"] == "lent" and "lends_twice" not in self.faults:
            return Reply(409)
        book.update({} if "lend_unsaved" in self.faults else {"status": "lent"})
        return self._shown(book | {"status": "lent"})

    def _list(self, user, seen):
        query = {name: values[0] for name, values in seen.query.items() if f"ignores_{name}" not in self.faults}
        owners = ("alice", "bob") if "others_list" in self.faults else (user, "gone")
        least = int(query.get("min_pages", -1)) + ("strict_minimum" in self.faults)
        books = [it for it in self.books.values() if it["owner"] in owners and it["pages"] >= least]
        books = [it for it in books if query.get("q", "") in it["title"]]
        for name in query.keys() & {"genre", "status", "signed"}:
            books = [it for it in books if str(it[name]).lower() == query[name]]
        if (field := query.get("sort", "").lstrip("-")) in ("title", "pages"):
            form = str if "sorts_as_text" in self.faults else lambda value: value
            books.sort(
                key=lambda it: form(it[field]), reverse=query["sort"][0] == "-" and "never_descends" not in self.faults
            )
        return self._page(books, query)

    def _page(self, books, query):
        size = int(query.get("limit") or query.get("per_page") or 20)
        start = int(query.get("offset") or query.get("cursor") or query.get("start") or 0)
        start += (int(query.get("page", 1)) - 1) * size + (start > 0 and "skips_a_row" in self.faults)
        items, has_more = [*map(self._shown, books[start : start + size])], start + size < len(books)
        page = {"items": items, "total": len(self.books if "counts_all" in self.faults else books)}
        page |= {"next_cursor": str(start + size) if has_more else None} if self.paging == "cursor" else {}
        link = {"Link": f'</books?{urlencode(query | {"start": start + size})}>; rel="next"'}
        return Reply(200, page, link if self.paging == "link" and has_more else {})
