import os
import re
from pathlib import Path

import pytest

from harness import sql_edition
from harness.system import REPOSITORY

SCHEMA = '"Odd % Schema"'
MEMBERS = """
    SELECT classid, objid, it.* FROM pg_depend, pg_identify_object(classid, objid, 0) it
    WHERE deptype = 'e' AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'snowflake_id')
        AND NOT EXISTS (SELECT FROM pg_depend part WHERE (part.classid, part.objid, part.deptype)
            = (pg_depend.classid, pg_depend.objid, 'i'))
"""


def owners_database(shared_server, db, new_role):
    owner = new_role()
    db.run(f"DROP EXTENSION snowflake_id; ALTER DATABASE {db.database} OWNER TO {owner}")
    session = shared_server.connect(db.database, owner)
    session.run(f"CREATE SCHEMA {SCHEMA}")
    return session


def test_an_owner_installs_it_anywhere_and_any_role_uses_the_defaults(shared_server, db, new_role):
    owner, writer = owners_database(shared_server, db, new_role), new_role()
    owner.run(f"BEGIN; SET search_path = public; CREATE EXTENSION snowflake_id SCHEMA {SCHEMA}")
    assert owner.value("SHOW search_path") == "public"
    owner.run(f"""
        CREATE TABLE t (id bigint PRIMARY KEY DEFAULT {SCHEMA}.snowflake_nextval(),
            ref uuid DEFAULT {SCHEMA}.uuid_v7());
        INSERT INTO t DEFAULT VALUES; GRANT INSERT ON t TO {writer}; COMMIT""")
    session = shared_server.connect(db.database, writer)
    session.run("SELECT pg_sleep(1); INSERT INTO t DEFAULT VALUES")
    assert owner.column(f"SELECT {SCHEMA}.snowflake_shard(id) FROM t") == [37, 37]

    owner.run("CREATE TABLE old (id serial PRIMARY KEY); CREATE TABLE parts (id bigint) PARTITION BY RANGE (id)")
    owner.run("SET search_path = ''")
    owner.run(f"SELECT {SCHEMA}.snowflake_adopt('public.old', 'id'), {SCHEMA}.snowflake_revert('public.old', 'id')")
    create = f"SELECT {SCHEMA}.snowflake_create_partitions('public.parts', '2030-01-01', '2030-01-03', '1 day', 'js53')"
    assert len(owner.rows(create)) == 2
    assert set(owner.column(f"SELECT status FROM {SCHEMA}.snowflake_health() WHERE check_name <> 'lead'")) == {"ok"}


def test_look_alikes_in_the_target_schema_capture_nothing(shared_server, db, new_role):
    owner = owners_database(shared_server, db, new_role)
    trap = "LANGUAGE plpgsql AS $$ BEGIN RAISE 'captured'; END $$"
    for signature in [
        "format(text, regclass)",
        "format(text, text, text)",
        "replace(text, text, text)",
        "unnest(text[])",
        "pg_extension_config_dump(text, text)",
        "_snowflake_require(boolean, text, name, text)",
        "snowflake_min_id(timestamptz, text)",
        "compare(oid, regclass)",
    ]:
        owner.run(f"CREATE FUNCTION {SCHEMA}.{signature} RETURNS boolean {trap}")
    owner.run(f"CREATE OPERATOR {SCHEMA}.= (LEFTARG = oid, RIGHTARG = regclass, FUNCTION = {SCHEMA}.compare)")
    owner.run(f"CREATE TABLE {SCHEMA}.pg_depend (); CREATE TEMP TABLE pg_class (); CREATE DOMAIN pg_temp.uuid AS int")
    owner.run(f"SET search_path = {SCHEMA}, pg_catalog; CREATE EXTENSION snowflake_id")
    bound_to_owners_objects = f"""
        SELECT pg_describe_object(d.classid, d.objid, 0) FROM pg_depend d
        JOIN pg_shdepend s ON (s.classid, s.objid, s.deptype) = (d.refclassid, d.refobjid, 'o')
        WHERE s.dbid = (SELECT oid FROM pg_database WHERE datname = current_database())
            AND d.refclassid <> 'pg_namespace'::regclass AND d.deptype = 'n'
            AND (d.classid, d.objid) IN (SELECT classid, objid FROM ({MEMBERS}) m)"""
    assert db.rows(bound_to_owners_objects) == []
    db.run(f"CREATE TABLE public.t (id serial PRIMARY KEY); SET search_path = {SCHEMA}, public")
    db.run("SELECT snowflake_health(), snowflake_adopt('t', 'id'), snowflake_backfill(now(), 999)")


