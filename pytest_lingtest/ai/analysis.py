"""Ask for a document's flaws, and keep those whose quotes are really in it."""

from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import chain, count
from typing import Annotated, Any

from pydantic import BaseModel

from pytest_lingtest.ai.answers import Invalid, Level, NonBlank, after_repair, or_invalid, quotes_only
from pytest_lingtest.ai.assistant import Assistant, Question, require_an_answer
from pytest_lingtest.ai.documents.quotes import Quotes, Span
from pytest_lingtest.ai.documents.reading import Document
from pytest_lingtest.ai.documents.splitting import Part, pack, split
from pytest_lingtest.ai.prompt import Prompt, digest
from pytest_lingtest.ai.provider import TokenLimits, estimate_tokens
from pytest_lingtest.ai.retrieval import Chunk, Index
from pytest_lingtest.artifacts.proposals import CATEGORIES, SEVERITIES, Analysis, Category, Finding, HeldBack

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
_SAME_WORDS = 0.8


class ProposedFinding(BaseModel):
    evidence: Annotated[list[str], quotes_only]
    description: NonBlank
    severity: Level
    question: NonBlank


Item = Annotated[ProposedFinding | Invalid, or_invalid(ProposedFinding)]


class ProposedAnalysis(BaseModel):
    summary: str
    ambiguities: list[Item]
    contradictions: list[Item]
    missing_requirements: list[Item]
    testability_risks: list[Item]


class ProposedContradictions(BaseModel):
    contradictions: list[Item]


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
    findings = _Findings(Quotes(document))
    questions: list[Question[Any]] = [Question(prompt, ProposedAnalysis, findings.faults) for prompt in prompts]
    questions += [Question(prompt, ProposedContradictions, findings.faults) for prompt in comparisons]
    outcomes = assistant.ask_all(questions)
    require_an_answer(outcomes)
    places = [(f"from line {part.line}", part.start) for part in parts] + [("distant statements", 0)] * len(comparisons)
    for (_, near), outcome in zip(places, outcomes, strict=True):
        if outcome.attempts:
            for category, item in after_repair([*map(_items, outcome.attempts)], findings.fault, _label):
                findings.add(category, item, near)
    findings.keep_reviewed(earlier.findings if earlier else ())
    summaries = [answer.summary.strip() for outcome in outcomes[: len(parts)] for answer in outcome.attempts[:1]]
    unanswered = [f"{place}: {it.error}" for (place, _), it in zip(places, outcomes, strict=True) if it.error]
    lost: dict[str, Any] = {"held_back": findings.held_back, "unanswered": unanswered}
    return Analysis(
        model=assistant.provenance(prompts[0]),
        document=name,
        summary=" ".join(dict.fromkeys(summaries)),
        dropped=len(findings.held_back),
        **findings.by_category(),
        **{key: items for key, items in lost.items() if items},
    )


def _items(answer: BaseModel) -> list[tuple[Category, Item]]:
    return [(category, item) for category in CATEGORIES for item in getattr(answer, category, ())]


