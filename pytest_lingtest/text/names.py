"""Names as APIs write them: camelCase, snake_case or kebab-case."""

import re

# The second half parts "HTTPServer", and leaves a plural such as "IDs" whole.
_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_GAP = re.compile(r"[\W_]+")


def split_humps(name: str, separator: str = "_") -> str:
    return _HUMP.sub(separator, name)


def snake_case(name: str) -> str:
    return _GAP.sub("_", split_humps(name)).strip("_").lower()
