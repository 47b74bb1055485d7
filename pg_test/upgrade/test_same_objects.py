"""An upgraded database has what a fresh one has, and nothing else."""

import re
from pathlib import Path

import pytest

from harness import sql_edition
from harness.system import BUILDS, RELEASED, RELEASES, VERSION

OBJECTS = (Path(__file__).parents[1] / "sql_tests/objects.sql").read_text()
DEFINITIONS = """
    SELECT concat_ws(' ', pg_get_functiondef(p.oid), prosupport, obj_description(p.oid, 'pg_proc'))
    FROM pg_proc p WHERE prokind <> 'a' AND oid >= 16384 ORDER BY 1"""


def schema(server, database):
    # The SQL edition's shard is part of the schema, and names its database.
    dump = re.sub(r"stored shard -?\d+ with birthmark \d+", "", server.dump(database, "--schema-only"))
    return [line for line in dump.splitlines() if not line.startswith("\\")]


@pytest.mark.both_editions
def test_an_upgrade_equals_a_fresh_install(old, edition):
    upgraded = old.upgrade()
    old.run("CREATE DATABASE fresh")
    if edition == "sql":
        sql_edition.install(old, "fresh")
    else:
        fresh = sql_edition.hand_over(old, "fresh")
        fresh.run("CREATE EXTENSION snowflake_id")
        for listing in (OBJECTS, DEFINITIONS):
            assert upgraded.column(listing) == fresh.column(listing)
    assert schema(old, "postgres") == schema(old, "fresh")
    assert upgraded.findings() == {}


@pytest.mark.parametrize("version", ["0.3.0"])
def test_scripts_that_were_left_behind_give_a_plain_owner_no_earlier_release(old, released):
    old.owner.run("DROP EXTENSION snowflake_id")
    released.install()
    for script in (RELEASED / f"0.3.0/pg{released.major}").glob("*.sql"):
        assert not (BUILDS / f"pg{released.major}" / script.name).exists()
        (released.share / "extension" / script.name).write_bytes(script.read_bytes())
    owner = old.connect(user=sql_edition.OWNER)
    for release in RELEASES:
        owner.fails("42501", f"CREATE EXTENSION snowflake_id VERSION '{release}'")
    owner.run("CREATE EXTENSION snowflake_id")
    assert owner.value("SELECT extversion FROM pg_extension WHERE extname = 'snowflake_id'") == VERSION


@pytest.mark.both_editions
@pytest.mark.parametrize("version", ["0.2.0"])
def test_an_object_over_an_internal_function_that_goes_is_named(old):
    old.owner.run("CREATE VIEW peeking AS SELECT _snowflake_name('pg_class'::regclass::oid)")
    update = old.update()
    error = old.connect(user=sql_edition.OWNER).fails("2BP01", update)
    assert "peeking" in f"{error.message_primary} {error.message_detail}" and "Drop" in error.message_hint
    old.owner.run("DROP VIEW peeking")
    assert old.upgrade().next_id()


@pytest.mark.both_editions
@pytest.mark.parametrize("version", ["0.2.0"])
def test_a_call_that_finds_a_new_overload_needs_no_new_grant(old):
    old.run(f"""CREATE ROLE app LOGIN;
        ALTER DEFAULT PRIVILEGES FOR ROLE postgres, {sql_edition.OWNER} REVOKE EXECUTE ON FUNCTIONS FROM PUBLIC""")
    old.upgrade()
    app = old.connect(user="app")
    app.run("PREPARE ids AS SELECT snowflake_nextvals($1)")
    assert len(app.column("EXECUTE ids (2)")) == 2
