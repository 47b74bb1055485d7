from harness import manual
from harness.ledger import Ledger
from harness.system import eventually


def step(server, name, highest=0):
    return manual.run_sql(server, manual.named("docs/sharding.md", name).replace(":id", str(highest)))


def test_the_manuals_move_to_a_slower_clock_while_a_statement_still_inserts(background, new_server):
    old, new = new_server(shard_id=None, logical_shards="0-255"), new_server(clock=-3600, shard_id=None)
    for server in (old, new):
        server.psql("CREATE TABLE t (id bigint PRIMARY KEY DEFAULT snowflake_nextval_for(7, 'instagram'))")
    ledger, straggler = Ledger(), old.connect()
    slow_insert = (
        "INSERT INTO t SELECT FROM generate_series(1, 100) n WHERE pg_sleep(n * 0 + 0.04) IS NOT NULL RETURNING id"
    )
    inserting = background.submit(ledger.record, straggler, slow_insert)
    eventually(lambda: old.ask("SELECT ids_issued FROM snowflake_status"))
    step(old, "move-stop")
    step(old, "move-wait")
    step(new, "move-start", step(old, "move-read"))
    inserting.result()
    straggler.fails("55000", "INSERT INTO t DEFAULT VALUES")
    ledger.record(new.connect(), "INSERT INTO t SELECT FROM generate_series(1, 100) RETURNING id")
    ledger.check()
    assert len(ledger.ids()) == 200


def test_two_servers_merge_into_a_third_by_logical_replication(new_server):
    *publishers, merged = [new_server(shard_id=shard, config={"wal_level": "logical"}) for shard in (1, 2, 3)]
    ledger = Ledger()
    for server in (*publishers, merged):
        server.psql(
            "CREATE TABLE t (id bigint PRIMARY KEY DEFAULT snowflake_nextval()); CREATE PUBLICATION feed FOR TABLE t"
        )
    insert = "INSERT INTO t SELECT FROM generate_series(1, 20) RETURNING id"
    with (
        ledger.writers(publishers[0], 2, insert),
        ledger.writers(publishers[1], 2, insert),
        ledger.writers(merged, 2, insert),
    ):
        for server in publishers:
            merged.psql(f"CREATE SUBSCRIPTION from_{server.port} CONNECTION $${server.conninfo()}$$ PUBLICATION feed")
        ledger.await_calls(300)
    ledger.check_unique()
    eventually(lambda: merged.ask("SELECT count(*) FROM t") == len(ledger.ids()))
    assert ledger.errors == [] and "duplicate key" not in merged.log()


def test_postgres_fdw_skips_the_remote_default_and_both_cures_work(new_server):
    local, remote = new_server(shard_id=1), new_server(shard_id=2)
    remote.psql("CREATE TABLE t (id bigint PRIMARY KEY DEFAULT snowflake_nextval(), note text)")
    session = local.connect()
    session.run(f"""
        CREATE EXTENSION postgres_fdw;
        CREATE SERVER remote FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '{remote.folder}', port '{remote.port}');
        CREATE USER MAPPING FOR postgres SERVER remote OPTIONS (user 'postgres');
        CREATE FOREIGN TABLE t (id bigint, note text) SERVER remote""")
    insert = "INSERT INTO t (note) VALUES ('x')"
    session.fails("23502", insert)
    session.run(f"ALTER TABLE t ALTER id SET DEFAULT snowflake_nextval(); {insert}; ALTER TABLE t DROP id; {insert}")
    assert remote.ask("SELECT array_agg(snowflake_shard(id) ORDER BY ctid) FROM t") == [1, 2]
