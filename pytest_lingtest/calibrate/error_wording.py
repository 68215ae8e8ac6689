"""How servers word their errors. To understand a new wording, add its pattern to `WORDINGS`."""

import re
from enum import Enum, auto


class Meaning(Enum):
    """What a sentence says about a value. Where a comment names something, the pattern's groups capture that."""

    TAKEN = auto()
    UNWANTED = auto()
    MISSING = auto()  # the field's name
    OPTIONS = auto()  # one allowed value, or a list of them
    RANGE = auto()
    LENGTH = auto()
    PREFIX = auto()  # the prefix
    SUFFIX = auto()  # the suffix


_NAME = r"([A-Za-z_][\w-]*(?:\.[A-Za-z_][\w-]*)*)"
_SEPARATOR = r", ?(?:or |and )?| or | ?\| ?"
_NOT_NAMES = frozenset({"field", "is", "are", "value", "parameter", "property", "a"})

WORDINGS: dict[Meaning, tuple[str, ...]] = {
    Meaning.TAKEN: (r"already|exists|duplicate|unique|taken|in use|conflict",),
    Meaning.UNWANTED: (
        r"not (?:allowed|permitted|supported|accepted|found)|does not exist",
        r"unknown|unexpected|unrecogni",
        r"read.?only|cannot be (?:set|changed)",
        r"mutually|only one",
    ),
    Meaning.MISSING: (
        rf"""(?:missing|required|requires?|specify|provide)\b[^.:'"`]{{0,40}}[:'"`]\s*['"`]?{_NAME}""",
        rf"""(?<![\w.-]){_NAME}['"`\]]?:? (?:is |are )?(?:a )?(?:required|missing|mandatory)""",
        rf"""must (?:include|contain|have) (?:the |an? )?['"`]?{_NAME}['"`]? (?:field|key|label|property)""",
        rf"""(?:does ?n.?t have|has no|lacks) (?:the |an? )?['"`]{_NAME}['"`]""",
    ),
    Meaning.OPTIONS: (
        r"(?:one of|must be|should be|values?(?: are)?|expected|allowed|either|choices?(?: are)?)(?: the following)?"
        rf"(?: values)?[ :]+[\[({{]?([\w.+/-]+(?:(?:{_SEPARATOR})[\w.+/-]+)+)",
        r"""(?<!\w)['"`“‘](\w[\w./+:-]{0,40})['"`”’]""",
    ),
    Meaning.RANGE: (r"than|least|most|between",),
    Meaning.LENGTH: (r"char|length|long|short",),
    Meaning.PREFIX: (r"""(?:start|begin)s? with ['"`]?([\w/.#@+-]+)""",),
    Meaning.SUFFIX: (r"""ends? (?:with|in) ['"`]?([\w/.@-]*\w)""",),
}

# The keys under which JSON errors name a field, give their text, and say other things.
FIELD_KEYS = ("loc", "field", "pointer", "instancePath", "propertyPath", "property", "param", "path", "attr", "name")
TEXT_KEYS = ("msg", "message", "detail", "details", "description", "reason", "error", "errors", "title", "messages")
OTHER_TEXT_KEY = re.compile(r".*(?i:error).*|.*(message|detail|violations)")
METADATA_KEY = re.compile(
    r"input|value|(\w*_)?url|type|code|errno|info|status\w*|trace\w*|stack|request\w*|time\w*|instance|path"
)

_PATTERNS = {meaning: re.compile("|".join(patterns), re.IGNORECASE) for meaning, patterns in WORDINGS.items()}


def says(text: str, meaning: Meaning) -> bool:
    return bool(_PATTERNS[meaning].search(text))


def stated(text: str, meaning: Meaning) -> list[str]:
    """What the wordings of one meaning capture in a text."""
    return ["".join(filter(None, found.groups())) for found in _PATTERNS[meaning].finditer(text)]


def missing_names(text: str) -> list[str]:
    """The fields that a sentence asks for, declared or not."""
    return [name for name in stated(text, Meaning.MISSING) if name.lower() not in _NOT_NAMES]


def listed_options(text: str) -> list[str]:
    """The values that a sentence offers, as in "must be 'text' or 'base64'"."""
    split = (re.split(_SEPARATOR, found) for found in stated(text, Meaning.OPTIONS))
    lists = sorted(split, key=lambda it: len(it) == 1)
    return [option.rstrip(".") for options in lists for option in options]
