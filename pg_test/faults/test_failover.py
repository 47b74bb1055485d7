import pytest

from harness.installation import Installation
from harness.ledger import Ledger
from harness.system import eventually, private_file, private_folder

HOUR = 3600
TABLE = "CREATE TABLE t (id bigint PRIMARY KEY DEFAULT snowflake_nextval())"
INSERT = "INSERT INTO t SELECT FROM generate_series(1, 1000) RETURNING id"
ISSUING_CALLS = ["nextval()", "nextval_for(1)", "nextvals(1)", "advance(1)", "reset_clock()"]


def test_a_standby_refuses_and_is_then_promoted_with_a_slow_clock(new_server):
    primary, ledger = new_server(), Ledger()
    primary.psql(TABLE)
    standby = new_server(clock=-HOUR, start=False).copy_from(primary, standby=True).start()
    ledger.record(primary.connect(), INSERT)
    standby.catch_up_with(primary)
    primary.stop("immediate")

    session = standby.connect()
    for call in ISSUING_CALLS:
        assert "standby" in session.fails("25006", f"SELECT snowflake_{call}").message_primary
    assert session.value("SELECT uuid_v7() < uuid_v7() AND gen_ulid() < gen_ulid()")
    assert session.status("fence_time") and set(session.findings()) == {"clock"}

    assert session.value("SELECT pg_promote()")
    ledger.record(session, INSERT)
    ledger.check()


def test_a_read_only_transaction_refuses_even_while_the_fence_is_not_due(new_server):
    session = new_server(clock="2030-01-01 00:00:00").connect()
    session.next_id()
    session.run("SET default_transaction_read_only = on")
    for call in ISSUING_CALLS:
        session.fails("25006", f"SELECT snowflake_{call}")
    assert session.value("SELECT uuid_v7()").version == 7


def test_point_in_time_recovery_with_a_slow_clock(new_server, scratch):
    archive = private_folder(scratch)
    origin = new_server(config={"archive_mode": "on", "archive_command": f"cp %p {archive}/%f"})
    session, ledger = origin.connect(), Ledger()
    session.run(TABLE)
    recovery = {
        "restore_command": f"cp {archive}/%f %p",
        "recovery_target_name": "wanted",
        "recovery_target_action": "promote",
    }
    recovered = new_server(clock=-HOUR, config=recovery, start=False).copy_from(origin)
    ledger.record(session, INSERT)
    session.run("SELECT pg_create_restore_point('wanted')")
    session.run(INSERT)
    origin.stop()

    private_file(recovered.data / "recovery.signal", "")
    session = recovered.start().connect()
    eventually(lambda: not session.value("SELECT pg_is_in_recovery()"))
    assert session.column("SELECT id FROM t ORDER BY id") == ledger.ids()
    session.run("SELECT snowflake_set_shard(1)")
    ledger.record(session, INSERT)
    ledger.check()


@pytest.mark.full
def test_pg_upgrade_from_15_to_18(new_server, scratch):
    old = new_server(installed=Installation.of_version(15, scratch))
    new = new_server(installed=Installation.of_version(18, scratch), clock=-HOUR, start=False)
    session, ledger = old.connect(), Ledger()
    session.run(f"""{TABLE}; CREATE TABLE kept (id ulid PRIMARY KEY, layout snowflake_layout, old bigint);
        INSERT INTO kept VALUES (gen_ulid(), snowflake_layout(1000), snowflake_backfill('2020-01-01', 9))""")
    ledger.record(session, INSERT)
    kept = session.row("TABLE kept")
    session = new.upgrade_from(old).start().connect()
    assert session.row("SELECT * FROM kept WHERE id = $1", kept[0]) == kept
    assert session.value("SELECT snowflake_backfill('2020-01-01', 9)") == kept[2] + 1
    ledger.record(session, INSERT)
    ledger.check()
