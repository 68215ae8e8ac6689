"""Modules that are copied beside exported tests, and import nothing that is not copied.

They restate the rules of the engine; tests/export compares their verdicts.
"""
