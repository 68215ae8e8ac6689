from pathlib import Path

import pytest

from pytest_lingtest.config.declarations import declarations
from pytest_lingtest.config.load import load_settings
from pytest_lingtest.errors import InputError

SETTINGS = """\
timeout = 1
header = ["X-Team: red"]
ca_bundle = "certs/ca.pem"

[variables]
shop = "Café 商店"
size = 1

[environments.staging]
base_url = "https://staging.test/v1"
allow_writes = true
timeout = 2
variables = { size = 2 }
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for declared in declarations().values():
        monkeypatch.delenv(declared.variable, raising=False)
    (tmp_path / ".git").mkdir()
    return tmp_path


def store(text, name="lingtest.toml", encoding="utf-8"):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(text.encode(encoding))


def refusal(**flags):
    with pytest.raises(InputError) as caught:
        load_settings(flags)
    return str(caught.value)


def test_a_flag_beats_a_variable_beats_an_environment_beats_the_file(monkeypatch):
    assert load_settings().timeout == 10
    store(SETTINGS)
    assert load_settings().timeout == 1
    monkeypatch.setenv("LINGTEST_ENV", "staging")
    assert load_settings().timeout == 2
    monkeypatch.setenv("LINGTEST_TIMEOUT", "3")
    assert load_settings({"timeout": None}).timeout == 3
    assert load_settings({"timeout": "4"}).timeout == 4


def test_tables_merge_headers_add_up_and_filters_replace():
    store('tag = "a"\n' + SETTINGS)
    settings = load_settings({"env": "staging", "header": {"X-Run": 7}, "tag": ["b"]})
    assert settings.variables == {"shop": "Café 商店", "size": 2}
    assert (settings.header, settings.tag) == (("X-Team: red", "X-Run: 7"), ("b",))


def test_lists_in_variables_split_at_commas_but_headers_at_lines(monkeypatch):
    monkeypatch.setenv("LINGTEST_TAG", "a, b")
    monkeypatch.setenv("LINGTEST_HEADER", "Accept: a, b\r\nX-Run: 7")
    monkeypatch.setenv("LINGTEST_BASE_URL", "")
    settings = load_settings()
    assert (settings.tag, settings.header, settings.base_url) == (("a", "b"), ("Accept: a, b", "X-Run: 7"), None)


def test_the_file_is_found_from_below_and_its_paths_are_its_own(folder):
    store(SETTINGS, "service/lingtest.toml")
    settings = load_settings({"junit": "out.xml"}, Path("service/cases/users.json"))
    assert (settings.root, Path(settings.ca_bundle)) == (folder / "service", folder / "service/certs/ca.pem")
    assert settings.junit == Path("out.xml")
    assert load_settings({"config": "service/lingtest.toml"}).timeout == 1


def test_the_search_ends_at_the_repository(folder, monkeypatch):
    store(SETTINGS)
    (folder / "inner/.git").mkdir(parents=True)
    monkeypatch.chdir("inner")
    assert load_settings().config is None


def test_pyproject_holds_settings_and_is_otherwise_none_of_our_business():
    store("[project\nbroken", "pyproject.toml")
    assert load_settings().config is None
    store("[tool.other]\ntimout = 1\n\n[tool.lingtest]\nbase-url = 'http://localhost'\n", "pyproject.toml")
    assert load_settings().base_url == "http://localhost"
    store("[tool.other]\ntimout = 1\n\n[tool.lingtest]\ntimout = 2\n", "pyproject.toml")
    assert refusal().startswith("pyproject.toml:5: ")
    store("timeout = 5")
    assert load_settings().timeout == 5


def test_a_typed_base_url_replaces_a_stored_app():
    store('app = "service:app"')
    assert load_settings({"base_url": "http://localhost"}).app is None


def test_a_stored_allow_writes_holds_for_its_own_host_alone():
    store(SETTINGS)
    assert load_settings({"env": "staging", "base_url": "https://staging.test/v2"}).allow_writes
    assert not load_settings({"env": "staging", "base_url": "https://staging.test.example"}).allow_writes
    assert not load_settings({"env": "staging"}).allows_writes_to("https://production.test")
    assert load_settings({"env": "staging", "allow_writes": True}).allows_writes_to("https://production.test")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (SETTINGS, "utf-8-sig"),
        (SETTINGS, "utf-16"),
        (SETTINGS.replace("\n", "\r\n"), "utf-8"),
        (SETTINGS.replace(" = ", "\t=\t"), "utf-8"),
        (SETTINGS.replace("timeout = 2", 'timeout = "2"').replace("true", '"True"'), "utf-8"),
    ],
    ids=["bom", "utf-16", "crlf", "tabs", "quoted"],
)
def test_a_file_reads_the_same_however_it_was_saved(text, encoding):
    store(SETTINGS)
    clean = load_settings({"env": "staging"})
    store(text, encoding=encoding)
    assert load_settings({"env": "staging"}) == clean


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\nbase_ulr = 'x'", ':2: unknown setting "base_ulr". Did you mean "base_url"?'),
        ("timout = 1\n[environments.a]", ':1: unknown setting "timout"'),
        ("timeout = 1\n[environments.a]\n# timeout = 1\ntimeout = 'x'", ":4: timeout: expected a number"),
        ("[environment.a]\ntimeout = 1", 'Did you mean "environments"?'),
        ("[env.a]\ntimeout = 1", "Write environments as [environments.NAME]"),
        ("[environments]\ntimeout = 1", "[environments.staging]"),
        ("allow_writes = true", "Put it in [environments.NAME]"),
        ("spec = 'openapi.yaml'", 'unknown setting "spec"'),
        ("timeout = 1\ntimeout = 2\n", ":2: not valid TOML: cannot overwrite a value. Keep one of the two."),
        ("base_url = 'a'\nbase-url = 'b'", ":2: base_url is set twice"),
        ("base_url = “http://x”", "Use straight quotes."),
        ('ca_bundle = "C:\\Users\\ca.pem"', "Write a path with / or in single quotes."),
        ("timeout =\u00a01", "Retype the no-break space"),
        ("timeout＝1", "Retype the fullwidth equals sign"),
        ("```toml\ntimeout = 1\n```", "Remove the Markdown fence."),
        ("html = ''", "expected a path"),
        ("read_only = True", "in lower case"),
        ("base_url: http://x", 'Write each setting as name = "value".'),
        ("timeout = nan", "expected a number"),
        ("timeout = true", "expected a number"),
        ("workers = 1.5", "expected a whole number"),
        ("read_only = 'maybe'", "expected true or false"),
        ("variables = 3", "expected a table"),
        ("shard = '3/2'", "I/N"),
        ("base_url = ['a']", "expected one piece of text"),
        ("env = 'stagin'\n[environments.staging]", 'Did you mean "staging"?'),
        ("env = 'qa'\n[environments.staging]", "It has: staging."),
    ],
)
def test_a_slip_is_named_with_its_place_and_remedy(text, message):
    store(text)
    assert refusal().startswith("lingtest.toml")
    assert message in refusal()


def test_errors_name_the_source(monkeypatch):
    assert refusal(retries="-1").startswith("--retries: ")
    assert "no lingtest.toml was found" in refusal(env="staging")
    assert refusal(config="gone.toml").startswith("gone.toml: no such file")
    monkeypatch.setenv("LINGTEST_READ_ONLY", "perhaps")
    assert refusal().startswith("LINGTEST_READ_ONLY: ")


def test_no_credential_is_quoted_back_or_shown():
    assert "sesame" not in repr(load_settings({"header": "Authorization: sesame"}))
    store("header = [['Authorization', 'sesame']]")
    assert "sesame" not in refusal()


@pytest.mark.parametrize(
    ("text", "remedy"),
    [
        ('header = ["Authorization: Bearer ${env.TOKEN}"]', "identity"),
        ('[variables]\ntoken = "${env.TOKEN}"', "secrets"),
        ('[environments.staging]\nbase_url = "${env.URL}"', "LINGTEST_BASE_URL"),
    ],
)
def test_a_placeholder_that_would_be_sent_as_text_is_refused(text, remedy):
    Path("lingtest.toml").write_text(text, encoding="utf-8")
    with pytest.raises(InputError, match=rf"lingtest.toml:\d: .* is not filled in .*{remedy}"):
        load_settings()
