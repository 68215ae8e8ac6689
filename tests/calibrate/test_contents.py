"""What is in a thing shows in its copy and its export, and is not there after a batch that was refused."""

import csv
import io
import shutil
from contextlib import ExitStack, chdir
from pathlib import Path

import pytest

from tests.support.calibrated import Project, red
from tests.support.lending import SETTINGS
from tests.support.rest import NUMBER, TEXT, Store, children, collection, listing, obj, op
from tests.support.server import Reply

DECK, CARD = obj(id=NUMBER, name=TEXT), obj(id=NUMBER, front=TEXT, back=TEXT, tags=listing(TEXT))


def operations():
    sides, cards = obj(front_=TEXT, back_=TEXT, tags=listing(TEXT)), "/decks/{deck_id}/cards"
    return {
        **collection("/decks", obj(name_=TEXT), DECK),
        **collection(cards, sides, CARD),
        f"GET {cards}": op(returns=listing(CARD)),
        f"POST {cards}/batch": op(obj(cards_=listing(sides) | {"minItems": 1}), status=201, operationId="batch"),
        "POST /decks/{deck_id}/clone": op(obj(name_=TEXT), DECK, 201, operationId="clone"),
        "GET /decks/{deck_id}/export": op(response={"content": {"text/csv": {"schema": TEXT}}}, operationId="export"),
        "GET /tags": op(returns=listing(TEXT), operationId="tags"),
    }


class Decks(Store):
    def __init__(self, fault=None):
        rules = {".* /decks/.*": self._guard, "POST /decks": self._create, "POST .*/batch": self._batch}
        super().__init__(rules | {"POST .*/clone": self._clone, "GET .*/export": self._export, "GET /tags": self._tags})
        self.fault, self._owners = fault, {}

    def _is_theirs(self, seen, path):
        return self._owners.get("/".join(path.split("/")[:3])) == seen.headers["Authorization"]

    def _guard(self, seen):
        is_there = "/".join(seen.path.split("/")[:3]) in self.things
        return None if is_there and self._is_theirs(seen, seen.path) else Reply(404)

    def _add(self, path, fields):
        thing = fields | {"id": next(self._ids)}
        self.things[f"{path}/{thing['id']}"] = thing
        return thing

    def _create(self, seen):
        deck = self._add("/decks", seen.json)
        self._owners[f"/decks/{deck['id']}"] = seen.headers["Authorization"]
        return Reply(201, deck)

    def _batch(self, seen):
        cards = seen.json["cards"]
        is_refused = len({it["front"] for it in cards}) < len(cards)
        for card in cards[: self.fault == "saves_the_first"] if is_refused else cards:
            self._add(seen.path.removesuffix("/batch"), card)
        return Reply(409 if is_refused else 201)

    def _clone(self, seen):
        reply = self._create(seen)
        for card in children(self, seen.path.replace("clone", "cards")):
            swapped = {"front": card["back"], "back": card["front"]} if self.fault == "swaps_sides" else {}
            self._add(f"/decks/{reply.body['id']}/cards", card | swapped)
        return reply

    def _export(self, seen):
        rows = [[it["front"], it["back"]] for it in children(self, seen.path.replace("export", "cards"))]
        csv.writer(text := io.StringIO()).writerows(rows)
        unquoted = "\n".join(map(",".join, rows))
        return Reply(200, unquoted if self.fault == "no_quotes" else text.getvalue(), {"Content-Type": "text/csv"})

    def _tags(self, seen):
        shown = (it for at, it in self.things.items() if self._is_theirs(seen, at) or self.fault == "all_tags")
        return [tag for it in shown for tag in it.get("tags") or ()]


@pytest.fixture(scope="module")
def calibrated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("decks")
    with chdir(folder), ExitStack() as stack:
        Path("lingtest.toml").write_text(SETTINGS)
        project = Project(folder, stack)
        project.generate(operations(), "--kind", "happy,lifecycle,isolation", numbers=("id", "deck_id"))
        done = project.calibrate(Decks())
        assert (done.code, "not fully tried" in done.out) == (0, False), done.text
    return folder


@pytest.mark.parametrize(
    ("fault", "cases"),
    [
        (None, set()),
        ("saves_the_first", {"batch__atomic"}),
        ("swaps_sides", {"clone__copied"}),
        ("no_quotes", {"export__exported"}),
        ("all_tags", {"tags__other_user"}),
    ],
)
def test_a_regression_turns_its_case_red(calibrated, project, tmp_path, fault, cases):
    shutil.copytree(calibrated, tmp_path, dirs_exist_ok=True)
    assert red(project, Decks(fault)) == cases
