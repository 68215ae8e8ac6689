"""Generate a spec's cases in memory and run them."""

from pytest_lingtest.artifacts.report import RunReport
from pytest_lingtest.artifacts.suite import suite_of
from pytest_lingtest.run.target import Target
from pytest_lingtest.spec.api import Spec
from pytest_lingtest.workflows.generate import build_cases
from pytest_lingtest.workflows.run import SpecCache, run


def run_spec(spec: Spec, target: Target) -> RunReport:
    """One happy case an operation, as `generate` would write it. A read-only run finds its keys by listing."""
    settings = target.settings
    suite, specs = suite_of(build_cases(spec, settings, reads_only=settings.read_only)), SpecCache(settings)
    specs.add(suite, spec)
    return run([suite], settings, target=target, specs=specs)
