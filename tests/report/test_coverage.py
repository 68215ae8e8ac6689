from pytest_lingtest.report.coverage import measure_coverage
from tests.support.results import failed, passed, report_of, unsent, wrong_status


def test_each_status_counts_under_its_most_specific_entry():
    results = [passed(operation="GET /a", answer=status) for status in (200, 200, 404, 409, 503)]
    results.append(passed(operation="GET /b", answer=418))
    operations = {"GET /a": ["200", "401", "404", "4XX", "default"], "GET /b": ["200"]}

    first, second = measure_coverage(report_of(*results, operations=operations)).operations

    assert first.documented == {"200": 2, "401": 0, "404": 1, "4XX": 1, "default": 1}
    assert (second.documented, second.undocumented) == ({"200": 0}, {"418": 1})


def test_it_says_why_an_operation_was_not_reached():
    report = report_of(
        passed(operation="GET /reached"),
        passed(operation="DELETE /all", answer=401, kind="auth"),
        unsent("skipped", operation="DELETE /all", reason="deletes everything"),
        unsent("error", operation="GET /child", error="resource parent could not be made"),
        unsent("skipped", operation="GET /crash", kind="boundary", reason="beside the point"),
        failed(wrong_status(500), answer=500, operation="GET /crash"),
        operations={key: ["200"] for key in ("GET /reached", "DELETE /all", "GET /child", "GET /crash", "GET /new")},
    )

    assert {each.operation: each.why_not for each in measure_coverage(report).missed} == {
        "DELETE /all": "skipped: deletes everything",
        "GET /child": "error: resource parent could not be made",
        "GET /crash": "answered only 500",
        "GET /new": "no case of this run calls it",
    }


def test_the_share_is_never_rounded_up():
    operations = {f"GET /{number}": ["200"] for number in range(3)}
    report = report_of(passed(operation="GET /0"), passed(operation="GET /1"), operations=operations)

    assert str(measure_coverage(report)) == "2 of 3 operations reached (66.6%), 2 of 3 documented statuses seen"
