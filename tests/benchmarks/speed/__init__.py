"""How fast running and generating are, each against a baseline. docs/reference/benchmarks.md has the figures."""
