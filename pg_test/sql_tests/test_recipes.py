"""The manual's recipes that change a user's rows."""

from datetime import UTC, datetime

import pytest

from harness import manual

NOON = datetime(2024, 5, 1, 12, tzinfo=UTC)
TIMES = pytest.mark.parametrize("kind", ["timestamp", "timestamptz"])


@pytest.fixture
def follow(shared_server, db):
    """Runs blocks in a session whose time zone is not the one in which the rows were written."""

    def run(page, *names):
        blocks = [manual.named(f"docs/{page}.md", name) for name in names]
        return shared_server.psql("\n".join(["SET timezone = 'Asia/Tokyo';", *blocks]), db.database)

    return run


@TIMES
@pytest.mark.both_editions
def test_rekeying_keeps_each_rows_time_and_its_old_key(db, follow, kind):
    db.run(f"CREATE TABLE users (id uuid PRIMARY KEY DEFAULT gen_random_uuid(), created_at {kind})")
    old = db.value("INSERT INTO users (created_at) VALUES ('2024-05-01 12:00') RETURNING id")
    undated = db.value("INSERT INTO users DEFAULT VALUES RETURNING id")
    follow("time-queries", "rekey")
    assert db.row("SELECT uuid_time(id), old_id FROM users WHERE id <> $1", undated) == (NOON, old)


@TIMES
@pytest.mark.parametrize(
    ("layout", "clauses"),
    [
        ("twitter", "ON DELETE CASCADE INITIALLY DEFERRED"),
        ("discord", "ON UPDATE CASCADE"),
        ("pgedge", "ON UPDATE RESTRICT"),
    ],
)
def test_a_backfill_becomes_the_key_under_its_views_and_references(db, follow, kind, layout, clauses):
    db.run(f"""
        CREATE TABLE posts (id serial PRIMARY KEY, created_at {kind} DEFAULT '2024-05-01 12:00');
        CREATE TABLE comments (post_id int REFERENCES posts {clauses}, was int);
        CREATE TABLE other (id bigint DEFAULT gen_snowflake());
        CREATE VIEW thread AS SELECT posts.id, was FROM posts JOIN comments ON post_id = posts.id;
        INSERT INTO posts SELECT FROM generate_series(1, 500); INSERT INTO comments SELECT id, id FROM posts""")
    db.run(f"SELECT snowflake_adopt('posts', 'id', '{layout}')")
    follow("migration", "backfill")
    live = db.value("INSERT INTO posts (created_at) VALUES (now()) RETURNING id")
    follow("migration", "backfill-swap")
    moved = f"""SELECT date_trunc('second', snowflake_time(id, '{layout}')), count(*)
        FROM thread JOIN posts USING (id) WHERE was = old_id GROUP BY 1"""
    assert db.row(moved) == (NOON, 500) and db.value("SELECT id FROM posts WHERE old_id IS NULL") == live


@pytest.mark.both_editions
@pytest.mark.parametrize("layout", ["twitter", "discord"])
def test_a_table_becomes_the_first_partition(db, follow, layout):
    db.run(f"""
        CREATE TABLE logs (id serial PRIMARY KEY, line text CHECK (line <> '')); INSERT INTO logs DEFAULT VALUES;
        SELECT snowflake_adopt('logs', 'id', '{layout}'); INSERT INTO logs DEFAULT VALUES""")
    assert follow("time-queries", "stays-behind") == ""
    db.run("""
        CREATE VIEW v AS TABLE logs; CREATE TABLE notes (log_id bigint REFERENCES logs); CREATE POLICY p ON logs;
        ALTER TABLE logs ADD n serial;
        CREATE TRIGGER t BEFORE UPDATE ON logs FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger()""")
    listed = follow("time-queries", "stays-behind")
    assert all(it in listed for it in ("view v", "notes_log_id_fkey", "policy p", "trigger t", "logs_n_seq"))
    follow("time-queries", "partition-existing")
    db.run("INSERT INTO logs DEFAULT VALUES")
    db.run(f"INSERT INTO logs VALUES (snowflake_make(now() + interval '2 days', 1, 0, '{layout}'))")
    assert db.rows("SELECT snowflake_drop_partitions('logs', now())") == []
    assert db.row("SELECT count(*), count(DISTINCT tableoid) FROM logs") == (4, 2)


@pytest.mark.both_editions
def test_new_partitions_get_the_old_tables_owner_and_row_security(db, follow, new_role):
    owner, web = new_role(), new_role()
    db.run(f"""
        ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO {web}; GRANT CREATE ON SCHEMA public TO {owner};
        CREATE TABLE logs (id bigint PRIMARY KEY DEFAULT gen_snowflake());
        ALTER TABLE logs OWNER TO {owner}, ENABLE ROW LEVEL SECURITY, REPLICA IDENTITY FULL""")
    follow("time-queries", "partition-existing")
    alike = """SELECT DISTINCT relowner::regrole::text, relrowsecurity, relreplident::text
        FROM pg_partition_tree('logs') JOIN pg_class ON oid = relid"""
    assert db.rows(alike) == [(owner, True, "f")]


@pytest.mark.both_editions
def test_rows_leave_the_default_partition_whole_and_unnoticed(db, follow):
    db.run("""
        CREATE TABLE events (id bigint PRIMARY KEY DEFAULT gen_snowflake(), body text, extra text)
            PARTITION BY RANGE (id);
        CREATE TABLE events_default (extra text, body text, id bigint NOT NULL);
        ALTER TABLE events ATTACH PARTITION events_default DEFAULT; INSERT INTO events VALUES (DEFAULT, 'b', 'e');
        CREATE TABLE notes (id bigint REFERENCES events ON DELETE CASCADE); INSERT INTO notes SELECT id FROM events;
        CREATE FUNCTION skip() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RETURN NULL; END $$;
        CREATE TRIGGER t BEFORE INSERT ON events FOR EACH ROW EXECUTE FUNCTION skip()""")
    before = db.rows("TABLE events")
    follow("time-queries", "move-rows")
    assert db.rows("SELECT * FROM events JOIN notes USING (id)") == before and db.rows("TABLE events_default") == []
    db.run("DELETE FROM events")
    assert db.rows("TABLE notes") == []


def test_a_driver_that_sends_and_takes_only_text_reads_a_ulid(db):
    db.run("CREATE TABLE orders (id bigint DEFAULT gen_snowflake(), code ulid DEFAULT gen_ulid())")
    key, code = db.row("INSERT INTO orders DEFAULT VALUES RETURNING id, code::text")
    db.run(f"PREPARE find (text) AS {manual.named('docs/clients.md', 'sqlx')}")
    assert db.connection.execute(f"EXECUTE find ('{code}')", binary=True).fetchall() == [(key, code)]
    db.fails("42883", "PREPARE without_casts (text) AS SELECT FROM orders WHERE code = $1")
