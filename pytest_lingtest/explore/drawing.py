"""Random mutations, drawn by Hypothesis, in addition to the tables of edge values."""

import contextlib
import tempfile
from collections.abc import Iterator
from itertools import count
from typing import Any

import hypothesis
from hypothesis import HealthCheck, Phase, Verbosity
from hypothesis import strategies as st
from hypothesis.configuration import set_hypothesis_home_dir

from pytest_lingtest.cases.placeholders import escape
from pytest_lingtest.explore.mutations import Mutation, Mutator
from pytest_lingtest.request.slots import Slot
from pytest_lingtest.text.record import ABSENT

_BATCH = 25
_SETTINGS = hypothesis.settings(
    database=None, deadline=None, derandomize=False, suppress_health_check=list(HealthCheck), verbosity=Verbosity.quiet
)

# With no dot and no slash, drawn text cannot spell a host or a path.
_TEXT = st.text("aZ09 -_,;:'\"%*?#&=+@|!^~()[]{}<>\t\n\x00\x7fé漢😀\u202e", max_size=40)
_INTEGERS = st.integers(-(2**70), 2**70)
_FLOATS = st.floats(allow_nan=False, allow_infinity=False)
_ANY = st.recursive(
    st.none() | st.booleans() | _FLOATS | _TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_TEXT, inner, max_size=3),
    max_leaves=5,
)
_BY_TYPE: dict[str | None, st.SearchStrategy[Any]] = {"integer": _INTEGERS, "number": _FLOATS, "string": _TEXT}


@contextlib.contextmanager
def leaving_no_folder() -> Iterator[None]:
    """Hypothesis would keep its caches in .hypothesis/, in the user's project."""
    with tempfile.TemporaryDirectory() as folder:
        set_hypothesis_home_dir(folder)
        try:
            yield
        finally:
            set_hypothesis_home_dir(None)


def drawn(mutator: Mutator, seed: int) -> Iterator[Mutation]:
    """Mutations of one to three edits, without end. Those of an operation depend on the seed alone."""
    if not mutator.slots:
        return
    edit = st.sampled_from(mutator.slots).flatmap(lambda slot: st.tuples(st.just(slot.place), _values(mutator, slot)))
    strategy = st.lists(edit, min_size=1, max_size=3, unique_by=lambda edit: edit[0][:2]).map(tuple)
    for batch in count():
        yield from _examples(strategy, f"{seed} {mutator.base.operation.key} {batch}")


def _values(mutator: Mutator, slot: Slot) -> st.SearchStrategy[Any]:
    known = st.sampled_from([*mutator.edge_values(slot).values()] or [ABSENT])
    if mutator.base.variation.may_select(slot.place) or slot.place[0] in ("header", "cookie"):
        return known
    return _BY_TYPE.get(slot.type, _ANY).map(escape) | known


def _examples(strategy: st.SearchStrategy[Mutation], seed: str) -> list[Mutation]:
    examples: list[Mutation] = []

    @hypothesis.seed(seed)
    @hypothesis.settings(_SETTINGS, max_examples=_BATCH, phases=[Phase.generate])
    @hypothesis.given(strategy)
    def collect(mutation: Mutation) -> None:
        examples.append(mutation)

    collect()
    return examples
