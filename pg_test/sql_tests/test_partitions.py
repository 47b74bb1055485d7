"""Partitions from creation to retention, beside other sessions and as a plain owner."""

from datetime import UTC, datetime

import pytest

from harness import manual
from harness.system import eventually

pytestmark = pytest.mark.both_editions

EVENTS = (
    "CREATE TABLE events (id bigint PRIMARY KEY DEFAULT gen_snowflake('discord'), body jsonb) PARTITION BY RANGE (id)"
)
AHEAD = "SELECT snowflake_create_partitions('events', current_date - 1, current_date + 7, '1 day')::text"
JANUARY = "SELECT snowflake_create_partitions('events', '2025-01-01', '2025-01-05', '1 day')::text"
DROP = "SELECT snowflake_drop_partitions('events', '2025-01-03')"
OLDEST = ["public.events_p20250101", "public.events_p20250102"]
INSERT = "INSERT INTO events DEFAULT VALUES"


@pytest.fixture
def connect(shared_server, db, new_role):
    role = new_role()
    db.run(f"GRANT CREATE ON SCHEMA public TO {role}")
    return lambda: shared_server.connect(db.database, role)


@pytest.fixture
def owner(connect):
    session = connect()
    session.run(EVENTS)
    return session


def partitions(session):
    return session.column("SELECT partition::text FROM snowflake_partitions('events')")


def test_the_layout_comes_from_the_column_or_from_what_it_references(owner):
    owner.run(f"""{AHEAD}; {INSERT};
        CREATE TABLE details (event bigint REFERENCES events) PARTITION BY RANGE (event);
        {AHEAD.replace("events", "details")}; INSERT INTO details SELECT id FROM events""")
    assert owner.column("SELECT snowflake_drop_partitions('details', now() - interval '90 days')") == []
    owner.run("ALTER TABLE events ALTER id SET DEFAULT snowflake_nextval(current_setting('x.y')::snowflake_layout)")
    assert "cannot be read" in owner.fails("22023", DROP).message_primary


@pytest.mark.parametrize("identity", ["FULL", "NOTHING", "DEFAULT", "USING INDEX by_code"])
def test_a_partition_equals_one_made_by_hand_but_for_its_note_and_identity(shared_server, db, owner, identity):
    owner.run(f"""
        CREATE TABLE kinds (id int PRIMARY KEY);
        ALTER TABLE events ADD gone int, ADD kind int NOT NULL DEFAULT 1 REFERENCES kinds CHECK (kind > 0),
            ADD twice int GENERATED ALWAYS AS (kind * 2) STORED, ADD note text COMPRESSION pglz COLLATE "POSIX";
        ALTER TABLE events DROP gone, ALTER body SET STORAGE EXTERNAL; CREATE UNIQUE INDEX by_code ON events (kind, id);
        ALTER TABLE events REPLICA IDENTITY {identity};
        SELECT snowflake_create_partitions('events', '2025-01-01', '2025-01-02', '1 day')""")

    def definition():
        return [line for line in shared_server.dump(db.database, "-s").splitlines() if "restrict " not in line]

    ours = definition()
    bounds = owner.value("SELECT pg_get_expr(relpartbound, oid) FROM pg_class WHERE relname = 'events_p20250101'")
    note = owner.value("SELECT obj_description('events_p20250101'::regclass)")
    owner.run(f"""DROP TABLE events_p20250101; CREATE TABLE events_p20250101 PARTITION OF events {bounds};
        COMMENT ON TABLE events_p20250101 IS '{note}';
        ALTER TABLE events_p20250101 REPLICA IDENTITY {identity.replace("by_code", "events_p20250101_kind_id_idx")}""")
    assert ours == definition()


def test_creating_waits_for_no_reader(owner, connect):
    owner.run(AHEAD)
    reader = connect()
    reader.run(f"BEGIN; TABLE events; {INSERT}")
    owner.run("SET lock_timeout = '5s'")
    assert len(owner.column(JANUARY)) == 4


@pytest.mark.parametrize(
    ("set_up", "held", "call"),
    [
        ("CREATE TABLE rest PARTITION OF events DEFAULT", "TABLE events", JANUARY),
        ("CREATE TABLE notes (event bigint REFERENCES events)", "INSERT INTO notes VALUES (NULL)", JANUARY),
        (JANUARY, "TABLE events", DROP),
    ],
)
def test_a_call_that_has_to_wait_lets_others_pass(owner, connect, background, set_up, held, call):
    owner.run(f"{AHEAD}; {set_up}")
    holder, writer = connect(), connect()
    holder.run(f"BEGIN; {held}")
    owner.run("SET lock_timeout = '200ms'")
    owner.fails("55P03", call)
    owner.run("RESET lock_timeout")
    owner.notices.clear()
    waiting = background.submit(owner.column, call)
    eventually(lambda: any(f"process {holder.pid}" in it for it in owner.notices))
    writer.run(f"SET lock_timeout = '5s'; {INSERT}; {held}")
    assert not waiting.done()
    holder.run("COMMIT")
    assert waiting.result()


