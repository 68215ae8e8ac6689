"""The English words that the model's rules look for. Each is lower case and singular, as `names.words` gives them."""

# Keys

ID = frozenset({"id", "uuid", "guid", "uid", "pk", "sid", "gid", "identifier"})
NUMBER = frozenset({"number", "index", "no", "num", "iid"})
NAME = frozenset({"name", "slug", "key", "login", "handle", "code", "alias", "sku"})
KEY = ID | NUMBER | NAME
"""A name that ends in one of these is a key: `order_id`, `issueNumber`, `slug`."""

STANDARD_CODES = frozenset({"sku", "isbn", "ean", "upc", "gtin", "barcode", "vin", "iban", "isin"})
"""Keys that mean one kind of thing wherever they stand, without its noun."""

ID_FIELDS = ("id", "uuid", "uid", "guid", "pk", "sid", "gid", "identifier")
NUMBER_FIELDS = ("number", "index", "iid")
HANDLE_FIELDS = ("slug", "login", "username", "handle", "key")
NAME_FIELDS = ("name", "title", "code", "tag", "path")
LOGIN_FIELDS = ("login", "handle", "name")
"""The response fields that may hold each sort of key, the likeliest first."""

OWN_KEY_FIELDS = frozenset({"id", "uuid", "key", "slug", "name", "username", "number"})
"""What a reply is searched for where no spec says which field is the key."""

DESCRIBED_KEY = frozenset({"name", "id", "slug", "number"})
"""How a description begins that says which key it means: "name of the tag"."""

NOT_A_KEY = frozenset({"position", "rank", "format", "count", "level", "page", "size", "language", "locale"})
"""Path parameters that are plain values."""

# Entities

USER = ("user",)
USERNAME = ("user", "name")
ACCOUNT = frozenset({"user", "account"})
PERSON = frozenset({"owner", "assignee", "author", "member", "collaborator", "reviewer", "follower", "recipient"})
"""Roles that a user plays."""

MAKERS = frozenset({("owner",), ("author",), ("creator",), ("user",), ("created", "by")})
"""The field in which a thing names the user who made it."""

DESTINATION = frozenset({"target", "destination", "dest", "into"})
MERGE = "merge"
PARENT = frozenset({"parent", "reply"})

CATALOGUE = frozenset(
    {"product", "article", "sku", "category", "tag", "label", "type", "kind", "template", "plan", "image", "size"}
    | {"country", "region", "currency", "language", "locale", "timezone", "unit", "brand", "genre", "license"}
)
"""Things that others refer to without changing them."""

CONTAINERS = frozenset(
    {"server", "cluster", "namespace", "tenant", "realm", "vhost", "workspace", "org", "project", "site", "space"}
    | {"environment", "database", "region", "store", "shop"}
)
"""Things that hold others, and are not changed by one that comes and goes."""
RESTRICTING = frozenset(
    {"role", "quota", "limit", "policy", "permission", "protection", "restriction", "budget", "hook"}
)
GOVERNING = (
    PERSON
    | {"user", "person", "admin", "membership", "invitation", "invite", "grant", "token", "secret", "credential"}
    | {"rule", "lock", "ban", "block", "subscription", "setting", "config", "configuration"}
)
"""While one of these exists, or one that is `RESTRICTING`, its container behaves in another way."""
ABBREVIATIONS = {"repository": "repo", "organization": "org", "organisation": "org", "application": "app"}
IRREGULAR_PLURALS = {
    "people": "person",
    "children": "child",
    "series": "series",
    "quizzes": "quiz",
    "analyses": "analysis",
    **{f"{it}s": it for it in ("movie", "cookie", "cache", "menu", "sku", "cpu", "gpu", "bureau", "guru", "calorie")},
    **{f"{it}es": it for it in ("bus", "bonus", "campus", "hero", "virus")},
    **{f"{it[:-1]}ves": it for it in ("shelf", "half")},
}
SCHEMA_SUFFIXES = frozenset(
    {"response", "result", "read", "out", "output", "dto", "model", "schema", "detail", "full", "public", "view"}
    | {"info"}
)
ENVELOPES = frozenset(
    {"data", "result", "item", "value", "attribute", "content", "record", "payload", "metadata", "response"}
)
REQUEST_ENVELOPES = frozenset({"data", "metadata"})
OWN_PARTS = frozenset({"spec", "definition", "attributes", "properties", "info"})

