"""Remove what killed runs, and failed cleanups, left on a server."""

from dataclasses import replace

from pytest_lingtest.config.settings import Settings
from pytest_lingtest.run.resources import sweep as engine
from pytest_lingtest.workflows.run import open_target


def sweep(settings: Settings) -> engine.Swept:
    """With the setting `dry_run`, it only reads."""
    with open_target(replace(settings, dry_run=False)) as target:
        _ = target.address
        if not settings.dry_run:
            target.refuse_writes("a sweep")
        return engine.sweep(target, dry_run=settings.dry_run)
