"""Add files to the local index that planning and diagnosis search."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pytest_lingtest.ai.documents.reading import SUFFIXES
from pytest_lingtest.ai.documents.splitting import chunks_of
from pytest_lingtest.ai.knowledge import Knowledge, index_path
from pytest_lingtest.ai.masking import Masker
from pytest_lingtest.ai.operations import operation_chunk
from pytest_lingtest.ai.retrieval import Chunk, Index
from pytest_lingtest.artifacts.proposals import Citation, Diagnosis
from pytest_lingtest.cases.recognition import is_case_file
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import InputError
from pytest_lingtest.run.secrets import redactor_for
from pytest_lingtest.spec.sources import display_name, is_url
from pytest_lingtest.text.files import read_text, relative_path
from pytest_lingtest.text.jsontext import parse_json
from pytest_lingtest.text.store import read_artifact
from pytest_lingtest.workflows.discovery import is_spec
from pytest_lingtest.workflows.hooks import open_spec
from pytest_lingtest.workflows.planned import open_document

_CHUNK_TOKENS = 160
_SKIPPED_FOLDERS = frozenset({"node_modules", "site-packages", "__pycache__"})


@dataclass(frozen=True)
class IndexOutcome:
    path: Path
    files: int
    chunks: int
    warnings: Sequence[str]


def index(sources: Iterable[str | Path], settings: Settings) -> IndexOutcome:
    """A file that is named must be readable; one that is found in a folder is skipped with a warning."""
    path, masker = index_path(settings), Masker(redactor_for(settings), settings.mask)
    found: dict[str, list[Chunk]] = {}
    warnings = []
    for source, named in _files(sources):
        name = display_name(source) if isinstance(source, str) else relative_path(source, path.parent)
        try:
            found[name] = list(_chunks(source, name, settings, masker))
        except InputError as error:
            if named:
                raise
            warnings.append(f"{error} It was left out.")
    if not any(found.values()):
        raise InputError("nothing here can be indexed", remedy="Name specs, diagnoses, or documents such as Markdown.")
    with Index(path, settings.embedding_model) as store:
        gone = [name for name in store.files() if not is_url(name) and not (path.parent / name).exists()]
        store.replace([*found, *gone], (chunk for chunks in found.values() for chunk in chunks))
    return IndexOutcome(path, sum(map(bool, found.values())), sum(map(len, found.values())), warnings)


def search(query: str, settings: Settings) -> list[Citation]:
    return Knowledge(replace(settings, index_file=index_path(settings))).search(query)


def _files(sources: Iterable[str | Path]) -> Iterator[tuple[str | Path, bool]]:
    for source in sources:
        if is_url(str(source)):
            yield str(source), True
        elif not (folder := Path(source)).is_dir():
            yield folder, True
        else:
            for path in sorted(folder.rglob("*")):
                parts = path.relative_to(folder).parts
                skipped = any(part.startswith((".", "~$")) or part in _SKIPPED_FOLDERS for part in parts)
                if path.suffix.lower() in SUFFIXES and path.is_file() and not skipped:
                    yield path, False


def _chunks(source: str | Path, name: str, settings: Settings, masker: Masker) -> Iterator[Chunk]:
    """Masked, since the index is a file too."""
    if isinstance(source, str) or is_spec(source, settings):
        spec = open_spec(source, settings)
        chunks = [operation_chunk(operation, spec, name) for operation in spec.operations]
    elif (artifact := _artifact_kind(source, settings)) == "diagnosis":
        chunks = list(_diagnoses(read_artifact(source, Diagnosis, settings), name))
    elif artifact:
        return  # cases, reports and unreviewed proposals are not indexed
    else:
        parts = chunks_of(open_document(source, settings).masked(masker.mask), _CHUNK_TOKENS)
        chunks = [Chunk("note", name, part.line, part.title, part.text) for part in parts]
    yield from (replace(each, title=masker.mask(each.title), text=masker.mask(each.text)) for each in chunks)


def _artifact_kind(path: Path, settings: Settings) -> str | None:
    if path.suffix.lower() != ".json":
        return None
    text = read_text(path, settings)
    data = parse_json(text, path, settings)
    kind = isinstance(data, dict) and "schema_version" in data and data.get("artifact")
    return str(kind) if kind else "cases" if is_case_file(text) else None


def _diagnoses(diagnosis: Diagnosis, name: str) -> Iterator[Chunk]:
    for first, *_ in diagnosis.causes.values():
        if first.status != "rejected" and first.failure_type != "unknown":
            trust = "approved" if first.status == "approved" else "unreviewed"
            text = "\n".join([first.diagnosis, *first.evidence, *first.suggestions])
            title = f"Earlier diagnosis of {first.case_id} ({trust}): {first.failure_type}"
            yield Chunk("diagnosis", name, None, title, text)
