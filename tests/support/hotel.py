"""A hotel with rooms and stays: things that rest on others, rules that no spec states, and faults to switch on."""

import itertools
import json
import threading

from tests.support.rest import FLAG, NUMBER, TEXT, listing, obj, op
from tests.support.server import Reply

DATE = TEXT | {"format": "date"}
ROOM = {"beds": NUMBER | {"default": 2}, "note": {"type": ["string", "null"]}, "active": FLAG | {"default": True}}
STAY = {"guests": NUMBER | {"minimum": 1, "maximum": 500}, "remark": TEXT}
NAME = TEXT | {"maxLength": 40}
FAULTS = (
    *("zero_is_default", "skips_null", "renames_to_a_twin", "booking_unchecked", "change_unchecked", "cuts_name"),
    *("removes_used_room", "forgets_past_stays", "keeps_nights", "false_is_unset", "counts_all", "since_is_after"),
    *("oldest_last", "sorts_each_page", "counts_the_page", "last_for_latest", "stale_room_name", "closes_booked_room"),
    "takes_any_cleaner",
)


def operations():
    room = obj(id=NUMBER, name=TEXT, nights=NUMBER, **ROOM)
    stay = obj(id=NUMBER, room_id=NUMBER, arrival=DATE, departure=DATE, status=TEXT, **STAY)
    dates = {"arrival_": DATE | {"example": "2030-01-01"}, "departure_": DATE | {"example": "2030-06-01"}}

    def inputs(**schemas):
        paged = schemas | {"limit": NUMBER, "offset": NUMBER}
        return [{"name": name, "in": "query", "schema": schema} for name, schema in paged.items()]

    pages = {"headers": {"X-Pagination": {"schema": obj(total=NUMBER)}}}
    of_stays = inputs(room_id=NUMBER, since=DATE, status=TEXT | {"enum": ["booked", "over"]}, sort=TEXT)
    return {
        "POST /cleaners": op(obj(name_=TEXT), obj(id=NUMBER, name=TEXT), 201),
        "GET /cleaners/{id}": op(returns=obj(id=NUMBER, name=TEXT)),
        "DELETE /cleaners/{id}": op(status=204),
        "POST /rooms": op(obj(name_=NAME, **ROOM), room, 201, operationId="add_room"),
        "GET /rooms": op(returns=listing(room), parameters=inputs(name=TEXT, active=FLAG), operationId="rooms"),
        "GET /rooms/{id}": op(returns=room, operationId="room"),
        "PATCH /rooms/{id}": op(obj(name=TEXT, **ROOM), room, operationId="change_room"),
        "DELETE /rooms/{id}": op(status=204, operationId="remove_room"),
        "POST /rooms/{id}/close": op(returns=room, operationId="close"),
        "POST /stays": op(obj(room_id_=NUMBER, cleaner_id_=NUMBER, **dates, **STAY), stay, 201, operationId="book"),
        "GET /stays": op(returns=listing(stay), response=pages, parameters=of_stays, operationId="stays"),
        "GET /stays/{id}": op(returns=stay, operationId="stay"),
        "PATCH /stays/{id}": op(obj(room_id=NUMBER, departure=DATE, **STAY), stay, operationId="change_stay"),
        "DELETE /stays/{id}": op(status=204, operationId="remove_stay"),
        "POST /stays/{id}/finish": op(returns=stay, operationId="finish"),
    }


