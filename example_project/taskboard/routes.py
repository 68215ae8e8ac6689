"""The operations of openapi.yaml. They are async so that one thread, the event loop's, uses the database."""

from datetime import date
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Header, HTTPException, Query, Request, Response
from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from . import accounts
from .store import Row, Store

router = APIRouter()

Status = Literal["todo", "doing", "done"]
Sort = Literal["due", "-due"]
Name = Annotated[str, Field(min_length=1, max_length=60)]
Day = Annotated[str, Field(pattern=r"^\d{4}-\d\d-\d\d$"), AfterValidator(lambda day: str(date.fromisoformat(day)))]


class Body(BaseModel):
    model_config = ConfigDict(strict=True)


class Login(Body):
    username: str
    password: str


class NewProject(Body):
    name: Name
    description: Annotated[str, Field(max_length=200)] | None = None
    color: Annotated[str, Field(pattern="^#[0-9a-f]{6}$")] = "#888888"


class ProjectChanges(NewProject):
    name: Name = ""


class TaskFields(Body):
    title: Annotated[str, Field(min_length=1, max_length=80)]
    status: Status = "todo"
    priority: Annotated[int, Field(ge=1, le=5)] = 3
    due: Day | None = None


class NewComment(Body):
    text: Annotated[str, Field(min_length=1, max_length=200)]


class Session:
    """The signed-in user's view of the database."""

    def __init__(self, store: Store, user: str) -> None:
        self.store = store
        self.user = user

    def get(self, table: str, key: int | str) -> Row:
        rows = self.store.select(table, self.user, id=key)
        if not rows:
            raise HTTPException(404, f"No such {table.removesuffix('s')}")
        return rows[0]

    def add(self, table: str, **values: object) -> Row:
        return self.get(table, self.store.insert(table, **values))

    def change(self, table: str, key: str, **values: object) -> Row:
        self.store.update(table, self.get(table, key)["id"], **values)
        return self.get(table, key)

    def remove(self, table: str, key: str) -> None:
        self.store.delete(table, self.get(table, key)["id"])


async def sign_in(request: Request, authorization: Annotated[str, Header()] = "") -> Session:
    scheme, _, token = authorization.partition(" ")
    user = accounts.user_of(token) if scheme.lower() == "bearer" else None
    if user is None:
        raise HTTPException(401, "Send a token from POST /login", {"WWW-Authenticate": "Bearer"})
    return Session(request.app.state.store, user)


SignedIn = Annotated[Session, Depends(sign_in)]


@router.get("/health")
async def get_health():
    return {"status": "ok"}


@router.post("/login")
async def log_in(login: Login):
    if not accounts.password_matches(login.username, login.password):
        raise HTTPException(401, "Wrong username or password")
    return {"access_token": accounts.issue_token(login.username), "expires_in": accounts.TOKEN_SECONDS}


@router.get("/me")
async def get_me(session: SignedIn):
    return {"username": session.user, "email": f"{session.user}@example.com"}


@router.get("/projects")
async def list_projects(
    session: SignedIn,
    response: Response,
    limit: Annotated[int, Query(ge=1, le=100)] = 20,
    offset: Annotated[int, Query(ge=0, lt=2**31)] = 0,
):
    projects = session.store.select("projects", session.user, "id DESC")
    response.headers["X-Total-Count"] = str(len(projects))
    return projects[offset : offset + limit]


@router.post("/projects", status_code=201)
async def create_project(session: SignedIn, response: Response, fields: NewProject):
    project = session.add("projects", owner=session.user, **fields.model_dump())
    response.headers["Location"] = f"/projects/{project['id']}"
    return project


@router.get("/projects/{project_id}")
async def get_project(session: SignedIn, project_id: str):
    return session.get("projects", project_id)


@router.patch("/projects/{project_id}")
async def update_project(session: SignedIn, project_id: str, changes: ProjectChanges):
    return session.change("projects", project_id, **changes.model_dump(exclude_unset=True))


@router.delete("/projects/{project_id}", status_code=204)
async def delete_project(session: SignedIn, project_id: str):
    session.remove("projects", project_id)


@router.get("/projects/{project_id}/tasks")
async def list_tasks(session: SignedIn, project_id: str, status: Status | None = None, sort: Sort | None = None):
    project = session.get("projects", project_id)
    order = {None: "priority, id", "due": "due, id", "-due": "due DESC, id"}[sort]
    tasks = session.store.select("tasks", session.user, order, project_id=project["id"])
    return [task for task in tasks if status in (None, task["status"])]


@router.post("/projects/{project_id}/tasks", status_code=201)
async def create_task(session: SignedIn, project_id: str, fields: TaskFields):
    return session.add("tasks", project_id=session.get("projects", project_id)["id"], **fields.model_dump())


@router.get("/tasks/{task_id}")
async def get_task(session: SignedIn, task_id: str):
    return session.get("tasks", task_id)


@router.put("/tasks/{task_id}")
async def replace_task(session: SignedIn, task_id: str, fields: TaskFields):
    return session.change("tasks", task_id, **fields.model_dump())


@router.delete("/tasks/{task_id}", status_code=204)
async def delete_task(session: SignedIn, task_id: str):
    session.remove("tasks", task_id)


@router.post("/tasks/{task_id}/complete")
async def complete_task(session: SignedIn, task_id: str):
    return session.change("tasks", task_id, status="done")


@router.get("/tasks/{task_id}/comments")
async def list_comments(session: SignedIn, task_id: str):
    return session.store.select("comments", session.user, task_id=session.get("tasks", task_id)["id"])


@router.post("/tasks/{task_id}/comments", status_code=201)
async def create_comment(session: SignedIn, task_id: str, comment: NewComment):
    return session.add("comments", task_id=session.get("tasks", task_id)["id"], author=session.user, text=comment.text)


@router.get("/comments/{comment_id}")
async def get_comment(session: SignedIn, comment_id: str):
    return session.get("comments", comment_id)


@router.delete("/comments/{comment_id}", status_code=204)
async def delete_comment(session: SignedIn, comment_id: str):
    session.remove("comments", comment_id)
