"""An outage says nothing about a request, so calibration learns nothing from one."""

import itertools

import pytest

from tests.support.rest import NUMBER, TEXT, Store, collection, obj, op
from tests.support.server import Raw, Reply

OPERATIONS = {"GET /status": op()} | {
    key: it for name in "abc" for key, it in collection(f"/{name}{name}s", obj(name_=TEXT), obj(id=NUMBER)).items()
}


def failing(reply, numbers):
    store, count = Store(), itertools.count(1)
    return store, lambda seen: reply if next(count) in numbers else store(seen)


@pytest.mark.parametrize("status", [429, 503])
@pytest.mark.parametrize("start", range(1, 9))
def test_a_short_outage_is_waited_for(project, status, start):
    project.generate(OPERATIONS)
    store, api = failing(Reply(status), range(start, start + 4))
    done = project.calibrate(api, "--backoff", "0.001")
    assert (done.code, "13 worked as they were" in done.out, store.things) == (0, True, {}), done.text


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (Reply(401), "the credentials no longer work"),
        (Reply(403), "the credentials no longer work"),
        (Reply(429), "the server keeps answering 429"),
        (Reply(503), "the server keeps answering 503"),
        (Raw([]), "the server is down since POST /bbs"),
    ],
)
def test_one_that_lasts_stops_calibration_and_nothing_is_written(project, reply, words):
    project.generate(OPERATIONS)
    before, store = project.file.read_text(), Store()
    done = project.calibrate(
        lambda seen: reply if "POST /bbs" in project.server.lines else store(seen), "--backoff=0.001"
    )
    assert (done.code, words in done.out, project.file.read_text()) == (1, True, before), done.text


def test_one_operation_that_is_always_unavailable_is_no_outage(project):
    project.generate(OPERATIONS)
    done = project.calibrate(Store({"PATCH /bbs/.*": lambda _: Reply(503)}), "--backoff=0.001")
    assert ("12 worked as they were" in done.out, "Stopped" in done.out) == (True, False), done.text
