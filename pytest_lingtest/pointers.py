"""JSON pointers (RFC 6901)."""


def pointer(*tokens: object) -> str:
    return "".join("/" + str(token).replace("~", "~0").replace("/", "~1") for token in tokens)


def tokens_of(text: str) -> list[str]:
    """The keys that a pointer names. The first slash may be missing, as it is in some specs."""
    written = text.removeprefix("/")
    return [token.replace("~1", "/").replace("~0", "~") for token in written.split("/")] if written else []
