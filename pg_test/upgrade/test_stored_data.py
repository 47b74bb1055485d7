"""What a release stored, and what users built on its objects."""

import pytest

from harness import manual
from harness.system import BUILDS, RELEASED, run

STORED = """
    CREATE TABLE keys (id bigint PRIMARY KEY DEFAULT snowflake_nextval('discord'), ref uuid UNIQUE DEFAULT uuid_v7(),
        code ulid UNIQUE DEFAULT gen_ulid(), old bigint DEFAULT snowflake_backfill('2020-01-01', 999),
        layout snowflake_layout DEFAULT snowflake_layout(1000, tick_ms => 10, time_bits => 40, sequence_first => true),
        made timestamptz GENERATED ALWAYS AS (snowflake_time(id, 'discord')) STORED,
        hidden bigint GENERATED ALWAYS AS (snowflake_scramble(id, '0123456789abcdef')) STORED,
        short text GENERATED ALWAYS AS (snowflake_to_text(id, 'base62')) STORED,
        named uuid GENERATED ALWAYS AS (uuid_v5('6ba7b810-9dad-11d1-80b4-00c04fd430c8', id::text)) STORED);
    CREATE INDEX ON keys USING hash (code); CREATE INDEX ON keys USING hash (layout);
    CREATE INDEX ON keys USING brin (code);
    INSERT INTO keys SELECT FROM generate_series(1, 50);
    CREATE TABLE presets AS SELECT name, layout, snowflake_min_id('2026-01-01', layout) FROM snowflake_layouts;
    CREATE TABLE spread (id bigint PRIMARY KEY) PARTITION BY HASH (id snowflake_twitter_shard_ops);
    CREATE TABLE even PARTITION OF spread FOR VALUES WITH (MODULUS 2, REMAINDER 0);
    CREATE TABLE odd PARTITION OF spread FOR VALUES WITH (MODULUS 2, REMAINDER 1);
    INSERT INTO spread SELECT snowflake_make(now(), shard, 0) FROM generate_series(1, 9) shard;
    CREATE TABLE events (id bigint PRIMARY KEY DEFAULT snowflake_nextval()) PARTITION BY RANGE (id);
    SELECT snowflake_create_partitions('events', current_date - 1, current_date + 7, '1 day');
    CREATE TABLE adopted (id serial PRIMARY KEY); INSERT INTO adopted DEFAULT VALUES;
    SELECT snowflake_adopt('adopted', 'id');

    CREATE VIEW alarms AS SELECT * FROM snowflake_health() WHERE status <> 'ok';
    CREATE VIEW state AS SELECT s.*, b.pid FROM snowflake_status s, snowflake_backends b;
    CREATE VIEW pending AS SELECT * FROM snowflake_migration_plan('adopted', 'id', 'twitter');
    CREATE VIEW backfilled AS SELECT count(*) FROM snowflake_backfill_ledger;
    CREATE VIEW decoded AS SELECT id, d.* FROM keys, snowflake_decode(id, 'discord') d;
    CREATE FUNCTION adopt_and_revert(tbl regclass) RETURNS void BEGIN ATOMIC
        SELECT snowflake_adopt(tbl, 'id'); SELECT snowflake_revert(tbl, 'id'); END;
    GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA public TO app; GRANT SELECT ON snowflake_backfill_ledger TO app;
    REVOKE EXECUTE ON FUNCTION snowflake_adopt, snowflake_health, snowflake_nextvals(integer, snowflake_layout)
        FROM PUBLIC
"""
TABLES = ["keys", "presets", "even", "odd", "adopted", "decoded", "backfilled", "snowflake_backfill_ledger"]
GRANTS = """
    SELECT oid::regprocedure::text, has_function_privilege('public', oid, 'EXECUTE') FROM pg_proc, aclexplode(proacl)
    WHERE grantee = 'app'::regrole AND proname !~ '^_snowflake_' ORDER BY 1"""


def contents(session):
    return {table: session.column(f"SELECT t::text FROM {table} t ORDER BY 1") for table in TABLES}


def check_that_all_works(session, has_new_library=True):
    """It leaves the tables of `contents` as they were."""
    session.run("BEGIN; SET LOCAL enable_seqscan = off")
    assert session.value("SELECT count(*) FROM keys a JOIN keys b USING (code, layout)") == 50
    highest = session.row("SELECT max(id), max(old) FROM keys")
    newest = session.row("INSERT INTO keys DEFAULT VALUES RETURNING id, old")
    assert newest[0] > highest[0] and newest[1] == highest[1] + 1
    assert session.value("""SELECT bool_and(hidden = snowflake_scramble(id, '0123456789abcdef')
        AND id = snowflake_from_text(short, 'base62') AND made = snowflake_time(id, 'discord')) FROM keys""")
    assert session.value("SELECT bool_and(layout = name::snowflake_layout) FROM presets")
    session.run("TABLE state; INSERT INTO events DEFAULT VALUES")
    if has_new_library:
        session.run("TABLE alarms")
        session.run("TABLE pending; CREATE TABLE later (id serial PRIMARY KEY); SELECT adopt_and_revert('later')")
    session.run("SET LOCAL ROLE app; SELECT snowflake_backfill('2020-01-01', 999), snowflake_nextvals(1); ROLLBACK")


