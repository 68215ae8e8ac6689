"""An ordinary FastAPI app on SQLite: projects, their tasks, and comments on those."""

import sqlite3
from datetime import UTC, date, datetime
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, FastAPI, HTTPException, Query
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import BaseModel, Field

TABLES = """
CREATE TABLE projects (id INTEGER PRIMARY KEY, name TEXT, description TEXT, created_at TEXT);
CREATE TABLE tasks (
    id INTEGER PRIMARY KEY, project_id INTEGER, title TEXT, status TEXT, priority INTEGER, due TEXT, created_at TEXT
);
CREATE TABLE comments (id INTEGER PRIMARY KEY, task_id INTEGER, text TEXT, created_at TEXT);
"""


class Stored(BaseModel):
    id: int
    created_at: datetime


class NewProject(BaseModel):
    name: str = Field(min_length=1, max_length=80)
    description: str | None = None


class Project(NewProject, Stored):
    pass


class NewTask(BaseModel):
    title: str = Field(min_length=1, max_length=200)
    status: Literal["todo", "doing", "done"] = "todo"
    priority: int = Field(3, ge=1, le=5)
    due: date | None = None


class Task(NewTask, Stored):
    project_id: int


class TaskPage(BaseModel):
    items: list[Task]
    total: int


class NewComment(BaseModel):
    text: str = Field(min_length=1)


class Comment(NewComment, Stored):
    task_id: int


class Problem(BaseModel):
    detail: str


class Store:
    def __init__(self):
        self.db = sqlite3.connect(":memory:", check_same_thread=False)
        self.db.row_factory = sqlite3.Row
        self.db.executescript(TABLES)

    def add(self, table, **values):
        values["created_at"] = datetime.now(UTC).isoformat()
        insert = f"INSERT INTO {table} ({', '.join(values)}) VALUES ({', '.join('?' * len(values))})"
        return self.get(table, self.db.execute(insert, list(values.values())).lastrowid)

    def find(self, table, **values):
        where = " AND ".join(f"{name} = ?" for name in values) or "1"
        return [dict(row) for row in self.db.execute(f"SELECT * FROM {table} WHERE {where}", list(values.values()))]

    def get(self, table, id):
        if not (rows := self.find(table, id=id)):
            raise HTTPException(404, "Not found")
        return rows[0]

    def change(self, table, id, **values):
        update = f"UPDATE {table} SET {', '.join(f'{name} = ?' for name in values)} WHERE id = ?"
        self.db.execute(update, [*values.values(), id])
        return self.get(table, id)

    def remove(self, table, id):
        self.db.execute(f"DELETE FROM {table} WHERE id = ?", [self.get(table, id)["id"]])


async def get_store() -> Store:
    return app.state.store


async def signed_in(credentials: Annotated[HTTPAuthorizationCredentials, Depends(HTTPBearer())]):
    if credentials.credentials != "open-sesame":
        raise HTTPException(401, "Unknown token")


Db = Annotated[Store, Depends(get_store)]
api = APIRouter(dependencies=[Depends(signed_in)], responses={401: {"model": Problem}, 404: {"model": Problem}})


@api.get("/projects")
def list_projects(store: Db) -> list[Project]:
    return store.find("projects")


@api.post("/projects", status_code=201)
def create_project(project: NewProject, store: Db) -> Project:
    return store.add("projects", **project.model_dump())


@api.get("/projects/{id}")
def get_project(id: int, store: Db) -> Project:
    return store.get("projects", id)


@api.put("/projects/{id}")
def update_project(id: int, project: NewProject, store: Db) -> Project:
    return store.change("projects", id, **project.model_dump())


@api.delete("/projects/{id}", status_code=204)
def delete_project(id: int, store: Db) -> None:
    store.remove("projects", id)


@api.get("/projects/{id}/tasks")
def list_tasks(id: int, store: Db, limit: Annotated[int, Query(ge=1, le=100)] = 20) -> TaskPage:
    tasks = store.find("tasks", project_id=id)
    return {"items": tasks[:limit], "total": len(tasks)}


@api.post("/projects/{id}/tasks", status_code=201)
def create_task(id: int, task: NewTask, store: Db) -> Task:
    return store.add("tasks", project_id=store.get("projects", id)["id"], **task.model_dump(mode="json"))


@api.get("/tasks/{id}")
def get_task(id: int, store: Db) -> Task:
    return store.get("tasks", id)


@api.put("/tasks/{id}")
def update_task(id: int, task: NewTask, store: Db) -> Task:
    return store.change("tasks", id, **task.model_dump(mode="json"))


@api.delete("/tasks/{id}", status_code=204)
def delete_task(id: int, store: Db) -> None:
    store.remove("tasks", id)


@api.get("/tasks/{id}/comments")
def list_comments(id: int, store: Db) -> list[Comment]:
    return store.find("comments", task_id=id)


@api.post("/tasks/{id}/comments", status_code=201)
def create_comment(id: int, comment: NewComment, store: Db) -> Comment:
    return store.add("comments", task_id=store.get("tasks", id)["id"], **comment.model_dump())


app = FastAPI(title="Tracker")
app.include_router(api, prefix="/api/v1")
