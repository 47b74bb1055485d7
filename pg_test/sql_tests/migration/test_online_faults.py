"""The online way when its steps are cut short or run out of turn, and when the schema changes under it."""

import contextlib

import psycopg
import pytest

from harness.system import eventually
from harness.traffic import Traffic

pytestmark = [pytest.mark.both_editions, pytest.mark.full]

SCHEMA = """
    CREATE TABLE orders (id serial PRIMARY KEY, was bigint, pad char(100) DEFAULT '');
    CREATE TABLE items (order_id int NOT NULL REFERENCES orders ON UPDATE CASCADE ON DELETE CASCADE, was bigint);
    CREATE INDEX ON items (order_id); CREATE VIEW v AS SELECT id, orders.was FROM orders JOIN items ON order_id = id;
    INSERT INTO orders (was) SELECT generate_series(1, {rows}); INSERT INTO items SELECT id, id FROM orders"""
# Each row remembers the key that it was made with; a renumbered one has its negative.
WRONG_ROWS = """SELECT (SELECT count(*) FROM orders WHERE abs(id) <> was)
    + (SELECT count(*) FROM items WHERE abs(order_id) <> was)"""
UNVALIDATED = "SELECT conname FROM pg_constraint WHERE NOT convalidated"
MIGRATE = "CALL snowflake_online_migrate('orders', 'id')"
SHADOW = "SELECT format('_snowflake_shadow_%s.%s', $1::text::regclass::oid, $1)"


def check_done(session, rows):
    assert session.value(WRONG_ROWS) == 0 and session.value("SELECT count(*) FROM orders") >= rows
    assert session.row("SELECT pg_typeof(id)::text, pg_typeof(order_id)::text FROM v, items LIMIT 1") == ("bigint",) * 2
    assert session.rows(UNVALIDATED) == [] and session.rows("SELECT FROM pg_class WHERE relname ~ '_log_'") == []
    assert session.value("INSERT INTO orders DEFAULT VALUES RETURNING snowflake_shard(id)") == 37


