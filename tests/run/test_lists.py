"""List operators, pages, and groups of resources."""

import pytest

from tests.support.engine import checks, play, play_one, statuses, step
from tests.support.server import Reply

TASK = step("POST /tasks", capture={"id": "$.id"}, cleanup=step("DELETE /tasks/${this.id}"))
ALL = [{"jsonpath": "$[*]", "items_equal": [0, 1, 2]}]


@pytest.mark.parametrize(
    ("items", "operator", "words"),
    [
        ([1, 2.0], {"items_equal": [1, 2]}, None),
        ([2, 1, 3], {"items_equal": [1, 2, 3]}, "out of order: item 0 is 2, not 1; item 1 is 1, not 2"),
        ([1, 4, 1], {"same_items": [1, 2]}, "missing 2; extra 1, 4"),
        ([True], {"same_items": [1]}, "missing 1; extra true"),
        ([], {"same_items": [1]}, "missing 1"),
        ([{"a": 1, "b": 2}, 1], {"same_items": [1, {"b": 2, "a": 1}]}, None),
        ([1, 1, 2], {"sorted": "asc"}, None),
        ([3, 1, 2], {"sorted": "desc"}, "out of order: 1 (item 1) comes before 2"),
        (["9.5", "10.00"], {"sorted": "asc"}, None),
        (["2030-01-01T09:00:00Z", "2030-01-01T09:00:00.5Z"], {"sorted": "asc"}, None),
        ([1, None], {"sorted": "asc"}, "of type null and number"),
        ([], {"sorted": "asc", "distinct": True, "count": 0, "not_contains": 1}, None),
        ([1, 2, 1, 1], {"distinct": True}, "repeated 1"),
        ([1, 2], {"count": 3}, "expected 3 items, got 2"),
        ([1, 2], {"not_contains": 2}, "no 2 among"),
        ([1, 2], {"one_of": [2, 1]}, None),
        ([1, 3], {"one_of": [2, 1]}, "got 3"),
    ],
)
def test_a_failure_says_which_items_are_at_fault(server, items, operator, words):
    server.routes["*"] = {"items": [{"n": item} for item in items]}
    result = play_one(server.url, step("GET /", assertions=[{"jsonpath": "$.items[*].n", **operator}]))
    assert result.status == ("failed" if words else "passed")
    assert words is None or words in result.failures[0].message


NOTHING = [{"sorted": "asc"}, {"distinct": True}, {"not_contains": 1}, {"count": 0}, {"same_items": []}]
BODY = {"items": [{"n": 1}], "object": {}, "null": None, "number": 3}


@pytest.mark.parametrize(
    "path",
    ["$.itmes", "$.itmes[*].n", "$.items[*].typo", "$.items[*]['a','b']", "$..typo", "$.object[*].n", "$[?@.n == 5]"],
)
def test_a_path_that_finds_no_list_is_not_taken_for_an_empty_one(server, path):
    server.routes["*"] = BODY
    result = play_one(server.url, step("GET /", assertions=[{"jsonpath": path, **operator} for operator in NOTHING]))
    assert checks(result) == [f"assertion[{index}]" for index in range(len(NOTHING))]


@pytest.mark.parametrize("path", ["$.items[?@.n == 5]", "$.items[?@.n == 5].n", "$..[?@.n == 5]", "$.null[*].n"])
def test_a_list_may_have_no_such_item(server, path):
    server.routes["*"] = BODY
    result = play_one(server.url, step("GET /", assertions=[{"jsonpath": path, **operator} for operator in NOTHING]))
    assert result.status == "passed"


@pytest.mark.parametrize("operator", [{"count": 1}, {"items_equal": [3]}])
def test_one_value_is_no_list(server, operator):
    server.routes["*"] = BODY
    result = play_one(server.url, step("GET /", assertions=[{"jsonpath": "$.number", **operator}]))
    assert "expected a list, got 3" in result.failures[0].message


@pytest.mark.parametrize("path", ["$", "$[*]"])
@pytest.mark.parametrize(
    ("items", "operator", "status"),
    [
        ([1, 2, 3], {"contains": [3, 1]}, "passed"),
        ([1, 2, 3], {"contains": [3, 4]}, "failed"),
        ([1, 2, 3], {"contains": []}, "failed"),
        ([1, 2, 3], {"not_contains": [4, 5]}, "passed"),
        ([1, 2, 3], {"not_contains": [4, 2]}, "failed"),
        ([[1, 2], [3]], {"contains": [1, 2]}, "passed"),
        ([[1, 2], [3]], {"not_contains": [1, 3]}, "passed"),
        ([[1, 2], None], {"not_contains": [1, 3]}, "passed"),
        ([1, "a", [3], None], {"contains": ["a", 1]}, "passed"),
        ([1, "a", [3], None], {"contains": [3]}, "passed"),
        ([1, "a", [3], None], {"contains": ["a", 2]}, "failed"),
        ([1, "a", [3], None], {"not_contains": ["a", 2]}, "failed"),
        ([1, "a", [3], None], {"not_contains": ["b", 2]}, "passed"),
    ],
)
def test_an_array_names_several_items_unless_the_items_are_arrays(server, path, items, operator, status):
    server.routes["*"] = Reply(200, items)
    assert play_one(server.url, step("GET /", assertions=[{"jsonpath": path, **operator}])).status == status


