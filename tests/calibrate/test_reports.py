"""A report for a period is checked on a day that has only the case's own records."""

from pathlib import Path

from tests.support.calibrated import red
from tests.support.rest import NUMBER, TEXT, Store, children, collection, obj, op

DAY = TEXT | {"format": "date"}
SETTINGS = """
identity = "alice"
other_identity = "bob"
identities.alice = {type = "bearer", token = "token-of-alice"}
identities.bob = {type = "bearer", token = "token-of-bob"}
"""


def till(fault=None):
    """Only a sale that is paid counts. `all_time` is of the whole account, whatever the period."""
    api = Store()

    def pay(seen):
        sale = api.things[seen.path.removesuffix("/pay")]
        sale.update(status="paid", by=seen.headers["Authorization"])
        return sale

    def report(seen):
        first, last = (seen.query.get(name, [default])[0] for name, default in (("from", "0"), ("to", "9999")))
        own = [it for it in children(api, "/sales") if it.get("by") == seen.headers["Authorization"]]
        paid = [it for it in children(api, "/sales") if "by" in it] if fault == "of_all_users" else own
        paid = [it for it in paid if first <= it["sold_on"] or fault == "no_start"]
        paid = [it for it in paid if it["sold_on"] <= last or fault == "no_end"]
        amounts = [it["cents"] for it in paid if it["sold_on"] != last or fault != "end_is_exclusive"]
        total = sum(amounts[-1:] if fault == "last_only" else amounts)
        return {"revenue": f"{total / 100:.2f}", "all_time": len(own)}

    api.rules = {"POST .*/pay": pay, "GET /reports/revenue": report}
    return api


def test_its_sum_its_bounds_and_its_owner(project):
    sale = obj(id=NUMBER, name=TEXT, cents=NUMBER, sold_on=DAY, status=TEXT)
    period = [{"name": name, "in": "query", "schema": DAY} for name in ("from", "to")]
    operations = collection("/sales", obj(name_=TEXT, cents_=NUMBER, sold_on_=DAY), sale) | {
        "POST /sales/{id}/pay": op(returns=sale),
        "GET /reports/revenue": op(returns=obj(revenue=TEXT), parameters=period, operationId="report"),
    }
    Path("lingtest.toml").write_text(SETTINGS)
    project.generate(operations, "--kind", "happy,lifecycle,isolation")
    project.calibrate(till())
    project.snapshot(till())

    def reports(api):
        return {it for it in red(project, api) if it.startswith("report__")}

    busy = till()
    busy.things["/sales/1"] = {"id": 1, "cents": 5, "sold_on": "2001-01-15", "by": "Bearer token-of-alice"}
    assert reports(till()) == reports(busy) == set()
    for fault in ("no_start", "no_end", "end_is_exclusive", "last_only"):
        assert reports(till(fault)) == {"report__period"}, fault
    assert reports(till("of_all_users")) == {"report__other_user"}
