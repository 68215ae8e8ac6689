"""What the words in a route say that an operation does."""

from pytest_lingtest.generate.infer.routes import Shape, literals
from pytest_lingtest.generate.infer.words import is_plural, words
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


def said_in_path(shape: Shape) -> set[str]:
    """The words at the end of a path that could be verbs. A plural, such as `restores`, is a collection."""
    return {word for token in literals(shape)[-2:] if not is_plural(token) for word in words(token)}


def said_in_title(operation: Operation) -> set[str]:
    """A summary and an operation id usually start with their verb."""
    return {*words(operation.summary)[:1], *words(operation.operation_id or "")[:1]}
