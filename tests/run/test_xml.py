"""XML responses against their schemas. The engine, an export and an observer must agree on each."""

import pytest

from tests.support.judges import judges_of
from tests.support.server import Reply
from tests.support.small_specs import content, having, ref

XML = {"content-type": "application/xml"}
TEXT, WHOLE = {"type": "string"}, {"type": "integer"}
NIL = 'xmlns:i="http://www.w3.org/2001/XMLSchema-instance" i:nil="true"'
COMPONENTS = {
    "Tag": having("id", id=WHOLE) | {"xml": {"name": "tag"}},
    "Tree": having(n=WHOLE, tree={"type": "array", "items": ref("Tree")}),
    "Animal": having("kind", kind=TEXT) | {"discriminator": {"propertyName": "kind"}},
    "Goat": {"allOf": [ref("Animal"), having(horns=WHOLE)]},
}


def hinted(schema, **hints):
    return schema | {"xml": hints}


def listing(items, **hints):
    return hinted({"type": "array", "items": items}, **hints)


# A schema, what a root element may hold, and what it may not, with the fault.
BODIES = {
    "scalars": (
        having("n", n=WHOLE, on={"type": "boolean"}, code=TEXT | {"pattern": "^0"}),
        ["<n> 7 </n><on>1</on><code>007</code>", "<N>7</N><!-- .NET --><extra/>", "<n><![CDATA[7]]></n>"],
        {"": "/n required", "<n>7.5</n>": "/n type", "<n>1</n><n>2</n>": "/n type", "<n>1</n><on>?</on>": "/on type"},
    ),
    "renamed": (having("n", n=hinted(WHOLE, name="count")), ["<count>1</count>"], {"<n>1</n>": "/n required"}),
    "attribute and text": (
        having(p=having("unit", unit=hinted(WHOLE, attribute=True), sum=hinted(WHOLE, nodeType="text"))),
        ['<p unit="1">5</p>'],
        {
            '<p unit="x"/>': "/p/unit type",
            "<p><unit>1</unit></p>": "/p/unit required",
            '<p unit="1">x</p>': "/p/sum type",
        },
    ),
    "no hints": (
        having(p=having("id", "value", id=WHOLE, value=WHOLE)),
        ['<p id="1">2</p>'],
        {"<p>2</p>": "/p/id required"},
    ),
    "bare list": (
        having("n", n=listing(WHOLE) | {"maxItems": 2}),
        ["", "<n>1</n>", "<n>1</n><n>2</n>", "<n><int>1</int><int>2</int></n>", "<n/>"],
        {"<n>1</n><n>x</n>": "/n/* type", "<n>1</n>" * 3: "/n maxItems"},
    ),
    "wrapped list": (
        having("tags", tags=listing(ref("Tag"), wrapped=True)),
        ["<tags/>", "<tags><tag><id>1</id></tag></tags>"],
        {"": "/tags required", "<tags><tag/></tags>": "/tags/*/id required"},
    ),
    "named items": (
        having(n=listing(hinted(WHOLE, name="i"), wrapped=True)),
        ["<n><i>1</i></n>"],
        {"<n><other>1</other></n>": "element"},
    ),
    "a component's name": (having("main", main=ref("Tag")), ["<main><id>1</id></main>", "<tag><id>1</id></tag>"], {}),
    "null": (
        having("a", a=WHOLE | {"nullable": True}, b=WHOLE),
        ["", "<a/>", f"<a {NIL}/>"],
        {"<b/>": "/b type", f"<b {NIL}/>": "/b type"},
    ),
    "closed": (
        having(n=WHOLE) | {"additionalProperties": False},
        ["<n>1</n>"],
        {"<other/>": "/other additionalProperties"},
    ),
    "map": ({"additionalProperties": WHOLE}, ["<a>1</a><b>2</b>"], {"<a>x</a>": "/* type"}),
    "recursive": (ref("Tree"), ["<tree><tree><n>1</n></tree></tree>"], {"<tree><n>x</n></tree>": "/tree/*/n type"}),
    "union": (
        {"oneOf": [having("a", a=TEXT, id=WHOLE), having("b", b=TEXT, id=TEXT)]},
        ["<a/><id>1</id>", "<b/><id>1</id>"],
        {"<a/><id>x</id>": "/id type"},
    ),
    "subtype": (ref("Animal"), ["<kind>Goat</kind><horns>2</horns>"], {"<kind>Goat</kind><horns/>": "/horns type"}),
    "no node": (having(inner=hinted(having(n=WHOLE), nodeType="none")), ["<n>1</n>"], {"<n>x</n>": "/inner/n type"}),
    "namespace": (
        having("n", n=hinted(WHOLE, namespace="urn:a", prefix="a")),
        ['<b:n xmlns:b="urn:a">1</b:n>', "<n>1</n>"],
        {'<n xmlns="urn:b">1</n>': "/n required"},
    ),
    "a list at the root": (listing(ref("Tag")), ["", "<item><id>1</id></item>"], {"<tag/>": "/*/id required"}),
    "a scalar at the root": (WHOLE, ["5"], {"five": "type"}),
    "a secret": (having(pin=TEXT | {"writeOnly": True}), [""], {"<pin>1</pin>": "/pin writeOnly"}),
}


