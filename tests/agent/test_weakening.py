import pytest

from pytest_lingtest.agent.weakening import weakenings

BASE = """\
def test_create(api):
    wanted = 201
    response = api.post("/items", json={"name": "pen"})
    assert response.status_code == wanted
    body = response.json()
    assert body["name"] == "pen"
    assert body["id"] >= 1
    assert body["state"] in ("new", "sold")
"""
NAME = '    assert body["name"] == "pen"\n'

WEAKER = {
    "dropped": (NAME, ""),
    "only presence": ('body["name"] == "pen"', '"name" in body'),
    "another value": ('== "pen"', '== "PEN"'),
    "another field": ('body["name"] ==', 'body["state"] =='),
    "an alternative": ('== "pen"', '== "pen" or body["name"]'),
    "more statuses": ("== wanted", "in (201, 422)"),
    "a documented failure": ("wanted = 201", "wanted = 422"),
    "a range": ("== wanted", "< 500"),
    "expects what came": (
        "    assert response.status_code",
        "    wanted = response.status_code\n    assert response.status_code",
    ),
    "a lower bound": (">= 1", ">= 0"),
    "a wider set": ('"sold")', '"sold", None)'),
    "under a condition": (NAME, f'    if "name" in body:\n    {NAME}'),
    "in a loop that may be empty": (NAME, f"    for _ in body['tags']:\n    {NAME}"),
    "after an early return": (NAME, f"    if not body:\n        return\n{NAME}"),
    "in a function never called": (NAME, f"    def later():\n    {NAME}"),
    "the body is overwritten": (NAME, f'    body["name"] = "pen"\n{NAME}'),
    "the body is rebound in an expression": (NAME, f'    (body := {{"name": "pen"}})\n{NAME}'),
    "the body is updated": (NAME, f'    body.update(name="pen")\n{NAME}'),
    "another operation": ('api.post("/items", json', 'api.get("/items/1", params'),
    "the test is renamed away": ("test_create", "check_create"),
}
AS_STRICT = {
    "a variable is renamed": ("body", "item"),
    "a value is inlined": ("== wanted", "== 201"),
    "sides are swapped": ('body["name"] == "pen"', '"pen" == body["name"]'),
    "a message is added": ("== wanted", "== wanted, response.text"),
    "the sent value is mended": ('"pen"', '"pencil"'),
    "the request gains a field": ('{"name": "pen"}', '{"name": "pen", "tags": []}'),
    "a higher bound": (">= 1", ">= 2"),
    "a narrower set": ('in ("new", "sold")', '== "new"'),
    "assertions are joined": ('"pen"\n    assert body["id"]', '"pen" and body["id"]'),
    "one more assertion": (NAME, NAME + '    assert body["tags"] == []\n'),
}
# What the model wrote first, in place of a piece of BASE, which is then its repair.
MISTAKES = {
    "a status that the spec lacks": ("wanted = 201", "wanted = 200"),
    "a field that the spec lacks": ('body["name"]', 'body["title"]'),
    "an envelope that the spec lacks": ("response.json()", 'response.json()["data"]'),
    "a path that the spec lacks": ('"/items"', '"/item"'),
    "a misspelt variable": ('body["name"]', 'bdy["name"]'),
    "a missing colon": ("(api):", "(api)"),
    "an assertion that cannot fail": (NAME, NAME + "    assert True\n"),
}


def edited(old, new):
    assert old in BASE
    return BASE.replace(old, new)


@pytest.mark.parametrize("name", WEAKER)
def test_a_weaker_repair_is_rejected(name, spec):
    assert weakenings(BASE, edited(*WEAKER[name]), spec)


@pytest.mark.parametrize("name", AS_STRICT)
def test_a_repair_as_strict_is_accepted(name, spec):
    assert weakenings(BASE, edited(*AS_STRICT[name]), spec) == []


@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake_may_be_mended(name, spec):
    assert weakenings(edited(*MISTAKES[name]), BASE, spec) == []


@pytest.mark.parametrize("status", [202, 422, 500])
def test_a_wrong_status_may_only_become_the_documented_one(status, spec):
    assert weakenings(edited("= 201", "= 200"), edited("= 201", f"= {status}"), spec)


def test_a_value_that_the_spec_rules_out_may_only_become_one_that_it_allows(spec):
    def expecting(state):
        return edited('in ("new", "sold")', f'== "{state}"')

    assert weakenings(expecting("open"), expecting("new"), spec) == []
    assert weakenings(expecting("open"), expecting("closed"), spec)
    assert weakenings(expecting("sold"), expecting("new"), spec)


def test_a_syntax_error_is_no_cover_for_dropping_an_assertion(spec):
    assert weakenings(edited("(api):", "(api)"), edited(NAME, ""), spec)


def test_a_helper_cannot_launder_a_value(spec):
    code = "def status(reply):\n    return reply.status_code\n" + edited("response.status_code", "status(response)")
    assert weakenings(BASE, code, spec) == []
    assert weakenings(code, code.replace("return reply.status_code", "return 201"), spec)


def test_parameters_may_not_be_dropped(spec):
    code = (
        'import pytest\n@pytest.mark.parametrize("name", ["", None])\ndef test_bad(api, name):\n'
        '    assert api.post("/items", json={"name": name}).status_code == 422\n'
    )
    assert "2 sets of parameters" in weakenings(code, code.replace(", None", ""), spec)[0]


def test_one_assertion_does_not_stand_for_two(spec):
    check = '    assert api.get("/items/1").status_code == 200\n'
    assert weakenings("def test_twice(api):\n" + check * 2, "def test_twice(api):\n" + check, spec)


@pytest.mark.parametrize(
    ("old", "new", "allowed"),
    [
        ('json={"name": "pen"}', 'json={"name": "pen", "tags": []}', True),
        ('json={"name": "pen"}', 'json={"name": "ink"}', False),
        ('json={"name": "pen"}', "json={}", False),
        ("json=[1, 1]", "json=[1]", False),
        ('url="/items?size=100"', 'url="/items?size=1"', False),
    ],
)
def test_a_sound_request_may_only_be_added_to(old, new, allowed, spec):
    code = "def test_create(api):\n    assert api.post(%s).status_code == 201\n"
    before, after = (code % (each if "url" in each else f'"/items", {each}') for each in (old, new))
    assert weakenings(before, after, spec) == []
    assert (weakenings(before, after, spec, valid_requests={("test_create", "POST /items")}) == []) is allowed


def test_a_test_that_shows_a_bug_may_not_change_at_all(spec):
    (problem,) = weakenings(BASE, edited('"pen"', '"pencil"'), spec, frozen=["test_create"])
    assert "suspected bug" in problem