def _label(entry: tuple[Category, Item]) -> str:
    item = entry[1]
    return item.text_of("description") if isinstance(item, Invalid) else item.description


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
        self.held_back: list[HeldBack] = []
        self._quotes = quotes
        self._found: dict[Category, list[tuple[list[Span], Finding]]] = {category: [] for category in CATEGORIES}

    def fault(self, entry: tuple[Category, Item]) -> str | None:
        category, item = entry
        if isinstance(item, Invalid):
            return item.reason
        places = [self._quotes.find(quote) for quote in item.evidence]
        spans = sorted(filter(None, places))
        if not spans or None in places:
            return "a quote is not in the document"
        is_one_sided = category == "contradictions" and spans[0].overlaps(spans[-1].start, spans[-1].end)
        return "a contradiction needs a quote from each side" if is_one_sided else None

    def faults(self, answer: BaseModel) -> list[str]:
        """A finding that only misquotes is not worth a repair, unless the whole answer is about something else."""
        items = _items(answer)
        is_foreign = all(map(self.fault, items))
        wanted = [entry for entry in items if is_foreign or isinstance(entry[1], Invalid)]
        return [f"{entry[0]}, {_label(entry)!r}: {self.fault(entry)}" for entry in wanted]

    def add(self, category: Category, item: Item, near: int) -> None:
        if (reason := self.fault((category, item))) or isinstance(item, Invalid):
            quote = item.text_of("evidence") if isinstance(item, Invalid) else " ".join(item.evidence)
            self.held_back.append(HeldBack(title=_label((category, item)), quote=quote, reason=str(reason)))
            return
        spans = sorted(set(filter(None, (self._quotes.find(quote, near) for quote in item.evidence))))
        finding = Finding(
            id=f"{category[:3]}-{digest([self._quotes.words(span).rstrip('.。') for span in spans], length=6)}",
            status="open",
            evidence=[piece for span in spans for piece in self._quotes.evidence(span)],
            **item.model_dump(exclude={"evidence"}),
        )
        found = self._found[category]
        for place, (_, other) in enumerate(found):
            # Of two that say the same the more severe stays, so that a duplicate cannot pass the gate.
            if other.id == finding.id and _likeness(other, finding) >= _SAME_WORDS:
                if SEVERITIES.index(finding.severity) > SEVERITIES.index(other.severity):
                    found[place] = (spans, finding)
                return
        found.append((spans, finding))

    def keep_reviewed(self, earlier: Iterable[tuple[Category, Finding]]) -> None:
        """A reviewed finding stays while its quotes are in the document, in place of the new one most like it."""
        located = [(category, spans, old) for category, old in earlier if (spans := self._spans_of(old))]
        pairs = [
            (_likeness(old, entry[1]), number, category, entry)
            for number, (category, spans, old) in enumerate(located)
            for entry in self._found[category]
            if _overlap(entry[0], spans)
        ]
        matched: dict[int, Finding] = {}
        for _, number, category, entry in sorted(pairs, key=lambda pair: -pair[0]):
            if number not in matched and entry[1] not in matched.values():
                matched[number] = entry[1]
                if located[number][2].status != "open":
                    self._found[category].remove(entry)
        for category, spans, old in located:
            if old.status != "open":
                evidence = [piece.to_json() for span in spans for piece in self._quotes.evidence(span)]
                self._found[category].append((spans, old.changed(evidence=evidence)))

    def _spans_of(self, finding: Finding) -> list[Span]:
        places = [self._quotes.find(piece.quote, self._quotes.offset_of(piece.line)) for piece in finding.evidence]
        return [] if None in places else [span for span in places if span]

    def by_category(self) -> dict[str, Any]:
        """In the document's order. A second finding on the same words gets a number after its id."""
        taken = {finding.id for found in self._found.values() for _, finding in found if finding.status != "open"}

        def named(finding: Finding) -> Finding:
            if finding.status != "open":
                return finding
            name = next(it for it in chain([finding.id], (f"{finding.id}-{n}" for n in count(2))) if it not in taken)
            taken.add(name)
            return finding.changed(id=name)

        return {
            category: [named(finding) for _, finding in sorted(found, key=lambda entry: entry[0][0].start)]
            for category, found in self._found.items()
        }


def _likeness(one: Finding, other: Finding) -> float:
    ours, theirs = [f"{finding.description} {finding.question}".casefold().split() for finding in (one, other)]
    return SequenceMatcher(None, ours, theirs, autojunk=False).ratio()


def _overlap(one: Sequence[Span], other: Sequence[Span]) -> bool:
    """Overlap is enough, since a model seldom picks the same start and end twice."""
    return all(
        any(span.overlaps(theirs.start, theirs.end) for theirs in second)
        for first, second in ((one, other), (other, one))
        for span in first
    )
