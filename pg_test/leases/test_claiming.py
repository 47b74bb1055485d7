import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import UTC, datetime

import psycopg
import pytest

from harness.ledger import Ledger
from harness.system import eventually

PRELOAD = {"shared_preload_libraries": "snowflake_id"}
OWN_SHARD = "SELECT snowflake_shard(snowflake_nextval())"
WORKERS = "SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'snowflake_id lease worker'"


def test_five_servers_at_once_get_five_shards(new_member):
    servers, ledger = [new_member(lease_pool="10-14") for _ in range(5)], Ledger()
    with ThreadPoolExecutor(10) as pool:
        shards = list(pool.map(lambda server: server.ask(OWN_SHARD), servers * 2))
    assert sorted(shards[:5]) == [10, 11, 12, 13, 14] and shards[5:] == shards[:5]
    with ExitStack() as writers:
        for server in servers:
            writers.enter_context(ledger.writers(server, 2))
    ledger.check_unique()
    assert ledger.errors == [] and [server.ask(WORKERS) for server in servers] == [1] * 5

    fleet = servers[0].connect().rows("SELECT shard_id, host, ceiling > now() FROM snowflake_leases()")
    assert fleet == sorted(
        (shard, f"{socket.gethostname()}:{it.port}", True) for shard, it in zip(shards, servers, strict=False)
    )
    error = new_member(lease_pool="10-14").connect().fails("55000", OWN_SHARD)
    assert "pool exhausted" in error.message_primary


def test_a_preloaded_server_leases_before_any_call_and_shows_it(new_member, store):
    server = new_member(config=PRELOAD, lease_pool="32-63")
    eventually(lambda: store.record(32))
    session = server.connect()
    assert session.row("SELECT datacenter_id, worker_id FROM snowflake_decode(snowflake_nextval())") == (1, 0)
    shard, source, until, left = session.row(
        "SELECT shard_id, shard_source, lease_until, lease_left_ms FROM snowflake_status"
    )
    assert (shard, source) == (32, "lease") and 30_000 < left <= 60_000
    assert round(until.timestamp() * 1000) == store.record(32)["ceiling_ms"]
    status, detail = session.row("SELECT status, detail FROM snowflake_health() WHERE check_name = 'lease'")
    assert status == "ok" and detail.endswith("s left")


def test_without_endpoints_there_is_no_worker(new_server):
    server = new_server(config=PRELOAD, lease_pool="0-9", logical_shards="0-9")
    assert (server.ask(OWN_SHARD), server.ask(WORKERS), server.ask("SELECT count(*) FROM snowflake_leases()")) == (
        1,
        0,
        0,
    )


def test_a_clone_takes_another_shard(new_member):
    origin, ledger = new_member(), Ledger()
    with ledger.writers(origin, 2):
        clone = new_member(start=False).copy_from(origin).start()
        with ledger.writers(clone, 2):
            assert clone.ask(OWN_SHARD) != origin.ask(OWN_SHARD)
    ledger.check_unique()
    assert ledger.errors == []


def test_a_clone_with_a_pinned_shard_is_refused_until_its_origin_stops(new_member):
    origin, ledger = new_member(shard_id=5, lease_ttl="6s"), Ledger()
    with ledger.writers(origin, 2):
        clone = new_member(shard_id=5, lease_ttl="1s", start=False).copy_from(origin).start().connect()
        for _ in range(3):
            error = clone.fails("55000", "SELECT pg_sleep(1), snowflake_nextval()")
            assert f"shard 5 held by host {socket.gethostname()}:{origin.port}" in error.message_primary
        assert clone.findings()["lease"][0] == "critical"
    origin.stop()
    eventually(lambda: ledger.issue(clone), ignoring=psycopg.Error)
    ledger.check()


@pytest.mark.parametrize("config", [{}, PRELOAD])
def test_a_standby_leases_only_once_promoted(new_member, store, config):
    primary, ledger = new_member(config=config), Ledger()
    ledger.issue(primary.connect())
    standby = new_member(config=config, clock=-3600, start=False).copy_from(primary, standby=True).start()
    session = standby.connect()
    assert session.status("shard_id") is None and "lease" not in session.findings()
    assert standby.ask(WORKERS) == 0 and store.record(1) is None
    primary.stop("immediate")
    session.run("SELECT pg_promote()")
    ledger.issue(session)
    ledger.check()
    assert session.status("shard_id") == 1


