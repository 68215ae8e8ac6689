"""Modules that are copied beside exported tests, and import nothing of ours.

They restate the rules of the engine; tests/export compares their verdicts.
"""
