"""The online way beside sessions that leave it no gap, replicas that lag, and limits of the server."""

import random

import psycopg
import pytest

from harness.system import eventually
from harness.traffic import Traffic

pytestmark = pytest.mark.both_editions

TABLE = "CREATE TABLE orders (id serial PRIMARY KEY, n int); INSERT INTO orders (n) SELECT generate_series(1, {})"
MIGRATE = "CALL snowflake_online_migrate('orders', 'id'{})"
IS_WIDE = "SELECT atttypid = 'bigint'::regtype FROM pg_attribute WHERE (attrelid, attname) = ('orders'::regclass, 'id')"


def holding(migration, statement, user="postgres"):
    session = migration.connect(user)
    session.run(f"BEGIN; {statement}")
    return session


@pytest.mark.full
def test_sessions_that_leave_no_gap_are_named_and_force_after_ends_their_work(migration, db, background):
    db.run(TABLE.format(9) + "".join(f"; CREATE TABLE c{n} (id int REFERENCES orders)" for n in range(24)))
    rng, session = random.Random(1), migration.connect()
    pairs = [(f"TABLE c{n}", "SELECT pg_sleep(0.01)") for n in range(24)]
    reads = [[it for pair in rng.sample(pairs, 4) for it in pair] for _ in range(16)]
    with Traffic(migration.connect, reads, pause=0) as traffic:
        call = background.submit(session.run, MIGRATE.format(""))
        eventually(lambda: call.done() or any("attempts have not got" in it for it in session.notices), seconds=90)
        db.run("SELECT pg_cancel_backend($1)", session.pid)
        call.exception()
        assert traffic.errors == []
        db.run(MIGRATE.format(", force_after => '1 s'"))
    assert db.value(IS_WIDE) and {it.sqlstate for it in traffic.errors} <= {"57014", "57P01", "40P01", None}


@pytest.mark.parametrize(
    "statement", ["TABLE orders", "UPDATE orders SET n = 0", "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT"]
)
def test_force_after_ends_an_idle_transaction_and_spares_others(migration, db, statement):
    db.run(f"{TABLE.format(9)}; CREATE TABLE other ()")
    holder, bystander = holding(migration, statement), holding(migration, "LOCK other IN SHARE MODE")
    for sql in db.column("SELECT sql FROM snowflake_online_plan('orders', 'id'::name, force_after => '100 ms')"):
        db.run(sql)
    with pytest.raises(psycopg.OperationalError):
        holder.run("COMMIT")
    bystander.run("COMMIT")
    assert db.value(IS_WIDE) and db.value("SELECT min(n) FROM orders") == 1


def test_a_missing_right_is_named_at_the_start(migration, db, creator, new_role):
    app = new_role()
    creator.run(f"{TABLE.format(9)}; GRANT SELECT ON orders TO {app}")
    holding(migration, "TABLE orders", app)
    schema, force = migration.schema(), MIGRATE.format(", force_after => '0'")
    assert app in creator.fails("42501", force).message_primary
    assert "pg_read_all_stats" in creator.fails("42501", MIGRATE.format(", max_lag => '1 s'")).message_hint
    creator.fails("22023", MIGRATE.format(", max_lag => '-1 s'"))
    assert migration.schema() == schema
    db.run(f"GRANT pg_signal_backend TO {creator.role}")
    creator.run(force)
    assert db.value(IS_WIDE)


def test_a_session_that_it_may_not_end_and_that_comes_later_is_warned_of(migration, creator, online, background):
    creator.run(TABLE.format(9))
    way = online(creator, ", force_after => '0'")
    way.run(until="cut over")
    step, holder = way.step("cut over"), holding(migration, "TABLE orders")
    call = background.submit(creator.run, step)
    eventually(lambda: any("lacks the right" in it for it in creator.notices))
    holder.run("COMMIT")
    call.result()


def test_the_first_steps_stop_no_reader_of_plain_tables_and_views(migration, db, online):
    db.run(f"""{TABLE.format(9)}; CREATE TABLE items (id int REFERENCES orders CHECK (id > 0));
        CREATE VIEW v AS SELECT * FROM orders JOIN items USING (id); SET lock_timeout = '20s'""")
    holding(migration, "TABLE v")
    online(db).run(until="cut over")
    assert online(db).progress()["orders"][0] == "cut over"