def paged(server, link=lambda number: f"?page={number}", last=2):
    def page(seen):
        number = int(seen.query.get("page", [0])[0])
        following = link(number + 1) if number < last else None
        headers = {"Link": f'</first>; rel="first", <{following}>; rel="next"'} if following else {}
        return Reply(200, {"items": [number], "next": following}, headers)

    server.routes["*"] = page


@pytest.mark.parametrize(
    ("link", "pages"),
    [
        ("?page={n}", {"next": "$.next"}),
        ("{url}/v1/list?page={n}", {"next": "$.next"}),
        ("/v1/list?page={n}", {"next": "header:Link"}),
        ("{n}", {"next": "$.next", "into": "/query/page"}),
    ],
)
def test_assertions_see_the_items_of_all_pages(server, link, pages):
    paged(server, lambda number: link.format(n=number, url=server.url))
    case = step("GET /list", headers={"X-A": "1"}, pages=pages | {"items": "$.items"}, assertions=ALL)
    assert play_one(f"{server.url}/v1", case).status == "passed"
    assert server.lines == ["GET /v1/list", "GET /v1/list?page=1", "GET /v1/list?page=2"]
    assert {seen.headers["X-A"] for seen in server.seen} == {"1"}


PAGE = {"properties": {"items": {}, "after": {}, "links": {"properties": {"forward": {}}}}}


@pytest.mark.parametrize(
    ("source", "schema", "words"),
    [
        ("$.aftre", PAGE, 'Did you mean "after"?'),
        ("$.links.forwrad", {"allOf": [PAGE]}, 'Did you mean "forward"?'),
        ("$.cursor", {"anyOf": [PAGE, {"properties": {"end": {}}}]}, "It has items, after, links"),
        ("$.after", PAGE, None),
        ("$.next", PAGE, None),
        ("$.end", {"anyOf": [PAGE, {"properties": {"end": {}}}]}, None),
        ("$.aftre", {"type": "object"}, None),
        ("$.aftre", PAGE | {"additionalProperties": {"type": ["string", "null"]}}, None),
    ],
)
def test_a_next_that_neither_the_page_nor_the_spec_has_is_an_error(server, source, schema, words):
    paged(server)
    responses = {"200": {"description": "", "content": {"application/json": {"schema": schema}}}}
    case = step("GET /list", pages={"next": source, "items": "$.items"})
    result = play_one(server.url, case, spec={"paths": {"/list": {"get": {"responses": responses}}}})
    assert result.status == ("error" if words else "passed")
    assert words is None or words in result.error


def test_pages_that_loop_are_a_failure(server):
    paged(server, lambda _: "?page=1")
    result = play_one(server.url, step("GET /list", pages={"next": "$.next", "items": "$.items"}))
    assert (checks(result), len(server.seen)) == (["pages"], 2)
    assert "pages.next: page 2 leads back to page 2" in result.failures[0].message


@pytest.mark.parametrize("link", ["/v2/list", "/v1x", "../admin", "{elsewhere}/v1/list"])
def test_a_link_that_leaves_the_base_url_is_not_followed(server, dead_url, link):
    paged(server, lambda _: link.format(elsewhere=dead_url))
    result = play_one(f"{server.url}/v1", step("GET /list", pages={"next": "$.next", "items": "$.items"}))
    assert (result.status, len(server.seen)) == ("error", 1)
    assert "leaves the base URL" in result.error


def test_a_list_past_the_bound_is_an_error_and_not_a_shorter_list(server):
    paged(server, last=50)
    result = play_one(server.url, step("GET /list", pages={"next": "$.next", "items": "$.items", "max": 3}))
    assert (result.status, len(server.seen)) == ("error", 3)
    assert "pages.max: the list goes on after page 3" in result.error


def test_a_later_page_that_is_refused_fails_the_step(server):
    server.routes["*"] = lambda seen: Reply(500) if seen.query else {"items": [0], "next": "?page=1"}
    result = play_one(server.url, step("GET /list", pages={"next": "$.next", "items": "$.items"}))
    assert (result.status, checks(result)) == ("failed", ["server_error"])


def test_each_instance_of_a_group_has_its_own_values_and_is_removed(store):
    each = [{"body": {"rank": rank}} for rank in (1, 2)]
    resources = {"tasks": TASK | {"body": {"name": "${unique}"}, "each": each}, "more": TASK | {"count": 2}}
    case = step("PUT /tasks/${tasks.1.id}", body=["${tasks.*.id}", "${more.*.id}"])
    assert statuses(play(store.url, case, resources=resources)) == ["passed"]
    first, second, *_, put = (seen for seen in store.seen if seen.method != "DELETE")
    assert (first.json["rank"], second.json["rank"], put.path, put.json) == (1, 2, "/tasks/2", [[1, 2], [3, 4]])
    assert (first.json["name"] != second.json["name"], store.things) == (True, {})


def test_when_one_instance_cannot_be_made_it_is_named_and_the_others_are_removed(store):
    each = [{}, {"method": "GET", "expected_status": 418, "cleanup": None}]
    result = play_one(store.url, step("PUT /", needs=["tasks"]), resources={"tasks": TASK | {"each": each}})
    assert (result.status, store.things) == ("error", {})
    assert "instance 1: GET /tasks" in result.error
