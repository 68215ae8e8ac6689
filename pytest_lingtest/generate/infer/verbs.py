"""What the words in a route say that an operation does."""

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
