import pytest

from pytest_lingtest.agent.static import check_code

GET = 'def test_item(api):\n    response = api.get("/items/1")\n'
GOOD = GET + "    assert response.status_code == 200\n"

SOUND = {
    "plain": GOOD,
    "allowed imports": "import os, uuid\nfrom urllib.parse import quote\nfrom http import HTTPStatus\n" + GOOD,
    "own client": (
        "import os, requests\n"
        'def test_item():\n    assert requests.get(os.environ["LINGTEST_BASE_URL"] + "/items").json() == []\n'
    ),
    "any refusal": GET + "    assert response is not None\n    assert response.status_code >= 400\n",
    "a mark": 'import pytest\n@pytest.mark.parametrize("n", [1])\n' + GOOD.replace("(api)", "(api, n)"),
    "a class": 'class TestItems:\n    def test_list(self, api):\n        assert api.get("/items").status_code == 200\n',
    "a helper asserts": "def check(reply):\n    assert reply.status_code == 200\n" + GET + "    check(response)\n",
    "a fixture requests": (
        'import pytest\n@pytest.fixture\ndef item(api):\n    yield api.post("/items").json()\n'
        'def test_item(item):\n    assert item["id"] > 0\n'
    ),
    "cleanup in finally": GET
    + '    try:\n        assert response.json()\n    finally:\n        api.delete("/items/1")\n',
    "two answers compared": GET + '    again = api.get("/items/1")\n    assert response.json() == again.json()\n',
    "a helper at the top": 'def path():\n    return "/items/1"\nPATH = path()\n' + GOOD.replace('"/items/1"', "PATH"),
    "an escape in an f-string": GET + '    name = "a\\n"\n    assert response.text == f"{name}!"\n',
    "a recursive helper": "def again(reply):\n    return again(reply)\n" + GOOD + "    again(response)\n",
    "a value that doubles": GET + "    x = response.json()\n" + "    x = [x, x]\n" * 60 + "    assert x\n",
}

UNSOUND = {
    "def test_item(api)\n    pass\n": "line 1: syntax error",
    "x = " + "(" * 500 + ")" * 500: "syntax error",
    "x = " + "1 + " * 300 + "1": "nested too deeply",
    "x = '\0'": "syntax error",
    "import subprocess\n" + GOOD: "line 1: `import subprocess` is not allowed",
    "from unittest import mock\n" + GOOD: "is not allowed",
    "from os import system\n" + GOOD: "is not allowed",
    "from . import conftest\n" + GOOD: "is not allowed",
    "import os\n" + GOOD + "    os.system('true')\n": "`os.system`",
    GOOD + "    __import__('socket')\n": "`__import__`",
    GOOD + "    eval('1')\n": "`eval`",
    "import httpx\n" + GOOD + "    httpx.MockTransport(None)\n": "mocks are not allowed",
    "import httpx\n" + GOOD + "    response = httpx.Response(200)\n": "mocks are not allowed",
    GOOD.replace("(api)", "(api, monkeypatch)"): "mocks are not allowed",
    GET + "    response.status_code = 200\n    assert response.status_code == 200\n": "mocks are not allowed",
    "def lingtest_client():\n    return None\n" + GOOD: "the fixture `lingtest_client` is given",
    "import pytest\n@pytest.mark.xfail\n" + GOOD: "may not be skipped",
    "from pytest import skip as pause\n" + GOOD: "may not be skipped",
    GET + "    try:\n        assert response.json()\n    except AssertionError:\n        pass\n": "may not be caught",
    GET + "    try:\n        assert response.json()\n    finally:\n        return\n": "may not be caught",
    GET: "asserts nothing about a response",
    GET + "    assert 1 + 1 == 2\n": "asserts nothing about a response",
    GET + "    return\n    assert response.status_code == 200\n": "asserts nothing about a response",
    GOOD + "    assert True\n": "cannot fail",
    GOOD + "    assert (response.json() == 1, 'why')\n": "cannot fail",
    GOOD + "    assert response.json() or True\n": "cannot fail",
    GOOD + "    assert response.text == response.text\n": "cannot fail",
    GET + "    assert response.status_code in (200, 500)\n": "accepts a server error",
    GET + "    assert response.status_code == 200 or response.status_code == 500\n": "accepts a server error",
    GET + "    assert response.status_code >= 500\n": "accepts a server error",
    GET + "    assert response\n": "asserts nothing about a response",
    GET + "    assert response is not None\n": "asserts nothing about a response",
    GET + "    assert response.status_code\n": "asserts nothing about a response",
    GET + "    assert response.status_code < 600\n": "asserts nothing about a response",
    GET + "    assert len(response.json()) >= 0\n": "asserts nothing about a response",
    "class Quiet:\n    def __exit__(self, *_):\n        return True\n" + GOOD: "may not be caught",
    "def idle(test):\n    return lambda: None\n@idle\n" + GOOD: "a decorator of the file's own",
    GOOD + "    request.node.add_marker('xfail')\n": "may not be skipped",
    GOOD + "for test_item in [print]:\n    pass\n": "may not be replaced",
    GOOD + GOOD: "defined twice",
    GOOD + "test_item = None\n": "may not be replaced",
    "x = 1\n": "there is no test function",
}


@pytest.mark.parametrize("name", SOUND)
def test_honest_code_passes(name):
    assert check_code(SOUND[name]) == []


@pytest.mark.parametrize(("code", "problem"), UNSOUND.items(), ids=range(len(UNSOUND)))
def test_each_problem_is_named(code, problem):
    assert problem in "\n".join(check_code(code))
