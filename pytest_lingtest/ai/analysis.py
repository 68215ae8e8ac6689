"""Ask for a document's flaws, and keep those whose quotes are really in it."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated, Any

from pydantic import BaseModel

from pytest_lingtest.ai.answers import Level, Words, quotes_only
from pytest_lingtest.ai.assistant import Assistant, Room
from pytest_lingtest.ai.documents.quotes import Quotes, Span
from pytest_lingtest.ai.documents.reading import Document
from pytest_lingtest.ai.documents.splitting import Part, pack, split
from pytest_lingtest.ai.prompt import Prompt, digest
from pytest_lingtest.ai.provider import estimate_tokens
from pytest_lingtest.ai.retrieval.index import Index, Passage
from pytest_lingtest.artifacts.analysis import CATEGORIES, SEVERITIES, Analysis, Category, Finding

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
_TOKENS_A_FINDING = 150
_NEIGHBOURS = 2


class ProposedFinding(BaseModel):
    evidence: Annotated[list[str], quotes_only]
    description: Words
    severity: Level
    question: Words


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
    document, room = document.masked(assistant.masker.mask), assistant.room("analyze")
    parts, language = split(document, room.prompt), document.language
    prompts = [
        Prompt("analyze", 1, _ANALYZE.format(language=language), {"document": part.text}, bounds=_bounds(room, 4))
        for part in parts
    ]
    comparisons = [
        Prompt("compare", 1, _COMPARE.format(language=language), {"pairs": "\n\n".join(pairs)}, bounds=_bounds(room, 1))
        for pairs in pack(_far_pairs(parts, embedding_model), lambda pair: estimate_tokens(pair) / room.prompt)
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
            findings.keep_mark(category, finding)
    return Analysis(
        model=assistant.provenance(prompts[0]),
        document=name,
        summary=" ".join(dict.fromkeys(summaries)),
        dropped=findings.dropped,
        **findings.by_category(),
    )


def _bounds(room: Room, lists: int) -> dict[str, dict[str, int]]:
    """Ask for no more than fits in the answer."""
    most = max(room.output // (_TOKENS_A_FINDING * lists), 1)
    texts = {name: {"maxLength": 240} for name in ("summary", "description", "question")}
    return texts | {"evidence": {"minItems": 1, "maxItems": 2}} | {name: {"maxItems": most} for name in CATEGORIES}


def _far_pairs(parts: Sequence[Part], embedding_model: str | None) -> Iterator[str]:
    """Each statement with those most like it in other parts: two that contradict speak of the same thing."""
    if len(parts) < 2:
        return
    passages = [
        Passage("note", str(number), statement.line, "", statement.text)
        for number, part in enumerate(parts)
        for statement in part.statements
        if not statement.is_heading
    ]
    seen: set[frozenset[str]] = set()
    with Index(embedding_model=embedding_model) as index:
        index.replace((), passages)
        for passage in passages:
            for other in index.search(passage.text, _NEIGHBOURS, without=[passage.file]):
                if len(pair := frozenset({passage.text, other.text})) == 2 and pair not in seen:
                    seen.add(pair)
                    yield f"{passage.text}\n{other.text}"


class _Findings:
    """Grounded findings, each once, with the places that they cite."""

    def __init__(self, quotes: Quotes) -> None:
        self.dropped = 0
        self._quotes = quotes
        self._found: dict[Category, list[tuple[list[Span], Finding]]] = {category: [] for category in CATEGORIES}

    def add(self, category: Category, proposals: Iterable[ProposedFinding], near: int = 0) -> None:
        for proposal in proposals:
            spans = self._locate(proposal.evidence, near)
            one_sided = category == "contradictions" and spans and spans[0].overlaps(spans[-1].start, spans[-1].end)
            if not spans or one_sided:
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
        """Of two findings on the same words the graver stays, so that a repeat cannot open the gate."""
        found = self._found[category]
        for place, (_, other) in enumerate(found):
            if other.id == finding.id:
                if SEVERITIES.index(finding.severity) > SEVERITIES.index(other.severity):
                    found[place] = (spans, finding)
                return
        found.append((spans, finding))

    def keep_mark(self, category: Category, marked: Finding) -> None:
        """A person's mark lasts as long as the words that it is about, whether or not the model finds them again."""
        places = [self._quotes.find(piece.quote, self._quotes.offset_of(piece.line)) for piece in marked.evidence]
        spans = [span for span in places if span]
        if len(spans) < len(places):
            return
        others = [entry for entry in self._found[category] if not _same_words(entry[0], spans)]
        evidence = [piece.to_json() for span in spans for piece in self._quotes.evidence(span)]
        marks = [entry for entry in self._found[category] if entry[1].status != "open" and entry not in others]
        self._found[category] = [*others, *marks, (spans, marked.changed(evidence=evidence))]

    def by_category(self) -> dict[str, Any]:
        return {
            category: [finding for _, finding in sorted(found, key=lambda entry: entry[0][0].start)]
            for category, found in self._found.items()
        }

    def _locate(self, quotes: Iterable[str], near: int) -> list[Span]:
        """Empty unless every quote is found."""
        places = [self._quotes.find(quote, near) for quote in quotes]
        spans = {span for span in places if span}
        return sorted(spans, key=lambda span: (span.start, span.end)) if all(places) else []


def _same_words(one: Sequence[Span], other: Sequence[Span]) -> bool:
    """A model seldom cuts its quotes the same way twice."""
    return all(
        any(span.overlaps(theirs.start, theirs.end) for theirs in second)
        for first, second in ((one, other), (other, one))
        for span in first
    )
