"""Stored objects that leave out a layout or read small keys, as releases before 0.4.0 let them."""

import pytest

from harness import manual, sql_edition

pytestmark = [pytest.mark.both_editions, pytest.mark.parametrize("version", ["0.2.0", "0.3.0"])]

DISCORD = (
    "CREATE TABLE d (id bigint PRIMARY KEY DEFAULT gen_snowflake('discord'), n int); INSERT INTO d DEFAULT VALUES;"
)
TWITTER = (
    "CREATE TABLE t (id bigint PRIMARY KEY DEFAULT gen_snowflake(), n int DEFAULT 1); INSERT INTO t DEFAULT VALUES;"
)
OLD_KEYS = "INSERT INTO t SELECT generate_series(1, 1000);"
OLD = "< now() - interval '90 days'"
# Each makes something that is named "wrong", and says how to remove it.
OMITTING = {
    "CREATE VIEW wrong AS SELECT snowflake_time(id) FROM d": "DROP VIEW wrong",
    "CREATE INDEX wrong_index ON d (snowflake_time(id))": "DROP INDEX wrong_index",
    "ALTER TABLE d ADD wrong timestamptz GENERATED ALWAYS AS (snowflake_time(id)) STORED": "ALTER TABLE d DROP wrong",
    "CREATE POLICY wrong ON d USING (id > snowflake_min_id(now()))": "DROP POLICY wrong ON d",
    """CREATE PROCEDURE wrong(at timestamptz) LANGUAGE plpgsql
        AS 'BEGIN DELETE FROM d WHERE id < snowflake_min_id(at); END'""": "DROP PROCEDURE wrong",
}


def refusal(server):
    update = server.update()
    return server.connect(user=sql_edition.OWNER).fails("55000", update)


def restored(server, dump):
    server.update()
    server.run("CREATE DATABASE copy")
    sql_edition.hand_over(server, "copy")
    server.psql(dump, "copy")
    return server.connect("copy")


@pytest.mark.parametrize("beside", ["", TWITTER], ids=["alone", "mixed"])
def test_what_would_begin_to_fail_is_named_first(old, beside):
    old.owner.run(DISCORD + beside + ";".join(OMITTING))
    old.owner.run("CREATE VIEW good AS SELECT snowflake_time(id, 'discord') FROM d")
    if beside:
        old.owner.run("CREATE VIEW also_good AS SELECT snowflake_time(t.id), d.id FROM t JOIN d USING (n)")
    error = refusal(old)
    assert error.message_primary.count("wrong") == len(OMITTING) and "good" not in error.message_primary
    assert "'discord'" in error.message_primary and "last argument" in error.message_hint
    old.connect().run("TABLE wrong; INSERT INTO d DEFAULT VALUES")
    old.owner.run(";".join(OMITTING.values()))
    assert len(old.upgrade().rows("TABLE good")) == 2


def test_a_dump_with_such_objects_restores_whole(old):
    old.owner.run(f"""{DISCORD} {";".join(OMITTING)};
        CREATE MATERIALIZED VIEW kept AS SELECT snowflake_time(id) FROM d""")
    rows = old.owner.rows("TABLE d"), old.owner.rows("TABLE kept")
    copy = restored(old, old.dump("postgres"))
    copy.run("DROP INDEX wrong_index")
    assert (copy.rows("TABLE d"), copy.rows("TABLE kept")) == rows


