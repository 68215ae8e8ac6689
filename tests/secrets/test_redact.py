import base64
import html
import json
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_lingtest.secrets.redact import MASK, Redactor

# The core survives every encoding below but base64 and hex, so finding it means that a secret got through.
CORE = "9f3Kq7Zw"
odd_text = st.text(st.characters(codec="utf-8") | st.sampled_from("\"'\\/&<>%+= ~"), max_size=12)
secrets = st.builds(lambda before, after: f"k{before}{CORE}{after}k", odd_text, odd_text)
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=100)

ENCODINGS = [
    str,
    repr,
    json.dumps,
    lambda text: json.dumps(text, ensure_ascii=False).replace("/", "\\/"),
    lambda text: json.dumps(json.dumps(json.dumps(text, ensure_ascii=False))),
    lambda text: quote(json.dumps(text)),
    lambda text: json.dumps(html.escape(html.escape(text))),
    quote,
    quote_plus,
    lambda text: quote(quote(text, safe=""), safe=""),
    html.escape,
    lambda text: repr(text.encode()),
]


@seeded
@given(secrets, odd_text, odd_text)
def test_a_known_secret_survives_no_encoding(secret, before, after):
    redactor = Redactor([secret])
    for encode in ENCODINGS:
        assert CORE not in redactor.text(encode(before + secret + after))


@seeded
@given(secrets, st.binary(max_size=7), st.binary(max_size=7))
def test_base64_is_masked_wherever_the_secret_lies_in_it(secret, before, after):
    whole = before + secret.encode() + after
    for encoded in (base64.b64encode(whole).decode(), base64.urlsafe_b64encode(whole).decode(), whole.hex()):
        left = Redactor([secret]).text(encoded).replace(MASK, "")
        assert len(left) <= 2 * len(before + after) + 5


@settings(seeded, max_examples=30)
@given(secrets, st.data())
def test_json_keeps_no_secret_in_a_key_or_a_value(secret, data):
    leaves = st.none() | st.integers() | st.builds("{}{}".format, odd_text, st.just(secret))
    nested = st.recursive(
        leaves, lambda inner: st.lists(inner) | st.dictionaries(st.just(secret) | odd_text, inner), max_leaves=6
    )
    assert CORE not in json.dumps(Redactor([secret]).json(data.draw(nested)))


@seeded
@given(st.text())
def test_text_without_a_known_secret_is_left_alone(text):
    assert Redactor([CORE]).known(text) == text


def test_base64_of_a_secret_as_a_url_held_it():
    echoed = base64.b64encode(b"a%2Fb%20c-secret").decode()
    assert Redactor(["a/b c-secret"]).text(echoed) == MASK


def test_secrets_that_overlap_leave_nothing_between_them():
    assert Redactor(["abcdef", "defghi"]).text("-abcdefghi-") == f"-{MASK}-"


@pytest.mark.parametrize(
    "name",
    [
        "Authorization",
        "X-API-Key",
        "apikey",
        "accessToken",
        "client_secret",
        "Set-Cookie",
        "X-Auth",
        "password2",
        "sessionid",
    ],
)
def test_sensitive_names(name):
    assert Redactor().json({name: "x"}) == Redactor().headers({name: "x"}) == {name: MASK}


@pytest.mark.parametrize(
    "name", ["author", "token_type", "key", "secret_name", "session_id", "sessionId", "WWW-Authenticate"]
)
def test_ordinary_names(name):
    assert Redactor().json({name: "x"}) == {name: "x"}


def test_flags_and_counts_under_sensitive_names_stay():
    value = {"must_change_password": True, "token": None, "max_tokens": 5}
    assert Redactor().json(value | {"otp": 1234, "credentials": {"a": ["b"]}}) == value | {
        "otp": MASK,
        "credentials": {"a": [MASK]},
    }


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("/a?x=1&access_token=abc&y=2", "/a?x=1&access_token=*&y=2"),
        ("user%5Bpassword%5D=abc", "user%5Bpassword%5D=*"),
        ('{"a": "b", "password": "it\\"s", cut', '{"a": "b", "password": "*", cut'),
        ("{'secret': 'abc'}", "{'secret': '*'}"),
        ("postgres://ann:abc@db/x", "postgres://ann:*@db/x"),
    ],
)
def test_names_are_found_in_plain_text(text, masked):
    assert Redactor().text(text) == masked.replace("*", MASK)
    assert Redactor().known(text) == text


def test_a_value_too_short_to_tell_from_chance_is_masked_by_name_alone():
    redactor = Redactor()
    redactor.add_field("X-Version", "2")
    assert redactor.headers({"x-version": "2", "age": "2"}) == {"x-version": MASK, "age": "2"}


@pytest.mark.parametrize("spelling", [r"\x2f", r"\u002f", r"\U0000002f", "%2F", "&#47;", r"\/", "~1", "/"])
def test_a_near_miss_of_a_secret_with_many_signs_does_not_backtrack_for_ever(spelling):
    redactor, start = Redactor(["abcd" + "/" * 60 + "Z"]), "abcd" + spelling * 60
    assert redactor.text(f"{start}Y {start}Z") == f"{start}Y [redacted]"


@settings(seeded, max_examples=40)
@given(secrets | st.text("密码口令/ ", min_size=4).map("é{}é".format), odd_text)
def test_a_secret_among_hundreds_is_found_as_it_is_alone(secret, around):
    crowd = Redactor([*(f"k{number}/{CORE}-{number}" for number in range(100)), secret]).copy()
    for encode in (*ENCODINGS, lambda text: base64.b64encode(text.encode()).decode(), lambda text: text.encode().hex()):
        text = encode(around + secret + around)
        assert crowd.text(text) == Redactor([secret]).text(text)


@pytest.mark.parametrize(
    "masked",
    [
        "<user><name>ann</name><password>*</password></user>",
        '<w:Password xmlns:w="urn:w" Type="text">\n  *\n</w:Password>',
        "<a><api-key><![CDATA[*]]></api-key></a>",
        """<user note="a>b" w:token = '*' name="ann" secret="*"/>""",
        '<a><token value="*"/>after</a>',
        '<property name="db.password" value="*" class="c"/><entry key="secret">*</entry>',
        r'got "<a token=\"*\"><password>*<\/password></a>"',
        "<user>\n  <password>*",
    ],
)
def test_names_are_found_in_xml(masked):
    assert Redactor().text(masked.replace("*", "a&amp;b c")) == masked.replace("*", MASK)


def test_all_that_a_sensitive_element_holds_is_masked():
    text = "<credentials><key>a</key><credentials>b</credentials>c</credentials><pin>1</pin><token>t</token>"
    masked = f"<credentials>{MASK}</credentials><pin>{MASK}</pin><token>t</token>"
    assert Redactor(names=["pin"], reveal=["token"]).text(text) == masked


@pytest.mark.parametrize(
    "text",
    [
        "send Bearer <token> to /reset/<token>/now",
        '<a xmlns:auth="urn:auth"><auth:user>ann</auth:user><token/><token_type>x</token_type></a>',
        "<password></password><secret> </secret>",
    ],
)
def test_what_only_looks_like_a_secret_in_xml_stays(text):
    assert Redactor().text(text) == text
