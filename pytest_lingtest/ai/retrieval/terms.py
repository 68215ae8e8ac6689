"""Text as the words that full-text search should see."""

import re

from pytest_lingtest.ai.documents.reading import CJK
from pytest_lingtest.text.names import split_humps

_TERM = re.compile(rf"([{CJK}]+)|[^\W_{CJK}]+")
_STOP_WORDS = frozenset(
    re.findall(
        r"\w+",
        """a an and any are as at be by can do does for from has have how i if in into is it its me must my of on or
        our shall should so that the their them then there these they this to was we what when which will with you
        your""",
    )
)


def terms(text: str) -> list[str]:
    """Words, with identifiers split. Chinese has no spaces, so it is indexed as character bigrams."""
    found: list[str] = []
    for term in _TERM.finditer(split_humps(text, " ").lower()):
        if run := term[1]:
            found += [run[at : at + 2] for at in range(max(len(run) - 1, 1))]
        elif term[0] not in _STOP_WORDS:
            found.append(term[0])
    return found