@pytest.mark.parametrize("change", ["GRANT SELECT ON orders TO PUBLIC", "COMMENT ON INDEX orders_pkey IS 'late'"])
def test_a_change_while_it_waits_for_its_locks_is_carried_over(migration, db, online, background, change):
    db.run(TABLE.format(9))
    online(db).run(until="cut over")
    holder, session = holding(migration, "LOCK orders IN ACCESS SHARE MODE"), migration.connect()
    call = background.submit(session.run, MIGRATE.format(""))
    eventually(lambda: any("waiting for a lock" in it for it in session.notices))
    holder.run(f"{change}; COMMIT")
    call.result()
    assert db.value(
        "SELECT has_table_privilege('public', 'orders', 'SELECT') OR obj_description('orders_pkey'::regclass) = 'late'"
    )


def test_an_index_is_built_with_the_shadow_open_to_readers_and_the_copy_is_no_ddl(db, online):
    db.run(TABLE.format(100_000))
    online(db).run(until="copy")
    db.run("""CREATE TABLE seen (tag text, is_exclusive boolean);
        CREATE FUNCTION note() RETURNS event_trigger LANGUAGE plpgsql AS $$ BEGIN
            INSERT INTO public.seen SELECT tg_tag, EXISTS (SELECT FROM pg_locks JOIN pg_class c ON c.oid = relation
                WHERE pid = pg_backend_pid() AND mode = 'AccessExclusiveLock' AND relname = 'orders'); END $$;
        CREATE EVENT TRIGGER note ON ddl_command_end EXECUTE FUNCTION note()""")
    online(db).run(until="validate")
    assert db.rows("SELECT * FROM seen LIMIT 2") == [("COMMENT", False), ("CREATE INDEX", False)]
    assert any(" left" in it for it in db.notices)


@pytest.mark.full
def test_a_steady_loader_does_not_stop_it(migration, db):
    db.run(TABLE.format(9))
    load = ["INSERT INTO orders (n) SELECT generate_series(1, 2500)"]
    with Traffic(migration.connect, [load], pause=0.02) as traffic:
        db.run(MIGRATE.format(""))
    assert db.value(IS_WIDE) and traffic.errors == []
    assert db.value("SELECT count(*) FROM orders") == 9 + 2500 * len(traffic.timings)


def test_it_counts_its_locks_first_and_the_hint_is_enough(own_migration):
    migration = own_migration(max_locks_per_transaction=32, max_connections=10)
    db, server = migration.db, migration.server
    db.run("CREATE TABLE orders (id serial PRIMARY KEY, note text) PARTITION BY HASH (id)")
    for number in range(60):
        db.run(f"CREATE TABLE p{number} PARTITION OF orders FOR VALUES WITH (MODULUS 60, REMAINDER {number})")
    hint = db.fails("54000", "SELECT * FROM snowflake_online_plan('orders', 'id')").message_hint
    server.config["max_locks_per_transaction"] = hint.split("max_locks_per_transaction to ")[1].split(",")[0]
    server.restart()
    server.run(MIGRATE.format(""))
    assert server.ask(IS_WIDE)


def test_it_rests_while_a_standby_lags(own_migration, new_server, background):
    migration = own_migration()
    db, session = migration.db, migration.connect()
    db.run(TABLE.format(20_000))
    standby = new_server(start=False).copy_from(migration.server, standby=True).start()
    standby.catch_up_with(migration.server)
    standby.run("SELECT pg_wal_replay_pause()")
    eventually(
        lambda: (
            db.run("UPDATE orders SET n = 0 WHERE id = 1")
            or db.value("SELECT max(replay_lag) > '200 ms' FROM pg_stat_replication")
        )
    )
    call = background.submit(session.run, MIGRATE.format(", max_lag => '100 ms'"))
    eventually(lambda: any("resting" in it for it in session.notices))
    assert not call.done() and not db.value(IS_WIDE)
    standby.run("SELECT pg_wal_replay_resume()")
    call.result()
    assert db.value(IS_WIDE)
