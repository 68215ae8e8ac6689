from tests.compatibility.surface import SNAPSHOT, surface


def test_the_public_surface_is_the_one_that_was_promised():
    promised, offered = set(SNAPSHOT.read_text("utf-8").splitlines()), set(surface())
    assert not sorted(promised - offered), "Users rely on these: see docs/reference/compatibility.md."
    assert not sorted(offered - promised), "To keep these for good, run: python -m tests.compatibility.surface"
