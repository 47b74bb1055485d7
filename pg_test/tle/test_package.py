"""The SQL edition's package on the real pg_tle, installed by a member of pgtle_admin."""

import os

import pytest

from harness import sql_edition
from harness.installation import Installation
from harness.ledger import Ledger
from harness.sql_edition import OWNER
from harness.system import VERSION

EARLIER = ["0.2.0", "0.3.0"]
INSERT = "INSERT INTO t DEFAULT VALUES RETURNING id"
INSTALLED = "SELECT extversion FROM pg_extension WHERE extname = 'snowflake_id'"


@pytest.fixture(scope="module")
def installation(scratch):
    """pg_tle refuses a name that an extension on disk has."""
    installation = Installation(os.environ["PG_CONFIG"], scratch, with_extension=False)
    assert not (installation.share / "extension/snowflake_id.control").exists(), "uninstall the extension first"
    return installation


@pytest.fixture
def server(new_server):
    server = new_server(start=False, shard_id=None, config={"shared_preload_libraries": "pg_tle"}).start()
    server.owner = sql_edition.hand_over(server, "postgres")
    server.run(f"CREATE EXTENSION pg_tle; GRANT pgtle_admin TO {OWNER}")
    return server


def install(owner, package):
    owner.run(package)
    owner.run("CREATE EXTENSION snowflake_id; SELECT snowflake_set_shard(7)")
    owner.run("CREATE TABLE t (id bigint PRIMARY KEY DEFAULT snowflake_nextval(), u uuid DEFAULT uuid_v7())")


def check_that_a_dump_restores(server, ledger):
    ledger.record(server.owner, INSERT)
    server.run("CREATE DATABASE copy")
    server.psql(server.dump("postgres"), "copy")
    copy = server.connect("copy")
    assert copy.value(INSTALLED) == VERSION and copy.rows("TABLE t") == server.owner.rows("TABLE t")
    copy.run("SELECT snowflake_set_shard(8)")
    ledger.record(copy, INSERT)
    ledger.check()


def test_it_installs_runs_again_and_restores(server):
    install(server.owner, sql_edition.script("pg_tle"))
    server.owner.run(sql_edition.script("pg_tle"))
    assert server.owner.findings() == {}
    check_that_a_dump_restores(server, Ledger())


@pytest.mark.parametrize("releases", [["0.2.0"], ["0.3.0"], EARLIER], ids="+".join)
def test_it_upgrades_beside_writers_and_then_restores(server, releases):
    first, *later = (sql_edition.released_script(it, "pg_tle") for it in releases)
    install(server.owner, first)
    for package in later:
        server.owner.run(package)
        server.owner.run("ALTER EXTENSION snowflake_id UPDATE")
    ledger = Ledger()
    with ledger.writers(server, 3, INSERT):
        for _ in range(2):
            server.owner.run(sql_edition.script("pg_tle"))
            server.owner.run("ALTER EXTENSION snowflake_id UPDATE")
            ledger.await_calls()
    assert ledger.errors == [] and server.owner.findings() == {}
    check_that_a_dump_restores(server, ledger)


@pytest.mark.parametrize("release", EARLIER)
def test_an_earlier_release_that_is_not_in_use_can_no_longer_be_installed(server, release):
    server.owner.run(sql_edition.released_script(release, "pg_tle"))
    server.owner.run(sql_edition.script("pg_tle"))
    server.owner.fails("22023", f"CREATE EXTENSION snowflake_id VERSION '{release}'")
    server.owner.run("CREATE EXTENSION snowflake_id")
    assert server.owner.value(INSTALLED) == VERSION


def test_a_dump_that_0_3_0_could_not_restore_loads_over_this_package(server):
    install(server.owner, sql_edition.released_script("0.2.0", "pg_tle"))
    server.owner.run(sql_edition.released_script("0.3.0", "pg_tle"))
    server.owner.run(f"ALTER EXTENSION snowflake_id UPDATE; {INSERT}; CREATE TABLE keyless AS SELECT 1")
    server.run("CREATE DATABASE copy")
    copy = server.connect("copy")
    copy.run("CREATE EXTENSION pg_tle")
    copy.run(sql_edition.script("pg_tle"))
    server.psql("\\set ON_ERROR_STOP off\n" + server.dump("postgres"), "copy")
    for table in ("t", "keyless"):
        assert copy.rows(f"TABLE {table}") == server.owner.rows(f"TABLE {table}")
    copy.run(sql_edition.script("pg_tle"))
    assert copy.column("SELECT version FROM pgtle.available_extension_versions()") == [VERSION]


def test_a_plan_does_not_take_the_package_for_a_function_of_the_users(server):
    install(server.owner, sql_edition.script("pg_tle"))
    server.owner.run("CREATE TABLE keys (id serial PRIMARY KEY)")
    assert "pgtle" not in server.owner.value(
        "SELECT string_agg(warning, '') FROM snowflake_migration_plan('keys', 'id')"
    )
