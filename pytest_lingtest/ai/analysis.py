"""Ask for a document's flaws, and keep those whose quotes are really in it."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated, Any

from pydantic import BaseModel

from pytest_lingtest.ai.answers import Level, NonBlank, quotes_only
from pytest_lingtest.ai.assistant import Assistant, TokenLimits
from pytest_lingtest.ai.documents.quotes import Quotes, Span
from pytest_lingtest.ai.documents.reading import Document
from pytest_lingtest.ai.documents.splitting import Part, pack, split
from pytest_lingtest.ai.prompt import Prompt, digest
from pytest_lingtest.ai.provider import estimate_tokens
from pytest_lingtest.ai.retrieval import Chunk, Index
from pytest_lingtest.artifacts.proposals import CATEGORIES, SEVERITIES, Analysis, Category, Finding

_ANALYZE = """
You review a requirements document for a tester. Report only real flaws, the gravest first; a list may be empty.
ambiguities: words that can be read in two ways, or that lack a number.
contradictions: two statements that cannot both hold; quote both.
missing_requirements: a case that a statement leaves undefined, such as a failure; quote that statement.
testability_risks: claims that no test can check.
evidence holds short quotes, copied letter for letter. question asks the document's owner what would settle it.
Be brief. Write in {language}.
"""
_COMPARE = """
Each pair holds two statements from distant sections of one requirements document.
Report only the pairs that cannot both hold; the list may be empty.
evidence holds a quote from each of the two, copied letter for letter. question asks the owner which is right.
Be brief. Write in {language}.
"""
_TOKENS_PER_FINDING = 150
_NEIGHBOURS = 2


class ProposedFinding(BaseModel):
    evidence: Annotated[list[str], quotes_only]
    description: NonBlank
    severity: Level
    question: NonBlank


class ProposedAnalysis(BaseModel):
    summary: str
    ambiguities: list[ProposedFinding]
    contradictions: list[ProposedFinding]
    missing_requirements: list[ProposedFinding]
    testability_risks: list[ProposedFinding]


class ProposedContradictions(BaseModel):
    contradictions: list[ProposedFinding]


def analyze_document(
    document: Document, name: str, assistant: Assistant, earlier: Analysis | None, embedding_model: str | None
) -> Analysis:
    document, limits = document.masked(assistant.masker.mask), assistant.token_limits("analyze")
    parts, language = split(document, limits.prompt), document.language
    prompts = [
        Prompt("analyze", 1, _ANALYZE.format(language=language), {"document": part.text}, bounds=_bounds(limits, 4))
        for part in parts
    ]
    comparisons = [
        Prompt(
            "compare", 1, _COMPARE.format(language=language), {"pairs": "\n\n".join(pairs)}, bounds=_bounds(limits, 1)
        )
        for pairs in pack(_similar_pairs(parts, embedding_model), lambda pair: estimate_tokens(pair) / limits.prompt)
    ]
    assistant.preview((prompts, ProposedAnalysis), (comparisons, ProposedContradictions))
    findings, summaries = _Findings(Quotes(document)), []
    for part, prompt in zip(parts, prompts, strict=True):
        answer = assistant.ask(prompt, ProposedAnalysis)
        summaries.append(answer.summary.strip())
        for category in CATEGORIES:
            findings.add(category, getattr(answer, category), near=part.start)
    for prompt in comparisons:
        findings.add("contradictions", assistant.ask(prompt, ProposedContradictions).contradictions)
    for category, finding in earlier.findings if earlier else ():
        if finding.status != "open":
            findings.keep_reviewed(category, finding)
    return Analysis(
        model=assistant.provenance(prompts[0]),
        document=name,
        summary=" ".join(dict.fromkeys(summaries)),
        dropped=findings.dropped,
        **findings.by_category(),
    )


def _bounds(limits: TokenLimits, lists: int) -> dict[str, dict[str, int]]:
    """Ask for no more than fits in the answer."""
    most = max(limits.output // (_TOKENS_PER_FINDING * lists), 1)
    texts = {name: {"maxLength": 240} for name in ("summary", "description", "question")}
    return texts | {"evidence": {"minItems": 1, "maxItems": 2}} | {name: {"maxItems": most} for name in CATEGORIES}


def _similar_pairs(parts: Sequence[Part], embedding_model: str | None) -> Iterator[str]:
    """Each statement with those most like it in other parts: two that contradict speak of the same thing."""
    if len(parts) < 2:
        return
    chunks = [
        Chunk("note", str(number), statement.line, "", statement.text)
        for number, part in enumerate(parts)
        for statement in part.statements
        if not statement.is_heading
    ]
    seen: set[frozenset[str]] = set()
    with Index(embedding_model=embedding_model) as index:
        index.replace((), chunks)
        for chunk in chunks:
            for other in index.search(chunk.text, _NEIGHBOURS, without=[chunk.file]):
                if len(pair := frozenset({chunk.text, other.text})) == 2 and pair not in seen:
                    seen.add(pair)
                    yield f"{chunk.text}\n{other.text}"


class _Findings:
    """Distinct findings whose quotes are in the document, with the spans of those quotes."""

    def __init__(self, quotes: Quotes) -> None:
        self.dropped = 0
        self._quotes = quotes
        self._found: dict[Category, list[tuple[list[Span], Finding]]] = {category: [] for category in CATEGORIES}

    def add(self, category: Category, proposals: Iterable[ProposedFinding], near: int = 0) -> None:
        for proposal in proposals:
            places = [self._quotes.find(quote, near) for quote in proposal.evidence]
            spans = sorted(set(filter(None, places)))
            one_sided = category == "contradictions" and spans and spans[0].overlaps(spans[-1].start, spans[-1].end)
            if not spans or None in places or one_sided:
                self.dropped += 1
                continue
            finding = Finding(
                id=f"{category[:3]}-{digest([self._quotes.words(span).rstrip('.。') for span in spans], length=6)}",
                status="open",
                evidence=[piece for span in spans for piece in self._quotes.evidence(span)],
                **proposal.model_dump(exclude={"evidence"}),
            )
            self._put(category, spans, finding)

    def _put(self, category: Category, spans: list[Span], finding: Finding) -> None:
        """Of two findings on the same quotes the more severe stays, so that a duplicate cannot pass the gate."""
        found = self._found[category]
        for place, (_, other) in enumerate(found):
            if other.id == finding.id:
                if SEVERITIES.index(finding.severity) > SEVERITIES.index(other.severity):
                    found[place] = (spans, finding)
                return
        found.append((spans, finding))

    def keep_reviewed(self, category: Category, reviewed: Finding) -> None:
        """A reviewed finding stays while its quotes are in the document, even if the model does not report it again."""
        places = [self._quotes.find(piece.quote, self._quotes.offset_of(piece.line)) for piece in reviewed.evidence]
        spans = [span for span in places if span]
        if len(spans) < len(places):
            return
        others = [entry for entry in self._found[category] if not _overlap(entry[0], spans)]
        evidence = [piece.to_json() for span in spans for piece in self._quotes.evidence(span)]
        also_reviewed = [entry for entry in self._found[category] if entry[1].status != "open" and entry not in others]
        self._found[category] = [*others, *also_reviewed, (spans, reviewed.changed(evidence=evidence))]

    def by_category(self) -> dict[str, Any]:
        return {
            category: [finding for _, finding in sorted(found, key=lambda entry: entry[0][0].start)]
            for category, found in self._found.items()
        }


def _overlap(one: Sequence[Span], other: Sequence[Span]) -> bool:
    """Overlap is enough, since a model seldom picks the same start and end twice."""
    return all(
        any(span.overlaps(theirs.start, theirs.end) for theirs in second)
        for first, second in ((one, other), (other, one))
        for span in first
    )
