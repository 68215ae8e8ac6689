"""A project whose own tests are observed: a spec, a small app, and the report of a run."""

from importlib import import_module

from tests.support.project import USER, Project

# As in tests.support.project: pytester would forget these after each run.
for _name in ("plugin.observing", "observe.evidence", "report.causes", "spec.yamltext"):
    import_module(f"pytest_lingtest.{_name}")
for _name in ("httpx2", "requests", "flask.testing", "fastapi.testclient", "anyio._backends._asyncio"):
    import_module(_name)

# User 2 breaks the spec.
APP = """
from flask import Flask, abort, redirect, request

app = Flask(__name__)

@app.get("/users/<int:id>")
def user(id):
    return {1: {"id": 1}, 2: {"id": "2"}, 3: ({}, 503)}.get(id) or abort(404)

@app.get("/me")
def me():
    return redirect("/users/2")

@app.post("/users")
def create():
    return {"id": request.json["password"], "sent": request.headers.get("X-Door"), "access_token": "tok-8f3k2j"}

@app.get("/debug/<name>")
def debug(name):
    return {}
"""


def spec(**keys):
    user = {"200": {"description": "", "content": {"application/json": {"schema": USER}}}}
    moved = {"302": {"description": "", "headers": {"Location": {"required": True, "schema": {"type": "string"}}}}}
    paths = {
        "/users/{id}": {"get": {"responses": user}},
        "/me": {"get": {"responses": moved}},
        "/users": {"post": {"responses": user}},
    }
    return {"openapi": "3.1.0", "info": {"title": "Users", "version": "1"}, "paths": paths, **keys}


class ObservedProject(Project):
    def __init__(self, pytester, monkeypatch):
        super().__init__(pytester, monkeypatch)
        self.write("openapi.json", spec())
        self.write("web.py", APP)
        pytester.syspathinsert()

    def tests(self, source):
        self.pytester.makepyfile(test_own=source)

    def observe(self, *arguments, apart=False):
        run = self.pytester.runpytest_subprocess if apart else self.pytest
        return run("--lingtest-observe=openapi.json", "--lingtest-report=report.json", *arguments)

    def observed(self):
        return {test["case_id"]: test for test in self.read("report.json")["observed"]}

    def calls(self):
        """By test, such as ["GET /me 302"]."""
        tests = self.observed().items()
        return {name: [f"{call['operation']} {call['status']}" for call in test["calls"]] for name, test in tests}

    def breaches(self):
        """The faults of each test that has any."""
        tests = self.observed().items()
        return {name: [each["fault"] for each in test["failures"]] for name, test in tests if test["failures"]}
