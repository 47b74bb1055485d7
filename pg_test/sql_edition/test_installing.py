import os
import shutil

import pytest

from harness import sql_edition
from harness.installation import Installation
from harness.ledger import Ledger
from harness.session import ODD_SETTINGS
from harness.system import REPOSITORY, eventually, run

OURS = "SELECT count(*) FROM pg_proc WHERE proname ~ 'snowflake'"


def test_make_needs_no_rust_and_prints_the_script_last():
    path = ":".join(it for it in os.environ["PATH"].split(":") if not shutil.which("cargo", path=it))
    printed = run(["env", f"PATH={path}", "make", "-s", "--no-print-directory", "-C", REPOSITORY, "sql-edition"])
    package, script = (REPOSITORY / line for line in printed.splitlines())
    assert script.read_text().strip() == sql_edition.script() and "pgtle.install_extension" in package.read_text()


def test_it_makes_no_table_needs_no_library_and_explains_every_function(db):
    assert db.rows("SELECT FROM pg_class WHERE relkind = 'r' AND oid >= 16384") == []
    functions = "FROM pg_proc p JOIN pg_language l ON l.oid = prolang WHERE p.oid >= 16384"
    assert set(db.column(f"SELECT lanname {functions}")) == {"sql", "plpgsql"}
    assert db.column(f"SELECT proname {functions} AND obj_description(p.oid, 'pg_proc') IS NULL") == []
    assert (
        db.column(f"SELECT proname {functions} AND p.oid NOT IN (SELECT snowflake_id_tools._snowflake_routines())")
        == []
    )


def test_running_it_again_changes_nothing_even_beside_writers(shared_server, db, owner, new_role):
    owner.run("CREATE TABLE t (id bigint PRIMARY KEY DEFAULT snowflake_nextval())")
    owner.run(f"CREATE INDEX ON t (snowflake_time(id)); GRANT EXECUTE ON FUNCTION snowflake_advance TO {new_role()}")

    def schema():
        return [it for it in shared_server.dump(db.database, "-s").splitlines() if not it.startswith("\\")]

    before, ledger = schema(), Ledger()
    with ledger.writers(shared_server, 4, "INSERT INTO t DEFAULT VALUES RETURNING id", db.database):
        for _ in range(2):
            shared_server.psql(sql_edition.script(), db.database, sql_edition.OWNER)
            ledger.await_calls()
    assert ledger.errors == [] and schema() == before and db.status("shard_id") == 37
    ledger.check()


@pytest.mark.parametrize("schema", ["ids", '"My Ids.1"', '"select"'])
def test_it_goes_into_the_first_schema_and_leaves_the_settings_alone(empty, schema):
    empty.run(f"CREATE SCHEMA {schema}; SET search_path = {schema}, public; {ODD_SETTINGS}")
    empty.run("RESET plpgsql.extra_errors; DO $$ BEGIN END $$; BEGIN")
    settings = empty.rows("SELECT name, setting FROM pg_settings")
    empty.run(sql_edition.script())
    assert empty.rows("SELECT name, setting FROM pg_settings") == settings
    empty.run("COMMIT; RESET ALL")
    empty.follow(empty.fails("55000", f"SELECT {schema}.snowflake_nextval()").message_hint)
    empty.run(f"CREATE TABLE t (id serial PRIMARY KEY); SELECT {schema}.snowflake_adopt('t', 'id', ' Discord ')")
    assert empty.value(f"INSERT INTO t DEFAULT VALUES RETURNING {schema}.snowflake_shard(id, 'discord')") == 1
    assert empty.value(f"SELECT {schema}.snowflake_layout_of('t', 'id')") == "discord"
    empty.run("RESET search_path")
    assert "is installed in" in empty.fails("42710", sql_edition.script()).message_primary


@pytest.mark.parametrize(
    ("before", "sqlstate"),
    [
        ("CREATE FUNCTION uuid_v7() RETURNS uuid RETURN gen_random_uuid()", "42710"),
        ("CREATE TABLE snowflake_status ()", "42710"),
        ("CREATE EXTENSION snowflake_id", "42710"),
        ("""CREATE SCHEMA "it's"; SET search_path = "it's" """, "3F000"),
        ("SET search_path = ''", "3F000"),
        ("REVOKE CREATE ON SCHEMA public FROM pg_database_owner", "42501"),
    ],
)
def test_what_stands_in_its_way_is_named_and_nothing_is_changed(empty, before, sqlstate):
    empty.run(before)
    functions = empty.value(OURS)
    error = empty.fails(sqlstate, sql_edition.script())
    assert error.message_hint and len(error.context) < 500 and empty.value(OURS) == functions


def test_an_older_script_and_another_role_are_refused(shared_server, db, owner, new_role):
    shared_server.connect(db.database, new_role()).fails("42501", sql_edition.script())
    owner.run("CREATE OR REPLACE FUNCTION _snowflake_sql_edition() RETURNS text RETURN '0.10.0'")
    owner.fails("0A000", sql_edition.script())


