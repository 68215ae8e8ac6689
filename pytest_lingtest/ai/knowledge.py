"""What a team has indexed, as numbered notes for a prompt and as citations for a file."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from more_itertools import roundrobin

from pytest_lingtest.ai.provider import estimate_tokens
from pytest_lingtest.ai.retrieval import Chunk, Index
from pytest_lingtest.artifacts.proposals import Citation
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import InputError
from pytest_lingtest.text.access import access_policy
from pytest_lingtest.text.files import relative_path

_HITS_PER_QUERY = 3
_MAX_NOTES = 6


@dataclass(frozen=True)
class Notes:
    text: str = ""
    citations: Sequence[Citation] = ()

    def cited(self, numbers: Iterable[int]) -> list[Citation]:
        """A number that was not in the prompt cites nothing."""
        return [self.citations[number - 1] for number in dict.fromkeys(numbers) if 0 < number <= len(self.citations)]


def index_path(settings: Settings) -> Path:
    return settings.index_file or settings.root / ".lingtest" / "index.sqlite"


class Knowledge:
    """Empty where there is no index. Citations are relative to `folder`; the files in `without` are not searched."""

    def __init__(self, settings: Settings, folder: Path = Path(), without: Iterable[Path | None] = ()) -> None:
        self._path = index_path(settings)
        self._folder = folder
        self._without = {relative_path(path, self._path.parent) for path in without if path}
        self._exists = self._path.is_file()
        if self._exists:
            access_policy.get().before_read(self._path)
        elif settings.index_file:
            raise InputError("there is no index here", where=self._path, remedy="Make it with `lingtest index`.")

    def notes(self, queries: Iterable[str], tokens: int, *, with_operations: bool) -> Notes:
        """Indexed operations are of use only where the prompt has no spec of its own."""
        if not self._exists:
            return Notes()
        with Index(self._path) as index:
            chunks = merge_rankings(
                index.search(query, _HITS_PER_QUERY, operations=with_operations, without=self._without)
                for query in queries
            )
        entries: list[str] = []
        citations = []
        for chunk in chunks:
            entry = f"[{len(entries) + 1}] {chunk.title}\n{chunk.text}".strip()
            if len(entries) < _MAX_NOTES and estimate_tokens(entry) <= tokens:
                tokens -= estimate_tokens(entry)
                entries.append(entry)
                citations.append(self._citation(chunk))
        return Notes("\n".join(entries), citations)

    def search(self, query: str) -> list[Citation]:
        with Index(self._path) as index:
            return [self._citation(chunk) for chunk in index.search(query, _MAX_NOTES)]

    def _citation(self, chunk: Chunk) -> Citation:
        file = chunk.file if "://" in chunk.file else relative_path(self._path.parent / chunk.file, self._folder)
        return Citation(file=file, line=chunk.line, title=chunk.title)


def merge_rankings(rankings: Iterable[Sequence[Chunk]]) -> list[Chunk]:
    """Every query's best chunk, then every query's second, so that each has its share of a prompt."""
    return list(dict.fromkeys(roundrobin(*rankings)))


def all_citations(notes: Iterable[Notes]) -> list[Citation]:
    return list({citation.digest(): citation for each in notes for citation in each.citations}.values())
