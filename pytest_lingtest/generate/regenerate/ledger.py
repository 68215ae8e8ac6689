"""What a suite remembers of each generated case: its fingerprint as last generated, or that a person deleted it."""

from collections.abc import Collection

from pytest_lingtest.cases.format import Generated


class Ledger:
    """A case is deleted if it is absent from the files, and either has a fingerprint or is listed as deleted."""

    def __init__(self, record: Generated, present: Collection[str]) -> None:
        self.fingerprints = dict(record.cases)
        self._listed = {name for name in record.deleted if name not in present}
        self._absent = {name for name in record.cases if name not in present}
        self._missed: list[str] = []

    def is_deleted(self, case_id: str) -> bool:
        """Asked of each case that is generated and is not in the files."""
        if case_id in self._absent and case_id not in self._listed:
            self._missed.append(case_id)
        return case_id in self._absent or case_id in self._listed

    def replace(self, case_id: str, fingerprint: str) -> str | None:
        """Note what is generated now. Returns what was generated last time."""
        recorded = self.fingerprints.get(case_id)
        self.fingerprints[case_id] = fingerprint
        return recorded

    def forget(self, case_id: str) -> str | None:
        return self.fingerprints.pop(case_id, None)

    def list_deletions(self) -> list[str]:
        """Move the deletions that were noticed from the lock file to the case file. Returns their ids."""
        self._listed.update(self._missed)
        self.fingerprints = {name: it for name, it in self.fingerprints.items() if name not in self._absent}
        return list(dict.fromkeys(self._missed))

    @property
    def deleted(self) -> set[str]:
        return self._listed
