"""Shelves and their books: Django REST Framework with token authentication, on PostgreSQL."""
