"""A small spec with its generated cases, and the ways in which people and calibration change either."""

import copy
import json

from pytest_lingtest.cases.editor import SuiteEditor
from pytest_lingtest.cases.lock import named_entries
from pytest_lingtest.cases.suite import load_suites
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.generate.regenerate import Layout, update_derived_cases
from pytest_lingtest.model import ApiModel
from pytest_lingtest.spec.load import load_spec
from pytest_lingtest.workflows.generate import generate
from tests.support.cli import lingtest

ID = {"name": "id", "in": "path", "required": True, "schema": {"type": "integer"}}
USER = {"type": "object", "required": ["name"], "properties": {"id": {"type": "integer"}, "name": {"type": "string"}}}


def operation(name, tag, status="200", **keys):
    response = {"description": "", "content": {"application/json": {"schema": USER}}}
    return {"operationId": name, "tags": [tag], "responses": {status: response}, **keys}


SPEC = {
    "openapi": "3.1.0",
    "info": {"title": "t", "version": "1"},
    "paths": {
        "/users": {
            "post": operation(
                "create_user", "users", "201", requestBody={"content": {"application/json": {"schema": USER}}}
            )
        },
        "/users/{id}": {
            "parameters": [ID],
            "get": operation("get_user", "users"),
            "delete": operation("delete_user", "users"),
        },
        "/status": {"get": operation("get_status", "System Status")},
    },
}


def _written(data, case_id):
    """The list in a case file's JSON that holds a case or a variant, and that item."""
    for case in data["cases"]:
        if case["id"] == case_id:
            return data["cases"], case
        for variant in case.get("variants", ()):
            if f"{case['id']}__{variant['id']}" == case_id:
                return case["variants"], variant
    raise KeyError(case_id)


class Project:
    def __init__(self, folder, output="cases.json"):
        self.folder, self.output, self.spec = folder, folder / output, copy.deepcopy(SPEC)

    def save_spec(self):
        (self.folder / "spec.json").write_text(json.dumps(self.spec))
        return self.folder / "spec.json"

    def generate(self, *flags):
        return lingtest("generate", self.save_spec(), "-o", self.output, *flags)

    def is_settled(self):
        return not generate(self.save_spec(), self.output, Settings(), check=True).changed

    def cases(self):
        return {case.id: case for suite in load_suites([self.output]) for case in suite.cases}

    def is_edited(self, case_id):
        (suite,) = (suite for suite in load_suites([self.output]) if suite.line_of(case_id))
        name = f"case {case_id}"
        return suite.lock.is_edited(name, dict(named_entries(suite.file))[name])

    def names(self):
        return {path.name for path in self.output.glob("*.json")}

    def bytes(self):
        return {path.relative_to(self.folder): path.read_bytes() for path in self.folder.rglob("*.json*")}

    def edit(self, change, path=None):
        path = path or self.output
        data = json.loads(path.read_text("utf-8"))
        change(data)
        path.write_text(json.dumps(data, indent=4))

    def edit_case(self, case_id, **keys):
        self.edit(lambda data: _written(data, case_id)[1].update(keys))

    def delete_case(self, case_id):
        self.edit(lambda data: list.remove(*_written(data, case_id)))

    def set_status(self, path, method, status):
        responses = self.spec["paths"][path][method]["responses"]
        responses[status] = responses.popitem()[1]

    def calibrate(self, case_id, resources=None, **keys):
        editor = SuiteEditor()
        suite = editor.open_generated(Layout.of(self.output).main_file)
        for file in suite.files:
            if case_id in file.cases:
                file.put_cases([file.cases[case_id].changed(**keys).signed("calibrate", confirmed=True)])
            if file.content.generated and resources:
                file.put_resources(resources(file.resources["user"]))
        update_derived_cases(suite, ApiModel(load_spec(self.save_spec()), Settings()), Settings())
        editor.save()
