"""A school: a workflow of several steps, limits that one thing sets for another, and faults to switch on."""

import itertools
import threading
from datetime import UTC, date, datetime, timedelta

from tests.support.rest import FLAG, NUMBER, TEXT, listing, obj, op
from tests.support.server import Reply

DATE, TIME = TEXT | {"format": "date"}, TEXT | {"format": "date-time"}
AMOUNT = NUMBER | {"minimum": 1}
FAULTS = (
    *("names_are_global", "names_heed_case", "search_heeds_case", "lists_the_archived", "null_breaks_sort"),
    *("never_touched", "one_seat_more", "two_speakers", "moves_onto_a_twin", "refuses_the_next_lesson"),
    *("drops_the_offset", "forgets_earlier_expenses", "refusal_is_saved", "no_tax", "ends_a_day_late"),
    *("closes_the_cancelled", "keeps_the_teacher", "deletion_keeps_the_teacher", "sums_the_unpaid"),
    *("search_takes_patterns", "marks_go_back", "update_restores"),
)
"""For the benchmark, which has no `negative` cases. Two more faults need those."""


def operations():
    teacher = {"languages": listing(TEXT | {"enum": ["de", "en"]}), "age": {"type": ["integer", "null"]}}
    shown = obj(id=NUMBER, name=TEXT, archived=FLAG, courses=NUMBER, updated_at=TIME, **teacher)
    terms = {"language_": TEXT | {"enum": ["en", "de"]}, "seats_": AMOUNT, "budget_": AMOUNT, "starts_on_": DATE}
    course = obj(id=NUMBER, name=TEXT, state=TEXT, ends_on=DATE, tax=NUMBER, **terms)
    pupil, expense = obj(id=NUMBER, name=TEXT, speaker=FLAG), obj(id=NUMBER, name=TEXT, amount=NUMBER, state=TEXT)
    period = {"start_": TIME | {"example": "2030-01-01T09:00:00Z"}, "end_": TIME | {"example": "2030-01-01T10:00:00Z"}}
    inputs = {"q": TEXT, "archived": FLAG, "sort": TEXT | {"enum": ["age", "-age"]}}
    of_teachers = [{"name": name, "in": "query", "schema": schema} for name, schema in inputs.items()]
    things = {"teachers": shown, "courses": course, "pupils": pupil, "expenses": expense, "lessons": obj(id=NUMBER)}
    spec = {
        "POST /teachers": op(obj(name_=TEXT, languages_=teacher["languages"], age=teacher["age"]), shown, 201),
        "GET /teachers": op(returns=listing(shown), parameters=of_teachers),
        "PATCH /teachers/{id}": op(obj(name=TEXT, age=teacher["age"]), shown),
        "POST /teachers/{id}/archive": op(returns=shown),
        "POST /courses": op(obj(name_=TEXT, tax=NUMBER, **terms), course, 201),
        "GET /courses/{id}/summary": op(returns=obj(paid=NUMBER)),
        "POST /courses/{id}/staff": op(obj(teacher_id_=NUMBER), course),
        "POST /courses/{id}/close": op(returns=course),
        "POST /courses/{id}/cancel": op(returns=course),
        "POST /courses/{id}/pupils": op(obj(name_=TEXT, speaker=FLAG), pupil, 201),
        "GET /courses/{id}/pupils": op(returns=listing(pupil)),
        "PATCH /pupils/{id}": op(obj(name=TEXT, speaker=FLAG), pupil),
        "POST /pupils/{id}/move": op(obj(course_id_=NUMBER), pupil),
        "POST /courses/{id}/lessons": op(obj(name_=TEXT, **period), obj(id=NUMBER, name=TEXT, **period), 201),
        "POST /courses/{id}/expenses": op(obj(name_=TEXT, amount_=AMOUNT), expense, 201),
        "POST /courses/{id}/marks": op(obj(name_=TEXT, page_=AMOUNT), obj(id=NUMBER, name=TEXT, page=NUMBER), 201),
        "PATCH /expenses/{id}": op(obj(amount=AMOUNT), expense),
        "POST /expenses/{id}/pay": op(returns=expense),
    }
    for table, schema in things.items():
        spec |= {f"GET /{table}/{{id}}": op(returns=schema), f"DELETE /{table}/{{id}}": op(status=204)}
    return spec


