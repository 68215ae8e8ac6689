import pytest

from pytest_lingtest.run import journal


@pytest.fixture(autouse=True)
def _no_journal_in_the_repository(request, tmp_path_factory, monkeypatch):
    """Loopback ports are reused, so one test's leftovers would be reported to another."""
    usual, repository = journal.journal_folder, request.config.rootpath

    def folder(settings):
        found = usual(settings)
        return tmp_path_factory.mktemp("journal") if found.is_relative_to(repository) else found

    monkeypatch.setattr(journal, "journal_folder", folder)
