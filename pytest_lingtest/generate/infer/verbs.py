"""What the words in a route say that an operation does."""

from pytest_lingtest.generate.infer.routes import Shape, literals
from pytest_lingtest.generate.infer.words import ends_in, is_plural, words
from pytest_lingtest.spec.model import Operation

QUERY_WORDS = frozenset(
    {"filter", "search", "query", "count", "list", "find", "paginate", "validate", "check", "preview", "lookup", "get"}
)
UPDATE_WORDS = frozenset({"update", "edit", "modify", "replace", "change", "set", "patch"})
DESTROY_WORDS = frozenset(
    {
        *("delete", "remove", "purge", "reset", "clear", "flush", "wipe", "destroy", "drop", "truncate", "erase"),
        *("prune", "cleanup", "shutdown", "restart", "reboot", "terminate", "kill", "uninstall", "restore"),
        *("logout", "signout", "logoff", "revoke", "rotate", "regenerate", "deactivate", "invalidate"),
    }
)
BULK_WORDS = frozenset({"bulk", "batch", "all", "many", "mass"})
ALTER_WORDS = UPDATE_WORDS | {"cancel", "pause", "stop", "mark", "archive", "disable", "close", "move"}
SELF_WORDS = frozenset({"me", "my", "self", "user", "account", "profile"})
LOGIN_WORDS = frozenset({"login", "signin", "logon", "token", "accesstoken", "auth", "authenticate", "session"})


def is_search(operation: Operation, shape: Shape) -> bool:
    """Whether a POST only reads. POST /lists makes a list, and POST /delete_by_query deletes."""
    last = shape[-1] if shape else ""
    return ends_in(last, QUERY_WORDS) and not is_plural(last) and not alters(operation, shape)


def alters(operation: Operation, shape: Shape) -> bool:
    """Whether a write may change what is already there, as any but a POST does."""
    said = said_in_path(shape)
    said |= said_in_title(operation) & DESTROY_WORDS
    said |= {word for token in literals(shape)[-1:] for word in words(token)} & BULK_WORDS
    return operation.method != "POST" or bool(said & (DESTROY_WORDS | ALTER_WORDS | BULK_WORDS))


def said_in_path(shape: Shape) -> set[str]:
    """The words at the end of a path that could be verbs. A plural, such as `restores`, is a collection."""
    return {word for token in literals(shape)[-2:] if not is_plural(token) for word in words(token)}


def said_in_title(operation: Operation) -> set[str]:
    """A summary and an operation id usually start with their verb."""
    return {*words(operation.summary)[:1], *words(operation.operation_id or "")[:1]}
