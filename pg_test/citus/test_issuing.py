"""IDs are distinct wherever a default runs."""

import secrets

import pytest

from harness import manual
from harness.citus import address
from harness.ledger import Ledger
from harness.system import eventually, private_file

TABLE = """
    CREATE TABLE t (tenant int DEFAULT random() * 99, id bigint DEFAULT snowflake_nextval());
    CREATE INDEX ON t (id); SELECT create_distributed_table('t', 'tenant')"""
INSERT = "INSERT INTO t DEFAULT VALUES RETURNING id"
COUNTS = "SELECT count(*), count(DISTINCT id) FROM t"


def shard(server, database="postgres"):
    return server.ask("SELECT snowflake_shard(snowflake_nextval())", database)


def test_the_manual_is_all_that_a_cluster_needs(cluster, session):
    session.run("DROP EXTENSION snowflake_id")
    cluster.coordinator.psql(manual.named("docs/citus.md", "start"))
    assert [shard(node) for node in cluster.nodes] == [0, 1, 2] and session.findings() == {}
    assert session.status("shard_source") == "citus"
    assert cluster.coordinator.psql(manual.named("docs/citus.md", "shards")).split() == ["1|t|0", "2|t|1", "3|t|2"]
    cluster.coordinator.psql(manual.named("docs/citus.md", "adopt"))
    assert cluster.workers[0].ask("INSERT INTO events DEFAULT VALUES RETURNING snowflake_shard(id)") == 1
    for node in cluster.nodes:
        node.set(citus_first_shard=100)
    assert [shard(node) for node in cluster.nodes] == [100, 101, 102]


def test_copy_pushed_down_inserts_and_inserts_on_workers(cluster, session):
    session.run(TABLE)
    for node in cluster.nodes:
        node.connect().copy_in("COPY t (tenant) FROM STDIN", "".join(f"{n}\n" for n in range(20000)))
    doubling = "INSERT INTO t (tenant) SELECT tenant FROM t"
    assert "Task Count: 4" in session.plan(doubling) and "INSERT ... SELECT method" not in session.plan(doubling)
    session.run(f"{doubling}; {doubling}")
    assert session.row(COUNTS) == (240000, 240000)


def test_a_node_issues_only_once_it_has_joined(cluster, session):
    session.run(TABLE)
    late = cluster.new_server().start()
    early = late.connect()
    early.run("CREATE EXTENSION snowflake_id")
    assert "shard_id is not set" in early.fails("55000", "SELECT snowflake_nextval()").message_primary
    late.psql("CREATE EXTENSION citus")
    assert "citus_add_node" in early.fails("55000", "SELECT snowflake_nextval()").message_hint
    session.run(f"SELECT citus_add_node({address(late)})")
    assert early.value(f"{INSERT} >> 12 & 1023") == 3
    session.run(f"SELECT stop_metadata_sync_to_node({address(late)})")
    session.run(f"SELECT citus_remove_node({address(late)})")
    early.fails("55000", "SELECT snowflake_nextval()")


def test_a_standby_keeps_the_number(cluster, session):
    session.run(f"{TABLE}; INSERT INTO t SELECT FROM generate_series(1, 100)")
    first = cluster.workers[0]
    standby = cluster.new_server().copy_from(first, standby=True).start()
    before = first.ask(INSERT)
    standby.catch_up_with(first)
    first.stop()
    standby.psql("SELECT pg_promote()")
    session.run(f"SELECT citus_update_node(2, {address(standby)})")
    assert shard(standby) == 1 and standby.ask("SELECT snowflake_nextval()") > before


def test_a_promoted_clone_gets_its_own_number(new_cluster):
    """Citus knows a clone by the address that it replicates from, so these two use TCP."""
    cluster, password = new_cluster().start(workers=0), secrets.token_hex()
    origin, clone = cluster.new_server(), cluster.new_server()
    for node in cluster.nodes:
        node.environment["PGPASSWORD"] = password
    cluster.coordinator.restart()
    origin.start_on_loopback(password)
    origin.psql("CREATE EXTENSION citus")
    session = cluster.coordinator.connect()
    session.run(f"ALTER ROLE postgres PASSWORD '{password}'; SELECT citus_add_node('127.0.0.1', {origin.port})")
    session.run(f"{TABLE}; INSERT INTO t SELECT FROM generate_series(1, 100)")
    clone.config["primary_conninfo"] = f"host=127.0.0.1 port={origin.port} user=postgres"
    private_file(clone.copy_from(origin).data / "standby.signal", "")
    clone.start_on_loopback(password)
    eventually(lambda: origin.ask("SELECT count(*) FROM pg_stat_replication WHERE state = 'streaming'"))
    watcher = clone.connect()
    assert watcher.status("shard_id") == 1
    node = session.value(f"SELECT citus_add_clone_node('127.0.0.1', {clone.port}, '127.0.0.1', {origin.port})")
    session.run(f"SELECT citus_promote_clone_and_rebalance({node})")
    assert watcher.value(f"{INSERT} >> 12 & 1023") == 2 and shard(origin) == 1 and session.findings() == {}


def test_while_shards_are_moved_and_split(cluster, session):
    session.run(f"{TABLE}; ALTER TABLE t ADD PRIMARY KEY (tenant, id)")
    # Newer minor releases let logical decoding use only the plugins on this list.
    if session.value("SELECT current_setting('output_plugin_libraries', true)"):
        for node in cluster.nodes:
            node.config["output_plugin_libraries"] = "pgoutput, citus"
            node.reload()
    ledgers = [Ledger() for _ in cluster.nodes]
    moved, low, high = session.row("""SELECT shardid, shardminvalue::int, shardmaxvalue::int
        FROM pg_dist_shard JOIN pg_dist_placement USING (shardid) WHERE groupid = 1 ORDER BY 1 LIMIT 1""")
    writers = [ledger.writers(node, 1, INSERT) for ledger, node in zip(ledgers, cluster.nodes, strict=True)]
    with writers[0], writers[1], writers[2]:
        session.run(f"SELECT citus_move_shard_placement({moved}, 2, 3)")
        session.run(f"SELECT citus_split_shard_by_split_points({moved}, '{{{(low + high) // 2}}}', '{{2, 3}}')")
        for ledger in ledgers:
            ledger.await_calls()
    for ledger in ledgers:
        ledger.check()
    rows, distinct = session.row(COUNTS)
    assert rows == distinct > 0 and session.findings() == {}


