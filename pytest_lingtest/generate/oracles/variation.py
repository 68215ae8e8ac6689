"""Which parts of an allowed request can be varied, so that the judge's verdict on it holds for the result too."""

from dataclasses import dataclass

from pytest_lingtest.cases import placeholders
from pytest_lingtest.generate.binding import BoundStep
from pytest_lingtest.model import Effect, Verdict, traits
from pytest_lingtest.request.data import Place, leaves
from pytest_lingtest.text.record import ABSENT


@dataclass(frozen=True)
class Variation:
    step: BoundStep
    verdict: Verdict
    has_cleanup: bool

    @property
    def only_reads(self) -> bool:
        return self.step.endpoint.effect == Effect.READS

    @property
    def creates(self) -> bool:
        """A PUT that creates can also overwrite, and so is varied as an update is."""
        return self.step.endpoint.creates and self.step.operation.method == "POST"

    @property
    def may_change_keys(self) -> bool:
        """A write with a constant among its path keys is safe only with the very keys that it has."""
        return self.only_reads or not self.step.constant_keys

    def may_change(self, place: Place) -> bool:
        """Whether the value at a place can be dropped or replaced without widening the write."""
        if self.only_reads or self.creates:
            return True
        if self.verdict.is_confined:
            return not self._would_escape_cleanup(place)
        # The query or the body picks the target. Only a PUT's or a PATCH's body says more than that.
        is_new_content = self.step.operation.method in ("PUT", "PATCH") and place[0] == "body"
        if not is_new_content:
            return False
        inside = [(place, None), *leaves(self.step.get(place), place)]
        return not any(traits.may_select_target(inner) or any(placeholders.find(value)) for inner, value in inside)

    def may_select(self, place: Place) -> bool:
        """Whether a value at this place could pick a write's target, and so must be one that nothing can have."""
        is_bound = place[0] == "path" or (len(place) > 1 and not self.step.request.is_constant(place))
        return not self.only_reads and (is_bound or traits.may_select_target(place))

    def _would_escape_cleanup(self, place: Place) -> bool:
        """A thing that is known by its name is lost to its cleanup by a rename that the case does not follow."""
        field, keys = (
            str(place[-1]),
            [it.name for it in placeholders.find(self.step.get(self.step.route.keys[-1].place))],
        )
        names = {"name", *map(traits.last_word, keys)}
        is_a_name = len(place) > 1 and (traits.renames(field) is not None or traits.last_word(field) in names)
        is_known_by_name = not any(map(traits.is_stable_key, keys[-1:]))
        is_followed = self.has_cleanup and self.step.get(place) is not ABSENT
        return self.step.operation.method != "DELETE" and is_known_by_name and is_a_name and not is_followed
