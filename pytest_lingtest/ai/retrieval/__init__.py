"""Local search, by words and optionally by meaning, over specs and what a team has written down."""