def test_a_group_that_does_not_fit_is_refused_and_the_hint_cures_it(cluster, session):
    session.run(TABLE.replace("nextval()", "nextval('js53')"))
    late = cluster.new_server().start()
    late.psql("CREATE EXTENSION citus")
    session.run(f"SELECT citus_add_node({address(late)}, groupid => 32)")
    assert "groupid =>" in late.connect().fails("22003", INSERT).message_hint
    status, detail, _ = session.findings()["layout_shard"]
    assert status == "critical" and f"shard 32 of node {late.folder}:{late.port}" in detail
    session.run(f"SELECT stop_metadata_sync_to_node({address(late)})")
    session.run(f"SELECT citus_remove_node({address(late)})")
    late.connect().fails("55000", "SELECT snowflake_nextval()")
    session.run(f"SELECT citus_add_node({address(late)}, groupid => 5)")
    session.run("SELECT snowflake_catch_up()")
    assert late.ask("INSERT INTO t DEFAULT VALUES RETURNING snowflake_shard(id, 'js53')") == 5


def test_a_backfill_runs_on_the_coordinator_alone_and_in_no_nodes_shard(cluster, session):
    session.run(f"{TABLE}; INSERT INTO t SELECT FROM generate_series(1, 20)")
    session.fails("0A000", "INSERT INTO t SELECT tenant, snowflake_backfill('2020-01-01', 9) FROM t")
    session.fails("22023", "SELECT snowflake_backfill('2020-01-01', 2)")
    session.run("INSERT INTO t SELECT n, snowflake_backfill('2020-01-01', 9) FROM generate_series(1, 20) AS n")
    assert session.row(COUNTS) == (40, 40)


@pytest.mark.parametrize("layout", ["twitter", "discord"])
def test_decoders_and_time_ranges_are_pushed_down_and_give_the_same_rows(session, layout):
    session.run(f"""CREATE TABLE plain (tenant int, id bigint DEFAULT snowflake_nextval('{layout}'));
        CREATE INDEX ON plain (id);
        INSERT INTO plain
        SELECT n, snowflake_make(timestamptz '2024-01-01' + n * interval '1 min', n % 9, 0, '{layout}')
        FROM generate_series(1, 20000) AS n;
        CREATE TABLE t (LIKE plain INCLUDING ALL); INSERT INTO t TABLE plain;
        SELECT create_distributed_table('t', 'tenant'); ANALYZE t""")
    time = f"snowflake_time(id, '{layout}')"
    for condition in [
        f"{time} BETWEEN '2024-01-02' AND '2024-01-02 01:00'",
        f"{time} > now() - interval '100 years' AND {time} < '2024-01-01 02:00'",
        f"snowflake_within(id, '2024-01-03', '2024-01-03 00:30', '{layout}')",
    ]:
        query = f"SELECT tenant, {time}, snowflake_decode(id, '{layout}')::text FROM {{}} WHERE {condition}"
        assert sorted(session.rows(query.format("t"))) == sorted(session.rows(query.format("plain"))) != []
        assert "Index Cond" in session.plan(query.format("t"))


def test_a_removed_worker_issues_nothing(cluster, session):
    removed = cluster.workers[1]
    waiting = removed.connect()
    waiting.next_id()
    session.run(f"SELECT citus_remove_node({address(removed)})")
    # Before 14.1, it stays in its own group.
    if waiting.value("SELECT groupid FROM pg_dist_local_group") == 0:
        waiting.fails("55000", "SELECT snowflake_nextval()")
        removed.restart()
        assert removed.connect().findings()["shard"][0] == "critical"
    assert shard(cluster.coordinator) == 0


@pytest.mark.parametrize("column", ["bigint DEFAULT snowflake_nextval()", "uuid DEFAULT uuid_v7()"])
def test_a_new_column_gets_no_values_that_differ_between_copies(session, column):
    session.run("CREATE TABLE r (n int); SELECT create_reference_table('r'); CREATE TABLE local AS SELECT 1 AS n")
    session.run("CREATE TABLE d AS SELECT 1 AS n; SELECT create_distributed_table('d', 'n')")
    session.run(f"ALTER TABLE r ADD early {column}; INSERT INTO r VALUES (1)")
    assert "each copy" in session.fails("0A000", f"ALTER TABLE r ADD id {column}").message_primary
    for change in (f"d ADD id {column}", f"local ADD id {column}", "r ALTER n TYPE bigint"):
        session.run(f"ALTER TABLE {change}")


@pytest.mark.parametrize("query", ["INSERT INTO t (tenant) SELECT tenant FROM t", "SELECT max(gen_snowflake()) FROM t"])
def test_lastval_is_right_or_fails_after_the_workers_have_issued(session, query):
    session.run(TABLE)
    session.run("BEGIN")
    assert session.value(INSERT) == session.value("SELECT snowflake_lastval()")
    session.run(query)
    assert "RETURNING" in session.fails("55000", "SELECT snowflake_lastval()").message_hint
    session.run("ROLLBACK; BEGIN")
    assert session.value(INSERT) == session.value("SELECT snowflake_lastval()")
