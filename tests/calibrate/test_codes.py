"""Keys that the client picks, where a pattern leaves no room for ${unique}."""

import pytest

from tests.support.rest import NUMBER, TEXT, Store, collection, obj


def items(pattern, example):
    sku = TEXT | {"pattern": pattern, "examples": [example]}
    lines = collection("/lines", obj(name_=TEXT, sku_=sku), obj(id=NUMBER, name=TEXT))
    return collection("/items", obj(sku_=sku), obj(sku=TEXT), key="sku") | lines


@pytest.mark.parametrize(
    ("pattern", "example", "drawn"),
    [
        ("^[A-Z0-9-]{3,20}$", "BOLT-M8", "${upper:12}"),
        ("^[a-z]{2,9}$", "bolt", "${lower:8}"),
        ("^SKU-[A-Z0-9]{1,10}$", "SKU-1", "SKU-${upper:10}"),
    ],
)
def test_a_long_random_code_is_a_marker(project, pattern, example, drawn):
    project.generate(items(pattern, example))
    assert project.cases["post_items"]["let"] == {"sku": drawn}
    assert project.cases["post_lines"]["body"]["sku"] == "${item.sku}"
    api = Store({".* /lines.*": Store()}, key="sku")
    api.things = {f"/items/{example}": {"sku": example}}
    assert set(project.run(api).values()) == {"passed"}
    assert api.things == {f"/items/{example}": {"sku": example}}


def test_a_short_code_may_be_someone_elses(project):
    project.generate(items("^[A-Z]{2,7}$", "BOLT"))
    assert "may overwrite" in project.cases["post_items"]["skip"]


def test_a_number_named_like_a_collection_is_a_count(project):
    thing = obj(id=NUMBER, name=TEXT)
    sets = collection("/sets", obj(name_=TEXT), thing) | {
        "POST /sets/{id}/start": {"responses": {"200": {"description": ""}}}
    }
    project.generate(sets | collection("/routines", obj(name_=TEXT, sets_=NUMBER), thing))
    case = project.cases["post_routines"]
    assert ("skip" in case, case["body"]["sets"]) == (False, 1)
