"""Chunks in SQLite, on disk or in memory."""

import json
import re
import sqlite3
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, closing
from dataclasses import astuple, dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal

from pytest_lingtest.ai.documents.reading import CJK
from pytest_lingtest.errors import InputError, MissingExtraError
from pytest_lingtest.text.names import split_humps

_FEATURE = "Search with embedding_model"
Kind = Literal["operation", "note", "diagnosis"]

_APPLICATION_ID = 0x4C494E47  # "LING"
_VERSION = 1
_TABLES = f"""
CREATE TABLE passages (id INTEGER PRIMARY KEY, kind, file, line, title, text, vector);
CREATE VIRTUAL TABLE words USING fts5(title, text, tokenize = 'porter unicode61');
CREATE TABLE embedding (model);
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {_VERSION};
"""
_IN_SCOPE = "(? OR kind != 'operation') AND file NOT IN (SELECT value FROM json_each(?))"
_REMEDY = "Choose another index_file, or delete this one and run `lingtest index` again."
_TITLE_WEIGHT = 4
_MAX_TERMS = 200
_CANDIDATES = 50
_RRF_K = 60  # the usual constant of reciprocal rank fusion
_MAX_DISTANCE = 0.8  # beyond this cosine distance, texts have nothing to do with each other
_TERM = re.compile(rf"([{CJK}]+)|[^\W_{CJK}]+")
_STOP_WORDS = frozenset(
    re.findall(
        r"\w+",
        """a an and any are as at be by can do does for from has have how i if in into is it its me must my of on or
        our shall should so that the their them then there these they this to was we what when which will with you
        your""",
    )
)


def connect_with_vectors(location: str) -> Any:
    """Through apsw, since some Pythons' sqlite3 cannot load extensions."""
    try:
        import apsw
        import sqlite_vec
    except ImportError:
        raise MissingExtraError.of("rag", _FEATURE) from None
    connection = apsw.Connection(location)
    connection.enable_load_extension(True)
    connection.load_extension(sqlite_vec.loadable_path())
    return connection


def embed(model: str, texts: Sequence[str]) -> list[bytes]:
    """Each text's vector, as sqlite-vec takes it."""
    return [vector.astype("float32").tobytes() for vector in _load(model).embed(texts, batch_size=16)]


@cache
def _load(model: str) -> Any:
    try:
        from fastembed import TextEmbedding
        from fastembed.common.model_description import ModelSource, PoolingType
    except ImportError:
        raise MissingExtraError.of("rag", _FEATURE) from None
    if model.lower() not in {known["model"].lower() for known in TextEmbedding.list_supported_models()}:
        # fastembed only reports `dim`; the vectors have the size that the model gives them.
        TextEmbedding.add_custom_model(model, PoolingType.MEAN, True, ModelSource(hf=model), dim=0)
    try:
        return TextEmbedding(model, specific_model_path=model if Path(model).is_dir() else None)
    except Exception as error:  # the hub, the tokenizer and onnxruntime share no root
        remedy = "Name a Hugging Face repository, or a folder, that holds onnx/model.onnx and its tokenizer."
        raise InputError(f"the embedding model {model} cannot be loaded: {error}", remedy=remedy) from None


@dataclass(frozen=True)
class Chunk:
    kind: Kind
    file: str
    line: int | None
    title: str
    text: str


