"""The requirements of a plan: their batches, one a prompt; where a quote is among them; and which have no case."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, islice

from pytest_lingtest.ai.documents.quotes import Quotes, Span
from pytest_lingtest.ai.documents.reading import Document, Line
from pytest_lingtest.ai.documents.splitting import Statement, pack, split, statements_of
from pytest_lingtest.ai.knowledge import merge_rankings
from pytest_lingtest.ai.operations import describe_operation, headline, operation_chunk
from pytest_lingtest.ai.provider import TokenLimits, estimate_tokens
from pytest_lingtest.ai.retrieval import Index
from pytest_lingtest.artifacts.proposals import PlannedCase
from pytest_lingtest.cases.format import SourceRequirement
from pytest_lingtest.spec.api import Spec
from pytest_lingtest.spec.model import Operation

_MAX_STATEMENT_TOKENS = 1000
_TOKENS_PER_CASE = 300
_CASES_PER_REQUIREMENT = 3
_MIN_REQUIREMENTS = 8
_OPERATIONS_PER_REQUIREMENT = 5


class Requirements:
    """`names` has the plan's `document`, its `spec` or both; quotes come from the first of them."""

    def __init__(self, document: Document, statements: Sequence[Statement], names: Mapping[str, str]) -> None:
        self.names = dict(names)
        self.language, self.text = document.language, document.text
        self._quotes = Quotes(document)
        self._statements = statements
        self._file = names.get("document") or names["spec"]

    @classmethod
    def of_document(cls, document: Document, names: Mapping[str, str]) -> "Requirements":
        return cls(document, statements_of(document, _MAX_STATEMENT_TOKENS), names)

    @classmethod
    def of_spec(
        cls, operations: Sequence[Operation], described: Sequence[str], text: str, names: Mapping[str, str]
    ) -> "Requirements":
        """Each operation is one requirement, on the line of the spec's `text` that declares it."""
        lines, statements = [], []
        starts = accumulate((len(each) + 1 for each in described), initial=0)
        for number, description, start in zip(_lines_of(operations, text), described, starts, strict=False):
            lines += [Line(number, each) for each in description.split("\n")]
            title = description.partition("\n")[0]
            statements.append(Statement(title, number, start, start + len(description), "", True))
        return cls(Document(tuple(lines)), statements, names)

    def locate(self, quote: str, near: int = 0) -> SourceRequirement | None:
        """A heading is no requirement, so a quote that lies inside one is not found."""
        span = self._find(quote, near)
        return None if span is None else self._source(self._quotes.words(span), self._quotes.line(span))

    def relocate(self, case: PlannedCase) -> PlannedCase:
        """The case, with the line that its requirement is on now, or with none if the requirement is gone."""
        source = case.source_requirement
        span = self._span_of(source)
        return case.changed(source_requirement=self._source(source.quote, self._quotes.line(span) if span else 0))

    def holds(self, source: SourceRequirement) -> bool:
        return self._span_of(source) is not None

    def uncovered(self, sources: Iterable[SourceRequirement]) -> list[SourceRequirement]:
        spans = list(filter(None, map(self._span_of, sources)))
        return [
            self._source(statement.text, statement.line)
            for statement in self._statements
            if statement.requirement and not any(span.overlaps(statement.start, statement.end) for span in spans)
        ]

    def _span_of(self, source: SourceRequirement) -> Span | None:
        return self._find(source.quote, self._quotes.offset_of(source.line or 0))

    def _find(self, quote: str, near: int) -> Span | None:
        span = self._quotes.find(quote, near)
        while span and (heading := self._heading_around(span)):
            later = self._quotes.find(quote, heading.end)
            span = later if later and later.start >= heading.end else None
        return span

    def _heading_around(self, span: Span) -> Statement | None:
        headings = (statement for statement in self._statements if statement.is_heading)
        return next((each for each in headings if each.start <= span.start and span.end <= each.end), None)

    def _source(self, quote: str, line: int) -> SourceRequirement:
        return SourceRequirement(quote=quote, file=self._file, line=line or None)


def _lines_of(operations: Iterable[Operation], text: str) -> Iterable[int]:
    """The line of each operation's method under its path, or 0. Operations come in the order of the text."""
    path, path_at, counted, line = None, 0, 0, 1
    for operation in operations:
        if operation.path != path:
            path, path_at = operation.path, _key_at(text, operation.path, max(path_at, 0))
        at = max(_key_at(text, operation.method.lower(), path_at), path_at) if path_at >= 0 else -1
        if at >= 0:
            line += text.count("\n", counted, at) - text.count("\n", at, counted)
            counted = at
        yield line if at >= 0 else 0


def _key_at(text: str, key: str, start: int) -> int:
    found = re.compile(rf"""(?<![\w/}}]){re.escape(key)}["']? *:""").search(text, start)
    return found.start() if found else -1


@dataclass(frozen=True)
class Batch:
    """A few requirements, and the operations that they need.

    `offset` is where `requirements` starts in the document. `topics` are its requirements, one by one. `outlines`
    describes `operations`, unless they are the requirements themselves.
    """

    requirements: str
    topics: Sequence[str]
    operations: Sequence[Operation] = ()
    outlines: str = ""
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
            described = _operations_that_fit(needed, operations, spec, tokens) if spec else {}
            by_need = {each.key: each for each in (*needed, *operations) if each.key in described}
            yield Batch(part.text, topics, list(by_need.values()), "\n".join(described.values()), part.start)


def _operations_that_fit(
    needed: Sequence[Operation], operations: Sequence[Operation], spec: Spec, tokens: int
) -> dict[str, str]:
    """The needed operations that fit. A spec that fits is sent whole, since search can miss, as across languages."""
    everything = {}
    left = tokens
    for operation in operations:
        everything[operation.key] = describe_operation(operation, spec)
        if (left := left - estimate_tokens(everything[operation.key])) < 0:
            break
    else:
        return everything
    chosen: dict[str, str] = {}
    for operation in needed:
        if estimate_tokens(text := describe_operation(operation, spec)) <= tokens or not chosen:
            chosen[operation.key] = text
            tokens -= estimate_tokens(text)
    return chosen


def spec_batches(operations: Sequence[Operation], described: Sequence[str], limits: TokenLimits) -> Iterator[Batch]:
    """With no document, each operation is a requirement. Offsets count in the descriptions, joined by line ends."""
    offset, left = 0, iter(operations)
    share = 1 / _max_requirements(limits)
    for group in pack(described, lambda text: estimate_tokens(text) / (limits.prompt * 3 // 4), lambda text: share):
        text = "\n".join(group)
        yield Batch(text, [each.partition("\n")[0] for each in group], list(islice(left, len(group))), offset=offset)
        offset += len(text) + 1
