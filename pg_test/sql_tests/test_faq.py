"""The cures in SQL of docs/faq.md, docs/switching.md and docs/clients.md."""

import pytest

from harness import manual
from harness.system import eventually


def cure(name):
    return manual.named("docs/faq.md", name)


def test_a_schema_of_its_own_avoids_clashes_and_blanket_grants(shared_server, db, new_role):
    owner = new_role()
    db.run(f"DROP EXTENSION snowflake_id; ALTER DATABASE {db.database} OWNER TO {owner}")
    session = shared_server.connect(db.database, owner)
    session.run("CREATE DOMAIN ulid AS text; CREATE FUNCTION uuid_v7() RETURNS uuid RETURN gen_random_uuid()")
    session.fails("42710", "CREATE EXTENSION snowflake_id")
    shared_server.psql(cure("own-schema"), db.database, owner)
    session.run("GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA public TO PUBLIC")
    session.fails("42883", "SELECT ids.gen_ulid() = ids.gen_ulid()")
    assert shared_server.connect(db.database, new_role()).value("SELECT gen_ulid() < gen_ulid()")


def test_a_function_of_the_same_name_is_replaced(shared_server, db):
    db.run("""DROP EXTENSION snowflake_id; CREATE FUNCTION uuid_v7() RETURNS uuid RETURN gen_random_uuid();
        CREATE TABLE orders (ref uuid DEFAULT uuid_v7())""")
    db.fails("42723", "CREATE EXTENSION snowflake_id")
    shared_server.psql(cure("replace-function"), db.database)
    assert db.value("INSERT INTO orders DEFAULT VALUES RETURNING (uuid_decode(ref)).version") == 7


def test_loops_pass_over_the_extension(new_server):
    server = new_server()
    server.psql("CREATE ROLE app; CREATE ROLE migrator LOGIN; GRANT CREATE ON SCHEMA public TO migrator")
    session = server.connect(user="migrator")
    session.run("CREATE SEQUENCE s; CREATE FUNCTION f() RETURNS int RETURN 1; REVOKE ALL ON FUNCTION f FROM PUBLIC")
    session.fails("42501", "GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA public TO app")
    for user in ("migrator", "postgres"):
        server.psql(cure("pass-over-extensions"), user=user)
    admin = server.connect()
    assert admin.findings() == {}
    admin.run("SET ROLE app; SELECT f(), nextval('s')")


def test_the_owner_lets_a_backup_role_dump_a_ledger_and_empties_it_for_a_restore(new_server):
    server = new_server()
    server.psql("CREATE ROLE backup LOGIN; CREATE ROLE owner LOGIN; ALTER DATABASE postgres OWNER TO owner")
    server.psql("SELECT snowflake_backfill(now(), 900)")
    with pytest.raises(RuntimeError, match="permission denied"):
        server.dump("postgres", user="backup")
    server.psql(cure("ledger"), user="owner")
    dump = server.dump("postgres", "--data-only", user="backup")
    with pytest.raises(RuntimeError, match="duplicate key"):
        server.psql(dump)
    server.psql(cure("empty-ledger"), user="owner")
    server.psql(dump)
    assert server.ask("SELECT array_agg(shard_id) FROM snowflake_backfill_ledger") == [900]


def test_a_subscriber_takes_the_ledger(new_server):
    publisher, subscriber = new_server(config={"wal_level": "logical"}), new_server(shard_id=2)
    publisher.psql("CREATE PUBLICATION p FOR ALL TABLES; SELECT snowflake_backfill(now(), 900)")
    subscriber.psql(cure("subscriber"))
    subscriber.psql(f"CREATE SUBSCRIPTION s CONNECTION $${publisher.conninfo()}$$ PUBLICATION p")
    eventually(lambda: subscriber.ask("SELECT array_agg(shard_id) FROM snowflake_backfill_ledger") == [900])


@pytest.fixture
def pgx_ulid(installation):
    """A stand-in with the same names, and like the real one an implicit cast to uuid."""
    files = {
        "pgx_ulid.control": "default_version = '1'",
        "pgx_ulid--1.sql": """
            CREATE TYPE ulid AS (bits uuid);
            CREATE FUNCTION gen_ulid() RETURNS ulid RETURN ROW(gen_random_uuid())::ulid;
            CREATE FUNCTION ulid_to_uuid(it ulid) RETURNS uuid RETURN it.bits;
            CREATE CAST (ulid AS uuid) WITH FUNCTION ulid_to_uuid AS IMPLICIT""",
    }
    paths = {installation.share / "extension" / name: text for name, text in files.items()}
    for path, text in paths.items():
        path.write_text(text)
        path.chmod(0o644)
    yield
    for path in paths:
        path.unlink()


def test_a_table_moves_over_from_pgx_ulid(shared_server, db, pgx_ulid):
    db.run("""DROP EXTENSION snowflake_id; CREATE EXTENSION pgx_ulid;
        CREATE TABLE users (id ulid PRIMARY KEY DEFAULT gen_ulid());
        INSERT INTO users SELECT FROM generate_series(1, 100)""")
    before = db.column("SELECT id::uuid FROM users ORDER BY users.id")
    shared_server.psql(manual.named("docs/switching.md", "pgx-ulid"), db.database)
    assert db.column("SELECT id::uuid FROM users ORDER BY users.id") == before
    assert db.value("INSERT INTO users DEFAULT VALUES RETURNING id::timestamptz > now() - interval '1 min'")


def test_any_role_draws_ids_in_batches(shared_server, db, new_role):
    ids = shared_server.psql(manual.sql_of("docs/switching.md"), db.database, new_role()).split()
    assert len(set(ids)) == 1000


def test_a_uuid_column_holds_ulids(shared_server, db):
    db.run(manual.named("docs/clients.md", "ulid-as-uuid"))
    db.run("INSERT INTO events SELECT FROM generate_series(1, 100)")
    assert db.column("SELECT id FROM events ORDER BY id") == db.column("SELECT id FROM events ORDER BY id::ulid")
    assert db.value("SELECT bool_and(ulid_time(id::ulid) > now() - interval '1 min') FROM events")


def test_a_ulid_column_becomes_a_uuid_without_a_rewrite(db):
    db.run("CREATE TABLE events (id ulid PRIMARY KEY DEFAULT gen_ulid()); INSERT INTO events DEFAULT VALUES")
    files = "SELECT pg_relation_filenode('events'), pg_relation_filenode('events_pkey')"
    key, (rows, index) = db.value("SELECT id::uuid FROM events"), db.row(files)
    db.run(manual.named("docs/clients.md", "ulid-to-uuid"))
    assert db.value("TABLE events") == key and db.row(files)[0] == rows and db.row(files)[1] != index
    assert db.value("INSERT INTO events DEFAULT VALUES RETURNING id") > key
