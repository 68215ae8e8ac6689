import json
import re
import time
from pathlib import Path
from types import MappingProxyType

import pytest

from pytest_lingtest.config.limits import Limits
from pytest_lingtest.errors import InputError, LimitError
from pytest_lingtest.spec.load import load_spec, parse_spec
from pytest_lingtest.spec.yamltext import parse_yaml
from tests.support.server import Raw, Reply, serve
from tests.support.small_specs import content, ref, schema_in_spec, spec_with

CLEAN = """openapi: 3.0.3
info: {title: Café 订单, version: '1'}
paths:
  /orders:
    get:
      responses:
        '200': {description: ok}
"""
HEAD = "openapi: 3.0.3\npaths: {}\n"


@pytest.fixture
def save(tmp_path):
    def save(name, data):
        path = tmp_path / "my project" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        text = data if isinstance(data, str | bytes) else json.dumps(data)
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return path

    save("lingtest.toml", "")
    return save


def answering(schema):
    return {"openapi": "3.0.3", "paths": {"/a": {"get": {"responses": {"200": content(schema)}}}, "/b": {"get": {}}}}


def accepts(spec, value):
    return spec.schemas.is_valid(spec.operation("GET /a").responses["200"].media[0].schema, value, "response")


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("get:", "GET:").replace("'200'", "200").replace("3.0.3", "3.0"),
        CLEAN.replace("/orders", "orders").replace("get:", "get:\t# a tab\n      summary:"),
        f"---\n{CLEAN}---\n",
        json.dumps(parse_yaml(CLEAN, "", Limits()), indent="\t"),
        "{openapi: 3.0.3, info: {title: Café 订单}, paths: {/orders: {get: {responses: {200: {description: ok}}}}}}",
    ],
    ids=range(8),
)
def test_a_spec_reads_the_same_however_it_was_saved(save, data):
    spec, clean = load_spec(save("api.yaml", data)), load_spec(save("clean.yaml", CLEAN))
    assert (spec.title, spec.operations, spec.statuses()) == ("Café 订单", clean.operations, {"GET /orders": ["200"]})


def test_yaml_scalars_are_those_of_version_1_2():
    text = "[NO, on, 16:9, 2024-02-29, =, 1e3, 0x1F, 01234, 1_000, ~, TRUE, .inf, '1', !!str 1, \"\\ud83d\\ude00\"]"
    wanted = ["NO", "on", "16:9", "2024-02-29", "=", 1000.0, 31, "01234", "1_000", None, True, ".inf", "1", "1", "😀"]
    assert repr(parse_yaml(text, "", Limits())) == repr(wanted)


def test_text_that_parsers_stumble_over_is_read(save):
    assert parse_yaml("a: |\n  \tindented\nb: \x80", "", Limits()) == {"a": "\tindented\n", "b": None}
    spec = load_spec(save("a.json", {"openapi": "3.0.3", "info": {"title": "😀 \\ud83d \ud83d"}, "paths": {}}))
    assert spec.title == "😀 \\ud83d \ufffd"


def test_half_a_surrogate_pair_in_python_data_is_read_as_in_a_file():
    spec, schema = schema_in_spec({"properties": {"\ud83d": {"enum": ["\ud83d\ude00", "a\ude00"]}}})
    assert schema == {"properties": {"\ufffd": {"enum": ["😀", "a\ufffd"]}}}
    assert not spec.schemas.is_valid(schema, {"\ufffd": "other"}, "response")


def test_any_mapping_is_an_object():
    paths = MappingProxyType({"/a": {"get": {}}})
    assert parse_spec(MappingProxyType({"openapi": "3.0.3", "paths": paths})).operations[0].key == "GET /a"


def test_a_path_parameter_that_the_template_lacks_is_pointed_out():
    spec = spec_with({"parameters": [{"name": "id", "in": "path"}]}, "GET /users/me")
    assert spec.operations[0].parameters == ()
    assert spec.warnings == ["GET /users/me: the path has no {id}, so that parameter is left out"]


@pytest.mark.parametrize(
    ("written", "pattern", "plain"),
    [
        ("/users/:name/notes", "", "/users/{name}/notes"),
        ("/v1/{name=shelves/*/books/*}:move", "", "/v1/shelves/{shelvesId}/books/{booksId}:move"),
        ("/v1/{name=shelves/*/settings}", "", "/v1/shelves/{shelvesId}/settings"),
        ("/v1/{name=files/**}", "", "/v1/files/{+filesId}"),
        ("/v1/{name}/books", "^shelves/[^/]+$", "/v1/shelves/{shelvesId}/books"),
        ("/v1/{name}", "^[a-z]+$", "/v1/{name}"),
    ],
)
def test_each_key_of_a_path_is_a_variable_of_its_own(written, pattern, plain):
    name = {"name": "name", "in": "path", "schema": {"type": "string", "pattern": pattern}}
    spec = spec_with({"parameters": [name]}, f"GET {written}")
    operation = spec.match("GET", re.sub(r"\{.*?\}", "7", plain))
    assert (operation.key, operation.path, spec.warnings) == (f"GET {written}", plain, [])


