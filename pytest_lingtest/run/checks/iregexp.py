"""The patterns of JSONPath's match() and search(), which are I-Regexp (RFC 9485), in Python's syntax.

Exported tests get a copy of this module, so it uses only the standard library.
"""

import re
import sys
import unicodedata
from functools import cache, lru_cache
from itertools import groupby

_CATEGORY = r"\\([pP])\{(L[lmotu]?|M[cen]?|N[dlo]?|P[c-fios]?|Z[lps]?|S[ckmo]?|C[cfno]?)\}"
_TOKEN = re.compile(rf"{_CATEGORY}|\\.|\[\^?\]?(?:\[:\w+:\]|\\.|[^\]\\])*\]|\.", re.DOTALL)
_IN_CLASS = re.compile(rf"{_CATEGORY}|\\.|\[:\w+:\]|[\[&|~]", re.DOTALL)
_DOT_MATCHES_ALL = re.compile(r"\(\?[a-z]*s")


@lru_cache(maxsize=256)
def python_pattern(pattern: str) -> str:
    r"""What I-Regexp lacks, such as `\d`, is left as it is."""

    def translated(found: re.Match[str]) -> str:
        token = found[0]
        if token == "." and not _DOT_MATCHES_ALL.match(pattern):
            return r"[^\n\r]"
        if token.startswith("["):
            return "[" + _IN_CLASS.sub(_class_member, token[1:])
        return f"[{_class_member(found)}]" if found[1] else token

    return _TOKEN.sub(translated, pattern)


def _class_member(found: re.Match[str]) -> str:
    if found[1]:
        return _ranges(found[2], negated=found[1] == "P")
    # Python warns that these may become set operators.
    return re.escape(found[0]) if len(found[0]) == 1 else found[0]


@cache
def _runs() -> list[tuple[str, int]]:
    categories = map(unicodedata.category, map(chr, range(sys.maxunicode + 1)))
    return [(name, len(list(run))) for name, run in groupby(categories)]


@cache
def _ranges(category: str, *, negated: bool) -> str:
    r"""The characters of a Unicode category, since `re` has no `\p`."""
    ranges, start = [], 0
    for is_member, runs in groupby(_runs(), lambda run: run[0].startswith(category)):
        end = start + sum(length for _, length in runs)
        if is_member != negated:
            ranges.append(rf"\U{start:08x}-\U{end - 1:08x}")
        start = end
    return "".join(ranges)
