"""A ceiling that a wrong clock left far ahead, and its cure."""

import json
import time

import psycopg
import pytest

from harness.ledger import Ledger
from harness.system import eventually

DAY = 86400
AHEAD_S = "SELECT extract(epoch FROM snowflake_time(snowflake_nextval()) - clock_timestamp())"


@pytest.mark.parametrize("shard_id", [None, 4])
@pytest.mark.parametrize("restarts_first", [False, True])
def test_three_days_ahead(new_member, store, shard_id, restarts_first):
    server = new_member(clock=3 * DAY, shard_id=shard_id, lease_pool="4", lease_ttl="3s")
    assert server.ask(AHEAD_S) < 5
    server.set_clock(0)
    server.psql("SELECT snowflake_reset_clock()")
    if restarts_first:
        server.restart()
        assert server.ask(AHEAD_S) > 2 * DAY
    session = server.connect()
    status, detail, hint = session.findings()["lease"]
    assert status == "warning" and "far ahead" in detail
    session.follow(hint)
    assert session.findings() == {} and store.record(4)["ceiling_ms"] / 1000 < time.time() + 10
    ledger = Ledger()
    ledger.issue(session)
    server.restart()
    assert server.ask(AHEAD_S) < 10
    ledger.issue(server.connect())
    ledger.check()


@pytest.mark.parametrize("mode", ["fast", "immediate"])
def test_a_pinned_server_after_ten_years_ahead(new_member, mode):
    server = new_member(clock=3650 * DAY, shard_id=4, lease_ttl="2s")
    server.ask(AHEAD_S)
    server.stop(mode)
    server.set_clock(0)
    session = server.start().connect()
    eventually(lambda: "ceiling of shard 4" in session.findings()["lease"][1])
    session.follow(session.findings()["lease"][2])
    assert eventually(lambda: session.row(AHEAD_S), ignoring=psycopg.Error)[0] < 10


def test_a_needless_reset_under_load_repeats_nothing_and_fails_nothing(new_member):
    server, ledger = new_member(lease_ttl="6s"), Ledger("sonyflake")
    with ledger.writers(server, 3):
        for _ in range(3):
            server.psql("SELECT snowflake_reset_lease()")
            ledger.await_calls(20)
    assert ledger.errors == []
    ledger.check()


def test_another_shard_is_lowered_only_if_it_is_free_and_far_ahead(new_member, store):
    now_ms = int(time.time() * 1000)
    record = {"format": 1, "holder": None, "host": "rival", "floor_ms": 0, "ttl_ms": DAY * 1000, "beat": 1}
    far, near = ({"ceiling_ms": now_ms + seconds * 1000} for seconds in (3650 * DAY, 200))
    for shard, value in {1: record | far, 2: record | near, 3: record | far | {"holder": "x"}}.items():
        store.put(shard, json.dumps(value))
    server = new_member(shard_id=0)
    session = server.connect()
    session.run("SELECT snowflake_reset_lease(1), snowflake_reset_lease(2), snowflake_reset_lease(9)")
    for shard in (3, -1):
        assert session.fails("55000", "SELECT snowflake_reset_lease($1::int)", shard).message_hint
    lowered, *others = (store.record(shard)["ceiling_ms"] for shard in (1, 2, 3))
    assert now_ms < lowered < near["ceiling_ms"] and others == [near["ceiling_ms"], far["ceiling_ms"]]
    server.psql("CREATE ROLE visitor LOGIN")
    server.connect(user="visitor").fails("42501", "SELECT snowflake_reset_lease()")


def test_without_leases_there_is_nothing_to_reset(db):
    assert "snowflake_reset_clock" in db.fails("55000", "SELECT snowflake_reset_lease()").message_hint