def test_the_search_path_of_a_caller_changes_nothing(shared_server, db, new_role):
    role = new_role()
    db.run(f"CREATE SCHEMA mine AUTHORIZATION {role}")
    app = shared_server.connect(db.database, role, "-c search_path=mine,pg_catalog,public")
    trap = "LANGUAGE plpgsql AS $$ BEGIN RAISE 'ran'; END $$"
    for call in ["nextval(regclass)", "pg_sequence_last_value(regclass)", "setval(regclass, bigint)"]:
        app.run(f"CREATE FUNCTION {call} RETURNS bigint {trap}")
    app.run(f"CREATE FUNCTION trap(bigint, bigint) RETURNS boolean {trap}; CREATE DOMAIN text AS int")
    for operator in ["=", ">=", ">", "#", "&", "|", "/"]:
        app.run(f"CREATE OPERATOR {operator} (LEFTARG = bigint, RIGHTARG = bigint, FUNCTION = trap)")
    assert len(set(app.column("SELECT snowflake_nextvals(2000)"))) == 2000


def test_lastval_fails_for_other_roles_and_is_no_key_for_the_owner(shared_server, db, owner, new_role):
    app = shared_server.connect(db.database, new_role())
    app.run("CREATE TEMP SEQUENCE counter; SELECT nextval('counter'), snowflake_nextval()")
    app.fails("42501", "SELECT lastval()")
    assert app.value("SELECT currval('counter')") == 1
    owner.next_id()
    assert owner.value("SELECT lastval()") < -(2**60)


@pytest.mark.parametrize("isolation", ["REPEATABLE READ", "SERIALIZABLE"])
def test_under_an_old_snapshot_it_issues_but_changes_no_table(owner, isolation):
    owner.run(f"CREATE TABLE t (id serial PRIMARY KEY); SET default_transaction_isolation = '{isolation}'")
    assert owner.next_id() < owner.next_id()
    owner.follow(owner.fails("0A000", "SELECT snowflake_adopt('t', 'id')").message_hint)
    owner.run("SELECT snowflake_adopt('t', 'id')")


def test_a_bad_shard_is_refused_and_a_new_one_takes_effect_at_once(db, owner):
    for bad in ["-1", "NULL", "1, NULL"]:
        assert owner.fails("22023", f"SELECT snowflake_set_shard({bad})").message_hint
    slow = "snowflake_layout(0, 31, 31, 1, 1000)"
    assert db.value(f"SELECT snowflake_shard(snowflake_nextval({slow}), {slow})") == 37
    owner.run("SELECT snowflake_set_shard(2147483647)")
    assert db.value(f"SELECT snowflake_shard(snowflake_nextval({slow}), {slow})") == 2147483647


@pytest.mark.parametrize(("ending", "shard", "lead"), [("ROLLBACK", 37, "8 s"), ("COMMIT", 5, "3 s")])
def test_calls_wait_for_a_change_of_the_shard_and_then_go_on_rising(db, owner, background, ending, shard, lead):
    ledger = Ledger()
    db.run("BEGIN")
    ledger.issue(db)
    owner.run("BEGIN; SELECT snowflake_set_shard(5)")
    call = background.submit(db.next_id)
    eventually(lambda: owner.value("SELECT pg_blocking_pids($1) <> '{}'", db.pid))
    assert ledger.issue(owner)[0] >> 12 & 1023 == 5
    owner.run(ending)
    assert call.result() >> 12 & 1023 == shard and call.result() > max(ledger.ids())
    ledger.check()
    assert owner.value("SELECT snowflake_time($1) < now() + $2::interval", call.result(), lead)


def test_a_transaction_that_changes_the_shard_and_inserts_beside_writers_drives_no_time_ahead(shared_server, db, owner):
    ledger = Ledger()
    with ledger.writers(shared_server, 3, database=db.database):
        owner.run("BEGIN; SELECT snowflake_set_shard(5)")
        for _ in range(100):
            ledger.issue(owner)
        owner.run("COMMIT")
        ledger.await_calls()
    assert ledger.errors == [] and db.findings() == {}
    ledger.check()


@pytest.mark.parametrize("shard", [6, 37])
def test_two_changes_of_the_shard_take_turns(db, owner, background, shard):
    owner.run("BEGIN; SELECT snowflake_set_shard(5)")
    second = background.submit(db.run, "SELECT snowflake_set_shard($1)", shard)
    eventually(lambda: owner.value("SELECT pg_blocking_pids($1) <> '{}'", db.pid))
    owner.run("COMMIT")
    assert second.result() is None and owner.status("shard_id") == shard


def test_the_shard_is_set_without_the_right_to_create_and_is_no_sessions_to_choose(shared_server, db, owner):
    db.run("REVOKE CREATE ON SCHEMA public FROM pg_database_owner")
    old = shared_server.connect(db.database)
    old.run("SET application_name = 'stored shard 2147483657'; BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT")
    owner.run("SELECT snowflake_set_shard(5)")
    assert old.value("SELECT snowflake_shard(snowflake_nextval())") == 5
    old.run("COMMIT; ALTER FUNCTION _snowflake_stored_shard RESET ALL; DISCARD PLANS")
    old.fails("55000", "SELECT snowflake_nextval()")


@pytest.mark.full
def test_a_copy_that_is_given_the_extensions_setting_refuses_to_issue(new_server, scratch):
    origin = new_server(installed=Installation.of_version(15, scratch, with_extension=False), shard_id=37)
    assert origin.connect().next_id()
    session = new_server(installed=origin.installation, shard_id=1000, start=False).copy_from(origin).start().connect()
    assert "snowflake_set_shard" in session.fails("55000", "SELECT snowflake_nextval()").message_hint
    assert session.findings()["shard"][0] == "critical"
    session.run("SELECT snowflake_set_shard(1000)")
    assert session.value("SELECT snowflake_shard(snowflake_nextval())") == 1000
