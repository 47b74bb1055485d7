"""The choice of a shard under Citus, with stand-ins for its two tables. pg_test/citus has the real thing."""

import pytest

CATALOGS = """
    SET allow_system_table_mods = on;
    CREATE TABLE pg_catalog.pg_dist_local_group AS SELECT 0 AS groupid;
    CREATE TABLE pg_catalog.pg_dist_node (nodeid int, groupid int);
    CREATE SEQUENCE public.pg_dist_node_nodeid_seq;
    ALTER SEQUENCE pg_dist_node_nodeid_seq SET SCHEMA pg_catalog"""
SHARD = "SELECT snowflake_shard(snowflake_nextval())"


@pytest.fixture
def server(new_server):
    return new_server(shard_id=None, config={"citus.version": "stand-in"})


def change(server, group, groups):
    """As Citus does, with a message to every session."""
    server.psql(f"""SET allow_system_table_mods = on; BEGIN; TRUNCATE pg_dist_local_group, pg_dist_node;
        INSERT INTO pg_dist_local_group VALUES ({group});
        INSERT INTO pg_dist_node SELECT 99, unnest('{{{groups}}}'::int[]); COMMIT""")


def test_an_open_session_follows_its_node(server):
    session = server.connect()
    assert "shard_id is not set" in session.fails("55000", SHARD).message_primary
    server.psql(CATALOGS)
    assert "has not joined" in session.fails("55000", SHARD).message_primary
    # A worker that has been removed looks so. Only a coordinator numbers nodes.
    change(server, 0, "1, 2")
    assert "has not joined" in session.fails("55000", SHARD).message_primary
    server.run("SELECT nextval('pg_dist_node_nodeid_seq')")
    change(server, 0, "1, 2")
    assert session.value(SHARD) == 0 and session.status("shard_source") == "citus"
    session.fails("22023", "SELECT snowflake_backfill(now(), 2)")
    change(server, 2, "1, 2")
    server.set(citus_first_shard=100)
    assert session.value(SHARD) == 102
    session.fails("0A000", "SELECT snowflake_backfill(now(), 9)")
    change(server, 0, "")
    session.fails("55000", SHARD)
    assert "shard_id is not set" in server.new_database("other").fails("55000", SHARD).message_primary


def test_any_other_source_comes_first(server):
    server.psql(CATALOGS)
    change(server, 2, "2")
    server.set(shard_id=7)
    assert server.ask(SHARD) == 7
    server.set(shard_id=None, shard_map="elsewhere=1")
    assert "shard_map" in server.connect().fails("55000", SHARD).message_primary
    server.set(shard_map=None, logical_shards="8")
    server.connect().fails("55000", SHARD)