def test_stale_indexes_are_rebuilt_and_no_others(old):
    old.owner.run(f"""{TWITTER} {OLD_KEYS} CREATE TABLE fresh (LIKE t INCLUDING DEFAULTS);
        INSERT INTO fresh DEFAULT VALUES;
        CREATE FUNCTION made(id bigint) RETURNS timestamptz IMMUTABLE LANGUAGE plpgsql
            AS 'BEGIN RETURN public.snowflake_time(id); END';
        CREATE INDEX direct ON t (snowflake_time(id)); CREATE INDEX wrapped ON t (made(id));
        CREATE INDEX partial ON t (n) WHERE snowflake_shard(id) = 0; CREATE INDEX untouched ON fresh (n,
            snowflake_time(id))""")
    file = "SELECT pg_relation_filenode('untouched')"
    before, update = old.ask(file), old.update()
    owner, other = old.connect(user=sql_edition.OWNER), old.connect()
    tests = {"direct": f"snowflake_time(id) {OLD}", "wrapped": f"made(id) {OLD}", "partial": "snowflake_shard(id) = 0"}
    for session in (owner, other):
        session.run("SET enable_seqscan = off; UPDATE t SET n = 2")
        assert [session.value(f"SELECT count(*) FROM t WHERE {test}") for test in tests.values()] == [1000] * 3
    owner.run(update)
    for session in (owner, other):
        session.run("UPDATE t SET n = n + 1 WHERE id % 2 = 0")
        for index, test in tests.items():
            assert index in session.plan(f"SELECT FROM t WHERE {test}")
            assert session.value(f"SELECT count(*) FROM t WHERE {test}") == 0
    assert old.ask(file) == before


def test_stale_stored_values_are_named_with_their_cure(old):
    old.owner.run(f"""{TWITTER} {OLD_KEYS} ALTER TABLE t ADD at timestamptz GENERATED ALWAYS
        AS (snowflake_time(id)) STORED;
        CREATE MATERIALIZED VIEW m AS SELECT snowflake_time(id) AS at FROM t""")
    update, owner, hints = old.update(), old.connect(user=sql_edition.OWNER), []
    owner.connection.add_notice_handler(lambda it: hints.append(it.message_hint) if it.severity == "WARNING" else None)
    owner.run(update)
    owner.follow(*hints)
    assert owner.row("SELECT (SELECT count(at) FROM t), count(at) FROM m") == (1, 1)


NEEDING_TIMES = f"""{TWITTER} {OLD_KEYS} ALTER TABLE t ADD at timestamptz NOT NULL GENERATED ALWAYS
    AS (snowflake_time(id)) STORED;
    CREATE TABLE p (id bigint) PARTITION BY RANGE (snowflake_time(id));
    CREATE TABLE part PARTITION OF p FOR VALUES FROM ('2010-01-01') TO ('2080-01-01'); INSERT INTO p SELECT id FROM t"""


def test_what_needs_a_time_from_every_key_is_refused_while_it_holds_keys_with_none(old):
    old.owner.run(NEEDING_TIMES)
    error = refusal(old)
    assert "column at of table public.t" in error.message_primary and "table public.p " in error.message_primary
    old.owner.run("DELETE FROM t WHERE id < 2000; DELETE FROM p WHERE id < 2000")
    old.upgrade().run("WITH made AS (INSERT INTO t DEFAULT VALUES RETURNING id) INSERT INTO p TABLE made")


@pytest.mark.native_only
def test_a_dump_of_that_restores_through_the_changelogs_step(old):
    old.owner.run(NEEDING_TIMES)
    copy = restored(old, manual.edited("keep-first-day", old.dump("postgres")))
    assert copy.row("SELECT (SELECT count(at) FROM t), count(*) FROM p") == (1001, 1001)


def test_an_epoch_in_seconds_goes_on_after_the_changelogs_step(old, edition):
    old.owner.run("""CREATE TABLE orders (id bigint DEFAULT gen_snowflake(snowflake_layout(1767225600)));
        INSERT INTO orders DEFAULT VALUES""")
    dump, step = old.dump("postgres"), manual.named("CHANGELOG.md", "epoch-in-full")
    assert "orders gives an epoch in seconds" in refusal(old).message_primary
    old.connect().run(f"INSERT INTO orders DEFAULT VALUES; {step}")
    sessions = [old.upgrade()]
    if edition == "native":
        sessions.append(restored(old, dump))
        sessions[1].run(step)
    for session in sessions:
        assert session.value("SELECT max(id) FROM orders") < session.value(
            "INSERT INTO orders DEFAULT VALUES RETURNING id"
        )
