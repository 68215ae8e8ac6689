"""The ASGI application."""

import sqlite3
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, closing

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from .faults import faults_named
from .routes import router
from .store import Store
from .tampering import Tampering


def create_app(faults: Iterable[str] = ()) -> FastAPI:
    """A Taskboard that starts with a fresh database, and with the named faults turned on."""
    handlers = {HTTPException: _refused, RequestValidationError: _invalid, sqlite3.IntegrityError: _name_taken}
    app = FastAPI(lifespan=_lifespan, exception_handlers=handlers, openapi_url=None)
    app.state.faults = faults_named(faults)
    app.include_router(router)
    app.add_middleware(Tampering)
    return app


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    with closing(Store()) as app.state.store:
        yield


async def _refused(request: Request, error: HTTPException) -> JSONResponse:
    return JSONResponse({"message": error.detail}, error.status_code, error.headers)


async def _invalid(request: Request, error: RequestValidationError) -> JSONResponse:
    problems = (f"{problem['loc'][-1]}: {problem['msg']}" for problem in error.errors())
    return JSONResponse({"message": "; ".join(problems)}, 422)


async def _name_taken(request: Request, error: sqlite3.IntegrityError) -> JSONResponse:
    return JSONResponse({"message": "You already have a project of that name"}, 409)


app = create_app()
