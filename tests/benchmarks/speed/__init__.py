"""How fast running and generating are, each against a baseline. docs/benchmarks.md has the figures."""
