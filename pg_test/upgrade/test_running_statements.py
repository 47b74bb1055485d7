"""No statement fails because an upgrade commits while it runs, or because it runs within one."""

import psycopg
import pytest

from harness.ledger import Ledger
from harness.traffic import Traffic

pytestmark = pytest.mark.both_editions

TABLE = """CREATE TABLE t (id bigint PRIMARY KEY DEFAULT snowflake_nextval(), u uuid DEFAULT uuid_v7(),
    other bigint DEFAULT snowflake_nextval('discord'))"""
# No argument is a constant, so that each function runs anew for each row.
INPUT = """(SELECT n, now() + n * interval '1 ms' AS at, (n::bigint << 60) AS id, uuid_v7(now()) AS u,
    (ARRAY['twitter'::snowflake_layout, 'discord'])[n] AS layout FROM generate_series(1, 2) AS n OFFSET 0) AS input"""
READERS = [
    "uuid_v7()",
    "uuid_v7(at)",
    "uuid_v7_min(at)",
    "uuid_v7_max(at)",
    "uuid_time(u)",
    "snowflake_time(id, layout)",
    "snowflake_shard(id, layout)",
    "snowflake_decode(id, layout)",
    "snowflake_make(at, n, n, layout)",
    "snowflake_make_shard(n, n, layout)",
    "snowflake_min_id(at, layout)",
    "snowflake_max_id(at, layout)",
    "snowflake_within(id, at, at, layout)",
    "snowflake_layout(1700000000000 + n)",
    "snowflake_layout_info(layout)",
    "layout = 'discord'",
]
ISSUERS = ["snowflake_nextval()", "snowflake_nextval(layout)", "snowflake_nextvals(1, layout)"]
AUDIT = """
    CREATE TABLE audit (id bigint PRIMARY KEY DEFAULT snowflake_nextval(), u uuid DEFAULT uuid_v7());
    GRANT INSERT ON audit TO PUBLIC;
    CREATE FUNCTION audit() RETURNS event_trigger LANGUAGE plpgsql
        AS 'BEGIN INSERT INTO public.audit DEFAULT VALUES; END';
    CREATE EVENT TRIGGER "My audit" ON {} EXECUTE FUNCTION audit()"""


def test_writers_go_on(old):
    old.owner.run(TABLE)
    ledger, bulk = Ledger(), ["INSERT INTO t (id, other) SELECT -snowflake_nextval(), 0 FROM generate_series(1, 200)"]
    uuids = ["SELECT count(uuid_v7()) FROM generate_series(1, 20000)"]
    with (
        ledger.writers(old, 3, "INSERT INTO t DEFAULT VALUES RETURNING id"),
        Traffic(old.connect, [bulk, uuids]) as traffic,
    ):
        owner = old.upgrade()
        ledger.await_calls()
        traffic.await_more(5)
    assert ledger.errors + traffic.errors == [] and owner.status("shard_id") == 1
    ledger.check()


def test_a_statement_that_spans_the_upgrade_goes_on(old, edition):
    # The SQL edition waits for transactions that have taken an ID.
    calls = READERS + ([] if edition == "sql" else ISSUERS)
    session, failed = old.connect(), {}
    session.run("CREATE TABLE bell ()")
    session.run("BEGIN")
    for number, call in enumerate(calls):
        session.run(f"DECLARE c{number} CURSOR FOR SELECT {call} FROM {INPUT}")
        assert session.value(f"FETCH c{number}") is not None
    old.upgrade()
    # A new lock makes the session take note of the changed catalogs.
    session.run("TABLE bell")
    for number, call in enumerate(calls):
        session.run("SAVEPOINT one")
        try:
            assert session.value(f"FETCH c{number}") is not None
        except psycopg.Error as error:
            failed[call] = str(error)
            session.run("ROLLBACK TO one")
    assert failed == {}


@pytest.mark.parametrize("event", ["ddl_command_start", "ddl_command_end", "sql_drop"])
def test_an_event_trigger_that_takes_ids_works_or_is_named(old, edition, event):
    old.run(AUDIT.format(event))
    old.owner.run("CREATE TABLE first (); DROP TABLE first")
    if edition == "sql":
        error = old.owner.fails("55000", old.update())
        assert '"My audit"' in error.message_primary
        old.connect().follow(error.message_hint)
    old.upgrade()
    old.run('ALTER EVENT TRIGGER "My audit" ENABLE; CREATE TABLE last (); DROP TABLE last')
    assert old.ask("SELECT count(*) > 1 AND bool_and(snowflake_shard(id) = 1) FROM audit")
