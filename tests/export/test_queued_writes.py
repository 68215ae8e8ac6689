from tests.support.calibrated import project  # noqa: F401
from tests.support.cli import lingtest
from tests.support.queued import Queued, operations
from tests.support.rest import NUMBER, obj
from tests.support.server import serve


def test_exported_tests_wait_and_judge_as_the_engine_does(project, run_exported, ruff):  # noqa: F811
    def api():
        return Queued(lambda method, _: method == "PATCH" and "the disk is full")

    project.generate(operations(obj(job_id=NUMBER)), "--kind", "all")
    by_the_engine, folder = project.run(api()), project.file.with_name("exported")
    assert lingtest("export", project.file, "-o", folder).code == 0
    plan = [(f"test_cases.py::test_{name.replace('__', '_')}", None) for name in by_the_engine]
    with serve(store := api()) as server:
        verdicts = run_exported(folder, plan, {"LINGTEST_BASE_URL": server.url})
    assert verdicts == list(by_the_engine.values())
    assert {"passed", "failed"} == set(by_the_engine.values())
    assert store.shelves == {}
    assert not ruff("format", "--check", folder)