# Verbs

CREATE = frozenset({"create", "new", "add", "register", "upload"})
START = frozenset({"start", "submit", "launch", "open", "place", "issue", "generate", "acquire", "schedule"})
"""Verbs that make a thing if they name none."""
ONWARD = frozenset({"advance", "next", "promote", "progress", "proceed", "escalate", "step", "forward"})
SEND = frozenset(
    {"send", "post", "publish", "notify", "invite", "rename", "assign", "attach", "detach", "grant", "join", "leave"}
    | {"kick", "approve", "reject", "pay", "charge", "refund", "transfer", "trigger", "run", "execute", "start", "put"}
)
"""Further verbs that tell of some effect."""
COPY = frozenset({"copy", "duplicate", "clone", "fork"})
PUT = frozenset({"put", "save", "upsert"})
ARTICLES = frozenset({"a", "an", "the", "new"})
SHOW = frozenset({"info", "detail", "describe", "show", "read", "view"})
OBTAIN = frozenset({"get", "fetch", "retrieve"})
FIND = OBTAIN | {"search", "query", "list", "find", "lookup", "describe"}
SEARCH = FIND | {
    "filter",
    "count",
    "paginate",
    "validate",
    "check",
    "preview",
    "render",
    "calculate",
    "compute",
    "history",
}
UPDATE = frozenset({"update", "edit", "modify", "replace", "change", "set", "patch"})
CHANGE = UPDATE | {"cancel", "pause", "stop", "mark", "archive", "disable", "close", "move"}
REMOVE = frozenset(
    {"delete", "remove", "purge", "clear", "flush", "wipe", "destroy", "drop", "truncate", "erase", "prune", "cleanup"}
)
RESET = frozenset({"reset", "shutdown", "restart", "reboot", "uninstall", "restore"})
LOG_OUT = frozenset({"logout", "signout", "logoff"})
DESTRUCTIVE = (
    REMOVE | RESET | LOG_OUT | {"terminate", "kill", "revoke", "rotate", "regenerate", "deactivate", "invalidate"}
)
ENDINGS = ("cancel", "terminate", "void", "stop", "end", "close", "deactivate", "disable", "unpublish", "archive")
"""After one of these, a server may allow a deletion that it refused before. The likeliest comes first."""

COMMANDS = DESTRUCTIVE | {"update", "modify", "cancel", "pause", "stop", "disable", "enable", "close", "activate"}
"""Verbs that are rarely nouns, and so tell of an effect even in the path of a GET."""

ABOUT_A_COMMAND = SEARCH | {"status", "state", "log", "policy", "info", "time", "form", "page", "show", "return"}
"""A GET with one of these reads about the command: /restart-policy."""

FILES = frozenset(
    {"download", "export", "raw", "content", "file", "image", "avatar", "logo", "thumbnail", "pdf", "csv"}
)
"""What a GET answers with, though its spec may document no body."""

UPSERT_PHRASES = (
    *("upsert", "get or create", "find or create", "create or get", "create or return", "create or retrieve"),
    *("create or update", "update or create", "create or replace", "add or update", "add or replace", "insert or"),
    *("existing one is returned", "return the existing", "already exist the existing", "already exist it will be"),
    *("supersede", "overwrite the", "overwritten", "replace the existing", "replace the old", "replace any"),
    "create update",
)
LOSS = REMOVE | {"replace", "replaced", "removed", "deleted", "cleared", "empty", "emptied", "discard", "discarded"}
"""In a description, these tell of something that is lost."""

OUTCOMES = ("ok", "success")
"""Some APIs answer 200 to all, and say under one of these whether it worked."""
CONDITIONS = frozenset({"if", "when", "can", "cannot", "may", "must", "until", "once", "use", "to", "or"})
"""A sentence with one of these tells of what else may happen, and not of what the request does."""

