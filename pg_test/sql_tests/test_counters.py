"""Where the counter of a tick starts."""

from collections import Counter

import pytest

pytestmark = pytest.mark.both_editions


@pytest.mark.parametrize("layout", ["twitter", "discord"])
def test_ids_at_a_low_rate_spread_over_the_lower_half_and_all_remainders(db, layout):
    slowly = "SELECT snowflake_nextval($1) & 4095 FROM generate_series(1, 320) AS n, pg_sleep(0.002 + n * 0)"
    counters = db.column(slowly, layout)
    assert len(Counter(it % 16 for it in counters)) == 16 and 1500 < max(counters) < 2048 + 320


def test_a_tick_that_follows_a_full_one_starts_at_0_and_two_runs_keep_a_distance(new_server):
    servers = [new_server(clock="2030-01-01 00:00:00") for _ in range(2)]
    sessions, distances = [it.connect() for it in servers], set()
    for second in range(10, 30, 5):
        for server in servers:
            server.set_clock(f"2030-01-01 00:00:{second}")
        one, other = (it.column("SELECT snowflake_nextvals(9000) & 4095") for it in sessions)
        assert one == [(one[0] + it) % 4096 for it in range(9000)] and one[0] < 2048
        distances.add((one[0] - other[0]) % 2048)
    assert len(distances) == 1