@pytest.mark.parametrize(("schema", "right", "wrong"), BODIES.values(), ids=BODIES)
def test_xml_is_read_by_its_schema(tmp_path, schema, right, wrong):
    judges = judges_of(content(schema, "application/xml"), tmp_path, **COMPONENTS)
    found = {inner: judges.faults(Reply(200, f"<root>{inner}</root>", XML)) for inner in (*right, *wrong)}
    assert found == {inner: [f"body: {wrong[inner]}"] if inner in wrong else [] for inner in found}


@pytest.mark.parametrize(
    ("body", "label", "fault"),
    [
        ("<Tag><id>1</id></Tag>", "", None),
        ("<error><id>1</id></error>", "", "element"),
        ("<tag><id>1</id>", "", "not_xml"),
        ('{"id": 1}', "", "not_xml"),
        ("<!DOCTYPE tag><tag><id>1</id></tag>", "", None),
        ("\ufeff<tag><id>1</id></tag>", "; charset=utf-8", None),
        ("<tag><id>1</id></tag>".encode("utf-16"), "", None),
        ("<tag><id>1</id>é</tag>".encode("latin-1"), "; charset=iso-8859-1", None),
        ('<?xml version="1.0" encoding="GBK"?><tag><id>一</id></tag>'.encode("gbk"), "", "/id type"),
    ],
)
def test_the_document_as_a_whole(tmp_path, body, label, fault):
    judges = judges_of({"schema": ref("Tag"), "produces": ["text/xml"]}, tmp_path, "2.0", **COMPONENTS)
    assert judges.faults(Reply(200, body, {"content-type": f"text/xml{label}"})) == (
        [f"body: {fault}"] if fault else []
    )


LAUGHS = "".join(f'<!ENTITY e{n} "{f"&e{n - 1};" * 10}">' for n in range(1, 12))
UNTRUSTED = {
    "entities that multiply": (f'<!DOCTYPE a [<!ENTITY e0 "ha">{LAUGHS}]><a>&e11;</a>', "entities"),
    "an entity in a file": ('<!DOCTYPE a [<!ENTITY e SYSTEM "FILE">]><a><n>&e;</n></a>', "entities"),
    "a DTD in a file": ('<!DOCTYPE a SYSTEM "FILE"><a><n>&e;</n></a>', "entities"),
    "default attributes": ('<!DOCTYPE a [<!ATTLIST a n CDATA "x">]><a/>', "attribute lists"),
    "a long namespace": (f'<a xmlns="{"x" * 10_000}"/>', "namespace"),
    "large": ("<a>" + " " * 2**23, "8 MB"),
    "deep": ("<tree>" * 100_000, "levels deep"),
    "an encoding that is none": ('<?xml version="1.0" encoding="punycode"?><a/>', "encoding"),
}


@pytest.mark.parametrize(("body", "cause"), UNTRUSTED.values(), ids=UNTRUSTED)
def test_nothing_is_expanded_or_fetched(tmp_path, body, cause):
    (tmp_path / "local.dtd").write_text('<!ENTITY e "canary">')
    judges, unchecked = judges_of(content(ref("Tree"), "application/xml"), tmp_path, **COMPONENTS), []
    reply = Reply(200, body.replace("FILE", (tmp_path / "local.dtd").as_uri()), XML)
    assert (judges.engine(reply, unchecked.append), judges.export(reply)) == ([], [])
    assert [cause in said for said in unchecked] == [True]