@pytest.fixture
def server(new_server, released):
    server = new_server(installed=released, clock=0)
    server.psql(f"CREATE ROLE app; {STORED}")
    return server


def test_everything_works_before_and_after_the_update(server, released):
    old = server.connect()
    before = contents(old), old.rows(GRANTS)
    released.install()
    new = server.connect()
    check_that_all_works(new)
    new.run("ALTER EXTENSION snowflake_id UPDATE")
    check_that_all_works(new)
    check_that_all_works(old, has_new_library=False)
    for session in (old, new):
        assert contents(session) == before[0]
    assert new.rows(GRANTS) == before[1]


@pytest.mark.parametrize("version", ["0.1.0"])
def test_a_key_adopted_earlier_gets_its_sequence_dropped(server, released):
    released.install()
    session = server.connect()
    session.run("ALTER EXTENSION snowflake_id UPDATE")
    status, detail, hint = session.findings()["old_sequence"]
    assert status == "warning" and "adopted_id_seq" in detail
    session.follow(hint)
    session.fails("42P01", "SELECT nextval('adopted_id_seq')")
    assert "old_sequence" not in session.findings()


def test_an_owner_who_is_no_superuser_updates(new_server, released):
    server = new_server(installed=released)
    server.psql("CREATE ROLE owner LOGIN; CREATE DATABASE app OWNER owner")
    server.psql('CREATE SCHEMA "I d"; CREATE EXTENSION snowflake_id SCHEMA "I d"', "app", "owner")
    released.install()
    session = server.connect("app", "owner")
    session.run("ALTER EXTENSION snowflake_id UPDATE")
    assert ("stored_keys", "ok") in session.rows('SELECT check_name, status FROM "I d".snowflake_health()')


def test_a_dump_restores_into_the_new_version(new_server, server, released, version):
    old = server.connect()
    before, dump = (contents(old), old.rows(GRANTS)), server.dump("postgres")
    server.stop()
    released.install()
    target = new_server(installed=released, clock=-3600, start=False).start()
    target.psql("CREATE ROLE app;\n" + manual.edited("inner-grants", dump))
    session = target.connect()
    assert session.value("SELECT extversion FROM pg_extension WHERE extname = 'snowflake_id'") != version
    assert (contents(session), session.rows(GRANTS)) == before
    check_that_all_works(session)


def test_every_exported_symbol_is_still_there(released, version):
    def symbols(folder):
        library = folder / f"pg{released.major}/snowflake_id.so"
        return set(run(["nm", "--dynamic", "--defined-only", "--just-symbols", library]).split())

    assert "snowflake_nextval_wrapper" in symbols(RELEASED / version) <= symbols(BUILDS)


def test_pg_upgrade_takes_a_database_that_was_not_yet_updated(new_server, server, released):
    before = contents(server.connect())
    released.install()
    session = new_server(installed=released, start=False).upgrade_from(server).start().connect()
    session.run("ALTER EXTENSION snowflake_id UPDATE")
    assert contents(session) == before
    check_that_all_works(session)


@pytest.mark.parametrize("version", ["0.1.0"])
@pytest.mark.parametrize(
    ("use", "kind"),
    [
        ("", "v"),
        ("SELECT snowflake_backfill('2020-01-01', 999)", "r"),
        ("CREATE VIEW used AS TABLE snowflake_backfill_ledger", "r"),
    ],
)
def test_a_ledger_stays_a_table_only_if_it_is_in_use(new_server, released, use, kind):
    server = new_server(installed=released)
    server.psql(f"""CREATE ROLE app LOGIN; GRANT EXECUTE ON FUNCTION snowflake_backfill TO app;
        GRANT SELECT, UPDATE (wanted_ms) ON snowflake_backfill_ledger TO app; {use}""")
    old = server.connect()
    rows = old.value("SELECT count(*) FROM snowflake_backfill_ledger")
    released.install()
    server.psql("ALTER EXTENSION snowflake_id UPDATE; CREATE DATABASE copy")
    assert old.value("SELECT relkind FROM pg_class WHERE relname = 'snowflake_backfill_ledger'") == kind
    server.psql(server.dump("postgres"), "copy")
    old.run("SET ROLE app")
    for session in (old, server.connect("copy", "app")):
        assert session.value("SELECT sequence FROM snowflake_decode(snowflake_backfill('2020-01-01', 999))") == rows
        session.run("UPDATE snowflake_backfill_ledger SET wanted_ms = wanted_ms")
        assert session.value("SELECT count(*) FROM snowflake_backfill_ledger") == rows + 1
