import pytest

from harness.installation import Installation
from harness.ledger import Ledger
from harness.traffic import Traffic

pytestmark = pytest.mark.both_editions

INSERT = "INSERT INTO t DEFAULT VALUES RETURNING id"


def test_pg_upgrade_from_18_goes_on_above_with_a_slow_clock(new_server, scratch, edition):
    old, ledger = new_server(installed=Installation.of_version(18, scratch)), Ledger()
    session = old.connect()
    session.run("""
        CREATE TABLE t (id bigint PRIMARY KEY DEFAULT snowflake_nextval(), u uuid DEFAULT uuid_v7());
        CREATE INDEX ON t (snowflake_time(id)); CREATE VIEW v AS SELECT snowflake_decode(id)::text, uuid_time(u) FROM t;
        CREATE TABLE orders (id serial PRIMARY KEY); INSERT INTO orders DEFAULT VALUES""")
    ledger.record(session, INSERT)
    ledger.issue(session)
    decoded = session.rows("TABLE v")
    session = new_server(clock=-3600, start=False).upgrade_from(old).start().connect()
    assert session.rows("TABLE v") == decoded
    if edition == "sql":
        session.run("SELECT snowflake_set_shard(1)")
    ledger.record(session, INSERT)
    session.run("CALL snowflake_online_migrate('orders', 'id')")
    ledger.record(session, "INSERT INTO orders DEFAULT VALUES RETURNING id")
    ledger.check()


@pytest.mark.parametrize("repack", ["REPACK orders", "REPACK (CONCURRENTLY) orders"])
@pytest.mark.parametrize("when", ["copy", "validate", "cut over"])
def test_a_repack_during_an_online_migration_loses_no_row(new_server, repack, when):
    server = new_server()
    session = server.connect()
    session.run("""
        CREATE TABLE orders (id serial PRIMARY KEY); CREATE TABLE expected (id bigint);
        INSERT INTO orders SELECT FROM generate_series(1, 9000); DELETE FROM orders WHERE id < 3000;
        INSERT INTO expected TABLE orders""")
    write = "WITH made AS (INSERT INTO orders DEFAULT VALUES RETURNING id) INSERT INTO expected TABLE made"
    with Traffic(server.connect, [[write]] * 2) as traffic:
        for phase, sql in session.rows("SELECT phase, sql FROM snowflake_online_plan('orders', 'id')"):
            if phase == when:
                break
            session.run(sql)
        session.run(repack)
        session.run("CALL snowflake_online_migrate('orders', 'id')")
        traffic.await_more()
    assert traffic.errors == [] and session.value("SELECT max(id) FROM orders") > 2**40
    assert session.column("TABLE orders ORDER BY id") == session.column("TABLE expected ORDER BY id")
