import httpx
import pytest
from notes.database import URL, Base, get_session
from notes.main import app
from sqlalchemy import NullPool, text
from sqlalchemy.ext.asyncio import AsyncSession, create_async_engine


@pytest.fixture
async def session():
    """In a transaction that is rolled back. The tables are temporary, so each xdist worker has its own."""
    async with create_async_engine(URL, poolclass=NullPool).connect() as connection:
        await connection.execute(text("SET search_path = pg_temp"))
        await connection.run_sync(Base.metadata.create_all, checkfirst=False)
        async with AsyncSession(
            connection, expire_on_commit=False, join_transaction_mode="create_savepoint"
        ) as session:
            app.dependency_overrides[get_session] = lambda: session
            yield session
            app.dependency_overrides.clear()
        await connection.rollback()


@pytest.fixture
async def client(session):
    async with httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://test") as client:
        yield client


async def sign_up(client, name):
    login = {"email": f"{name}@example.com", "password": f"sesame-{name}"}
    await client.post("/users", json=login)
    return (await client.post("/login", json=login)).json()["token"]


@pytest.fixture
async def token(client):
    return await sign_up(client, "ann")


@pytest.fixture
async def other_token(client):
    return await sign_up(client, "bob")