SIGN_UP = frozenset({"signup", "register", "registration"})
SHUT_DOWN = frozenset({"shutdown"})
LOG_IN = frozenset(
    {"login", "signin", "logon", "token", "accesstoken", "auth", "authenticate", "session"}
    | {"authtoken", "tokenauth", "apitokenauth"}
)
BULK = frozenset({"bulk", "batch", "all", "many", "mass"})
ONESELF = frozenset({"you", "own", "owner", "yourself", "self", "themselve", "oneself"})
SELF = frozenset({"me", "my", "self", "user", "account", "profile"})

# Fields and parameters

NEW = "new"
PASSWORD = "password"
EMAIL = frozenset({"email", "mail"})
NAMING = frozenset({"name", "slug", "login", "handle", "email", "title", "alias", "sku", "key", "code", "tag", "label"})
PERSONAL_NAMING = frozenset({"name", "email", "slug"})
NAME_QUALIFIERS = frozenset({NEW, "user", "display", "full"})
TITLES = frozenset({"name", "title"})
REMARKS = ("description", "note", "summary", "comment", "body", "text", "title", "subject")
"""Free text that means nothing to the server, the safest to change first."""

PROSE = frozenset({*REMARKS, "message", "content"})
NEVER_A_KEY = PROSE | {"reason", "pattern"}

SELECTING = KEY | PERSON | {"email", "path", "user", "parent", "target", "source", "to", "from", "ref"}
WIDENING = DESTRUCTIVE | {"force", "overwrite", "all", "cascade", "recursive"}
RANGES = WIDENING | {"range", "prefix", "pattern", "filter", "query", "where", "match", "selector", "regex", "end"}
"""Beside a key, a field with one of these may make a write reach further things."""
EXCLUSIVE = frozenset({"default", "primary", "main", "current", "active", "preferred"})
"""A flag that one thing may take from all others."""
CARTS = ("cart", "basket", "bag", "trolley")
"""In the singular only: under /carts, each case has a cart of its own."""

PRIVILEGE = frozenset({"admin", "administrator", "superuser", "root", "staff", "notify", "send"})
"""A flag or a choice with one of these gives power, or sends mail."""

PUBLIC = frozenset({"public", "published", "shared", "visible", "listed"})
"""A flag or a choice with one of these shows a thing to other users."""

DELETED = frozenset({"deleted", "archived", "trashed", "removed"})
NORMALISED = frozenset(
    {"url", "uri", "path", "color", "colour", "phone", "date", "time", "at", "content", "html", "markdown"}
)
PRECONDITIONS = frozenset({"sha", "etag", "version", "revision", "rev", "hash", "checksum"})
STATE = frozenset({"status", "state", "stage", "phase"})
KINDS = frozenset(
    {"type", "kind", "algorithm", "mode", "format", "level", "strategy", "protocol", "provider", "engine", "driver"}
    | {"method", "language", "currency", "unit", "scheme", "class", "tier", "runtime", "platform", "encoding"}
)
QUANTITY = frozenset(
    {"amount", "price", "quantity", "count", "limit", "size", "priority", "age", "weight", "total", "second", "ttl"}
)
SHORTAGE = frozenset({"insufficient", "enough", "exceed", "exceeded", "lack", "overdrawn"})
"""An error with one of these may be about any amount, without naming it."""
ACKNOWLEDGEMENT = frozenset({"ok", "success", "code", "msg", "message", "status", "error", "errcode", "errmsg"})
"""The fields of a reply that says only whether the request worked."""

