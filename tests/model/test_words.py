import pytest

from pytest_lingtest.model import is_plural, traits, words


@pytest.mark.parametrize(
    ("plural", "singular"), [("menus", "menu"), ("skus", "sku"), ("shelves", "shelf"), ("campuses", "campus")]
)
def test_irregular_plurals(plural, singular):
    assert (words(plural), is_plural(plural), is_plural(singular)) == ((singular,), True, False)


@pytest.mark.parametrize("name", ["updated_at", "run_time", "days_open", "minutes_to_start", "day", "is_overdue"])
def test_a_name_that_may_follow_the_clock(name):
    assert traits.follows_the_clock(name)


@pytest.mark.parametrize("name", ["seats_left", "remaining", "rental_days", "timeSpentMinutes", "price_per_day"])
def test_a_name_that_does_not(name):
    assert not traits.follows_the_clock(name)
