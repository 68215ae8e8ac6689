from pytest_lingtest.artifacts.report import Failure, Message
from pytest_lingtest.report.bodies import body_lines, error_message
from pytest_lingtest.report.failure import describe, headline
from tests.support.results import exchange, failed, unsent, wrong_status, wrong_type


def test_a_failure_shows_place_checks_exchange_and_curl():
    made = exchange(201, {"id": 1}, "/things", method="POST", role="resource", name="thing")
    read = exchange(200, {"id": 1, "size": "3"}, request=Message(headers={"host": "x", "x-team": "a"}), duration_ms=12)
    removed = exchange(204, method="DELETE", role="cleanup", name="thing")
    result = failed(wrong_type("/size"), title="Get a thing", exchanges=[made, read, removed])

    assert describe(result).splitlines() == [
        'body at /size: "3" is not of type integer',
        "",
        "cases/things.json:7: get_thing (Get a thing)",
        "  operation: GET /things/{id}",
        "",
        "  x body at /size",
        "      expected: integer",
        '      actual:   "3"',
        "",
        "Also sent:",
        "  resource thing: POST http://127.0.0.1:8000/things -> 201",
        "",
        "> GET http://127.0.0.1:8000/things/1",
        "> x-team: a",
        "",
        "< 200 OK (12 ms)",
        "< content-type: application/json",
        "< {",
        '<   "id": 1,',
        '<   "size": "3"  <-- expected integer',
        "< }",
        "",
        "Send it again:",
        "  curl http://127.0.0.1:8000/things/1",
    ]


def test_a_long_body_is_cut_down_to_the_place_that_broke():
    items = [{"id": number, "size": "3" if number == 70 else 3} for number in range(100)]

    text = describe(failed(wrong_type("/70/size"), body=items))

    assert '"size": "3"  <-- expected integer' in text
    assert '"id": 70' in text
    assert '"id": 30' not in text
    assert len(text.splitlines()) < 35


def test_the_same_fault_in_every_item_is_told_once():
    failures = [wrong_type(f"/{number}/size", f'"{number}"') for number in range(40)]

    text = describe(failed(*failures, body=[{"size": str(number)} for number in range(40)]))

    assert text.count("<--") == 1
    assert "likewise in 39 more items" in text


def test_many_different_faults_are_capped_and_counted():
    result = failed(*(wrong_type(f"/field{number}") for number in range(14)))

    assert headline(result).endswith("(and 13 more)")
    assert "... and 4 more checks" in describe(result)


def test_a_missing_property_is_noted_on_the_object_that_lacks_it():
    lines = body_lines(Message(body='{"a/b": {"id": 1}}'), {"/a~1b/name": "name is missing"})

    assert lines == ["{", '  "a/b": {  <-- name is missing', '    "id": 1', "  }", "}"]


def test_a_fault_of_the_whole_body_is_placed_at_the_root():
    text = describe(failed(wrong_type("", "{}"), body={}))

    assert "x body at the root" in text
    assert "< {}  <-- expected integer" in text


def test_only_the_last_poll_of_the_step_that_broke_is_shown_whole():
    exchanges = [exchange(204, method="DELETE"), exchange(200, "first", step=1), exchange(200, "last", step=1)]

    text = describe(failed(wrong_status(200, "404", step=1), exchanges=exchanges))

    assert "step 2, status" in text
    assert "step 1: DELETE" in text
    assert "< last" in text
    assert "< first" not in text


def test_an_error_shows_the_request_that_got_no_response():
    text = describe(unsent("error", error="connection refused", exchanges=[exchange(None)]))

    assert text.startswith("connection refused\n")
    assert "< no response" in text


def test_a_routine_header_is_shown_when_a_check_names_it():
    answer = exchange(response=Message(headers={"cache-control": "public", "server": "x"}))
    failure = Failure(check="assertion[0]", message="header Cache-Control is not no-store")

    text = describe(failed(failure, exchanges=[answer]))

    assert "< cache-control: public" in text
    assert "< server" not in text


def test_a_body_that_was_cut_or_is_too_deep_is_shown_as_text():
    assert body_lines(Message(body='{"a": [1, ', cut=2048)) == ['{"a": [1, ', "... 2,048 more bytes"]
    assert body_lines(Message(body="[" * 100_000 + "]" * 100_000))[0].startswith("[[[")


def test_the_servers_words_are_found_in_the_usual_wrappings():
    bodies = [
        '{"error": {"code": 7, "message": "no such bucket"}}',
        '{"detail": [{"msg": "no such bucket"}]}',
        '{"message": "no such bucket"}\n[]',
        "<html><head><TITLE>no such bucket - Storage</TITLE></head></html>",
        "Traceback (most recent call last):\n  File x\nno such bucket\n",
        "no such bucket\nrequest 17",
    ]

    assert {error_message(Message(body=body)) for body in bodies} == {"no such bucket"}
