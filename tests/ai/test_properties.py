from contextlib import suppress

from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_lingtest.ai.analysis import ProposedAnalysis
from pytest_lingtest.ai.answers import UnusableAnswer, extract
from pytest_lingtest.ai.documents.quotes import Quotes
from pytest_lingtest.ai.documents.reading import plain_document
from pytest_lingtest.ai.documents.splitting import split
from pytest_lingtest.ai.masking import Masker
from pytest_lingtest.secrets.redact import Redactor

PIECES = ["\n", "\n\n", "# ", "- ", "1. ", "| ", "---", "```", " ", ". ", "。", "Word", "订单", "ß", "é", "**", "42"]
PIECES += ["password: ", "a@b.example", "-----BEGIN PRIVATE KEY-----", '{"', '":', "}", "[", "</think>", "\u2028"]
texts = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=60).map("".join)
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=80)


@seeded
@given(texts, st.integers(8, 40))
def test_splitting_loses_nothing_and_repeats_nothing(text, tokens):
    parts = split(plain_document(text), tokens)
    kept = "".join(text[each.start : each.end] for part in parts for each in part.statements)
    assert "".join(kept.split()) == "".join(text.split())


@seeded
@given(texts, texts)
def test_evidence_stands_on_the_line_that_it_names(before, quote):
    text = f"{before} {quote} "
    quotes = Quotes(plain_document(text).masked(Masker(Redactor(["Word"])).mask))
    span = quotes.find(quote)
    for piece in quotes.evidence(span) if span else ():
        assert piece.quote in text.split("\n")[piece.line - 1]


@seeded
@given(texts)
def test_noise_is_never_an_answer(text):
    answer = None
    with suppress(UnusableAnswer):
        answer = extract(text, ProposedAnalysis)
    assert answer is None
