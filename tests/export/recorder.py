"""Runs exported tests by a plan, with pytest-lingtest out of reach, and writes their verdicts over the plan."""

import json
import sys
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pytest


class Recorder:
    def __init__(self, plan):
        self.plan = plan
        self.verdicts = ["not run"] * len(plan)
        self.place = None

    def pytest_generate_tests(self, metafunc):
        name = f"{metafunc.definition.path.name}::{metafunc.definition.name}"
        places = [place for place, (node, _) in enumerate(self.plan) if node == name]
        metafunc.parametrize("planned", places, indirect=True)

    def pytest_collection_modifyitems(self, items):
        planned = [item for item in items if isinstance(item.callspec.params["planned"], int)]
        items[:] = sorted(planned, key=lambda item: item.callspec.params["planned"])

    @pytest.fixture(autouse=True)
    def planned(self, request):
        if url := self.plan[request.param][1]:
            build_opener(ProxyHandler({})).open(url).close()

    def pytest_runtest_protocol(self, item):
        self.place = item.callspec.params["planned"]

    def pytest_runtest_logreport(self, report):
        if report.failed:
            self.verdicts[self.place] = "failed" if report.when == "call" else "error"
        elif report.skipped or report.when == "call":
            self.verdicts[self.place] = "xfailed" if hasattr(report, "wasxfail") else report.outcome


if __name__ == "__main__":
    sys.modules["pytest_lingtest"] = sys.modules["jsonpath_rfc9535"] = sys.modules["pydantic"] = None
    record = Path(sys.argv[1])
    recorder = Recorder(json.loads(record.read_text()))
    code = pytest.main(sys.argv[2:], plugins=[recorder])
    record.write_text(json.dumps(recorder.verdicts))
    sys.exit(code)
