"""Orders with lines, saved products, and figures that plain inputs would leave at zero."""

import shutil

import pytest

from tests.support.calibrated import red
from tests.support.rest import NUMBER, TEXT, Store, children, collection, listing, obj, op
from tests.support.server import Reply

PRODUCT = obj(id=NUMBER, name=TEXT, city=TEXT, price=NUMBER, grade=NUMBER, sold=NUMBER)
ORDER = obj(id=NUMBER, note=TEXT, total=NUMBER, shipping=NUMBER)


def operations():
    amount = NUMBER | {"minimum": 0}
    product = obj(
        name_=TEXT, city=TEXT, price_=amount | {"examples": [20000]}, grade=amount, fee=amount, free_from=amount
    )
    lines = listing(obj(product_id_=NUMBER, quantity_=NUMBER)) | {"minItems": 1}
    inputs = {"city": TEXT, "grade": NUMBER, "sort": TEXT | {"enum": ["price", "-price"]}}
    query = [{"name": name, "in": "query", "schema": schema} for name, schema in inputs.items()]
    return {
        **collection("/products", product, PRODUCT),
        **collection("/orders", obj(note_=TEXT, lines_=lines), ORDER),
        "GET /products": op(returns=listing(PRODUCT), parameters=query, operationId="products"),
        "POST /orders/{id}/pay": op(returns=ORDER, operationId="pay"),
        "GET /saved": op(returns=listing(PRODUCT), operationId="saved"),
        "PUT /saved/{product_id}": op(),
        "DELETE /saved/{product_id}": op(status=204),
    }


class Shop(Store):
    def __init__(self, fault=None):
        rules = {
            "POST /orders": self._order,
            "POST /orders/.*/pay": self._pay,
            "GET /products": self._products,
            "GET /saved": lambda _: [self.things[it] for it in self.saved if it in self.things],
            "(PUT|DELETE) /saved/.*": self._save,
        }
        super().__init__(rules)
        self.fault, self.saved = fault, []

    def _lines(self, order, fault):
        lines = order["lines"][: 1 if self.fault == fault else None]
        return [(self.things[f"/products/{it['product_id']}"], it["quantity"]) for it in lines]

    def _order(self, seen):
        order, lines = self.create(seen), self._lines(seen.json, "totals_one_line")
        order["total"], first = sum(it["price"] * quantity for it, quantity in lines), lines[0][0]
        is_free = order["total"] >= first.get("free_from", 0 if self.fault == "ships_free" else float("inf"))
        order["shipping"] = 0 if is_free else first.get("fee", 0)
        return Reply(201, order)

    def _pay(self, seen):
        order = self.things[seen.path.removesuffix("/pay")]
        for product, quantity in self._lines(order, "sells_one_line"):
            product["sold"] = product.get("sold", 0) + quantity
        return order

    def _products(self, seen):
        found, query = children(self, "/products"), {name: values[0] for name, values in seen.query.items()}
        if "city" in query:
            stored = str if self.fault == "keeps_capitals" else str.lower
            found = [it for it in found if stored(it.get("city", "")) == query["city"].lower()]
        if "grade" in query and (query["grade"] != "0" or self.fault != "zero_is_no_filter"):
            found = [it for it in found if str(it.get("grade")) == query["grade"]]
        if sort := query.get("sort"):
            form = str if self.fault == "sorts_as_text" else int
            found.sort(key=lambda it: form(it["price"]), reverse=sort.startswith("-"))
        return found

    def _save(self, seen):
        product = seen.path.replace("saved", "products")
        kept = [it for it in self.saved if it != product or (seen.method, self.fault) == ("PUT", "saves_twice")]
        self.saved = kept + [product] * (seen.method == "PUT")
        return Reply(200, {}) if seen.method == "PUT" else Reply(204)


@pytest.fixture
def shop(project, tmp_path_factory):
    """The project, calibrated against the healthy shop. That is done once."""
    kept = tmp_path_factory.getbasetemp() / "lines"
    if not kept.exists():
        project.generate(operations(), "--kind", "happy,lifecycle,query", numbers=("id", "product_id"))
        done = project.calibrate(Shop())
        assert (done.code, "suspected" in done.out, "not fully tried" in done.out) == (0, False, False), done.text
        shutil.copytree(project.file.parent, kept)
    shutil.copytree(kept, project.file.parent, dirs_exist_ok=True)
    return project


def test_the_healthy_server_is_green_and_left_empty(shop):
    assert red(shop, api := Shop(), "--workers", "2") == set()
    assert api.things == {}


@pytest.mark.parametrize(
    ("fault", "case"),
    [
        ("totals_one_line", "post_orders__lines"),
        ("sells_one_line", "pay__lines"),
        ("ships_free", "post_orders__computed"),
        ("saves_twice", "saved__listed"),
        ("keeps_capitals", "products__filters"),
        ("zero_is_no_filter", "products__filters"),
        ("sorts_as_text", "products__sorting"),
    ],
)
def test_a_regression_turns_its_case_red(shop, fault, case):
    assert case in red(shop, Shop(fault))


@pytest.mark.parametrize(("lowest", "status"), [("salary_min", "xfailed"), ("openings", "failed")])
def test_a_limit_that_a_parent_sets_is_not_off_by_one(project, lowest, status):
    def jobs():
        return Store({"POST .*/offers": lambda seen: Reply(409) if seen.json["salary"] < 1 else None})

    offer = obj(note_=TEXT, salary_=NUMBER | {"minimum": 0})
    operations = collection("/jobs", obj(name_=TEXT, **{f"{lowest}_": NUMBER}), obj(id=NUMBER, name=TEXT))
    operations["POST /jobs/{id}/offers"] = op(offer, obj(id=NUMBER, note=TEXT), 201, operationId="offer")
    project.generate(operations, "--kind", "happy,boundary")
    project.calibrate(jobs())
    assert project.run(jobs())["offer__min_salary"] == status


def test_a_refused_line_gives_back_what_the_first_took(project):
    def shop(is_atomic=True):
        api = Store()

        def order(seen):
            found = [(api.things.get(f"/products/{it['product_id']}"), it["quantity"]) for it in seen.json["lines"]]
            is_refused = any(product is None or quantity > 1000 for product, quantity in found)
            for product, quantity in found[: not is_atomic] if is_refused else found:
                product["sold"] = product["sold"] + quantity
            return Reply(409) if is_refused else None

        api.rules = {"POST /orders": order, "POST /products": lambda seen: Reply(201, _unsold(api.create(seen)))}
        return api

    lines = listing(obj(product_id_=NUMBER, quantity_=NUMBER)) | {"minItems": 1}
    spec = collection("/products", obj(name_=TEXT), PRODUCT) | collection(
        "/orders", obj(note_=TEXT, lines_=lines), ORDER
    )
    project.generate(spec, "--kind", "happy,lifecycle")
    project.calibrate(shop())
    assert (red(project, shop()), red(project, shop(is_atomic=False))) == (set(), {"post_orders__atomic"})
    assert [it.get("expected_status") for it in project.cases["post_orders__atomic"]["then"]] == [409, None]


def _unsold(product):
    product["sold"] = 0
    return product
