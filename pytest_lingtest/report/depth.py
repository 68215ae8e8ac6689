"""How deeply a run checked the operations that it reached: their result, fields and filters, or only their status."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pytest_lingtest.artifacts.report import ASPECTS, Aspect, Call

ADVICE = "Add assertions, or run what you have not: `lingtest generate --kind all`, `calibrate` and `snapshot`."
HOLLOW = "Only status and schema are checked"

Verified = Mapping[Aspect, bool]
"""The aspects that an operation has, and whether any case verified each."""


def verified_by(calls: Sequence[Call]) -> Verified | None:
    """Of one operation. None if it was not reached, or if the report does not say for every call that reached it."""
    successes = [call.verified for call in calls if call.status < 400]
    known = [aspects for aspects in successes if aspects is not None]
    if not known or len(known) < len(successes):
        return None
    found = {aspect for aspects in known for aspect in aspects}
    if "filters" in found:
        found.discard("result")  # a search by POST, which its other cases took for a write
    return {aspect: any(aspects.get(aspect) for aspects in known) for aspect in ASPECTS if aspect in found}


def is_hollow(verified: Verified | None) -> bool:
    return verified is not None and not any(verified.values())


@dataclass(frozen=True, eq=False, repr=False)
class Depth:
    """`operations` has those of which the report can tell."""

    operations: Mapping[str, Verified]

    @property
    def hollow(self) -> list[str]:
        return [operation for operation, verified in self.operations.items() if is_hollow(verified)]

    def __str__(self) -> str:
        found = {aspect: [it[aspect] for it in self.operations.values() if aspect in it] for aspect in ASPECTS}
        totals = ", ".join(f"{aspect} {sum(each):,} of {len(each):,}" for aspect, each in found.items() if each)
        return f"{totals or 'nothing'}; {len(self.hollow):,} of {len(self.operations):,} reached operations hollow"
