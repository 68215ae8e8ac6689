"""With `[identity_for]`, the engine and an export send each request as the same identity."""

import json

from pytest_lingtest.cases.suite import load_suites
from pytest_lingtest.config.identities import parse_identities, parse_identity_pins
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.workflows.export import export
from pytest_lingtest.workflows.run import run
from tests.support.engine import step
from tests.support.server import Reply, serve

IDENTITIES = {name: {"type": "bearer", "token": f"token-of-{name}"} for name in ("default", "admin", "bob")}
IDENTITIES["robot"] = {"type": "api_key", "header": "X-Key", "key": "key-of-robot"}
PINS = {"* /admin/*": "admin", "GET /admin/status": "default", "POST /products": "admin", "DELETE /notes/*": "admin"}
PINS |= {"search": "robot"}
OPERATIONS = [
    *("GET /admin/stats", "GET /admin/status", "GET /admin/open", "POST /search"),
    *("GET /products", "POST /products", "DELETE /products/{id}", "POST /products/{id}/archive"),
    *("POST /notes", "DELETE /notes/{id}"),
]
DELETE = step("DELETE /products/${this.id}")
CREATE = step("POST /products", capture={"id": "$.id"}, proof={"by": "absence", "list": "/products"}, cleanup=DELETE)
ARCHIVE = step("POST /products/${this.id}/archive", capture={"id": "$.archived"}, cleanup=DELETE)
NOTE = step("POST /notes", capture={"id": "$.id"}, cleanup=step("DELETE /notes/${this.id}"))
RESOURCES = {"product": CREATE, "archived": CREATE | {"cleanup": ARCHIVE}, "note": NOTE}
# Each case, and who sends its requests. "runtime" is the header that is given when the tests run.
CASES = [
    (step("GET /products"), "runtime"),
    (step("GET /admin/stats"), "admin"),
    (step("GET /admin/open"), "admin"),
    (step("GET /admin/status"), "default"),
    (step("GET /admin/stats", auth="bob"), "bob"),
    (step("GET /admin/stats", auth=False), "nobody"),
    (step("POST /search", auth="invalid"), "credential+credential"),
    (step("POST /search", pages={"next": "header:Link"}), "robot robot"),
    (CREATE, "admin admin admin admin"),
    (CREATE | {"auth": "bob"}, "bob bob bob bob"),
    (CREATE | {"auth": False}, "admin nobody admin admin"),
    (CREATE | {"auth": "bob", "cleanup": DELETE | {"auth": None}}, "bob bob bob admin"),
    (CREATE | {"cleanup": DELETE | {"auth": "bob"}}, "admin admin admin bob"),
    (CREATE | {"cleanup": ARCHIVE}, "admin admin admin admin admin"),
    (CREATE | {"auth": "bob", "cleanup": ARCHIVE}, "bob bob bob bob bob"),
    (NOTE | {"auth": "bob"}, "bob admin"),
    (step("DELETE /notes/${note.id}"), "runtime admin"),
    (step("DELETE /products/${product.id}"), "admin admin admin runtime admin"),
    # Last, since the engine keeps a resource that is only read until the run ends.
    (step("GET /products", needs=["archived"]), "admin admin admin runtime admin admin"),
]


def routes():
    products = []
    return {
        "GET /products": lambda _: products,
        "POST /products": lambda _: products.append({"id": len(products) + 1}) or Reply(201, products[-1]),
        "POST /products/*": {"archived": 0},
        "POST /notes": Reply(201, {"id": 7}),
        "POST /search": Reply(200, [1], {"Link": '</search?page=2>; rel="next"'}),
        "GET /search": [2],
        "*": {},
    }


def write_suite(folder):
    paths = {}
    for method, path in map(str.split, OPERATIONS):
        paths.setdefault(path, {})[method.lower()] = {"responses": {"default": {"description": ""}}}
    paths["/admin/open"]["get"]["security"] = []
    paths["/search"]["post"]["operationId"] = "search"
    components = {"securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}}
    (folder / "spec.json").write_text(json.dumps({"openapi": "3.1.0", "paths": paths, "components": components}))
    cases = [case | {"id": f"case{index}"} for index, (case, _) in enumerate(CASES)]
    file = {"schema_version": 2, "spec": "spec.json", "resources": RESOURCES, "cases": cases}
    (folder / "cases.json").write_text(json.dumps(file))
    return [folder / "cases.json"]


def sent(server):
    def who(seen):
        return "+".join(it.rpartition("-")[2] for name in ("Authorization", "X-Key") if (it := seen.headers[name]))

    return [(seen.method, seen.target, who(seen) or "nobody") for seen in server.seen]


def test_each_request_has_the_sender_that_the_engine_gives_it(tmp_path, run_exported, ruff):
    files, header = write_suite(tmp_path), "Authorization: Bearer token-of-runtime"
    pinned = {"identities": parse_identities(IDENTITIES), "identity_for": parse_identity_pins(PINS)}
    environment = {f"LINGTEST_{name.upper()}_TOKEN": f"token-of-{name}" for name in IDENTITIES}
    environment |= {"LINGTEST_ROBOT_API_KEY": "key-of-robot", "LINGTEST_HEADER": header}

    done = export(files, tmp_path / "out", Settings(**pinned))
    with serve(routes()) as first, serve(routes()) as second:
        run(load_suites(files), Settings(**pinned, base_url=first.url, header=(header,)))
        plan = [(node, None) for node in done.tests.values()]
        found = run_exported(tmp_path / "out", plan, environment | {"LINGTEST_BASE_URL": second.url})

    assert [who for *_, who in sent(first)] == [who for _, senders in CASES for who in senders.split()]
    assert sent(second) == sent(first)
    assert (set(found), done.warnings) == ({"passed"}, [])
    assert ruff("check", tmp_path / "out") + ruff("format", "--diff", tmp_path / "out") == ""


def test_a_pin_to_an_identity_without_a_login_is_a_warning(tmp_path):
    settings = Settings(identity_for={"search": "robot", "*": "default"})

    [warning] = export(write_suite(tmp_path), tmp_path / "out", settings).warnings

    assert warning.endswith('no identity is called "robot"; give its credentials in LINGTEST_HEADER_ROBOT')