@pytest.mark.parametrize("isolation", ["READ COMMITTED", "REPEATABLE READ"])
@pytest.mark.parametrize("call", [JANUARY, DROP])
@pytest.mark.native_only("REPEATABLE")
def test_two_calls_at_once_do_the_work_once(owner, connect, background, isolation, call):
    owner.run(JANUARY if call == DROP else AHEAD)
    other = connect()
    other.run(f"BEGIN ISOLATION LEVEL {isolation}; SELECT 1")
    owner.run("BEGIN")
    first = owner.column(call)
    second = background.submit(other.column, call)
    eventually(lambda: owner.value("SELECT pg_blocking_pids($1) <> '{}'", other.pid))
    owner.run("COMMIT")
    assert second.result() == ([] if call == DROP else first)


def test_rows_in_the_default_partition_are_named_and_can_be_moved(shared_server, db, owner):
    owner.run(f"CREATE TABLE events_default PARTITION OF events DEFAULT; {INSERT}; INSERT INTO events VALUES (7)")
    assert db.findings()["partitions"][:2] == ("warning", "new rows of public.events go to its default partition")
    error = owner.fails("23514", AHEAD)
    assert "events_default holds rows" in error.message_primary and partitions(owner) == ["events_default"]
    shared_server.psql(manual.named("docs/time-queries.md", "move-rows"), db.database)
    assert owner.column("SELECT id FROM events_default") == [7] and owner.value("SELECT count(*) FROM events") == 2
    assert "partitions" not in db.findings()


@pytest.mark.parametrize("detach_only", [False, True])
def test_retention_takes_only_partitions_whose_keys_hold_a_time(owner, detach_only):
    def at(day):
        return f"snowflake_min_id('2024-01-{day}', 'discord')"

    kept = {"negative": ("MINVALUE", 0), "zero": (0, 2**22), "serial": (10**7, 10**8), "odd": (at(2), at(3) + " + 1")}
    for name, (low, high) in kept.items():
        owner.run(f"CREATE TABLE {name} PARTITION OF events FOR VALUES FROM ({low}) TO ({high})")
    owner.run(f"CREATE TABLE rest PARTITION OF events DEFAULT; {JANUARY}")
    times = owner.rows("SELECT from_time::text, to_time::text FROM snowflake_partitions('events')")
    assert times[0][0] == "-infinity" and times[2] == times[-1] == (None, None)
    assert times[4] == ("2025-01-01 00:00:00+00", "2025-01-02 00:00:00+00")

    drop = "SELECT snowflake_drop_partitions('events', $1, $2)"
    assert owner.column(drop, "2025-01-03 23:59:59.999", detach_only) == OLDEST
    assert (owner.value("SELECT to_regclass('events_p20250101')") is not None) == detach_only
    for future in ("infinity", owner.value("SELECT now() + interval '1 minute'")):
        assert "future" in owner.fails("22023", drop, future, detach_only).message_primary
    assert len(owner.column(drop, "now", detach_only)) == 2 and partitions(owner) == [*kept, "rest"]


def test_a_partition_from_minvalue_stays_however_old(owner):
    end = "snowflake_min_id('2025-01-01', 'discord')"
    owner.run(f"CREATE TABLE old PARTITION OF events FOR VALUES FROM (MINVALUE) TO ({end}); {JANUARY}")
    assert owner.column(DROP) == OLDEST


@pytest.mark.parametrize(
    ("sqlstate", "dependent"),
    [("2BP01", "CREATE VIEW v AS TABLE events_p20250102"), ("23503", "INSERT INTO notes SELECT id FROM events")],
)
def test_retention_never_cascades(owner, sqlstate, dependent):
    owner.run(f"""{JANUARY}; INSERT INTO events VALUES (snowflake_min_id('2025-01-02', 'discord'));
        CREATE TABLE notes (event bigint REFERENCES events ON DELETE CASCADE); {dependent}""")
    assert "CASCADE" not in owner.fails(sqlstate, DROP).message_hint and len(partitions(owner)) == 4
    owner.run("DROP VIEW IF EXISTS v; DELETE FROM notes")
    assert owner.column(DROP) == OLDEST
    owner.fails("23503", "INSERT INTO notes VALUES (1)")


def test_retention_keeps_a_partition_that_holds_a_random_uuid(connect):
    owner = connect()
    owner.run(f"CREATE TABLE events (id uuid DEFAULT uuid_v7()) PARTITION BY RANGE (id); {JANUARY}")
    owner.run("""INSERT INTO events VALUES (uuid_v7('2025-01-01 12:00')),
        (overlay(uuid_v7('2025-01-02 12:00')::text PLACING '4' FROM 15)::uuid)""")
    assert owner.column(DROP) == OLDEST[:1] and any("kept public.events_p20250102" in it for it in owner.notices)


