"""The SQLite database, with one project in it from the start."""

import sqlite3
from typing import Any

Row = dict[str, Any]

_SCHEMA = """
PRAGMA foreign_keys = ON;
CREATE TABLE projects (
    id INTEGER PRIMARY KEY AUTOINCREMENT, owner TEXT NOT NULL, name TEXT NOT NULL, description TEXT,
    color TEXT NOT NULL, created_at TEXT DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ')), UNIQUE (owner, name)
);
CREATE TABLE tasks (
    id INTEGER PRIMARY KEY AUTOINCREMENT, project_id INTEGER NOT NULL REFERENCES projects ON DELETE CASCADE,
    title TEXT NOT NULL, status TEXT NOT NULL, priority INTEGER NOT NULL, due TEXT,
    created_at TEXT DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ'))
);
CREATE TABLE comments (
    id INTEGER PRIMARY KEY AUTOINCREMENT, task_id INTEGER NOT NULL REFERENCES tasks ON DELETE CASCADE,
    author TEXT NOT NULL, text TEXT NOT NULL, created_at TEXT DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ'))
);
INSERT INTO projects (owner, name, color) VALUES ('alice', 'Getting started', '#888888');
INSERT INTO tasks (project_id, title, status, priority) VALUES (1, 'Make a project of your own', 'todo', 3);
INSERT INTO comments (task_id, author, text) VALUES (1, 'alice', 'POST /projects does that');
"""

# What each user may see. Every read goes through one of these.
_VISIBLE = {
    "projects": """SELECT *, (SELECT count(*) FROM tasks WHERE project_id = projects.id AND status != 'done')
                   AS open_tasks FROM projects WHERE owner = :user""",
    "tasks": "SELECT tasks.* FROM tasks JOIN projects ON projects.id = project_id WHERE owner = :user",
    "comments": """SELECT comments.* FROM comments JOIN tasks ON tasks.id = task_id
                   JOIN projects ON projects.id = project_id WHERE owner = :user""",
}


class Store:
    """Names of tables and columns come from the code alone; values are always bound."""

    def __init__(self) -> None:
        self._db = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
        self._db.row_factory = sqlite3.Row
        self._db.executescript(_SCHEMA)

    def select(self, table: str, user: str, order: str = "id", **equal: Any) -> list[Row]:
        where = " AND ".join(f"{column} = :{column}" for column in equal) or "1"
        query = f"SELECT * FROM ({_VISIBLE[table]}) WHERE {where} ORDER BY {order}"
        return [dict(row) for row in self._db.execute(query, {"user": user, **equal})]

    def insert(self, table: str, **values: Any) -> int:
        query = f"INSERT INTO {table} ({', '.join(values)}) VALUES ({', '.join(f':{column}' for column in values)})"
        return self._db.execute(query, values).lastrowid

    def update(self, table: str, key: int, **values: Any) -> None:
        if values:
            changes = ", ".join(f"{column} = :{column}" for column in values)
            self._db.execute(f"UPDATE {table} SET {changes} WHERE id = :id", {"id": key, **values})

    def delete(self, table: str, key: int) -> None:
        self._db.execute(f"DELETE FROM {table} WHERE id = ?", [key])

    def dump(self) -> dict[str, list[Row]]:
        return {table: [dict(row) for row in self._db.execute(f"SELECT * FROM {table}")] for table in _VISIBLE}

    def close(self) -> None:
        self._db.close()
