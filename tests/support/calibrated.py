import json
from contextlib import ExitStack

import pytest

from tests.support.cli import lingtest
from tests.support.rest import document
from tests.support.server import serve


class Project:
    """Generated cases in a folder, and commands that start a server for each call."""

    def __init__(self, folder, stack):
        self.file, self.spec, self._stack = folder / "cases.json", folder / "spec.json", stack
        self.server = None

    def generate(self, operations, *flags, **more):
        self.spec.write_text(json.dumps(document(operations, **more)))
        done = lingtest("generate", self.spec, "-o", self.file, *flags)
        assert done.code == 0, done.text

    def calibrate(self, api, *flags):
        self.server = self._stack.enter_context(serve(api))
        return lingtest("calibrate", self.file, "--base-url", self.server.url, *flags)

    def calibrate_again(self, *flags):
        """On the same server. Gives the requests too."""
        self.server.seen.clear()
        return lingtest("calibrate", self.file, "--base-url", self.server.url, *flags), self.server.lines

    def snapshot(self, api):
        return lingtest("snapshot", self.file, "--base-url", self._stack.enter_context(serve(api)).url)

    def run(self, api, *flags):
        """The status of each case."""
        report = self.file.with_name("report.json")
        lingtest("run", self.file, "--base-url", self._stack.enter_context(serve(api)).url, "-o", report, *flags)
        return {result["case_id"]: result["status"] for result in json.loads(report.read_text())["results"]}

    @property
    def content(self):
        return json.loads(self.file.read_text())

    @property
    def cases(self):
        return {case["id"]: case for case in self.content["cases"]}


def red(project, api, *flags):
    return {name for name, status in project.run(api, *flags).items() if status in ("failed", "error")}


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with ExitStack() as stack:
        yield Project(tmp_path, stack)
