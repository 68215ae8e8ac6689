"""Generate a spec's cases in memory and run them."""

from pytest_lingtest.artifacts.report import RunReport
from pytest_lingtest.cases.suite import suite_of
from pytest_lingtest.run.target import Target
from pytest_lingtest.spec.api import Spec
from pytest_lingtest.spec.templates import variables
from pytest_lingtest.workflows.generate import build_cases
from pytest_lingtest.workflows.run import SpecCache, run


def run_spec(spec: Spec, target: Target) -> tuple[RunReport, set[str]]:
    """One happy case for each operation, as `generate` would write it. A read-only run finds its keys by listing.

    Also returns the ids of cases that got 404 for a key that was neither created nor listed. That is no fault.
    """
    settings = target.settings
    suite, specs = suite_of(build_cases(spec, settings, reads_only=settings.read_only)), SpecCache(settings)
    specs.add(suite, spec)
    report = run([suite], settings, target=target, specs=specs)
    unbound = {case.id for case in suite.cases if case.path.count("${") < len(variables(case.operation or ""))}
    not_found = {it.case_id for it in report.results if (it.status, it.actual_status) == ("failed", 404)}
    return report, unbound & not_found
