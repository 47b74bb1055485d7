"""The coordinator's health and catching up cover every node."""

import pytest

TABLE = """
    CREATE SCHEMA "a b"; CREATE TABLE "a b".t (id bigint PRIMARY KEY DEFAULT snowflake_nextval());
    SELECT {distribute}; ALTER DATABASE postgres SET search_path = "a b", public; SET search_path = "a b", public"""
DISTRIBUTED = TABLE.format(distribute="""create_distributed_table('"a b".t', 'id')""")
REFERENCE = TABLE.format(distribute="""create_reference_table('"a b".t')""")


def name(node):
    return f"node {node.folder}:{node.port}"


@pytest.mark.parametrize("shared", [{"shard_id": 7}, {"logical_shards": "7-9"}])
def test_nodes_that_share_a_setting_are_named_and_adopt_nothing(cluster, session, shared):
    session.run("CREATE TABLE old (id bigserial); SELECT create_distributed_table('old', 'id')")
    for worker in cluster.workers:
        worker.set(**shared)
    status, detail = session.row("SELECT status, detail FROM snowflake_health() WHERE check_name = 'shared_shard'")
    assert (status, detail) == ("critical", " and ".join(sorted(map(name, cluster.workers))) + " both issue in shard 7")
    session.fails("55000", "SELECT snowflake_adopt('old', 'id')")


def test_a_node_that_is_down_is_named_and_stops_catching_up(cluster, session):
    session.run(DISTRIBUTED)
    cluster.workers[1].stop()
    status, detail, _ = session.findings()["shard"]
    assert status == "critical" and name(cluster.workers[1]) in detail
    assert "no node that answered" in session.value("SELECT string_agg(detail, '') FROM snowflake_health()")
    assert name(cluster.workers[1]) in session.fails("55000", "SELECT snowflake_catch_up()").message_primary


def test_a_bad_clock_is_named_also_to_a_monitor(new_cluster):
    cluster = new_cluster()
    cluster.new_server()
    (worker := cluster.new_server()).set_clock(-3600)
    cluster.start(workers=1).coordinator.psql("CREATE ROLE monitor LOGIN IN ROLE pg_monitor")
    monitor = cluster.coordinator.connect(user="monitor")
    assert f"the clock of {name(worker)}" in monitor.findings()["clock"][1]
    worker.set_clock(10 * 86400)
    assert monitor.column("SELECT detail FROM snowflake_health() WHERE status = 'critical'")[0].startswith(name(worker))


@pytest.mark.parametrize("table", [DISTRIBUTED, REFERENCE])
def test_only_the_nodes_whose_keys_lie_ahead_are_advanced(cluster, session, table):
    session.run(table)
    ahead = "INSERT INTO t SELECT snowflake_make(now() + interval '1 hour', $1, n) FROM generate_series(1, 9) AS n"
    for shard in (0, 2, 9):
        session.run(ahead, shard)
    status, detail, hint = session.findings()["stored_keys"]
    assert status == "critical" and name(cluster.workers[1]) in detail and name(cluster.workers[0]) not in detail
    session.follow(hint)
    assert "stored_keys" not in session.findings()
    behind = [node.ask("SELECT clock_behind_ms > 3000000 FROM snowflake_status") for node in cluster.nodes]
    assert behind == [True, False, True]
    highest = session.value("SELECT max(id) FROM t WHERE snowflake_shard(id) = 2")
    assert cluster.workers[1].ask("SELECT snowflake_nextval()") > highest


def test_catching_up_refuses_where_it_would_miss_rows(cluster, session):
    session.run(DISTRIBUTED)
    session.run("BEGIN; INSERT INTO t DEFAULT VALUES")
    session.fails("25001", "SELECT snowflake_catch_up()")
    session.run("ROLLBACK")
    worker = cluster.workers[0].connect()
    assert "only the coordinator" in worker.fails("55000", "SELECT snowflake_catch_up()").message_primary


def test_health_waits_for_no_lock_and_shows_a_stranger_no_table(cluster, session):
    session.run(f"{DISTRIBUTED}; CREATE ROLE stranger LOGIN")
    session.run("INSERT INTO t VALUES (snowflake_make(now() + interval '1 hour', 1, 0))")
    stranger = cluster.coordinator.connect(user="stranger")
    assert {it[0] for it in stranger.findings().values()} == {"warning"}
    assert "t.id" not in str(stranger.rows("SELECT * FROM snowflake_health()"))
    stranger.fails("42501", "SELECT _snowflake_answer('advance', '[]')")
    stranger.fails("42501", """SELECT _snowflake_answer('adopt', '{"keys": [{"tbl": "pg_class", "col": "oid"}]}')""")
    session.run("BEGIN; TRUNCATE t")
    assert "t.id (locked)" in cluster.coordinator.ask("SELECT string_agg(detail, '') FROM snowflake_health()")


def test_a_worker_that_connects_and_then_hangs_is_named(cluster, session):
    session.run(f"{DISTRIBUTED}; SET statement_timeout = '100s'")
    cluster.workers[1].connect().run("BEGIN; LOCK snowflake_status")
    status, detail, _ = session.findings()["shard"]
    assert status == "critical" and name(cluster.workers[1]) in detail and name(cluster.workers[0]) not in detail