def test_ten_servers_with_ever_slower_clocks_share_a_pool_of_two(new_member):
    ledgers = [Ledger("sonyflake"), Ledger("sonyflake")]
    for turn in range(10):
        server = new_member(clock=-600 * turn, lease_pool="0-1", lease_ttl="2s")
        session = server.connect()
        shard = eventually(
            lambda s=session: s.row("SELECT snowflake_shard(snowflake_nextval())"), ignoring=psycopg.Error
        )[0]
        ledgers[shard].issue(session, 3000)
        # The worker has the same slow clock as the backends.
        assert session.status("clock_regressions") == 0
        server.stop("immediate" if turn % 3 else "fast")
    for ledger in ledgers:
        ledger.check()


def test_a_clean_shutdown_lowers_the_ceiling_to_the_last_tick(new_member, store):
    server, ledger = new_member(shard_id=3), Ledger("sonyflake")
    last = ledger.issue(server.connect(), 10000)[-1]
    server.stop()
    record = store.record(3)
    assert (record["holder"], record["ceiling_ms"]) == (None, 1409529600000 + (last >> 24) * 10 + 1)
    ledger.issue(new_member(shard_id=3).connect())
    ledger.check()


def test_settings_take_effect_on_reload(new_server, store):
    server, ledger = new_server(shard_id=7), Ledger()
    session = server.connect()
    for settings, shard, source in [
        ({}, 7, "setting"),
        (store.settings, 7, "lease"),
        ({"shard_id": 6}, 6, "lease"),
        ({store.prefix_setting: "/other/"}, 6, "lease"),
        ({"shard_id": None, "lease_pool": "2"}, 2, "lease"),
        ({"shard_id": 9, store.setting: None}, 9, "setting"),
    ]:
        server.set(**settings)
        wanted = (shard, source)
        eventually(
            lambda w=wanted: (
                ledger.issue(session) and session.row("SELECT shard_id, shard_source FROM snowflake_status") == w
            )
        )
        assert session.value(OWN_SHARD) == shard
    ledger.check()
    assert [store.record(shard)["holder"] for shard in (6, 7)] == [None, None]
    eventually(lambda: server.ask(WORKERS) == 0)


def test_advance_waits_for_the_lease_to_cover_it(new_member, store):
    session = new_member(shard_id=1).connect()
    foreign = session.value("SELECT snowflake_max_id(now() + interval '1 hour')")
    session.run("SELECT snowflake_advance($1)", foreign)
    assert store.record(1)["ceiling_ms"] > (foreign >> 22) + 1288834974657
    assert session.next_id() > foreign


def test_a_call_says_so_when_no_worker_can_start(new_member):
    error = new_member(config={"max_worker_processes": 0}).connect().fails("55000", OWN_SHARD)
    assert "max_worker_processes" in error.message_hint


def test_a_shard_rests_and_the_pool_says_until_when(new_member, store):
    first, second = (new_member(lease_pool="7", lease_rest="1h") for _ in range(2))
    first.ask(OWN_SHARD)
    assert "unless its holder renews it" in second.connect().fails("55000", OWN_SHARD).message_primary
    first.stop()
    session = second.connect()
    free_at = datetime.fromtimestamp(store.record(7)["ceiling_ms"] // 1000 + 3600, UTC)
    wanted = f"pool exhausted; shard 7 will be free at {free_at:%Y-%m-%d %H:%M:%S}"
    eventually(lambda: wanted in session.fails("55000", OWN_SHARD).message_primary)
    second.set(lease_rest="1s")
    assert eventually(lambda: session.value(OWN_SHARD), ignoring=psycopg.Error) == 7


def test_a_restarted_worker_takes_back_its_shard_without_a_rest(new_member):
    server = new_member(lease_pool="7", lease_rest="1h")
    server.ask(OWN_SHARD)
    server.psql(WORKERS.replace("count(*)", "pg_terminate_backend(pid, 20000)"))
    assert "released shard 7" in server.log() and server.ask(OWN_SHARD) == 7