CHANGED = frozenset({"updated", "modified"})
END = frozenset({"end", "ended", "finish", "finished", "until", "to", "departure", "checkout"})
BEGINNING = frozenset({"start", "started", "begin", "from", "arrival", "checkin"})
CLOCK = CHANGED | {
    *("at", "timestamp", "date", "ms", "took", "elapsed", "uptime", "latency", "ago", "age", "until", "since"),
    *("overdue", "late", "seen", "today", "week", "month", "year"),
}
"""A value with one of these in its name may follow the clock."""
SPANS = frozenset({"time", "duration", "delta"})
PERIODS = frozenset({"day", "date", "week", "month", "quarter", "year", "period"})
COARSE_UNITS = frozenset({"minute", "hour", "day"})
COUNTDOWN = frozenset({"left", "remaining", "to", "in", "of"})

CREATED = frozenset({"created", "creation", "inserted", "joined", "added", "submitted", "placed"})
SEQUENCE = frozenset(
    {"priority", "position", "rank", "sequence", "seq", "serial", "reference", "ref", "port", "pid", "host"}
)
"""Values that a server hands out, as it does keys."""

OF_THE_SERVER = frozenset({"version", "revision", "total", "count", "build", "node", "server", "region"})
"""Outside a thing, as in an envelope, these tell of the whole server."""

REPLY_METADATA = frozenset({"header", "meta"})
"""An object of this name tells of the request or the server, whichever thing stands beside it."""

PAGE_LINKS = frozenset({"next", "previous", "prev", "cursor", "token", "from", "to", "first", "last", "start", "end"})
PAGE_POSITION = frozenset({"offset", "page", "cursor", "skip"})
PAGE_SIZE = frozenset({("limit",), ("per", "page"), ("page", "size"), ("size",), ("top",), ("max", "result")})
PAGING = frozenset({"limit", "offset", "page", "cursor", "skip", "top"})
SORT = frozenset({("sort",), ("sort", "by"), ("order",), ("order", "by"), ("orderby",), ("ordering",), ("direction",)})

# Queued writes
TASKS = frozenset({"task", "job", "operation", "action"})
TASK_STATES = frozenset({("status",), ("state",), ("done",)})
FAILURE = frozenset({"failed", "failure", "error", "errored"})
TASK_HEADERS = ("Operation-Location", "Azure-AsyncOperation", "Location", "Content-Location")
LINKS = frozenset({("url",), ("uri",), ("href",), ("link",)})
PROGRESS = TASKS | {"status", "poll", "polling", "monitor", "progress"}

# Queries

SIZE_NAMES = PAGE_SIZE | {("count",), ("take",), ("first",), ("perpage",), ("pagesize",), ("page", "limit")}
OFFSET_NAMES = frozenset({("offset",), ("skip",), ("start",), ("start", "index"), ("start", "at"), ("page", "offset")})
PAGE_NAMES = frozenset({("page",), ("page", "number"), ("page", "no"), ("page", "num"), ("page", "index")})
CURSOR = frozenset({"cursor", "token", "marker", "continuation", "continue"})
CURSOR_NAMES = frozenset({("after",), ("from",), ("starting", "after"), ("next",)})
NEXT = "next"
TOTAL = frozenset({"total", "count"})
ASCENDING = frozenset({"asc", "ascending"})
DESCENDING = frozenset({"desc", "descending", "reverse"})
NOT_A_FILTER = frozenset({"field", "expand", "embed", "select", "format", "callback", "pretty", "operator", "secret"})
SEARCH_NAMES = frozenset({"q", "search", "query", "keyword", "term"})
LOWER_BOUND = frozenset({"min", "minimum", "gte", "gt", "ge", "after", "since", "from", "above", "newer", "start"})
UPPER_BOUND = frozenset({"max", "maximum", "lte", "lt", "le", "before", "until", "to", "below", "older", "end"})
NEGATION = frozenset({"not", "exclude", "excluded", "ne", "neq", "without", "nin"})
NULLNESS = frozenset({"null", "isnull", "exist", "has", "ha", "empty"})
MATCHING = frozenset(
    {"any", "all", "in", "like", "contain", "icontain", "eq", "exact", "iexact", "filter", "by", "is", "only", "prefix"}
    | {"startswith", "istartswith", "with"}
)
"""Words in the name of a filter that say how it compares, and not what."""

TIME_SUFFIXES = frozenset({"at", "on", "date", "time"})
