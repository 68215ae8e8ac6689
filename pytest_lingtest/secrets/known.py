"""The known secret values, kept so that searching a text costs the same however many there are."""

import threading
from collections.abc import Iterable, Iterator

from pytest_lingtest.secrets.encodings import occurrences, traces

# Up to this many, to search for each is faster than to look up every piece of a text.
_UNINDEXED = 32
_KEY_LENGTH = 8


class KnownSecrets:
    """Each secret with its label. It also knows those of its `parent`, which are not copied. Safe between threads."""

    def __init__(self, parent: "KnownSecrets | None" = None) -> None:
        self._parent = parent
        self._labels: dict[str, str] = {}
        self._unindexed: list[str] = []
        self._waiting: list[str] = []
        self._by_key: dict[str, list[str]] = {}
        self._key_lengths: set[int] = set()
        self._lock = threading.Lock()

    def add(self, secret: str, label: str) -> None:
        """The first label stays. Indexing waits for the next search, which a run that passes may never make."""
        if self.label_of(secret) is None:
            with self._lock:
                self._labels.setdefault(secret, label)
                (self._unindexed if len(self._unindexed) < _UNINDEXED else self._waiting).append(secret)

    def label_of(self, secret: str) -> str | None:
        label = self._labels.get(secret)
        return self._parent.label_of(secret) if label is None and self._parent else label

    def labelled(self) -> dict[str, str]:
        return (self._parent.labelled() if self._parent else {}) | self._labels

    def find(self, text: str) -> Iterator[tuple[int, int, str]]:
        """The start, the end and the secret, wherever the text has one in any encoding."""
        if self._parent:
            yield from self._parent.find(text)
        for secret in self._candidates(text) if self._labels else ():
            if len(secret) <= len(text):
                yield from ((start, end, secret) for start, end in occurrences(secret, text))

    def _candidates(self, text: str) -> Iterable[str]:
        with self._lock:
            while self._waiting:
                self._index(self._waiting.pop())
            pieces = (text[at : at + size] for size in self._key_lengths for at in range(len(text) - size + 1))
            keys = dict.fromkeys(filter(self._by_key.__contains__, pieces))
            return dict.fromkeys([*self._unindexed, *(secret for key in keys for secret in self._by_key[key])])

    def _index(self, secret: str) -> None:
        for parts in traces(secret):
            key = self._rarest_key(parts)
            self._by_key.setdefault(key, []).append(secret)
            self._key_lengths.add(len(key))

    def _rarest_key(self, parts: Iterable[str]) -> str:
        """Tokens often share a start, such as "sk_live_". Under that key, every text with one would give all."""
        taken = []
        for part in sorted(parts, key=len, reverse=True):
            for start in range(max(len(part) - _KEY_LENGTH, 0), -1, -1):
                if (key := part[start : start + _KEY_LENGTH]) not in self._by_key:
                    return key
                taken.append(key)
        return min(taken, key=lambda key: len(self._by_key[key]), default="")
