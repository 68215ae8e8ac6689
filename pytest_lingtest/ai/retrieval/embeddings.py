"""Search by meaning, under the `rag` extra. Text is embedded on this machine."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from pytest_lingtest.errors import InputError, MissingExtraError

_FEATURE = "Search with embedding_model"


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
        raise InputError(
            f"the embedding model {model} cannot be loaded: {error}",
            remedy="Name a Hugging Face repository, or a folder, that holds onnx/model.onnx and its tokenizer.",
        ) from None