def test_privileged_functions_are_revoked_from_public(shared_server, db, new_role):
    session = shared_server.connect(db.database, new_role())
    for call in ["leases()", "advance(1)", "catch_up()", "accept_clock()", "reset_clock()", "backfill(now(), 999)"]:
        session.fails("42501", f"SELECT snowflake_{call}")
    session.fails("42501", "SELECT setval('snowflake_fence', 1)")
    session.run(
        "SELECT snowflake_nextval(); TABLE snowflake_status; TABLE snowflake_layouts; SELECT snowflake_health()"
    )
    session.fails("42501", "SET snowflake_id.shard_id = 5")


@pytest.mark.both_editions
def test_where_default_privileges_withhold_functions_only_documented_ones_need_a_grant(shared_server, db, new_role):
    name, role = f"{db.database}_strict", new_role()
    db.run(f"CREATE DATABASE {name}")
    admin = shared_server.connect(name)
    admin.run("ALTER DEFAULT PRIVILEGES REVOKE EXECUTE ON FUNCTIONS FROM PUBLIC")
    is_native = db.edition == "native"
    admin.run("CREATE EXTENSION snowflake_id" if is_native else sql_edition.script() + "SELECT snowflake_set_shard(1)")
    app = shared_server.connect(name, role)
    app.fails("42501", "SELECT snowflake_nextval()")
    admin.run(f"GRANT EXECUTE ON FUNCTION snowflake_nextval TO {role}")
    assert app.next_id() > 0
    admin.run(f"CREATE TABLE t (id bigint PRIMARY KEY DEFAULT snowflake_nextval()); GRANT SELECT ON t TO {role}")
    app.fails("42501", "SELECT snowflake_keys()")
    documented = "string_agg(oid::regprocedure::text, ', ') FROM pg_proc WHERE proname ~ '^snowflake_'"
    admin.run(f"GRANT EXECUTE ON ROUTINE {admin.value(f'SELECT {documented}')} TO {role}")
    assert app.value("SELECT count(*) FROM snowflake_keys()") == 1
    db.run(f"DROP DATABASE {name} WITH (FORCE)")


def test_everything_has_a_comment(db):
    uncommented = "NOT EXISTS (SELECT FROM pg_description WHERE (classoid, objoid) = (classid, objid))"
    assert db.rows(f"SELECT identity FROM ({MEMBERS}) m WHERE {uncommented}") == []


def test_operator_classes_are_valid(db):
    valid = db.column(f"SELECT amvalidate(objid) FROM ({MEMBERS}) m WHERE type = 'operator class'")
    assert valid == [True] * 10


def test_the_public_objects_match_the_snapshot(db):
    """Set UPDATE_SNAPSHOT=1 to write it anew. CONTRIBUTING.md says what else a change needs."""
    snapshot = Path(__file__).with_name("objects.txt")
    objects = db.column(Path(__file__).with_name("objects.sql").read_text())
    listing = "".join(f"{line}\n" for line in objects if not re.match(r"[a-z ]+ (public\.)?_", line))
    if os.environ.get("UPDATE_SNAPSHOT"):
        snapshot.write_text(listing)
    assert listing == snapshot.read_text()


def test_only_this_release_can_be_installed(db):
    versions = db.column("SELECT version FROM pg_available_extension_versions WHERE name = 'snowflake_id'")
    assert versions == db.column("SELECT extversion FROM pg_extension WHERE extname = 'snowflake_id'")
    db.run("DROP EXTENSION snowflake_id")
    db.fails("22023", "CREATE EXTENSION snowflake_id VERSION '0.2.0'")


def test_the_version_is_the_same_everywhere(db):
    version = db.value("SELECT extversion FROM pg_extension WHERE extname = 'snowflake_id'")
    assert f'\nversion = "{version}"' in (REPOSITORY / "Cargo.toml").read_text()
    assert (REPOSITORY / "META.json").read_text().count(f'"version": "{version}"') == 2
    assert f"## {version}" in (REPOSITORY / "CHANGELOG.md").read_text()


def test_it_installs_beside_uuid_ossp_and_pgcrypto(db):
    db.run('CREATE EXTENSION "uuid-ossp"; CREATE EXTENSION pgcrypto')
    for version in (3, 5):
        arguments = "(uuid_ns_url(), 'https://example.org/é')"
        assert db.value(f"SELECT uuid_v{version}{arguments} = uuid_generate_v{version}{arguments}")
