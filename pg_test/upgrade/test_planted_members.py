"""No update runs over a member that an ordinary role owns."""

import pytest

from harness.sql_edition import OWNER
from harness.system import VERSION, eventually

INSTALLED = "SELECT extversion FROM pg_extension WHERE extname = 'snowflake_id'"
PLANTS = {
    "function": ("FUNCTION", "_snowflake_require_tools() RETURNS boolean RETURN false", "_snowflake_require_tools"),
    "procedure": ("PROCEDURE", "planted() LANGUAGE sql AS ''", "planted"),
    "table": ("TABLE", '"Planted; here" ()', '"Planted; here"'),
    "view": ("VIEW", "planted AS SELECT", "planted"),
    "sequence": ("SEQUENCE", "planted", "planted"),
    "type": ("TYPE", "planted AS (a int)", "planted"),
    "domain": ("DOMAIN", "planted AS int", "planted"),
    "operator": ("OPERATOR", "=== (LEFTARG = int, RIGHTARG = int, FUNCTION = int4eq)", "=== (int, int)"),
    "schema": ("SCHEMA", "planted", "planted"),
}


def plant(session, kind, definition, name):
    session.run(f"CREATE {kind} {definition}; ALTER EXTENSION snowflake_id ADD {kind} {name}")


def test_each_kind_stops_the_update_until_it_is_taken_out(old, version):
    update, owner = old.update(), old.connect(user=OWNER)
    for kind, definition, name in PLANTS.values():
        plant(owner, kind, definition, name)
        error = owner.fails("42501", update)
        assert name.split(" ")[0] in error.message_primary and "DROP" in error.message_hint
        owner.run(f"ALTER EXTENSION snowflake_id DROP {kind} {name}")
        if kind == "FUNCTION":
            # PostgreSQL itself refuses to replace what is no member.
            owner.fails("55000", update)
        owner.run(f"DROP {kind} {name}")
        assert owner.value(INSTALLED) == version
    owner.run(update)
    assert owner.value(INSTALLED) == VERSION and owner.next_id()


@pytest.mark.parametrize("version", ["0.2.0"])
def test_it_is_refused_as_a_sessions_first_statement(old):
    plant(old.owner, *PLANTS["function"])
    update = old.update()
    for user in ("postgres", OWNER):
        for options in ("", "-c check_function_bodies=off"):
            error = old.connect(user=user, options=options).fails("42501", update)
            assert "_snowflake_require_tools" in error.message_primary


@pytest.mark.parametrize("version", ["0.3.0"])
def test_a_member_that_is_newer_than_the_snapshot_is_seen(old):
    update, session = old.update(), old.connect(user=OWNER)
    session.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT")
    plant(old.owner, *PLANTS["function"])
    session.fails("42501", update)


@pytest.mark.parametrize("version", ["0.3.0"])
def test_a_member_that_is_being_added_is_waited_for(old, background):
    update, session = old.update(), old.connect(user=OWNER)
    old.owner.run("BEGIN")
    plant(old.owner, *PLANTS["table"])
    refused = background.submit(session.fails, "42501", update)
    eventually(lambda: old.ask(f"SELECT pg_blocking_pids({session.pid}) <> '{{}}'"))
    old.owner.run("COMMIT")
    assert "Planted" in refused.result().message_primary


def test_what_an_owner_merely_builds_on_it_is_no_obstacle(old):
    old.owner.run("""
        CREATE TABLE t (id bigint DEFAULT snowflake_nextval()); CREATE INDEX dependent ON t (id);
        CREATE FUNCTION dependent() RETURNS bigint RETURN snowflake_nextval();
        ALTER FUNCTION dependent DEPENDS ON EXTENSION snowflake_id""")
    assert old.upgrade().value(INSTALLED) == VERSION
