import io
import json
import zipfile
from pathlib import Path

import pytest

from tests.support.cli import lingtest
from tests.support.proposals import PRD, analysis, finding, load
from tests.support.provider import scripted_provider

CHINESE = "# 购物车\n\n1. 购物车最多 20 件商品。\n2. 老客户可以获得适当的折扣。\n"


def analyze(answer, *arguments, document="prd.md"):
    with scripted_provider(answer) as provider:
        done = lingtest("analyze", document, *provider.flags, *arguments)
    return done, provider.requests


def evidence(category):
    found = load("analysis.json")[category]
    return [[(piece["line"], piece["quote"]) for piece in each["evidence"]] for each in found]


def docx(body: str) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        space = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
        archive.writestr("word/document.xml", f'<w:document xmlns:w="{space}"><w:body>{body}</w:body></w:document>')
    return buffer.getvalue()


def test_code_locates_each_quote_in_the_documents_own_words():
    answer = analysis(
        testability_risks=[finding("the cart page MUST feel fast")],
        contradictions=[finding("put 250 lines", "at most 20 lines.")],
        missing_requirements=[finding('only while it is "paid"; later attempts get 409')],
    )
    assert analyze(answer)[0].code == 0
    assert evidence("testability_risks") == [[(5, "The cart page must **feel fast")]]
    assert evidence("contradictions") == [[(4, "at most 20 lines."), (11, "put 250 lines")]]
    assert evidence("missing_requirements") == [[(9, "only while it is `paid`;"), (10, "later attempts get 409")]]


def test_findings_that_are_not_grounded_are_dropped_and_counted():
    invented = [finding("Gold customers pay less"), finding("can put 25"), finding("a"), finding(""), finding()]
    halves = [finding("at most 20 lines", "at most 30 lines"), finding("at most 20 lines", "holds at most 20")]
    done, _ = analyze(analysis(ambiguities=invented, contradictions=halves), "--fail-on", "low")
    assert (done.code, load("analysis.json")["dropped"]) == (0, 7)
    assert "7 findings dropped" in done.out


WORD = docx(
    '<w:p><w:pPr><w:pStyle w:val="Heading1"/></w:pPr><w:r><w:t>Shop</w:t></w:r></w:p>'
    "<w:tbl><w:tr><w:tc><w:p><w:r><w:t>R1</w:t></w:r></w:p></w:tc><w:tc><w:p><w:r><w:t>Give a suit</w:t></w:r>"
    "<w:del><w:r><w:delText>UNSEEN</w:delText></w:r></w:del><w:r><w:t>able discount</w:t></w:r>"
    "</w:p></w:tc></w:tr></w:tbl>"
)
HTML = (
    "<html><style>UNSEEN</style>\n<h1>Shop</h1><!-- UNSEEN -->\n<ul><li>Give a <b>suitable</b>&nbsp;discount</li></ul>"
)


