"""Taskboard: the small service that this project's cases test."""
