"""The steps by which what a write was sent is seen to come back."""

from collections.abc import Mapping, Sequence
from typing import Any

from pytest_lingtest.calibrate.behaviour.echoes import echo_of, sent_fields
from pytest_lingtest.calibrate.behaviour.known import Known, is_plain_update
from pytest_lingtest.calibrate.behaviour.probes import Json, Probe
from pytest_lingtest.calibrate.behaviour.steps import checked, later, succeeded
from pytest_lingtest.generate.oracles import BaseCase, label, reading_back
from pytest_lingtest.request.data import Place
from pytest_lingtest.run.response import Response
from pytest_lingtest.text.record import ABSENT


def reader_of(known: Known, base: BaseCase) -> tuple[Json | None, Any]:
    """The step that reads the thing, and the captures that this needs of the write."""
    if found := reading_back(base):
        return {key: it for key, it in found[1].items() if key != "expected_status"}, dict(found[2]) or ABSENT
    views = known.views(base.step) if not base.step.endpoint.creates and base.case.cleanup is None else []
    own = [view for view in views if base.step.target is None or f"${{{base.step.target}." in view["path"]]
    if is_plain_update(base) and known.is_own(base.step.target):
        own += known.list_reads(str(base.step.target))
    return next(iter(own), None), base.case.capture or ABSENT


def read_back(
    known: Known, base: BaseCase, writes: Sequence[tuple[Json | None, Mapping[Place, Any]]], read: Json | None
) -> list[Json]:
    """Each write with what its reply repeats, and after it the read with what that shows."""
    steps: list[Json] = []
    with known.prober.probe() as probe:
        for write, sent in writes:
            if write is None or not succeeded(outcome := probe.send(write, is_first=not steps)):
                break
            echo = echo_of(sent, outcome.response.json, probe)
            curl, location = probe.curl(), _location(read, outcome.response, probe) if read and not steps else []
            # Where in the cart a line stands depends on what else is there.
            shown = [it for it in echo.assertions() if not (write.get("exclusive") and "[" in it["jsonpath"])]
            steps.append(checked(later(write) if steps else write, [*shown, *location]))
            if read and succeeded(outcome := probe.send(read)):
                echo = echo_of(sent, outcome.response.json, probe)
                steps.append(checked(read, echo.assertions()))
            for place in (place for place in echo.lost if place in sent_fields(write.get("body"))):
                known.prober.suspect(base.case, f"{label(('body', *place))} does not come back as it was written", curl)
    return steps if len(steps) > 1 or any("assertions" in step for step in steps) else []


def _location(read: Json, reply: Response, probe: Probe) -> list[Json]:
    """What comes before the path differs from one deployment to the next."""
    location = reply.headers.get("location") if reply.status == 201 else None
    points_there = location is not None and location.endswith(probe.value(read["path"]))
    return [{"header": "Location", "contains": read["path"]}] * points_there