def test_yaml_merge_keys_fill_in_what_a_mapping_lacks():
    text = "a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc: {x: 0, <<: [*a, *b]}"
    assert parse_yaml(text, "", Limits())["c"] == {"x": 0, "y": 1, "z": 2}


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.yaml", HEAD + "paths: {}", r'a.yaml:3: duplicate key "paths"'),
        ("a.json", '{"paths": {},\n"paths": {}}', r'a.json:2: duplicate key "paths"'),
        ("a.json", '{"openapi": "3.0.3",\n"paths": {},\n}', r"a.json:2: trailing comma"),
        ("a.yaml", HEAD + "info:\n\ttitle: x", r"a.yaml:4: YAML cannot be indented with tabs"),
        ("a.yaml", "openapi:\xa03.0.3\npaths: {}", r"a.yaml:1: there is a no-break"),
        ("a.yaml", f"```yaml\n{HEAD}```", r"a.yaml:1: the spec is inside a Markdown fence"),
        ("a.yaml", HEAD + "info: a: b", r"a.yaml:3: not valid YAML"),
        ("a.yaml", HEAD + "a: &a [*a]", r"a.yaml:3: the alias \*a has no complete anchor"),
        ("a.yaml", HEAD + "a: {{ name }}", r"a.yaml:3: a key is a list or a mapping"),
        ("a.yaml", HEAD + "---\nb: 1", r"a.yaml:\d: there is a second YAML document"),
        ("a.yaml", "openapi: 3.1.0\ncomponents: {}", r'a.yaml: the document has no "paths"'),
        ("a.yaml", "openapi: 3.1.0\npaths: [a]", r'"paths" is not an object'),
        ("a.yaml", "openapi: 4.0.0\npaths: {}", 'version "4.0.0" is not supported'),
        ("a.yaml", "asyncapi: 3.0.0", r"this is an AsyncAPI document"),
        ("a.yaml", "# nothing", r"the document is empty"),
        ("a.yaml", "Some prose.", r"this is not an OpenAPI document"),
        ("a.json", "<!doctype html>", r"this is HTML"),
    ],
)
def test_bad_input_is_named_with_its_place(save, name, text, message):
    with pytest.raises(InputError, match=message):
        load_spec(save(name, text))


def bomb(levels, member):
    lines = [f"x-{n}: &a{n} {member.replace('@', ', '.join([f'*a{n - 1}'] * 9))}" for n in range(1, levels)]
    return "\n".join(["x-0: &a0 {type: integer}", *lines, ""])


@pytest.mark.parametrize(
    ("text", "limits", "setting"),
    [
        (HEAD + bomb(30, "[@]"), Limits(), "max_yaml_nodes"),
        (HEAD + "a: " + "[" * 100_000, Limits(), "max_depth"),
        (HEAD + "a: &a [[[1]]]\nb: [[[*a]]]", Limits(max_depth=6), "max_depth"),
        ('{"a": ' + "[" * 100_000, Limits(), "max_depth"),
        ('{"openapi": "3.0.3", "paths": {}, "a": [[[[]]]]}', Limits(max_depth=4), "max_depth"),
        (HEAD + "#" * 2000, Limits(max_file_mb=0.001), "max_file_mb"),
    ],
    ids=range(6),
)
def test_a_limit_names_its_setting(save, text, limits, setting):
    with pytest.raises(LimitError, match=setting):
        load_spec(save("api.yaml", text), limits)


def test_aliases_within_the_limit_are_not_expanded(save):
    paths = "paths: {/a: {get: {responses: {200: {content: {application/json: {schema: *a6}}}}}}}"
    spec = load_spec(save("api.yaml", "openapi: 3.1.0\n" + bomb(7, "{prefixItems: [@]}") + paths))
    assert accepts(spec, [[[[[[1]]]]]])
    assert not accepts(spec, [[], [[], [[], [[], [[], [1, "x"]]]]]])
    assert len(repr(spec.schemas.standalone(spec.operations[0].responses["200"].media[0].schema, "response"))) < 10_000


@pytest.mark.parametrize(("levels", "width"), [(60, 2), (3000, 1)])
def test_references_that_pile_up_are_given_up_with_a_warning(levels, width):
    pile = {f"S{n}": {"allOf": [ref(f"S{n + 1}")] * width} for n in range(levels)}
    spec, schema = schema_in_spec(ref("S0"), **pile, **{f"S{levels}": {"type": "string"}})
    assert spec.schemas.is_valid(schema, "x", "response")
    assert spec.warnings == ["#/components/schemas/S0: its references pile up too deeply or too widely to check"]


