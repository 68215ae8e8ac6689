from sqlalchemy import ForeignKey
from sqlalchemy.ext.asyncio import AsyncSession, create_async_engine
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

URL = "postgresql+asyncpg://"  # asyncpg reads PGHOST, PGUSER and PGDATABASE
engine = create_async_engine(URL)


async def get_session():
    async with AsyncSession(engine, expire_on_commit=False) as session:
        yield session


class Base(DeclarativeBase):
    id: Mapped[int] = mapped_column(primary_key=True)


class User(Base):
    __tablename__ = "users"
    email: Mapped[str] = mapped_column(unique=True)
    password_hash: Mapped[str]
    token: Mapped[str] = mapped_column(unique=True)


class Notebook(Base):
    __tablename__ = "notebooks"
    owner_id: Mapped[int] = mapped_column(ForeignKey("users.id", ondelete="CASCADE"))
    title: Mapped[str]


class Note(Base):
    __tablename__ = "notes"
    notebook_id: Mapped[int] = mapped_column(ForeignKey("notebooks.id", ondelete="CASCADE"))
    text: Mapped[str]
