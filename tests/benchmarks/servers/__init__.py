"""What lingtest reaches on four real servers. docs/reference/benchmarks.md has the figures."""


class BenchmarkError(Exception):
    """The benchmark cannot go on. The message is shown without a traceback."""
