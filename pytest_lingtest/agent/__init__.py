"""Graphs over the workflows: test authoring with repair, and the end-to-end agent."""