@pytest.mark.parametrize("rows", [5000, 50_000])
def test_under_writers_that_go_either_way(migration, owner, online, rows):
    owner.run(SCHEMA.format(rows=rows))
    some = f"(SELECT 10 + (random() * {rows // 4})::int * 3 + {{}})"
    transactions = [
        ["INSERT INTO orders DEFAULT VALUES", "INSERT INTO items VALUES (1, 1)"],
        ["INSERT INTO items VALUES (2, 2)", "INSERT INTO orders DEFAULT VALUES"],
        [f"UPDATE orders SET id = -id WHERE id = {some.format(0)}"],
        [f"DELETE FROM orders WHERE id = {some.format(1)}"],
        [f"SELECT FROM orders WHERE id = {some.format(2)} FOR UPDATE", "SELECT FROM v WHERE id = 5"],
    ]
    with Traffic(migration.connect, transactions) as traffic:
        online(owner).run()
        traffic.await_more()
    assert traffic.errors == []
    check_done(owner, rows // 2)


def test_slow_transactions_that_always_overlap_do_not_starve_it(migration, owner):
    owner.run(f"""{SCHEMA.format(rows=500)}; CREATE TRIGGER quiet BEFORE UPDATE ON orders FOR EACH ROW
        EXECUTE FUNCTION suppress_redundant_updates_trigger()""")
    slow = [
        [f"UPDATE orders SET pad = random() WHERE id = {n}", f"SELECT pg_sleep(0.2 + {n} / 100.0)"] for n in (1, 3, 5)
    ]
    with Traffic(migration.connect, slow) as traffic:
        owner.run(MIGRATE)
    assert traffic.errors == []
    check_done(owner, 500)


def test_a_copy_that_was_slowed_and_cancelled_goes_on_where_it_was(migration, db, online, background):
    db.run(SCHEMA.format(rows=5000))
    way = online(migration.connect(), ", pause => '1 hour'")
    way.run(until="copy")
    copy = background.submit(way.session.run, way.step("copy"))
    eventually(lambda: db.value("SELECT wait_event FROM pg_stat_activity WHERE pid = $1", way.session.pid) == "PgSleep")
    # While it pauses, it holds no lock on a table.
    assert db.rows("SELECT FROM pg_locks WHERE pid = $1 AND relation >= 16384", way.session.pid) == []
    db.run("SELECT pg_cancel_backend($1)", way.session.pid)
    assert isinstance(copy.exception(), psycopg.errors.QueryCanceled)
    phase, percent = way.progress()["items"]
    version = db.value(f"SELECT xmin::text FROM {db.value(SHADOW, 'items')} WHERE order_id = 1")
    assert phase == "copy" and 0 < percent < 100 and way.session.notices[-1].startswith("NOTICE: copied")
    online(db).run()
    assert db.value("SELECT xmin::text FROM items WHERE order_id = 1") == version
    check_done(db, 5000)


def test_it_resumes_after_a_crash_at_every_step(own_migration, online):
    migration = own_migration()
    migration.db.run(SCHEMA.format(rows=500))
    session = migration.db
    for done in range(len(online(session).steps())):
        session.run(online(session).steps()[0][1])
        session.run(f"UPDATE orders SET id = -id WHERE id = {done + 1}")
        migration.server.restart("immediate")
        session = migration.connect()
    assert online(session).steps() == [] and session.value("SELECT count(*) FROM items WHERE order_id < 0") == 9
    check_done(session, 500)


def test_it_resumes_after_a_cancel_at_any_moment(db, online):
    db.run(SCHEMA.format(rows=3000))
    for milliseconds in (int(5 * 1.15**n) for n in range(70)):
        steps = online(db).steps()
        if not steps:
            break
        with contextlib.suppress(psycopg.errors.QueryCanceled):
            db.run(f"SET statement_timeout = {milliseconds}")
            for _, sql in steps:
                db.run(sql)
        db.run("RESET statement_timeout")
    check_done(db, 3000)


@pytest.mark.parametrize("left_out", range(8))
def test_whichever_step_fails_the_others_do_no_harm(db, online, left_out):
    """As in psql, which goes on after an error."""
    db.run(SCHEMA.format(rows=200))
    steps, errors = online(db).steps(), set()
    assert steps[7][0] == "cut over"
    for _, sql in steps[:left_out] + steps[left_out + 1 :]:
        try:
            db.run(sql)
        except psycopg.Error as error:
            errors.add(error.sqlstate)
    assert errors == (set() if left_out == 7 else {"55000"})
    assert db.value("INSERT INTO orders DEFAULT VALUES RETURNING id") == 201
    online(db).run()
    check_done(db, 200)
    for _, sql in steps:
        db.run(sql)
    assert online(db).steps() == []


CARRIED = [
    "GRANT SELECT ON orders TO pg_monitor; GRANT UPDATE ON items TO pg_monitor",
    "CREATE POLICY late ON orders USING (id > 5); COMMENT ON COLUMN orders.pad IS 'late'",
    "CREATE VIEW late AS SELECT pad FROM orders; ALTER TABLE orders SET (fillfactor = 70)",
    "CREATE TABLE late (order_id bigint REFERENCES orders); CREATE PUBLICATION late FOR TABLE orders",
]
STOPPING = [
    "GRANT SELECT (was) ON orders TO pg_monitor; ALTER TABLE orders ALTER was SET DEFAULT 0",
    "ALTER TABLE orders RENAME pad TO kept; ALTER TABLE orders ADD pad text; UPDATE orders SET was = was; "
    "SET CONSTRAINTS ALL IMMEDIATE; ALTER TABLE orders DROP pad; ALTER TABLE orders RENAME kept TO pad",
    "CREATE UNIQUE INDEX late ON orders (was, id)",
    "CREATE TABLE late (order_id int REFERENCES orders)",
    "DROP INDEX items_order_id_idx; CREATE INDEX items_order_id_idx ON items (order_id DESC)",
    "ALTER TABLE items ALTER order_id DROP NOT NULL; INSERT INTO items VALUES (NULL, 0)",
    "ALTER TABLE orders ADD late int DEFAULT 7",
    "ALTER TABLE orders DROP pad",
    "ALTER TABLE orders RENAME id TO other; UPDATE orders SET pad = 'x'; ALTER TABLE orders RENAME other TO id",
    "ALTER TABLE orders ALTER pad TYPE char(100) USING 'rewritten'",
    "ALTER TABLE orders DISABLE TRIGGER USER; UPDATE orders SET pad = 'unseen'; "
    'ALTER TABLE orders ENABLE ALWAYS TRIGGER "~snowflake_log", ENABLE ALWAYS TRIGGER "~snowflake_truncate", '
    'ENABLE ALWAYS TRIGGER "~snowflake_truncating"',
    "ALTER TABLE orders ADD CONSTRAINT late CHECK (was > 0)",
    "ALTER TABLE orders ENABLE ROW LEVEL SECURITY",
    "CLUSTER items USING items_order_id_idx",
]


@pytest.mark.parametrize("change", CARRIED + STOPPING)
def test_a_change_as_the_cut_over_waits_is_carried_over_or_stops_it(migration, db, twin, online, background, change):
    for session in (db, twin):
        session.run(SCHEMA.format(rows=500))
    way = online(migration.connect())
    way.run(until="cut over")
    db.run("BEGIN; TABLE items")
    cut_over = background.submit(way.session.run, way.step("cut over"))
    eventually(lambda: f"process {db.pid}" in way.session.notices[-1])
    writes = "UPDATE orders SET id = -id WHERE id = 9; DELETE FROM items WHERE order_id = 10"
    db.run(f"{change}; {writes}; COMMIT")
    assert getattr(cut_over.exception(), "sqlstate", None) == ("55000" if change in STOPPING else None)
    way.run()
    twin.run(
        f"{change.split('; ALTER TABLE orders ENABLE ALWAYS')[0]}; {writes}; SELECT snowflake_adopt('orders', 'id')"
    )
    assert migration.schema() == migration.schema(twin.database)
    assert migration.contents(db) == migration.contents(twin)


def test_partitions_that_come_and_go_cost_no_other_its_copy(migration, db, online):
    db.run("""CREATE TABLE orders (id serial, day int, PRIMARY KEY (id, day)) PARTITION BY LIST (day);
        CREATE TABLE one PARTITION OF orders FOR VALUES IN (1); CREATE TABLE two PARTITION OF orders FOR VALUES IN (2);
        CREATE TABLE three PARTITION OF orders FOR VALUES IN (3); CREATE TABLE rest PARTITION OF orders DEFAULT;
        INSERT INTO orders (day) SELECT generate_series(1, 5)""")
    way = online(db)
    for change in [
        "DROP TABLE one; INSERT INTO orders (day) VALUES (1)",
        "ALTER TABLE orders DETACH PARTITION two",
        "DELETE FROM rest WHERE day = 4; CREATE TABLE four PARTITION OF orders FOR VALUES IN (4); "
        "INSERT INTO orders (day) VALUES (4)",
    ]:
        way.run(until="cut over")
        cut_over = way.step("cut over")
        db.run(change)
        db.fails("55000", cut_over)
        assert not [sql for phase, sql in way.steps() if phase == "copy" and "three" in sql]
    way.run()
    assert db.rows("SELECT id, day FROM orders ORDER BY id") == [(3, 3), (5, 5), (6, 1), (7, 4)]
    assert db.rows("TABLE two") == [(2, 2)]


def test_a_shadow_that_someone_has_changed_is_noticed(db, online):
    db.run(SCHEMA.format(rows=500))
    online(db).run(until="validate")
    db.run(f"DELETE FROM {db.value(SHADOW, 'orders')} WHERE id = 7")
    assert "other rows" in db.fails("55000", MIGRATE).message_primary
    db.run("SELECT snowflake_online_abort('orders', 'id')")
    db.run(MIGRATE)
    check_done(db, 500)


@pytest.mark.parametrize("phase", ["index", "cut over", "clean up"])
def test_a_dump_that_was_made_midway_takes_writes_and_migrates(migration, db, online, phase):
    db.run(SCHEMA.format(rows=500))
    online(db).run(until=phase)
    _, restored = migration.restore()
    restored.run("UPDATE orders SET id = -id WHERE id < 9")
    assert online(restored).progress()
    online(restored).run()
    check_done(restored, 500)


@pytest.mark.full
def test_writers_that_outrun_it_are_reported_and_force_nothing(migration, db, online):
    """Each catch-up writes more than it takes, through a trigger on the shadow."""
    db.run(SCHEMA.format(rows=51_000))
    online(db).run(until="validate")
    db.run(f"""CREATE FUNCTION outrun() RETURNS trigger LANGUAGE plpgsql
            AS $$ BEGIN UPDATE public.orders SET pad = ''; RETURN NULL; END $$;
        CREATE TRIGGER outrun AFTER INSERT ON {db.value(SHADOW, "orders")} EXECUTE FUNCTION outrun()""")
    assert "outrun" in db.fails("55000", MIGRATE).message_primary
    assert online(db).progress()["orders"][0] == "validate"
    db.run("DROP FUNCTION outrun CASCADE")
    db.run(MIGRATE)
    check_done(db, 51_000)


def test_two_people_at_once(migration, db, online, background):
    db.run(SCHEMA.format(rows=20_000))

    def run_like_psql(way):
        for _, sql in way.steps():
            with contextlib.suppress(psycopg.Error):
                way.session.run(sql)

    transactions = [["INSERT INTO orders DEFAULT VALUES", "INSERT INTO items VALUES (1, 1)"]]
    with Traffic(migration.connect, transactions) as traffic:
        list(background.map(run_like_psql, [online(migration.connect()), online(migration.connect())]))
        online(db).run()
    assert traffic.errors == []
    check_done(db, 20_000)
