import os
import re
import signal
import time
from pathlib import Path

import psycopg
import pytest

from harness.ledger import Ledger
from harness.system import eventually

EPOCH_MS = 1288834974657
WORKER = "SELECT max(pid) FROM pg_stat_activity WHERE backend_type = 'snowflake_id lease worker'"


def issue_when_possible(ledger, session):
    return eventually(lambda: ledger.issue(session), ignoring=psycopg.errors.ObjectNotInPrerequisiteState)


def signal_server(server, which):
    """Every process of the server; each is in a group of its own."""
    pid = server.process.pid
    for process in [pid, *map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split())]:
        os.kill(process, which)


def test_a_pause_under_half_the_lease_fails_nothing(new_member, store):
    server, ledger = new_member(lease_ttl="9s"), Ledger()
    with ledger.writers(server, 4):
        # The worst moment is just before a renewal.
        eventually(lambda: server.ask("SELECT lease_left_ms < 6500 FROM snowflake_status"))
        store.pause()
        time.sleep(4)
        store.resume()
        time.sleep(4)
    assert ledger.errors == []
    ledger.check()


def test_a_longer_pause_stops_issuing_at_the_ceiling_and_it_resumes(new_member, store):
    server, ledger = new_member(lease_ttl="2s"), Ledger()
    session = server.connect()
    with ledger.writers(server, 4):
        store.pause()
        eventually(lambda: len(ledger.errors) > 8)
        assert (max(ledger.ids()) >> 22) + EPOCH_MS < round(session.status("lease_until").timestamp() * 1000)
        assert session.findings()["lease"][0] == "critical"
        session.fails("55000", "SELECT snowflake_leases()")
        store.resume()
        ledger.await_calls()
    assert all(error.sqlstate == "55000" and f"{store.name} unreachable" in str(error) for error in ledger.errors)
    ledger.check()


def test_health_warns_while_the_lease_still_lasts(new_member, store):
    session = new_member(lease_ttl="9s").connect()
    session.next_id()
    store.stop()
    status, detail, _ = eventually(lambda: session.findings().get("lease"))
    assert status == "warning" and f"left, but {store.name} unreachable" in detail and session.next_id()


@pytest.mark.parametrize("mode", ["fast", "immediate"])
def test_a_restart_while_the_store_is_down_remembers_no_shard(new_member, store, mode):
    server, ledger = new_member(shard_id=4, lease_ttl="3s"), Ledger()
    ledger.issue(server.connect())
    store.stop()
    server.restart(mode)
    session = server.connect()
    assert f"{store.name} unreachable" in session.fails("55000", "SELECT snowflake_nextval()").message_primary
    store.start()
    issue_when_possible(ledger, session)
    ledger.check()


def test_losing_the_leader_of_three_fails_nothing(new_server, new_store, kind):
    store, ledger = new_store(kind, members=3), Ledger()
    leader, addresses = store.leader(), store.endpoints.split(",")
    server = new_server(lease_ttl="12s", **{store.setting: ",".join(addresses[leader:] + addresses[:leader])})
    with ledger.writers(server, 2):
        last_ceiling = store.record(1)["ceiling_ms"]
        store.stop(member=leader)
        eventually(lambda: (ledger.calls[-1].ids[0] >> 22) + EPOCH_MS > last_ceiling + 4000 or ledger.errors)
    assert ledger.errors == [] and store.leader() != leader
    ledger.check()


def test_a_frozen_store_holds_up_neither_a_cancel_nor_a_shutdown(new_member, store):
    # Asking it at every one of these addresses would take over three minutes.
    server = new_member(lease_ttl="12s", **{store.setting: ",".join([store.endpoints] * 100)})
    session = server.connect()
    session.next_id()
    store.pause()
    session.run("SET statement_timeout = 100")
    session.fails("57014", "SELECT snowflake_leases()")
    eventually(lambda: server.ask("SELECT lease_left_ms < 7500 FROM snowflake_status"))
    server.stop()
    assert "left to expire" in server.log() and "no answer before the shutdown" in server.log()


def test_other_threads_take_no_signal_and_other_sessions_have_none(new_member):
    def masks(pid):
        tasks = [it for it in Path(f"/proc/{pid}/task").iterdir() if it.name != str(pid)]
        return [int(re.search(r"SigBlk:\s*(\w+)", (it / "status").read_text())[1], 16) for it in tasks]

    server = new_member()
    session = server.connect()
    session.next_id()
    assert masks(session.pid) == []
    others = masks(server.ask(WORKER))
    handled = [signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGALRM, signal.SIGUSR1]
    assert others and all(mask >> number - 1 & 1 for mask in others for number in [*handled, signal.SIGURG])


def test_a_frozen_holder_wakes_after_another_took_its_shard(new_member):
    first = new_member(shard_id=2, lease_ttl="2s")
    second = new_member(shard_id=2, lease_ttl="2s", clock=-3600)
    early, late = Ledger(), Ledger()
    with early.writers(first, 4):
        signal_server(first, signal.SIGSTOP)
        try:
            issue_when_possible(late, second.connect())
        finally:
            signal_server(first, signal.SIGCONT)
        with late.writers(second, 2):
            eventually(lambda: early.errors)
    assert max(early.ids()) < min(late.ids())
    early.check()
    late.check()


@pytest.mark.parametrize("how", ["terminate", "cancel", "kill"])
def test_the_worker_is_killed(new_member, how):
    server, ledger = new_member(shard_id=2, lease_ttl="3s"), Ledger()
    with ledger.writers(server, 4):
        worker = server.ask(WORKER)
        if how == "kill":
            server.kill_backend(worker)
        else:
            server.ask(f"SELECT pg_{how}_backend({worker})")
        eventually(lambda: server.ask(WORKER) not in (None, worker))
        issue_when_possible(ledger, server.connect())
    assert how == "kill" or ledger.errors == []
    ledger.check()


def test_a_deleted_record_comes_back(new_member, store):
    server, ledger = new_member(lease_ttl="3s"), Ledger()
    with ledger.writers(server, 4):
        before = store.record(0)
        store.delete(0)
        after = eventually(lambda: store.record(0))
    assert after["holder"] == before["holder"] and after["ceiling_ms"] >= before["ceiling_ms"]
    assert ledger.errors == []
    ledger.check()


def test_garbage_is_never_claimed_or_overwritten(new_member, store):
    garbage = ["not json", "", '{"format": 2}']
    for shard, value in enumerate(garbage):
        store.put(shard, value)
    pooled, pinned = (
        new_member(lease_pool="0-3", lease_ttl="1s").connect(),
        new_member(shard_id=0, lease_ttl="1s").connect(),
    )
    assert pooled.value("SELECT snowflake_shard(snowflake_nextval())") == 3
    assert pooled.rows("SELECT * FROM snowflake_leases() LIMIT 3") == [(shard, None, None) for shard in range(3)]
    store.put(3, "scribbled")
    for session, reason in [(pinned, "garbage"), (pooled, "pool exhausted"), (pinned, "garbage")]:
        assert reason in session.fails("55000", "SELECT pg_sleep(1.5), snowflake_nextval()").message_primary
    assert [store.get(shard) for shard in range(4)] == [*garbage, "scribbled"]
