"""The rules of docs/design.md for the core and the tools, held against the catalog."""

import re

import pytest

from harness.system import REPOSITORY

pytestmark = pytest.mark.both_editions

DESIGN = (REPOSITORY / "docs/design.md").read_text()
ROUTINES = """
    SELECT proname::text, pronamespace = 'public'::regnamespace, prosecdef, prosrc, coalesce(proconfig, '{}'),
        prokind = 'p'
    FROM pg_proc WHERE oid >= 16384"""


def named_in(row_start):
    (row,) = [it for it in DESIGN.splitlines() if it.startswith(row_start)]
    return set(re.findall(r"`(\w+)`", row))


@pytest.fixture
def routines(db):
    fields = ["name", "is_core", "is_definer", "source", "settings", "is_procedure"]
    return [dict(zip(fields, row, strict=True)) for row in db.rows(ROUTINES)]


def test_the_core_is_small_and_the_rest_lies_in_one_place(db, routines):
    assert sum(it["is_core"] for it in routines) < (150 if db.edition == "native" else 180)
    places = db.column("SELECT DISTINCT pronamespace::regnamespace::text FROM pg_proc WHERE oid >= 16384")
    assert set(places) == {"public", "pg_catalog" if db.edition == "native" else "snowflake_id_tools"}


def test_the_design_names_every_definer_and_no_tool_is_one(db, routines):
    definers = [it for it in routines if it["is_definer"]]
    wanted = named_in("| definers of the extension" if db.edition == "native" else "| definers of the SQL edition")
    assert {it["name"] for it in definers} == wanted and all(it["is_core"] for it in definers)


def test_every_way_to_the_tools_is_an_entry_or_is_named(db, routines):
    entries = set(re.findall(r"^CREATE OR REPLACE \w+ api\.(\w+)", (REPOSITORY / "sql/api.sql").read_text(), re.M))
    ways = [
        it for it in routines if it["is_core"] and re.search(r"(pg_catalog|_tools)\._snowflake_\w+\(", it["source"])
    ]
    assert entries <= {it["name"] for it in ways} <= entries | named_in("| other ways to the tools")
    for way in ways:
        if db.edition == "sql" or way["name"] in entries:
            assert re.match(r".*?public\._snowflake_(require|has)_tools\(", way["source"].split("_tools._")[0], re.S)


def test_every_tool_in_sql_has_our_search_path_unless_it_commits(routines):
    tools = [it for it in routines if not it["is_core"] and not it["is_procedure"] and "\n" in it["source"]]
    assert len(tools) > 300
    assert [it["name"] for it in tools if "search_path=pg_catalog, pg_temp" not in it["settings"]] == []


def test_nothing_in_the_users_schema_depends_on_a_tool(db):
    dependents = """
        SELECT pg_describe_object(classid, objid, 0) FROM pg_depend, pg_identify_object(classid, objid, 0) it, pg_proc p
        WHERE (refclassid, refobjid) = (p.tableoid, p.oid) AND p.oid >= 16384
            AND p.pronamespace <> 'public'::regnamespace AND it.schema IS DISTINCT
                FROM p.pronamespace::regnamespace::text"""
    assert db.column(dependents) == []


def test_an_entry_can_be_revoked_and_granted(shared_server, db, new_role):
    role = new_role()
    db.run(f"CREATE TABLE t (id serial PRIMARY KEY); GRANT SELECT ON t TO {role}")
    db.run("REVOKE ALL ON FUNCTION snowflake_keys FROM PUBLIC")
    session = shared_server.connect(db.database, role)
    session.fails("42501", "SELECT snowflake_keys()")
    db.run(f"GRANT EXECUTE ON FUNCTION snowflake_keys TO {role}")
    assert session.column("SELECT tbl::text FROM snowflake_keys()") == ["t"]
