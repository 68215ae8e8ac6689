"""Judges a response: by its status, its contract and a step's assertions."""
