"""Notebooks and their notes: FastAPI with async SQLAlchemy on PostgreSQL."""