class Index(AbstractContextManager["Index"]):
    """Once a file has been given an embedding model, it keeps it."""

    def __init__(self, path: Path | None = None, embedding_model: str | None = None) -> None:
        self._path = path
        stored = _prepare(path) if path else None
        self.embedding_model = embedding_model or stored
        location = str(path or ":memory:")
        self._db: Any = connect_with_vectors(location) if self.embedding_model else sqlite3.connect(location)
        if path is None:
            for statement in _TABLES.split(";"):
                self._db.execute(statement)
        self._vectors_fit = stored == self.embedding_model

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._db.close()
        if type(error).__module__ in ("sqlite3", "apsw"):
            raise InputError(f"the index cannot be used: {error}", where=self._path, remedy=_REMEDY) from None

    def files(self) -> list[str]:
        return [file for (file,) in self._db.execute("SELECT DISTINCT file FROM passages")]

    def replace(self, files: Iterable[str], chunks: Iterable[Chunk]) -> None:
        """Put the chunks in place of all that these files gave before, in one transaction."""
        with self._db:
            for file in files:
                self._db.execute("DELETE FROM words WHERE rowid IN (SELECT id FROM passages WHERE file = ?)", (file,))
                self._db.execute("DELETE FROM passages WHERE file = ?", (file,))
            for chunk in chunks:
                self._db.execute("INSERT INTO passages VALUES (NULL, ?, ?, ?, ?, ?, NULL)", astuple(chunk))
                searchable = " ".join(terms(chunk.title)), " ".join(terms(chunk.text))
                insert = "INSERT INTO words (rowid, title, text) VALUES (last_insert_rowid(), ?, ?)"
                self._db.execute(insert, searchable)
            if self.embedding_model:
                self._embed(self.embedding_model)

    def _embed(self, model: str) -> None:
        query = "SELECT id, title, text FROM passages WHERE vector IS NULL OR ?"
        rows = list(self._db.execute(query, (not self._vectors_fit,)))
        vectors = embed(model, [f"{title}\n{text}" for _, title, text in rows])
        for row, vector in zip(rows, vectors, strict=True):
            self._db.execute("UPDATE passages SET vector = ? WHERE id = ?", (vector, row[0]))
        self._db.execute("DELETE FROM embedding")
        self._db.execute("INSERT INTO embedding VALUES (?)", (model,))
        self._vectors_fit = True

    def search(self, query: str, limit: int, *, operations: bool = True, without: Iterable[str] = ()) -> list[Chunk]:
        """The best chunks first, from any file but those in `without`."""
        scope = (operations, json.dumps(list(without)))
        scores: Counter[int] = Counter()
        for ranking in (self._full_text_search(query, scope), self._vector_search(query, scope)):
            scores.update({row: 1 / (_RRF_K + rank) for rank, (row,) in enumerate(ranking)})
        select = "SELECT kind, file, line, title, text FROM passages WHERE id = ?"
        return [Chunk(*self._db.execute(select, (row,)).fetchall()[0]) for row, _ in scores.most_common(limit)]

    def _full_text_search(self, query: str, scope: tuple[bool, str]) -> list[tuple[int]]:
        wanted = " OR ".join(f'"{term}"' for term in list(dict.fromkeys(terms(query)))[:_MAX_TERMS])
        select = f"""SELECT id FROM words JOIN passages ON id = words.rowid WHERE words MATCH ? AND {_IN_SCOPE}
                     ORDER BY bm25(words, {_TITLE_WEIGHT}, 1), id LIMIT {_CANDIDATES}"""
        return list(self._db.execute(select, (wanted, *scope))) if wanted else []

    def _vector_search(self, query: str, scope: tuple[bool, str]) -> list[tuple[int]]:
        if not (self.embedding_model and self._vectors_fit):
            return []
        select = f"""SELECT id FROM (SELECT id, vec_distance_cosine(vector, ?) AS distance FROM passages
                     WHERE {_IN_SCOPE}) WHERE distance < {_MAX_DISTANCE} ORDER BY distance, id LIMIT {_CANDIDATES}"""
        return list(self._db.execute(select, (embed(self.embedding_model, [query])[0], *scope)))


def _prepare(path: Path) -> str | None:
    """Make the file, or check that it is an index that we can read. Gives its embedding model."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path)) as db:
            if not db.execute("SELECT 1 FROM sqlite_master").fetchone():
                db.executescript(f"BEGIN; {_TABLES} COMMIT;")
            if db.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
                raise InputError("this database is not a lingtest index", where=path, remedy=_REMEDY)
            if db.execute("PRAGMA user_version").fetchone()[0] > _VERSION:
                raise InputError("the index is of a later version", where=path, remedy="Upgrade pytest-lingtest.")
            return next((model for (model,) in db.execute("SELECT model FROM embedding").fetchall()), None)
    except (sqlite3.Error, OSError) as error:
        raise InputError(f"cannot be used as an index: {error}", where=path, remedy=_REMEDY) from None


def terms(text: str) -> list[str]:
    """Words, with identifiers split. Chinese has no spaces, so it is indexed as character bigrams."""
    found: list[str] = []
    for term in _TERM.finditer(split_humps(text, " ").lower()):
        if run := term[1]:
            found += [run[at : at + 2] for at in range(max(len(run) - 1, 1))]
        elif term[0] not in _STOP_WORDS:
            found.append(term[0])
    return found
