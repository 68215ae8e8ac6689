"""Hypothesis's two jobs: drawing trials that no table foresees, and shrinking one that found a fault."""

import contextlib
import tempfile
from collections.abc import Callable, Iterator
from itertools import count
from random import Random
from typing import Any

import hypothesis
from hypothesis import HealthCheck, Phase, Verbosity
from hypothesis import strategies as st
from hypothesis.configuration import set_hypothesis_home_dir
from hypothesis.errors import HypothesisException

from pytest_lingtest.cases.placeholders import escape
from pytest_lingtest.explore.trials import Trial, Trials
from pytest_lingtest.generate.infer.slots import Slot
from pytest_lingtest.generate.oracles.subject import Edit
from pytest_lingtest.text.record import ABSENT

_BATCH = 25
_SETTINGS = hypothesis.settings(
    database=None,
    deadline=None,
    derandomize=False,
    suppress_health_check=list(HealthCheck),
    verbosity=Verbosity.quiet,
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


def drawn(trials: Trials, seed: int) -> Iterator[Trial]:
    """Trials of one to three edits, without end. An operation's trials depend on the seed alone."""
    if not trials.slots:
        return
    edit = st.sampled_from(trials.slots).flatmap(lambda slot: st.tuples(st.just(slot.place), _values(trials, slot)))
    strategy = st.lists(edit, min_size=1, max_size=3, unique_by=lambda edit: edit[0][:2]).map(tuple)
    for batch in count():
        yield from _examples(strategy, f"{seed} {trials.subject.operation.key} {batch}")


def _values(trials: Trials, slot: Slot) -> st.SearchStrategy[Any]:
    known = st.sampled_from([*trials.oddities(slot).values()] or [ABSENT])
    if trials.subject.reach.points(slot.place) or slot.place[0] in ("header", "cookie"):
        return known
    return _BY_TYPE.get(slot.type, _ANY).map(escape) | known


def _examples(strategy: st.SearchStrategy[Trial], seed: str) -> list[Trial]:
    examples: list[Trial] = []

    @hypothesis.seed(seed)
    @hypothesis.settings(_SETTINGS, max_examples=_BATCH, phases=[Phase.generate])
    @hypothesis.given(strategy)
    def collect(trial: Trial) -> None:
        examples.append(trial)

    collect()
    return examples


def shrunk(trials: Trials, trial: Trial, still_fails: Callable[[Trial], bool]) -> Trial:
    """The simplest trial found that `still_fails`: fewer edits, smaller numbers, shorter texts."""
    ladders = [_ladder(trials, edit) for edit in trial]
    verdicts = {repr(trial): True, repr(()): False}
    has_started = False

    def build(rungs: tuple[int, ...]) -> Trial:
        return tuple(edit for ladder, rung in zip(ladders, rungs, strict=True) for edit in ladder[:rung][-1:])

    def fails(candidate: Trial) -> bool:
        # Nothing is sent until Hypothesis has drawn the trial that is known to fail, which most draws are.
        nonlocal has_started
        has_started = has_started or repr(candidate) == repr(trial)
        if has_started and repr(candidate) not in verdicts:
            verdicts[repr(candidate)] = still_fails(candidate)
        return has_started and verdicts[repr(candidate)]

    if trials.base or sum(map(len, ladders)) == 1:
        return trial
    strategy = st.tuples(*(st.integers(0, 255) for _ in ladders)).map(build)
    settings = hypothesis.settings(_SETTINGS, max_examples=500, phases=[Phase.generate, Phase.shrink])
    try:
        return hypothesis.find(strategy, fails, settings=settings, random=Random(0))
    except HypothesisException:
        return trial


def _ladder(trials: Trials, edit: Edit) -> list[Edit]:
    """Ever less simple versions of an edit, up to itself. A simpler key could be that of something real."""
    place, value = edit
    simpler = [] if trials.subject.reach.points(place) or place[0] not in ("query", "body") else _simpler(value)
    return [*((place, each) for each in simpler if each != value), edit]


def _simpler(value: Any) -> list[Any]:
    if type(value) is int:
        sign = -1 if value < 0 else 1
        return [sign * size for size in (0, 1, 2**8, 2**16, 2**31, 2**32, 2**63) if size < abs(value)]
    if isinstance(value, str) and "$" not in value:
        lengths = (length for length in (0, 8, 64, 256, 1024) if length < len(value))
        return sorted([*dict.fromkeys(value), *(value[:length] for length in lengths)][-14:], key=len)
    if isinstance(value, list):
        return [[], *([item] for item in value if len(value) > 1)]
    if isinstance(value, dict):
        return [{}, *({key: item} for key, item in value.items() if len(value) > 1)]
    return []
