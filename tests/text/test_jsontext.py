import gc
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_lingtest.cases import placeholders
from pytest_lingtest.cases.format import CaseFile
from pytest_lingtest.cases.placeholders import Placeholder
from pytest_lingtest.cases.suite import format_case_file, parse_case_file, suite_of
from pytest_lingtest.config.limits import Limits
from pytest_lingtest.errors import InputError, LimitError
from pytest_lingtest.text.jsontext import format_json, line_of, parse_json

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=100)
tricky = st.lists(st.sampled_from(["$", "{", "}", "${", "$${", "a", ".", "${unique}", "${a.b}", '"', "\\"])).map(
    "".join
)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text() | tricky,
    lambda inner: st.lists(inner) | st.dictionaries(st.text() | tricky, inner),
    max_leaves=20,
)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ('"b": [1, 2,\n]', "trailing comma"),
        ('"b": 1,', "trailing comma"),
        ('"\\u0061": 2', 'duplicate key "\\u0061"'),
        ('"b": 1 // why', "no comments"),
        ("'b': 1", "straight double quotes"),
        ("“b”: 1", "straight double quotes"),
        ('"b"： 1', "full-width"),
        ('"b":\xa01', "invisible character"),
        ('"b": True', "Python's spelling"),
        ('"b": NaN', "NaN is not JSON"),
        ('"b": ${user.id}', "a placeholder needs quotes"),
        ('"b": "\\d"', "backslash"),
        ("<<<<<<< HEAD", "merge conflict"),
        ('"b" 1', "expecting ':' delimiter at column 5"),
    ],
)
def test_a_slip_is_named_with_its_line(line, words):
    with pytest.raises(InputError) as raised:
        parse_json(f'{{\n"a": {{"b": "NaN {{"}},\n{line}\n}}', "f.json")
    assert str(raised.value).startswith("f.json:3: ")
    assert words in str(raised.value)


@pytest.mark.parametrize(("text", "words"), [(" ", "empty"), ('{"a": [1', "ends too early"), ("9" * 5000, "digits")])
def test_other_broken_text(text, words):
    with pytest.raises(InputError, match=words):
        parse_json(text, "f.json")


@pytest.mark.parametrize("most", [1, 199, 200, 201, 202, 256, 300])
@pytest.mark.parametrize("brackets", [("[", "[]", "]"), ('{"a":', "{}", "}")])
def test_depth_is_bounded_exactly_on_either_side_of_the_fast_parsers_own_bound(most, brackets):
    def nested(levels):
        return brackets[0] * (levels - 1) + brackets[1] + brackets[2] * (levels - 1)

    assert parse_json(nested(most), "f", Limits(max_depth=most)) == json.loads(nested(most))
    with pytest.raises(LimitError, match="max_depth"):
        parse_json(nested(most + 1), "f", Limits(max_depth=most))


@pytest.mark.parametrize("text", ["null", '"\\ud83d"', '"\ud83d"', "[-0, -0.0, 1e999, 1E2, 0.1e-400]", "9" * 400])
def test_odd_values_are_read_as_python_reads_them(text):
    assert repr(parse_json(text, "f")) == repr(json.loads(text))


@pytest.mark.parametrize("enabled", [True, False])
def test_the_collector_is_left_as_it_was(enabled, request):
    request.addfinalizer(gc.enable)
    if not enabled:
        gc.disable()
    with pytest.raises(InputError):
        parse_json("[1,", "f")
    assert gc.isenabled() is enabled


def test_short_values_stay_on_one_line_and_invisible_characters_show():
    text = format_json({"short": {"a": [1, "é\u202e"]}, "long": {"a": "x" * 110, "b": []}})
    assert text.splitlines()[:3] == ["{", '  "short": {"a": [1, "é\\u202e"]},', '  "long": {']


@seeded
@given(values, st.integers(0, 3))
def test_formatted_json_reads_back_the_same(value, open_levels):
    assert json.dumps(parse_json(format_json(value, open_levels=open_levels), "f")) == json.dumps(value)


@seeded
@given(values)
def test_a_line_is_found_after_any_value(value):
    text = format_json({"before": value, "list": [value, {"wanted": "here"}]}, open_levels=3)
    assert text.split("\n")[line_of(text, ("list", 1, "wanted", "absent")) - 1].strip() == '"wanted": "here"'


@seeded
@given(tricky | st.text())
def test_escaped_text_is_only_itself(text):
    assert placeholders.parse(placeholders.escape(text)) == ((text,) if text else ())


@seeded
@given(tricky)
def test_text_is_refused_or_parses_into_pieces_that_spell_it(text):
    try:
        pieces = placeholders.parse(text)
    except InputError:
        assert "${" in text.replace("$${", "")
    else:
        spelt = [str(piece) if isinstance(piece, Placeholder) else placeholders.escape(piece) for piece in pieces]
        assert "".join(spelt) == text


@seeded
@given(values, values)
def test_a_case_file_survives_a_round_trip(body, note):
    case = {"id": "a", "method": "POST", "path": "/", "body": placeholders.escape(body), "x-note": note}
    written = {"schema_version": 1, "cases": [case]}
    text = format_case_file(CaseFile.model_validate(written))
    assert json.loads(text) == written
    assert format_case_file(suite_of(parse_case_file(text, "f")[0]).file) == text
