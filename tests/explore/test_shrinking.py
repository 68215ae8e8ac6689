"""Why explore has a shrinker of its own. When this test fails, Hypothesis can take its place."""

import pytest
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st


def test_hypothesis_does_not_shrink_a_failing_example_that_it_is_given():
    tried = []

    @settings(database=None, phases=[Phase.explicit, Phase.shrink])
    @given(st.integers())
    @example(2**63)
    def offset_is_accepted(offset):
        tried.append(offset)
        if offset >= 2**31:
            raise OverflowError

    with pytest.raises(OverflowError):
        offset_is_accepted()
    assert tried == [2**63]
