import pytest

from harness import manual, sql_edition
from harness.installation import Installation
from harness.ledger import Ledger
from harness.system import VERSION, as_server_user, private_file, private_folder, run

PAGE = "docs/sql-edition.md"
TABLES = """
    CREATE TABLE orders (id bigint PRIMARY KEY DEFAULT snowflake_nextval(), key uuid DEFAULT uuid_v7());
    CREATE TABLE posts (id bigint PRIMARY KEY DEFAULT gen_snowflake('discord'),
        other bigint DEFAULT snowflake_nextval(snowflake_layout(1700000000000, shard_bits => 8)));
    CREATE INDEX ON orders (snowflake_time(id)); CREATE VIEW snowflake_orders AS SELECT snowflake_shard(id) FROM orders;
    INSERT INTO orders SELECT FROM generate_series(1, 100); INSERT INTO posts DEFAULT VALUES"""


def follow(server, name, **environment):
    """Runs a block of the manual as the plain owner."""
    folder = private_folder(server.installation.scratch)
    private_file(folder / f"snowflake_id-{VERSION}.sql", sql_edition.script())
    path = f"{server.installation.bin}:/usr/bin:/bin"
    script = f"cd {folder}\n{manual.named(PAGE, name)}"
    run(["bash", "-euo", "pipefail", "-c", script], **as_server_user(PATH=path, **environment))


@pytest.mark.parametrize("by", ["dump", "template"])
def test_a_copy_refuses_until_it_has_a_shard_even_within_the_open_tick(new_server, by):
    server = new_server(clock="2030-01-01 00:00:00", start=False).start()
    server.psql("CREATE DATABASE original")
    sql_edition.install(server, "original", shard=7)
    last = server.ask("SELECT snowflake_nextval()", "original")
    server.psql("CREATE DATABASE copy" + (" TEMPLATE original" if by == "template" else ""))
    copy = sql_edition.hand_over(server, "copy")
    if by == "dump":
        server.psql(server.dump("original", user=sql_edition.OWNER), "copy", sql_edition.OWNER)
    error = copy.fails("55000", "SELECT snowflake_nextval()")
    assert "copy" in error.message_primary and "pg_upgrade" in error.message_hint
    assert copy.findings()["shard"][0] == "critical" and copy.status("shard_id") is None
    copy.run("SELECT snowflake_set_shard(7)")
    assert copy.next_id() > last + (900 << 22)


def test_a_restored_dump_refuses_on_a_server_from_the_same_image(new_server):
    image, dump = new_server(start=False).start(), new_server().dump("postgres")
    sql_edition.hand_over(image, "postgres")
    first, second = (new_server(start=False).copy_from(image).start() for _ in range(2))
    first.psql(dump)
    first.psql("SELECT snowflake_set_shard(7)")
    second.psql(first.dump("postgres"))
    assert first.ask("SELECT _snowflake_home()") == second.ask("SELECT _snowflake_home()")
    assert first.connect().next_id()
    assert "is a copy" in second.connect().fails("55000", "SELECT snowflake_nextval()").message_primary


@pytest.mark.full
def test_after_pg_upgrade_it_refuses_and_then_goes_on_above_with_a_slow_clock(new_server, scratch):
    from_15, to_18 = (Installation.of_version(major, scratch, with_extension=False) for major in (15, 18))
    old, ledger = new_server(installed=from_15), Ledger()
    insert = "INSERT INTO orders DEFAULT VALUES RETURNING id"
    old.psql(TABLES, user=sql_edition.OWNER)
    ledger.record(old.connect(), insert)
    new = new_server(installed=to_18, clock=-3600, start=False).upgrade_from(old).start()
    session = new.connect(user=sql_edition.OWNER)
    assert "pg_upgrade" in session.fails("55000", insert).message_hint
    session.run("SELECT snowflake_set_shard(1)")
    ledger.record(session, insert)
    ledger.check()
    new.psql(sql_edition.script(), user=sql_edition.OWNER)
    assert session.value("SELECT count(*) FROM snowflake_orders") == 102


@pytest.mark.parametrize("by", ["dump", "template", "pg_upgrade"])
def test_a_shard_that_is_kept_in_copies_goes_on_above_with_a_slow_clock(new_server, by):
    server, ledger = new_server(clock=0, start=False).start(), Ledger()
    server.psql("CREATE DATABASE original")
    sql_edition.install(server, "original", shard=None)
    session = server.connect("original")
    session.run("SELECT snowflake_set_shard(7, keep_in_copies => true)")
    ledger.issue(session)
    session.close()
    server.set_clock(-3600)
    if by == "pg_upgrade":
        copy = new_server(clock=-3600, start=False).upgrade_from(server).start().connect("original")
    else:
        server.psql("CREATE DATABASE copy" + (" TEMPLATE original" if by == "template" else ""))
        if by == "dump":
            server.psql(server.dump("original"), "copy")
        copy = server.connect("copy")
    assert ledger.issue(copy)[0] >> 12 & 1023 == 7
    ledger.check()
    assert "kept in copies" in copy.value("SELECT detail FROM snowflake_health() WHERE check_name = 'shard'")


def test_the_one_argument_form_makes_copies_refuse_again(new_server):
    server = new_server()
    server.psql("SELECT snowflake_set_shard(7, true); SELECT snowflake_set_shard(7); CREATE DATABASE copy")
    server.psql(server.dump("postgres"), "copy")
    server.connect("copy").fails("55000", "SELECT snowflake_nextval()")


def test_from_the_library_and_back_with_the_fence_and_the_ledger(new_server):
    server = new_server(start=False).start()
    server.psql("CREATE DATABASE first; CREATE DATABASE managed; CREATE DATABASE back")
    first, managed, back = (sql_edition.hand_over(server, name) for name in ["first", "managed", "back"])
    first.run(f"CREATE EXTENSION snowflake_id; {TABLES}")
    backfill = "SELECT snowflake_backfill('2020-01-01', 900)"
    backfilled = server.ask(backfill, "first")
    high = first.value("SELECT snowflake_min_id(now() + interval '1 hour')")
    server.psql(f"SELECT snowflake_advance({high})", "first")

    def place(name):
        return server.conninfo(name, sql_edition.OWNER)

    follow(server, "to-sql-edition", OLD=place("first"), NEW=place("managed"))
    assert managed.value("INSERT INTO orders DEFAULT VALUES RETURNING id") > high
    managed.run("INSERT INTO posts DEFAULT VALUES; SELECT snowflake_advance($1)".replace("$1", str(high + (1 << 44))))

    server.restart()
    follow(server, "to-extension", OLD=place("managed"), NEW=place("back"))
    back = server.connect("back", sql_edition.OWNER)
    assert back.value("INSERT INTO orders DEFAULT VALUES RETURNING id") > high + (1 << 44)
    assert back.value("SELECT count(*) FROM snowflake_orders") == 102 and server.ask(backfill, "back") > backfilled
    assert back.value("SELECT snowflake_layout_of('posts', 'id')::text") == "discord"
    assert back.rows("SELECT FROM pg_class WHERE relname ~ '^_snowflake_(lane|seal|home|own|spec)'") == []