def test_only_the_owner_drops(shared_server, db, owner, new_role):
    owner.run(JANUARY)
    shared_server.connect(db.database, new_role()).fails("42501", DROP)
    for call in ["'events', NULL", "NULL, now()", "'pg_class', now()"]:
        assert owner.fails("22023", f"SELECT snowflake_drop_partitions({call})").message_hint


def test_three_hundred_partitions_come_and_go(owner):
    made = owner.column("SELECT snowflake_create_partitions('events', '2024-01-01', '2024-10-27', '1 day')::text")
    assert len(made) == 300 and partitions(owner) == made
    assert owner.column(DROP) == [f"public.{name}" for name in made]


@pytest.mark.parametrize(
    "key", ["bigint DEFAULT snowflake_nextval('sonyflake')", "uuid DEFAULT uuid_v7()", "ulid DEFAULT gen_ulid()"]
)
@pytest.mark.native_only("ulid")
def test_health_follows_the_partitions_that_are_left(db, key):
    db.run(f"CREATE TABLE events (id {key}) PARTITION BY RANGE (id); {JANUARY}")
    assert db.row("SELECT min(from_time) FROM snowflake_partitions('events')") == (datetime(2025, 1, 1, tzinfo=UTC),)
    status, _, hint = db.findings()["partitions"]
    assert status == "critical"
    db.fails("23514", INSERT)
    db.run("BEGIN")
    db.follow(hint)
    assert "partitions" not in db.findings()
    db.run(f"{INSERT}; ROLLBACK")

    # What lies behind a gap does not count.
    db.run("""SELECT snowflake_create_partitions('events', at, at + interval '2 h', '2 h')
        FROM unnest(ARRAY[now() - interval '1 h', now() + interval '5 h']) AS at""")
    status, _, hint = db.findings()["partitions"]
    assert status == "warning"
    db.follow(hint)
    assert "partitions" not in db.findings()


def test_health_passes_over_tables_that_get_no_new_keys(db):
    db.run("""CREATE TABLE plain (id bigint) PARTITION BY RANGE (id);
        CREATE TABLE years (year int, id bigint DEFAULT gen_snowflake()) PARTITION BY RANGE (year);
        CREATE TABLE old PARTITION OF years FOR VALUES FROM (2020) TO (2021) PARTITION BY RANGE (id)""")
    assert "partitions" not in db.findings()


def test_a_partition_gives_no_role_more_than_its_parent(shared_server, db, owner, new_role):
    anonymous, reader = new_role(), new_role()
    owner.run(f"""GRANT SELECT ON events TO {reader};
        ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO {anonymous}, {reader} WITH GRANT OPTION;
        ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT DELETE ON TABLES TO PUBLIC; {JANUARY}""")
    given = """SELECT grantee::regrole::text, privilege_type, is_grantable FROM pg_class, aclexplode(relacl)
        WHERE relname = 'events_p20250101' AND grantee <> relowner"""
    assert db.rows(given) == [(reader, "SELECT", False)]
    shared_server.connect(db.database, anonymous).fails("42501", "TABLE events_p20250101")


@pytest.mark.parametrize("forced", [False, True])
def test_a_partition_hides_what_its_parents_policies_hide(shared_server, db, owner, new_role, forced):
    reader = new_role()
    owner.run(f"""ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO {reader}; GRANT SELECT ON events TO {reader};
        ALTER TABLE events ENABLE ROW LEVEL SECURITY {", FORCE ROW LEVEL SECURITY" * forced};
        CREATE POLICY shown ON events USING (body IS NULL); {JANUARY}""")
    db.run(
        "INSERT INTO events SELECT snowflake_min_id('2025-01-01', 'discord') + n, nullif(n, 0)::text::jsonb "
        "FROM generate_series(0, 1) n"
    )
    counts = "SELECT (SELECT count(*) FROM events), (SELECT count(*) FROM events_p20250101)"
    assert shared_server.connect(db.database, reader).row(counts) == (1, 0)
    assert owner.row(counts) == ((1, 0) if forced else (2, 2))


@pytest.mark.parametrize("is_referenced", [True, False])
def test_old_partitions_go_in_one_statement(db, is_referenced):
    db.run("""CREATE TABLE many (id bigint PRIMARY KEY DEFAULT snowflake_nextval()) PARTITION BY RANGE (id);
        SELECT snowflake_create_partitions('many', '2024-01-01', '2024-01-31', '1 day');
            CREATE TABLE seen (tag text)""")
    if is_referenced:
        db.run("CREATE TABLE child (id bigint REFERENCES many)")
    db.run("""CREATE FUNCTION note() RETURNS event_trigger LANGUAGE plpgsql
            AS 'BEGIN INSERT INTO public.seen VALUES (tg_tag); END';
        CREATE EVENT TRIGGER note ON ddl_command_end EXECUTE FUNCTION note()""")
    assert len(db.column("SELECT snowflake_drop_partitions('many', now())")) == 30
    assert db.column("TABLE seen") == ["ALTER TABLE"] * 30 * is_referenced + ["DROP TABLE"]