@pytest.mark.parametrize(
    ("name", "content", "line"),
    [
        ("bom and crlf.md", b"\xef\xbb\xbf" + PRD.replace("\n", "\r\n").encode(), 6),
        ("prd.txt", PRD.encode("utf-16"), 6),
        ("mac.txt", PRD.replace("\n", "\r").encode(), 6),
        ("prd.html", HTML.encode(), 3),
        ("prd.docx", WORD, 2),
        ("prd.yaml", b"shop:\n  rules:\n    - text: Give a suitable discount\n", 3),
        ("prd.json", json.dumps({"rules": ["Cap, at 20", "Give a suitable discount"]}, indent=1).encode(), 4),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_every_format_keeps_its_line_numbers(name, content, line):
    Path(name).write_bytes(content)
    _, [sent] = analyze(analysis(ambiguities=[finding("a suitable discount")]), document=name)
    assert evidence("ambiguities") == [[(line, "a suitable discount")]]
    assert "UNSEEN" not in sent.text


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("需求.md", CHINESE.encode()),
        ("gb.txt", CHINESE.encode("gb18030")),
        ("wide.txt", CHINESE.encode("utf-16")),
        ("escaped.json", json.dumps(["购物车最多 20 件商品。", "", "老客户可以获得适当的折扣。"], indent=1).encode()),
    ],
    ids=["utf-8", "gb18030", "utf-16", "escapes"],
)
def test_a_chinese_document_is_answered_in_chinese(name, content):
    Path(name).write_bytes(content)
    _, [sent] = analyze(analysis(ambiguities=[finding("适当的折扣")]), document=name)
    assert "Write in Chinese" in sent.text
    assert evidence("ambiguities") == [[(4, "适当的折扣")]]


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("empty.md", b" \n", "holds no text"),
        ("a.pdf", b"%PDF-1.7 ...", "a PDF file"),
        ("old.doc", b"\xd0\xcf\x11\xe0\xa1\xb1", "old or encrypted Office"),
        ("cut.docx", WORD[:90], "damaged"),
        ("bomb.docx", docx(" " * 3_000_000), "max_file_mb"),
        ("comma.json", b'{\n"a": 1,\n}', "comma.json:2"),
        ("latin.txt", "Le café doit être prêt".encode("latin-1"), "Save the file as UTF-8"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_document_is_named_and_nothing_is_sent(name, content, said):
    Path(name).write_bytes(content)
    done, sent = analyze(analysis(), "--max-file-mb", "1", document=name)
    assert (done.code, sent) == (2, [])
    assert said in done.err


@pytest.mark.parametrize(
    ("first", "last"),
    [
        ("An access token expires after 30 minutes.", "A customer keeps one access token for 24 hours."),
        ("只有预订人本人可以取消预订。", "管理员可以取消任何员工的预订。"),
    ],
    ids=["english", "chinese"],
)
def test_a_long_document_is_sent_whole_in_parts_and_far_statements_are_compared(first, last):
    lines = [first, *(f"Report number {n} lists warehouse shelf {n}." for n in range(60)), last]
    Path("prd.md").write_text("".join(f"- {line}\n" for line in lines), "utf-8")

    def reader(request):
        text = request["messages"][-1]["content"]
        return analysis(contradictions=[finding(first, last)] if first in text and last in text else [])

    _, sent = analyze(reader, "--max-prompt-tokens", "300")
    parts = [each.text for each in sent if "<document>" in each.text]
    assert len(parts) > 2
    assert all(sum(line in part for part in parts) == 1 for line in lines)
    assert evidence("contradictions") == [[(1, first), (62, last)]]


def test_one_endless_line_is_split_too():
    words = [f"w{n}x" for n in range(1500)]
    Path("prd.md").write_text(" ".join(words))
    _, sent = analyze(analysis(), "--max-prompt-tokens", "500")
    parts = [each.json["messages"][-1]["content"] for each in sent if "<document>" in each.text]
    assert [word for part in parts for word in part.split()[1:-1]] == words
    assert max(map(len, parts)) < 2100


def test_the_gate_holds_until_a_person_marks_the_finding_and_the_mark_survives():
    answer = analysis(ambiguities=[finding("a suitable discount")], testability_risks=[finding("fast", severity="low")])
    assert analyze(answer, "--fail-on", "high")[0].code == 1
    name = load("analysis.json")["ambiguities"][0]["id"]
    assert lingtest("review", "analysis.json", "--resolve", name, "--by", "ann").code == 0

    Path("prd.md").write_text("A new first line\n" + PRD)
    assert analyze(analysis())[0].code == 0  # this time the model overlooks it
    reworded = analysis(ambiguities=[finding("customers get a suitable discount.")])
    assert analyze(reworded, "--fail-on", "high")[0].code == 0
    [kept] = load("analysis.json")["ambiguities"]
    assert (kept["id"], kept["status"], kept["review"]["by"], kept["evidence"][0]["line"]) == (
        name,
        "resolved",
        "ann",
        7,
    )

    assert analyze(analysis(ambiguities=[finding("Loyal customers")]), "--fail-on", "high")[0].code == 1
    Path("prd.md").write_text(PRD.replace("a suitable", "a 5%"))
    analyze(analysis())
    assert evidence("ambiguities") == []


@pytest.mark.parametrize(
    ("output", "said"), [("prd.md", "also an input"), ("notes.json", "left as it is"), (".", "folder")]
)
def test_the_output_replaces_nothing_else(output, said):
    Path("notes.json").write_text('{"mine": 1}')
    done, sent = analyze(analysis(), "-o", output)
    assert (done.code, sent, load("notes.json"), Path("prd.md").read_text()) == (2, [], {"mine": 1}, PRD)
    assert said in done.err


def test_two_findings_may_be_about_one_sentence():
    first, second = (finding("a suitable discount") | {"description": it} for it in ("No amount.", "Who is loyal?"))
    with scripted_provider(analysis(ambiguities=[first, second, first])) as provider:
        lingtest("analyze", "prd.md", *provider.flags)
    found = load("analysis.json")["ambiguities"]
    assert [each["description"] for each in found] == ["No amount.", "Who is loyal?"]
    assert found[0]["id"] != found[1]["id"]
