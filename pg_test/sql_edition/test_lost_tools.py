"""A database that has the core without the tools, or the tools without the core."""

import pytest

from harness import sql_edition
from harness.sql_edition import OWNER

TABLE = "CREATE TABLE t (id bigint PRIMARY KEY DEFAULT snowflake_nextval({})); INSERT INTO t DEFAULT VALUES"


def restored(server, layout=""):
    server.psql(TABLE.format(layout), user=OWNER)
    server.run("CREATE DATABASE copy")
    owner = sql_edition.hand_over(server, "copy")
    owner.run("DROP SCHEMA public")
    server.psql(server.dump("postgres", "-n", "public", "--no-owner"), "copy", OWNER)
    owner.run("SELECT snowflake_set_shard(2)")
    return owner


def test_a_dump_of_one_schema_issues_and_decodes_and_the_script_brings_the_rest(new_server):
    server = new_server()
    owner = restored(server)
    assert "lost the tools" in owner.notices[-1]
    assert owner.value("INSERT INTO t DEFAULT VALUES RETURNING snowflake_shard(id)") == 2
    assert owner.value("SELECT count(*) FROM t WHERE snowflake_within(id, now() - interval '1 h', 'infinity')") == 2
    for call in (
        "SELECT snowflake_health()",
        "SELECT snowflake_adopt('t', 'id')",
        "CALL snowflake_online_migrate('t', 'id')",
    ):
        assert "run the script" in owner.fails("55000", call).message_hint
    server.psql(sql_edition.script(), "copy", OWNER)
    assert owner.findings() == {} and owner.status("shard_id") == 2


def test_a_layout_that_cannot_be_checked_must_be_passed(new_server):
    owner = restored(new_server(), "'discord'")
    owner.fails("22023", "SELECT snowflake_time(id) FROM t")
    assert owner.value("SELECT snowflake_shard(id, 'discord') FROM t") == 1


def test_another_roles_schema_of_that_name_is_never_used(new_server):
    server = new_server()
    owner = restored(server, "'discord'")
    server.run("CREATE ROLE other LOGIN; GRANT CREATE ON DATABASE copy TO other", "copy")
    other = server.connect("copy", "other")
    other.run("CREATE SCHEMA snowflake_id_tools; GRANT USAGE ON SCHEMA snowflake_id_tools TO PUBLIC")
    for name in ("spelled(text)", "health()", "refuse_omitted_layout(text)", "pass_stored_keys()"):
        other.run(f"CREATE FUNCTION snowflake_id_tools._snowflake_{name} RETURNS int LANGUAGE sql AS 'SELECT 1/0'")
    owner.fails("55000", "SELECT snowflake_health()")
    owner.fails("22023", "SELECT snowflake_time(id) FROM t")
    owner.run("SELECT snowflake_set_shard(3)")
    owner.fails("42P06", sql_edition.script())


def test_the_script_installs_anew_after_the_users_schema_was_dropped(new_server):
    owner = new_server().connect(user=OWNER)
    owner.run("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    owner.run(sql_edition.script())
    owner.run(f"SELECT snowflake_set_shard(1); {TABLE.format('')}")
    assert owner.findings() == {}


@pytest.mark.parametrize("may_create_schemas", [True, False])
def test_an_installer_who_does_not_own_the_database(new_server, may_create_schemas):
    server = new_server(start=False).start()
    server.run("CREATE ROLE app LOGIN; GRANT CREATE ON SCHEMA public TO app")
    server.run("ALTER DEFAULT PRIVILEGES FOR ROLE app GRANT ALL ON SCHEMAS TO PUBLIC")
    app = server.connect(user="app")
    if may_create_schemas:
        server.run("GRANT CREATE ON DATABASE postgres TO app")
    else:
        server.connect().follow(app.fails("42501", sql_edition.script()).message_hint)
    app.run(sql_edition.script())
    assert app.value("SELECT count(*) FROM snowflake_health()") > 5
    assert not app.value("SELECT has_schema_privilege('public', 'snowflake_id_tools', 'CREATE')")
