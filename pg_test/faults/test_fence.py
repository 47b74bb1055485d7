"""What happens to the fence's own storage."""

import time

import pytest

from harness.ledger import Ledger

HOUR = 3600


def check_after_a_crash(server, ledger):
    server.stop("immediate")
    server.set_clock(-HOUR)
    ledger.issue(server.start().connect())
    ledger.check()


def frozen_server(new_server, **options):
    """Steady time stands still, so a session never looks at the fence again of its own accord."""
    return new_server(clock=time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(time.time() + HOUR)), **options)


def test_drop_and_create_extension_while_other_sessions_live(new_server):
    server = frozen_server(new_server)
    admin, bystander, ledger = server.connect(), server.connect(), Ledger()
    ledger.issue(bystander)
    admin.run("DROP EXTENSION snowflake_id; CREATE EXTENSION snowflake_id")
    ledger.issue(bystander)
    check_after_a_crash(server, ledger)


@pytest.mark.parametrize("undo", ["ROLLBACK", "ROLLBACK TO before_alter"])
@pytest.mark.parametrize(
    "change", ["ALTER SEQUENCE snowflake_fence RESTART", "DROP EXTENSION snowflake_id; CREATE EXTENSION snowflake_id"]
)
def test_a_rolled_back_change_of_the_fence(new_server, change, undo):
    server = frozen_server(new_server)
    session, ledger = server.connect(), Ledger()
    session.run(f"BEGIN; SAVEPOINT before_alter; {change}")
    ledger.issue(session)
    session.run(undo)
    ledger.issue(session)
    check_after_a_crash(server, ledger)


def test_an_unlogged_fence_is_refused(db):
    db.next_id()
    db.run("ALTER SEQUENCE snowflake_fence SET UNLOGGED")
    db.fails("55000", "SELECT snowflake_nextval()")
    db.run("ALTER SEQUENCE snowflake_fence SET LOGGED")
    assert db.next_id() > 0


def test_prepared_transactions_block_nobody_and_keep_their_ids(new_server):
    server = new_server(clock=0, config={"max_prepared_transactions": 2})
    session, ledger = server.connect(), Ledger()
    session.run("CREATE TABLE t (id bigint PRIMARY KEY DEFAULT snowflake_nextval())")
    for name, offset in [("kept", 10), ("dropped", 20)]:
        session.run("BEGIN")
        ledger.record(session, "INSERT INTO t DEFAULT VALUES RETURNING id")
        session.run(f"PREPARE TRANSACTION '{name}'")
        server.set_clock(offset)
        ledger.issue(server.connect())
    check_after_a_crash(server, ledger)
    server.psql("COMMIT PREPARED 'kept'; ROLLBACK PREPARED 'dropped'")
    assert server.ask("SELECT array_agg(id) FROM t") == ledger.calls[0].ids


def test_a_database_made_from_a_template_carries_the_fence(new_server):
    server = new_server(clock=0)
    origin, ledger = server.new_database("origin"), Ledger()
    ledger.issue(origin)
    origin.close()
    server.new_database("copy", "TEMPLATE origin")
    server.set_clock(-HOUR)
    server.restart()
    for database in ["copy", "origin", "copy"]:
        ledger.issue(server.connect(database))
    ledger.check()


@pytest.mark.parametrize("custom_format", [False, True])
def test_an_owner_who_is_no_superuser_dumps_and_restores(new_server, custom_format):
    old, new = new_server(), new_server(clock=-HOUR)
    for server in (old, new):
        server.psql("CREATE ROLE owner LOGIN; CREATE DATABASE app OWNER owner")
    session, ledger = old.connect("app", "owner"), Ledger("discord")
    session.run(
        "CREATE EXTENSION snowflake_id; CREATE TABLE t (id bigint PRIMARY KEY DEFAULT snowflake_nextval('discord'))"
    )
    insert = "INSERT INTO t SELECT FROM generate_series(1, 100) RETURNING id"
    ledger.record(session, insert)
    ledger.issue(session)
    if custom_format:
        old.dump("app", "-Fc", f"--file={old.folder}/dump", user="owner")
        new.installation.run("pg_restore", "--exit-on-error", "-d", new.conninfo("app", "owner"), old.folder / "dump")
    else:
        new.psql(old.dump("app", user="owner"), "app", "owner")
    ledger.record(new.connect("app", "owner"), insert)
    ledger.check()


def test_a_restored_fence_far_ahead_stops_only_its_database(new_server):
    wrong, server = new_server(clock=3650 * 24 * HOUR), new_server()
    wrong.connect().next_id()
    restored, other = server.new_database("restored"), server.connect()
    server.psql(wrong.dump("postgres"), "restored")
    error = restored.fails("55000", "SELECT snowflake_nextval()")
    is_truthful = "SELECT snowflake_time(snowflake_nextval()) <= clock_timestamp() + interval '500 ms'"
    assert other.value(is_truthful) and other.findings() == {}
    restored.follow(error.message_hint)
    assert restored.value(is_truthful) and "may now be issued a second time" in restored.notices[-1]