def refused(message):
    return Reply(409, {"message": message})


class School:
    """A course is staffed, then an expense of it is paid, and then it can be closed."""

    def __init__(self, *faults):
        self.faults, self.things = set(faults), {}
        self._ids, self._lock = itertools.count(1), threading.Lock()

    def __call__(self, seen):
        table, key, last = [*seen.path.strip("/").split("/"), None, None][:3]
        body = seen.json if seen.body else {}
        with self._lock:
            self._user = "bob" if "bob" in (seen.headers["Authorization"] or "") else "alice"
            if key is None:
                return self._teachers(seen.query) if seen.method == "GET" else self._save(table, {}, body)
            thing = self._own(table, int(key)) if key.isdigit() else None
            if thing is None or any(
                name.endswith("_id") and not self._own(f"{name[:-3]}s", it) for name, it in body.items()
            ):
                return Reply(404)
            if last in ("pupils", "lessons", "expenses", "marks"):
                is_read = seen.method == "GET"
                return (
                    self._of(thing["id"], last) if is_read else self._save(last, {}, body | {"course_id": thing["id"]})
                )
            if last:
                return getattr(self, f"_{last}")(thing, **body) or thing
            if seen.method == "DELETE":
                return self._delete(thing)
            return self._save(table, thing, body) if seen.method == "PATCH" else thing

    def _own(self, table, key):
        thing = self.things.get(key)
        return thing if thing and (thing["table"], thing["owner"]) == (table, self._user) else None

    def _of(self, course_id, table):
        return [it for it in self.things.values() if (it["table"], it.get("course_id")) == (table, course_id)]

    def _save(self, table, old, body):
        defaults = {"teachers": {"age": None, "archived": False, "courses": 0}, "courses": {"tax": 0, "state": "draft"}}
        defaults |= {"pupils": {"speaker": False}, "expenses": {"state": "open"}, "lessons": {}, "marks": {}}
        writable = {name: it for name, it in body.items() if name not in ("id", "state", "archived", "courses")}
        new = (old or defaults[table] | {"id": next(self._ids), "table": table, "owner": self._user}) | writable
        others = [it for it in self._of(new.get("course_id"), table) if it["id"] != new["id"]]
        refusal = getattr(self, f"_check_{table}")(new, others)
        if not refusal or (old and "refusal_is_saved" in self.faults):
            self.things[new["id"]] = new
        return refusal or Reply(200 if old else 201, new)

    def _check_teachers(self, teacher, others):
        spelt = str if "names_heed_case" in self.faults else str.lower
        rivals = [it for it in others if it["owner"] == self._user or "names_are_global" in self.faults]
        teacher["archived"] &= "update_restores" not in self.faults
        if "never_touched" not in self.faults or "updated_at" not in teacher:
            teacher["updated_at"] = datetime.now(UTC).isoformat(timespec="microseconds")
        return any(spelt(it["name"]) == spelt(teacher["name"]) for it in rivals) and refused("the name is taken")

    def _check_courses(self, course, _):
        length = timedelta(days=30 + ("ends_a_day_late" in self.faults))
        course["ends_on"] = str(date.fromisoformat(course["starts_on"]) + length)

    def _check_pupils(self, pupil, others):
        if len(others) >= self.things[pupil["course_id"]]["seats"] + ("one_seat_more" in self.faults):
            return refused("full")
        for other in others * (pupil["speaker"] and "two_speakers" not in self.faults):
            other["speaker"] = False
        return None

    def _check_lessons(self, lesson, others):
        for name in ("start", "end"):
            moment = datetime.fromisoformat(lesson[name])
            lesson[name] = (
                moment.replace(tzinfo=UTC) if "drops_the_offset" in self.faults else moment.astimezone(UTC)
            ).isoformat()
        gap = " " * ("refuses_the_next_lesson" in self.faults)
        return any(lesson["start"] < it["end"] + gap and it["start"] < lesson["end"] for it in others) and refused(
            "busy"
        )

    def _check_marks(self, mark, others):
        """How far the course has got in its book."""
        earlier = others[:1] if "marks_go_back" in self.faults else others
        return any(it["page"] >= mark["page"] for it in earlier) and refused("it is further already")

    def _check_expenses(self, expense, others):
        course = self.things[expense["course_id"]]
        expense["gross"] = expense["amount"] * (100 + course["tax"] * ("no_tax" not in self.faults))
        spent = 0 if "forgets_earlier_expenses" in self.faults else sum(it["amount"] for it in others)
        return spent + expense["amount"] > course["budget"] and refused("too dear")

    def _teachers(self, query):
        asked, (wanted,) = {name: values[0] for name, values in query.items()}, query.get("archived", ["false"])
        rows = [it for it in self._of(None, "teachers") if it["owner"] == self._user]
        rows = [it for it in rows if str(it["archived"]).lower() == wanted or "lists_the_archived" in self.faults]
        text = asked.get("q", "") if "search_heeds_case" in self.faults else asked.get("q", "").lower()
        text = text.removesuffix("%" * ("search_takes_patterns" in self.faults))
        rows = [it for it in rows if text in it["name"].lower()]
        if "sort" in asked and "null_breaks_sort" in self.faults and any(it["age"] is None for it in rows):
            return Reply(500)
        return sorted(rows, key=lambda it: it["age"] or 0, reverse=asked["sort"] == "-age") if "sort" in asked else rows

    def _archive(self, teacher):
        teacher["archived"] = True

    def _staff(self, course, teacher_id):
        if course["state"] != "draft":
            return refused(f"the course is {course['state']}")
        if self.things[teacher_id]["archived"] and "staffs_the_archived" not in self.faults:
            return refused("the teacher has left")
        if course["language"] not in self.things[teacher_id]["languages"]:
            return Reply(422, {"message": f"the teacher does not speak {course['language']}"})
        course.update(state="staffed", teacher_id=teacher_id)
        self.things[teacher_id]["courses"] += 1
        return None

    def _pay(self, expense):
        state = self.things[expense["course_id"]]["state"]
        if expense["state"] == "paid" or not (
            state == "staffed" or (state == "draft" and "pays_in_a_draft" in self.faults)
        ):
            return refused(f"the course is {state}")
        return expense.update(state="paid")

    def _close(self, course):
        is_paid = any(it["state"] == "paid" for it in self._of(course["id"], "expenses"))
        is_wrong = course["state"] == "cancelled" and "closes_the_cancelled" in self.faults
        return (
            course.update(state="closed")
            if (is_paid and course["state"] == "staffed") or is_wrong
            else refused("not yet")
        )

    def _cancel(self, course):
        if course["state"] not in ("draft", "staffed"):
            return refused(f"the course is {course['state']}")
        self._release(course, "keeps_the_teacher")
        return course.update(state="cancelled")

    def _release(self, course, fault):
        if course["state"] == "staffed" and fault not in self.faults and course["teacher_id"] in self.things:
            self.things[course["teacher_id"]]["courses"] -= 1

    def _summary(self, course):
        counts_all = "sums_the_unpaid" in self.faults
        return {
            "paid": sum(
                it["amount"] for it in self._of(course["id"], "expenses") if it["state"] == "paid" or counts_all
            )
        }

    def _move(self, pupil, course_id):
        twins = [it for it in self._of(course_id, "pupils") if it["name"] == pupil["name"]]
        if pupil in twins or (twins and "moves_onto_a_twin" not in self.faults):
            return refused("there is one already")
        return pupil.update(course_id=course_id)

    def _delete(self, thing):
        if thing["table"] == "courses":
            self._release(thing, "deletion_keeps_the_teacher")
        self.things = {key: it for key, it in self.things.items() if thing["id"] not in (key, it.get("course_id"))}
        return Reply(204)