@pytest.mark.parametrize(
    ("operation", "flaw"),
    [
        ({"$ref": "#/nowhere"}, "$ref #/nowhere points at nothing"),
        ({"$ref": "#/paths/~1a/get"}, "$ref #/paths/~1a/get leads back to itself"),
        ({"$ref": None}, 'a $ref is not text; in YAML, quote one that starts with "#"'),
        ({"requestBody": content(ref("Gone"))}, "$ref #/components/schemas/Gone points at nothing"),
        ({"responses": {"200": content({"$ref": "gone.yaml"})}}, "gone.yaml: no such file. Check the path"),
        ({"parameters": {"name": "a"}}, '"parameters" is not a list'),
        ({"parameters": [{"name": "a", "required": True}]}, 'the parameter "a" has no usable "in"'),
        ("text", "the operation is not an object"),
    ],
)
def test_a_flaw_costs_its_operation_alone(operation, flaw):
    spec = parse_spec({"openapi": "3.0.3", "paths": {"/a": {"get": operation, "put": {}}}})
    assert [one.read_error for one in spec.operations] == [flaw, None]
    assert spec.warnings == [f"GET /a: {flaw}"]


def test_a_flaw_in_an_error_response_is_only_a_warning():
    spec = spec_with({"responses": {"204": {}, "500": {"$ref": "#/gone"}}})
    assert (spec.operations[0].read_error, list(spec.operations[0].responses)) == (None, ["204", "500"])
    assert spec.warnings == ["POST /things: response 500: $ref #/gone points at nothing"]


def test_nothing_is_read_until_it_is_needed():
    spec = parse_spec(answering({"$ref": "#/gone"}))
    assert spec.operation("get /b").key == "GET /b"
    assert spec.warnings == []


def test_references_cross_files_in_circles_and_survive_bundling(save):
    save("shared/a b.yaml", "type: object\nproperties: {next: {$ref: 'other.json#/Other'}}")
    save("shared/other.json", {"Other": {"required": ["id"], "properties": {"back": {"$ref": "a%20b.yaml"}}}})
    save("api/get.yaml", {"responses": {"200": content({"$ref": "../shared/a b.yaml"})}})
    spec = load_spec(save("api/openapi.json", {"openapi": "3.0.3", "paths": {"/a": {"get": {"$ref": "get.yaml"}}}}))
    bundled = load_spec(save("elsewhere/deep/bundled.json", spec.bundled()))
    for one in (spec, bundled):
        assert accepts(one, {"next": {"id": 1, "back": {}}})
        assert not accepts(one, {"next": {"id": 1, "back": {"next": {}}}})
        assert one.schemas.name_of(one.operations[0].responses["200"].media[0].schema) == "a b"
        assert one.warnings == []


@pytest.mark.parametrize("reference", ["../outside.yaml", "link.yaml"])
def test_a_file_outside_the_project_is_opt_in(save, tmp_path, reference):
    (tmp_path / "outside.yaml").write_text("type: integer")
    path = save("api.json", answering({"$ref": reference}))
    (path.parent / "link.yaml").symlink_to(tmp_path / "outside.yaml")
    flaw = load_spec(path).operations[0].read_error
    assert "outside the spec's project" in flaw
    assert "allow_refs" in flaw
    assert str(tmp_path) not in flaw
    assert not accepts(load_spec(path, Limits(allow_refs=(str(tmp_path),))), "text")


def test_a_spec_from_a_url_refers_to_its_own_origin_alone(save):
    number = save("number.json", {"type": "integer"})
    with serve({"GET /n.json": {"type": "integer"}}) as other, serve({"GET /v1/n.json": {"type": "integer"}}) as home:

        def loaded(reference, **limits):
            home.routes["GET /v1/api"] = answering({"$ref": reference})
            home.routes["GET /api"] = Reply(302, headers={"Location": "/v1/api"})
            return load_spec(f"{home.url}/api?key=secret", Limits(**limits))

        assert not accepts(loaded("n.json"), "text")
        assert loaded("n.json").source == f"{home.url}/v1/api"
        assert "outside the spec's origin" in loaded(number.as_uri()).operations[0].read_error
        assert "outside the spec's origin" in loaded(f"{other.url}/n.json").operations[0].read_error
        assert (
            "allow_refs"
            in load_spec(save("a.json", answering({"$ref": f"{other.url}/n.json"}))).operations[0].read_error
        )
        assert other.seen == []
        assert not accepts(loaded(f"{other.url}/n.json", allow_refs=(other.url,)), "text")


