"""Values at the limits of the spec, which must be accepted."""

from collections.abc import Iterator
from itertools import islice

from pytest_lingtest.cases.format import TestCase
from pytest_lingtest.generate.oracles.base_case import BaseCase, label
from pytest_lingtest.generate.oracles.limits import Limit, limits
from pytest_lingtest.text.record import ABSENT

_MOST = 4


def boundary_cases(base: BaseCase) -> Iterator[TestCase]:
    for limit in islice((limit for limit in limits(base) if _proves_something(base, limit)), _MOST):
        place = limit.slot.place
        name = f"{'max' if limit.is_upper else 'min'} {label(place)}"
        yield base.variant("boundary", name, f"accepts {limit.phrase(limit.size)}", [(place, limit.inside)])


def _proves_something(base: BaseCase, limit: Limit) -> bool:
    slot = limit.slot
    if limit.inside is ABSENT or limit.inside == (slot.value if slot.is_sent else slot.schema.get("default")):
        return False
    # A happy case leaves out a field that has an example only when calibration found that it spoils the request.
    was_dropped = not slot.is_sent and bool(slot.schema.get("examples"))
    return not was_dropped and not base.breaks_the_spec([(slot.place, limit.inside)])
