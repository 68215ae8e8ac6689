from datetime import UTC, datetime

import pytest

from pytest_lingtest.ai.server_log import ServerLog

THEN = datetime(2030, 3, 4, 5, 6, 7, tzinfo=UTC)


def around(*lines):
    return ServerLog("\n".join(lines)).around(THEN, THEN, "GET", "/cart", 500)


@pytest.mark.parametrize(
    ("now", "earlier"),
    [
        ("2030-03-04T05:06:07.123Z", "2030-03-04T05:01:07.123Z"),
        ("2030-03-04 07:06:07,123+02:00", "2030-03-04 05:06:07,123+02:00"),
        ("2030/03/04 05:06:08", "2030/03/03 05:06:08"),
        ("[04/Mar/2030:05:06:07 +0000]", "[04/Apr/2030:05:06:07 +0000]"),
        (f'{{"ts": {int(THEN.timestamp())}.5}}', '{"ts": 1000000000.5}'),
    ],
)
def test_lines_are_chosen_by_their_time(now, earlier):
    assert around(f"{earlier} old", "  its trace", f"{now} new", "  trace") == [f"{now} new", "  trace"]


def test_a_log_without_times_gives_the_lines_beside_the_request():
    own = ["Traceback", '"GET /cart HTTP/1.1" 500', "KeyError"]
    others = ['"GET /cart HTTP/1.1" 200', '"GET /cart/1 HTTP/1.1" 500']
    assert around("noise", *others, *own, *others, "noise") == own
    assert around("noise") == []
