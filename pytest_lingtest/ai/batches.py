"""Split the planning input into batches, one a prompt: a few requirements, and the operations that they need."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pytest_lingtest.ai.assistant import TokenLimits
from pytest_lingtest.ai.documents.reading import Document
from pytest_lingtest.ai.documents.splitting import pack, split
from pytest_lingtest.ai.knowledge import merge_rankings
from pytest_lingtest.ai.operations import describe_operation, headline, operation_chunk
from pytest_lingtest.ai.provider import estimate_tokens
from pytest_lingtest.ai.retrieval import Index
from pytest_lingtest.spec.api import Spec
from pytest_lingtest.spec.model import Operation

_TOKENS_PER_CASE = 300
_CASES_PER_REQUIREMENT = 3
_MIN_REQUIREMENTS = 8
_OPERATIONS_PER_REQUIREMENT = 5


@dataclass(frozen=True)
class Batch:
    """`offset` is where `requirements` starts in the document. `topics` are its requirements, one by one."""

    requirements: str
    topics: Sequence[str]
    operations: str = ""
    offset: int = 0


def max_cases(limits: TokenLimits) -> int:
    return max(limits.output // _TOKENS_PER_CASE, 1)


def _max_requirements(limits: TokenLimits) -> int:
    return max(max_cases(limits) // _CASES_PER_REQUIREMENT, _MIN_REQUIREMENTS)


def document_batches(
    document: Document,
    spec: Spec | None,
    operations: Sequence[Operation],
    limits: TokenLimits,
    embedding_model: str | None,
) -> Iterator[Batch]:
    by_title = {headline(operation): operation for operation in operations}
    with Index(embedding_model=embedding_model if operations else None) as index:
        index.replace((), (operation_chunk(operation, spec) for operation in operations if spec))
        for part in split(document, limits.prompt // 3, _max_requirements(limits)):
            topics = [statement.text for statement in part.statements if statement.requirement] or [part.text]
            found = merge_rankings(index.search(topic, _OPERATIONS_PER_REQUIREMENT) for topic in topics)
            needed = [by_title[chunk.title] for chunk in found]
            tokens = limits.prompt * 3 // 4 - estimate_tokens(part.text)
            described = _operations_that_fit(needed, operations, spec, tokens) if spec else ""
            yield Batch(part.text, topics, described, part.start)


def _operations_that_fit(needed: Sequence[Operation], operations: Sequence[Operation], spec: Spec, tokens: int) -> str:
    """The needed operations that fit. A spec that fits is sent whole, since search can miss, as across languages."""
    everything = []
    left = tokens
    for operation in operations:
        everything.append(describe_operation(operation, spec))
        if (left := left - estimate_tokens(everything[-1])) < 0:
            break
    else:
        return "\n".join(everything)
    chosen: list[str] = []
    for operation in needed:
        if estimate_tokens(text := describe_operation(operation, spec)) <= tokens or not chosen:
            chosen.append(text)
            tokens -= estimate_tokens(text)
    return "\n".join(chosen)


def spec_batches(described: Sequence[str], limits: TokenLimits) -> Iterator[Batch]:
    """With no document, each operation is a requirement. Offsets count in the descriptions, joined by line ends."""
    offset = 0
    share = 1 / _max_requirements(limits)
    for group in pack(described, lambda text: estimate_tokens(text) / (limits.prompt * 3 // 4), lambda text: share):
        text = "\n".join(group)
        yield Batch(text, [each.partition("\n")[0] for each in group], offset=offset)
        offset += len(text) + 1
