"""What a release left half done, or made for later, in either edition."""

from pathlib import Path

import psycopg
import pytest

from harness import manual, sql_edition

pytestmark = pytest.mark.both_editions

SCHEMAS = Path(__file__).parents[1] / "sql_tests/migration"
ORDERS = """
    CREATE TABLE orders (id serial PRIMARY KEY); CREATE TABLE items (order_id int REFERENCES orders);
    INSERT INTO orders SELECT FROM generate_series(1, 500); INSERT INTO items SELECT id FROM orders"""
ONLINE_PLAN = "SELECT phase, sql FROM snowflake_online_plan('orders', 'id')"
WRITE = "WITH made AS (INSERT INTO orders DEFAULT VALUES RETURNING id) INSERT INTO items SELECT id FROM made"
PHASES = ["copy", "index", "cut over", "clean up"]


def migrate(session, until=None):
    for phase, sql in session.rows(ONLINE_PLAN):
        if phase == until:
            return
        session.run(sql)
    assert until is None


def finish_and_check(server, owner):
    for session in (server.owner, owner):
        session.run(WRITE)
    migrate(owner)
    owner.run(WRITE)
    assert owner.row("SELECT count(*), max(id) > 2 ^ 40 FROM orders JOIN items ON order_id = id") == (503, True)
    dump = server.dump(owner.value("SELECT current_database()"), "-t", "orders", "-t", "items")
    assert owner.rows(ONLINE_PLAN) == [] and "~snowflake" not in dump


@pytest.mark.parametrize("version", ["0.2.0"])
@pytest.mark.parametrize("phase", PHASES)
def test_an_online_migration_of_0_2_0_stops_the_upgrade_until_the_hint_is_followed(old, phase):
    old.owner.run(ORDERS)
    migrate(old.owner, until=phase)
    update, owner = old.update(), old.connect(user=sql_edition.OWNER)
    error = owner.fails("55000", update)
    assert "orders" in error.message_primary
    owner.follow(error.message_hint)
    finish_and_check(old, old.upgrade())
    assert old.ask("SELECT bool_and(convalidated) FROM pg_constraint WHERE conrelid = 'items'::regclass")


@pytest.mark.native_only
@pytest.mark.parametrize("version", ["0.2.0"])
@pytest.mark.parametrize("phase", PHASES)
def test_one_that_comes_in_a_dump_is_refused_likewise(old, phase):
    old.owner.run(ORDERS)
    migrate(old.owner, until=phase)
    dump = old.dump("postgres")
    old.update()
    old.psql("CREATE DATABASE copy")
    old.psql(dump, "copy")
    old.owner = copy = old.connect("copy")
    copy.follow(copy.fails("55000", ONLINE_PLAN).message_hint)
    finish_and_check(old, copy)
    assert copy.value("SELECT bool_and(convalidated) FROM pg_constraint WHERE conrelid = 'items'::regclass")


@pytest.mark.parametrize("version", ["0.3.0"])
@pytest.mark.parametrize("phase", PHASES)
def test_a_later_online_migration_takes_writes_and_ends(old, phase):
    old.owner.run(ORDERS)
    migrate(old.owner, until=phase)
    finish_and_check(old, old.upgrade())


@pytest.mark.parametrize("version", ["0.2.0", "0.3.0"])
def test_a_saved_plan_changes_nothing_and_a_new_one_runs(old):
    old.psql("CREATE ROLE reader;" + (SCHEMAS / "views.sql").read_text().replace("{reader}", "reader"))
    plan = "SELECT sql FROM snowflake_migration_plan('t', 'id')"
    saved = old.connect().column(plan)
    old.upgrade()
    session = old.connect()
    before = session.column(plan)
    with pytest.raises(psycopg.Error):
        session.run("\n".join(saved))
    session.run("ROLLBACK")
    assert session.column(plan) == before
    session.run("\n".join(before))
    assert session.value("SELECT snowflake_layout_of('t', 'id')::text") == "twitter"


def test_a_dump_after_a_grant_on_all_routines_restores_through_the_changelogs_step(old, edition):
    old.psql("""CREATE ROLE app; GRANT EXECUTE ON ALL ROUTINES IN SCHEMA public TO app; CREATE DATABASE copy;
        CREATE TABLE t (note text, id bigint DEFAULT snowflake_nextval());
        INSERT INTO t VALUES ('GRANT ALL ON FUNCTION public._snowflake_name(oid) TO app;')""")
    dump, rows = old.dump("postgres"), old.connect().rows("TABLE t")
    old.update()
    sql_edition.hand_over(old, "copy")
    old.psql(manual.edited("inner-grants", dump) if edition == "native" else dump, "copy")
    copy = old.connect("copy")
    assert copy.rows("TABLE t") == rows
    assert copy.value("SELECT has_function_privilege('app', 'snowflake_advance'::regproc, 'EXECUTE')")