def test_a_url_that_gives_no_spec_is_one_clear_error():
    with serve() as other, serve({"GET /big": Reply(200, "#" * 2000)}) as home:
        home.routes |= {f"GET /{n}": Reply(302, headers={"Location": to}) for n, to in enumerate([other.url, "/1"])}
        for path, message in {
            "0": "another origin",
            "1": "keeps redirecting",
            "2": "404",
            "big": "max_file_mb",
        }.items():
            with pytest.raises(InputError, match=message) as raised:
                load_spec(f"{home.url}/{path}?key=secret", Limits(max_file_mb=0.001))
            assert "secret" not in str(raised.value)
        assert other.seen == []


@pytest.mark.parametrize(
    ("path", "template"),
    [
        ("/users/me", "/users/me"),
        ("/users/7?full=1", "/users/{id}"),
        ("/users/a%2Fb", "/users/{id}"),
        ("/users/7.json", "/users/{id}.{format}"),
        ("/users/me/keys", "/users/{id}/keys"),
        ("/users/", None),
    ],
)
def test_the_most_literal_template_matches(path, template):
    templates = ("/users/{id}", "/users/{id}.{format}", "/users/me", "/users/{id}/keys")
    spec = parse_spec({"openapi": "3.0.3", "paths": {name: {"get": {}} for name in templates}})
    assert getattr(spec.match("get", path), "path", None) == template


def test_swagger_is_read_into_the_same_model():
    responses = {"200": {"schema": {"type": "file"}}, "404": {"schema": {}}, "204": {}}
    spec = spec_with(
        {"parameters": [{"name": "it", "in": "body", "required": True, "schema": {}}], "responses": responses},
        version="2.0",
        host="example.com",
        basePath="/v1/",
        produces=["application/pdf"],
        security=[{"key": []}],
        securityDefinitions={"key": {"type": "apiKey", "in": "query", "name": "k"}},
    )
    (operation,) = spec.operations
    produced = {key: [media.media_type for media in one.media] for key, one in operation.responses.items()}
    assert produced == {"200": ["application/pdf", "*/*"], "404": ["application/pdf", "application/json"], "204": []}
    assert (operation.body.required, operation.security, spec.servers) == (
        True,
        (("key",),),
        ("https://example.com/v1",),
    )
    assert (spec.security_schemes["key"].location, spec.security_schemes["key"].parameter) == ("query", "k")


def test_links_and_further_methods_are_read():
    links = {"a": {"operationId": "copy", "parameters": {"id": "$response.body#/id"}}, "b": {"operationId": "gone"}}
    item = {"post": {"responses": {201: {"links": links}}}, "additionalOperations": {"COPY": {"operationId": "copy"}}}
    (link,) = parse_spec({"openapi": "3.2.0", "paths": {"/a": item}}).operations[0].responses["201"].links
    assert (link.operation, link.parameters) == ("COPY /a", {"id": "$response.body#/id"})


def test_a_missing_file_is_named():
    with pytest.raises(InputError, match=r"gone\.yaml: no such file"):
        load_spec(Path("gone.yaml"))


@pytest.mark.parametrize("start", [b"HTTP/1.1 200 OK\r\nX-Slow: ", b"HTTP/1.1 200 OK\r\n\r\n"], ids=["head", "body"])
def test_a_spec_that_drips_meets_the_deadline(start):
    def drip():
        yield start
        for _ in range(1000):
            time.sleep(0.02)
            yield b"#"

    with serve(lambda _: Raw(drip())) as server, pytest.raises(InputError, match=r"within 0.2 s.*timeout"):
        load_spec(server.url, Limits(timeout=0.2))


def test_a_connection_that_drops_gives_no_half_of_a_spec():
    cut = Raw([b"HTTP/1.1 200 OK\r\nContent-Length: 999\r\n\r\n" + CLEAN.encode()])
    with serve(lambda _: cut) as server, pytest.raises(InputError, match="cannot fetch the spec"):
        load_spec(server.url)


@pytest.mark.parametrize("escape", [r"\ud83d", r"\U00110000", r"\UFFFFFFFF"])
@pytest.mark.parametrize("before", ["", "a: |\n  \ttext\n"], ids=["libyaml", "python"])
def test_an_escape_that_spells_no_character_is_refused_by_both_parsers(before, escape):
    with pytest.raises(InputError, match="escape"):
        parse_yaml(f'{before}b: "{escape}"', "api.yaml", Limits())


def test_yaml_that_outgrows_the_stack_is_refused_under_any_max_depth():
    with pytest.raises(InputError, match=r"api\.yaml.*nested"):
        parse_yaml("- " * 900, "api.yaml", Limits(max_depth=10_000))
