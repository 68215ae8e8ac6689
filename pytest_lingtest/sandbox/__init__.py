"""Isolation for test code that nobody has accepted yet."""
