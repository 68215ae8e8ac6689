"""A spec's operations, and which of them a request belongs to. It shares no code with the product that it measures."""

import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from tests.benchmarks.servers.proxy import Request

METHODS = {"get", "head", "post", "put", "patch", "delete", "options", "trace"}
PARAMETER = re.compile(r"\{[^{}]+\}")


def without_paths(spec: dict, patterns: Sequence[str]) -> dict:
    paths = {path: item for path, item in spec["paths"].items() if not any(fnmatchcase(path, p) for p in patterns)}
    return {**spec, "paths": paths}


class Operations:
    """An operation's name is "METHOD /path/{template}"."""

    def __init__(self, spec: dict, base_path: str) -> None:
        self._patterns = {
            f"{method.upper()} {path}": _pattern(f"{method.upper()} {base_path}{path}")
            for path in sorted(spec["paths"], key=_literal_lengths, reverse=True)
            for method in METHODS.intersection(spec["paths"][path])
        }
        self.names = sorted(self._patterns)

    def match(self, method: str, target: str) -> str | None:
        request = f"{method} {target.partition('?')[0]}"
        return next((name for name, pattern in self._patterns.items() if pattern.fullmatch(request)), None)

    def that_answered(self, status_class: int, requests: Iterable[Request]) -> list[str]:
        """The operations with a response in a class of statuses: 2 for 2xx."""
        names = {self.match(r.method, r.target) for r in requests if r.status // 100 == status_class}
        return sorted(names - {None})


def _pattern(template: str) -> re.Pattern[str]:
    return re.compile("[^/]+".join(re.escape(literal) for literal in PARAMETER.split(template)))


def _literal_lengths(path: str) -> list[int]:
    """The longer literal wins, from the left: /users/me before /users/{id}.{format} before /users/{id}."""
    return [len(PARAMETER.sub("", segment)) for segment in path.split("/")]
