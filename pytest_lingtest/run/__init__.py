"""The engine: one case to one result."""
