import hashlib
import secrets
from typing import Annotated

from fastapi import Depends, FastAPI, HTTPException, Path
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import BaseModel, Field
from sqlalchemy import select
from sqlalchemy.ext.asyncio import AsyncSession

from .database import Note, Notebook, User, get_session

app = FastAPI(title="Notes", responses={status: {"description": "Refused"} for status in (400, 401, 404, 409)})
Session = Annotated[AsyncSession, Depends(get_session)]
Key = Annotated[int, Path(ge=1, le=2**31 - 1)]
Text = Annotated[str, Field(min_length=1, max_length=100)]


class Login(BaseModel):
    email: Text
    password: Text


class UserOut(BaseModel):
    id: int
    email: str


class TokenOut(BaseModel):
    token: str


class NotebookIn(BaseModel):
    title: Text


class NotebookOut(NotebookIn):
    id: int


class NoteIn(BaseModel):
    text: Text


class NoteOut(NoteIn):
    id: int
    notebook_id: int


def hashed(login: Login) -> str:
    return hashlib.pbkdf2_hmac("sha256", login.password.encode(), login.email.encode(), 1).hex()


async def find(session, model, missing=404, **values):
    if (row := await session.scalar(select(model).filter_by(**values))) is None:
        raise HTTPException(missing)
    return row


async def save(session, row):
    session.add(row)
    await session.commit()
    return row


async def current_user(session: Session, given: Annotated[HTTPAuthorizationCredentials, Depends(HTTPBearer())]):
    return await find(session, User, 401, token=given.credentials)


Me = Annotated[User, Depends(current_user)]


async def own_notebook(notebook_id: Key, session: Session, me: Me):
    return await find(session, Notebook, id=notebook_id, owner_id=me.id)


OwnNotebook = Annotated[Notebook, Depends(own_notebook)]


@app.post("/users", status_code=201, response_model=UserOut)
async def sign_up(login: Login, session: Session):
    if await session.scalar(select(User).filter_by(email=login.email)):
        raise HTTPException(409)
    return await save(session, User(email=login.email, password_hash=hashed(login), token=secrets.token_hex()))


@app.post("/login", response_model=TokenOut)
async def log_in(login: Login, session: Session):
    return await find(session, User, 401, email=login.email, password_hash=hashed(login))


@app.get("/users/me", response_model=UserOut)
async def read_me(me: Me):
    return me


@app.post("/notebooks", status_code=201, response_model=NotebookOut)
async def create_notebook(given: NotebookIn, session: Session, me: Me):
    return await save(session, Notebook(owner_id=me.id, title=given.title))


@app.get("/notebooks", response_model=list[NotebookOut])
async def list_notebooks(session: Session, me: Me):
    return list(await session.scalars(select(Notebook).filter_by(owner_id=me.id).order_by(Notebook.id)))


@app.get("/notebooks/{notebook_id}", response_model=NotebookOut)
async def read_notebook(notebook: OwnNotebook):
    return notebook


@app.put("/notebooks/{notebook_id}", response_model=NotebookOut)
async def update_notebook(given: NotebookIn, notebook: OwnNotebook, session: Session):
    notebook.title = given.title
    return await save(session, notebook)


@app.delete("/notebooks/{notebook_id}", status_code=204)
async def delete_notebook(notebook: OwnNotebook, session: Session):
    await session.delete(notebook)
    await session.commit()


@app.post("/notebooks/{notebook_id}/notes", status_code=201, response_model=NoteOut)
async def create_note(given: NoteIn, notebook: OwnNotebook, session: Session):
    return await save(session, Note(notebook_id=notebook.id, text=given.text))


@app.get("/notebooks/{notebook_id}/notes", response_model=list[NoteOut])
async def list_notes(notebook: OwnNotebook, session: Session):
    return list(await session.scalars(select(Note).filter_by(notebook_id=notebook.id).order_by(Note.id)))


@app.get("/notebooks/{notebook_id}/notes/{note_id}", response_model=NoteOut)
async def read_note(note_id: Key, notebook: OwnNotebook, session: Session):
    return await find(session, Note, id=note_id, notebook_id=notebook.id)


@app.delete("/notebooks/{notebook_id}/notes/{note_id}", status_code=204)
async def delete_note(note_id: Key, notebook: OwnNotebook, session: Session):
    await session.delete(await find(session, Note, id=note_id, notebook_id=notebook.id))
    await session.commit()
