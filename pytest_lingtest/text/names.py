"""Names as APIs write them: camelCase, snake_case or kebab-case."""

import re

# The second alternative splits "HTTPServer", and leaves a plural such as "IDs" whole.
_WORD_BOUNDARY = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_SEPARATORS = re.compile(r"[\W_]+")


def split_humps(name: str, separator: str = "_") -> str:
    return _WORD_BOUNDARY.sub(separator, name)


def snake_case(name: str) -> str:
    return _SEPARATORS.sub("_", split_humps(name)).strip("_").lower()
