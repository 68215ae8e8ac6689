"""The case format, with its one loader and its one editor."""
