"""The files that users keep: their models, and how they are read and written."""