class Hotel:
    """A room that has stays cannot be deleted, unless it `cascades`."""

    def __init__(self, *faults, cascades=False, most_guests=500):
        self.faults, self.cascades, self.most_guests = set(faults), cascades, most_guests
        self.tables = {"rooms": {}, "stays": {}, "cleaners": {}}
        self._ids, self._lock = itertools.count(1), threading.Lock()

    def __call__(self, seen):
        table, key, action = [*seen.path.strip("/").split("/"), None, None][:3]
        body = seen.json if seen.body else {}
        with self._lock:
            self._user = "bob" if "bob" in (seen.headers["Authorization"] or "") else "alice"
            if key is None:
                return self._list(table, seen) if seen.method == "GET" else self._save(table, None, body)
            if (thing := self._own(table).get(int(key))) is None:
                return Reply(404)
            if table == "cleaners":
                return thing if seen.method == "GET" else self.tables[table].pop(thing["id"]) and Reply(204)
            if action:
                return self._finish(thing) if table == "stays" else self._close(thing)
            if seen.method == "DELETE":
                return self._remove_room(thing) if table == "rooms" else self._remove_stay(thing)
            return self._save(table, thing, body) if seen.method == "PATCH" else self._shown(thing)

    def _own(self, table):
        return {key: it for key, it in self.tables[table].items() if it["owner"] == self._user}

    def _shown(self, thing):
        if "room_id" in thing:
            room = self.tables["rooms"].get(thing["room_id"], {})
            return thing if "stale_room_name" in self.faults else thing | {"room_name": room.get("name")}
        days = [it["arrival"] for it in self.tables["stays"].values() if it["room_id"] == thing["id"]]
        return thing | {"last_arrival": max(days[-1:] if "last_for_latest" in self.faults else days, default=None)}

    def _close(self, room):
        is_booked = any((it["room_id"], it["status"]) == (room["id"], "booked") for it in self.tables["stays"].values())
        return Reply(409) if is_booked and "closes_booked_room" not in self.faults else room

    def _save(self, table, old, body):
        defaults = {"beds": 2, "note": None, "active": True, "nights": 0}
        defaults = defaults if table != "stays" else {"guests": 1, "remark": "", "status": "booked"}
        body = {name: it for name, it in body.items() if name not in ("id", "nights", "status", "owner")}
        body = {name: it for name, it in body.items() if it is not None or "skips_null" not in self.faults}
        if "zero_is_default" in self.faults and old is None and body.get("beds") == 0:
            del body["beds"]
        new = (old or defaults | {"id": next(self._ids), "owner": self._user}) | body
        if refusal := self._refuse_stay(new, old) if table == "stays" else self._refuse_room(new, old):
            return refusal
        new |= {"room_name": self.tables["rooms"][new["room_id"]]["name"]} if table == "stays" else {}
        self.tables[table][new["id"]] = new | (
            {"name": new["name"][:32]} if "cuts_name" in self.faults and "name" in new else {}
        )
        return Reply(200 if old else 201, new)

    def _refuse_room(self, room, old):
        is_taken = any(it["name"] == room["name"] and it is not old for it in self.tables["rooms"].values())
        return Reply(409) if is_taken and not (old and "renames_to_a_twin" in self.faults) else None

    def _refuse_stay(self, stay, old):
        is_checked = ("change_unchecked" if old else "booking_unchecked") not in self.faults
        cleaners = self.tables["cleaners"] if "takes_any_cleaner" in self.faults else self._own("cleaners")
        is_wrong = (
            stay["room_id"] not in self._own("rooms")
            or stay["cleaner_id"] not in cleaners
            or stay["guests"] > self.most_guests
        )
        return Reply(422) if is_wrong or (is_checked and stay["departure"] < stay["arrival"]) else None

    def _finish(self, stay):
        if stay["status"] == "over":
            return Reply(409)
        stay["status"] = "over"
        self.tables["rooms"][stay["room_id"]]["nights"] += 1
        return stay

    def _remove_stay(self, stay):
        if stay["status"] == "over" and "keeps_nights" not in self.faults:
            self.tables["rooms"].get(stay["room_id"], {"nights": 0})["nights"] -= 1
        del self.tables["stays"][stay["id"]]
        return Reply(204)

    def _remove_room(self, room):
        stays = [it for it in self.tables["stays"].values() if it["room_id"] == room["id"]]
        guarding = [it for it in stays if it["status"] != "over" or "forgets_past_stays" not in self.faults]
        if guarding and not self.cascades and "removes_used_room" not in self.faults:
            return Reply(409)
        for stay in stays * ("leaves_orphans" not in self.faults):
            del self.tables["stays"][stay["id"]]
        del self.tables["rooms"][room["id"]]
        return Reply(204)

    def _list(self, table, seen):
        query = {name: values[0] for name, values in seen.query.items()}
        if "false_is_unset" in self.faults and query.get("active") == "false":
            del query["active"]
        rows = list(self._own(table).values())[:: -1 if "oldest_last" in self.faults else 1]
        for name in query.keys() & {"room_id", "status", "name", "active"}:
            rows = [it for it in rows if str(it[name]).lower() == query[name]]
        if since := query.get("since"):
            rows = [it for it in rows if it["arrival"] >= since + " " * ("since_is_after" in self.faults)]
        start, field = int(query.get("offset", 0)), query.get("sort", "")

        def ordered(some):
            is_known = field.lstrip("-") == "guests"
            return sorted(some, key=lambda it: it["guests"], reverse=field[0] == "-") if is_known else some

        page = (rows if "sorts_each_page" in self.faults else ordered(rows))[start:][: int(query.get("limit", 50))]
        total = len(page if "counts_the_page" in self.faults else rows)
        headers = {"X-Pagination": json.dumps({"total": total})} if table == "stays" else {}
        wrong = len(self.tables[table]) if "counts_all" in self.faults else total
        return Reply(200, ordered(page), headers or {"X-Total-Count": str(wrong)})
