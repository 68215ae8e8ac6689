"""Recall at 5 on GitHub's spec: python -m tests.benchmarks.ai_retrieval api.github.com.json [EMBEDDING_MODEL]"""

import json
import sys
import tempfile
from pathlib import Path

from pytest_lingtest.config.settings import Settings
from pytest_lingtest.workflows.index import index, search


def main(spec: str, embedding_model: str | None = None) -> None:
    queries = json.loads(Path(__file__).with_name("ai_queries.json").read_text("utf-8"))["queries"]
    with tempfile.TemporaryDirectory() as folder:
        settings = Settings(index_file=Path(folder) / "index.sqlite", embedding_model=embedding_model)
        indexed = index([spec], settings)
        missed = [
            query
            for query, operation in queries.items()
            if operation not in [found.title.partition(": ")[0] for found in search(query, settings)[:5]]
        ]
    print(*(f"missed: {query}" for query in missed), sep="\n")
    print(f"recall at 5: {len(queries) - len(missed)} of {len(queries)}, among {indexed.chunks} operations")


if __name__ == "__main__":
    if not 2 <= len(sys.argv) <= 3:
        raise SystemExit(__doc__)
    main(*sys.argv[1:])
