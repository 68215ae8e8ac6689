import gc

import pytest

from pytest_lingtest.run import journal


def pytest_collection_finish():
    """Thousands of collected tests would be searched for garbage again and again, five times by each inner session."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(autouse=True)
def _no_journal_in_the_repository(request, tmp_path_factory, monkeypatch):
    """Loopback ports are reused, so one test's leftovers would be reported to another."""
    usual, repository = journal.journal_folder, request.config.rootpath

    def folder(settings):
        found = usual(settings)
        return tmp_path_factory.mktemp("journal") if found.is_relative_to(repository) else found

    monkeypatch.setattr(journal, "journal_folder", folder)
