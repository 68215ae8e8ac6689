"""Turn off LangSmith tracing, so that LangGraph sends nothing to a third party."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

from pytest_lingtest.config.environment import without_variables
from pytest_lingtest.errors import MissingExtraError


@contextmanager
def untraced(feature: str) -> Iterator[None]:
    """The block in which a graph may be imported and run."""
    if find_spec("langgraph") is None or find_spec("langgraph.checkpoint.sqlite") is None:
        raise MissingExtraError.of("agent", feature)
    # Both are needed: code can switch tracing on without a variable, and old variables make LangChain raise.
    with without_variables("LANGSMITH_", "LANGCHAIN_"):
        from langsmith import tracing_context

        with tracing_context(enabled=False):
            yield
