"""The check shared_shard."""

import pytest

from harness.ledger import Ledger
from harness.system import eventually

TABLE = """
    CREATE TABLE t (id bigint PRIMARY KEY DEFAULT snowflake_nextval()) PARTITION BY HASH (id);
    CREATE TABLE rest PARTITION OF t FOR VALUES WITH (MODULUS 1, REMAINDER 0)"""
INSERT = "INSERT INTO t SELECT FROM generate_series(1, 20) RETURNING id"


def alarm(server, user="postgres"):
    return server.connect(user=user).findings().get("shared_shard")


def arrive(publisher, subscriber):
    ids = publisher.connect().column(INSERT)
    eventually(lambda: subscriber.ask(f"SELECT count(*) FROM t WHERE id = {ids[-1]}"))
    return ids


@pytest.fixture
def pair(new_server):
    """A publisher in shard 1, and its subscriber."""

    def make(**options):
        publisher, subscriber = new_server(config={"wal_level": "logical"}), new_server(**options)
        publisher.psql(f"{TABLE}; CREATE PUBLICATION feed FOR TABLE t")
        subscriber.psql(f"{TABLE}; CREATE SUBSCRIPTION feed CONNECTION $${publisher.conninfo()}$$ PUBLICATION feed")
        return publisher, subscriber

    return make


def test_a_key_among_our_own_is_noticed_and_the_hint_cures_it(pair):
    publisher, subscriber = pair()
    subscriber.psql("CREATE ROLE monitor LOGIN IN ROLE pg_monitor; GRANT SELECT ON t TO monitor; CREATE ROLE x LOGIN")
    session = subscriber.connect()
    session.run(INSERT)
    assert alarm(subscriber) is None
    theirs = arrive(publisher, subscriber)
    for _ in range(300):
        session.run(INSERT)
    status, detail, hint = alarm(subscriber, "monitor")
    assert status == "critical" and f"rest.id holds {theirs[-1]}, of shard 1" in detail
    assert set(theirs) < set(session.column(hint.split("run: ")[-1])) and alarm(subscriber, "x")[0] == "warning"
    subscriber.set(shard_id=2)
    arrive(publisher, subscriber)
    assert alarm(subscriber) is None


@pytest.mark.parametrize("options", [{}, {"shard_id": 2, "logical_shards": "1"}, {"clock": -60}])
def test_an_idle_subscriber_notices_until_it_has_caught_up(pair, options):
    publisher, subscriber = pair(**options)
    for _ in range(2):
        arrive(publisher, subscriber)
        assert alarm(subscriber)[0] == "critical"
        subscriber.psql("SELECT snowflake_catch_up()")
        assert alarm(subscriber) is None


@pytest.mark.parametrize("shard", [2, 513])
def test_no_alarm_beside_another_shard_even_under_writers(pair, shard):
    publisher, subscriber = pair(shard_id=shard)
    ledger, monitor = Ledger(), subscriber.connect()
    with ledger.writers(publisher, 1, INSERT), ledger.writers(subscriber, 2, INSERT):
        arrive(publisher, subscriber)
        assert not any("shared_shard" in monitor.findings() for _ in range(20))


def test_no_alarm_for_a_shard_that_has_moved_here(pair):
    publisher, subscriber = pair(shard_id=2)
    subscriber.psql(INSERT)
    arrive(publisher, subscriber)
    publisher.set(shard_id=3)
    subscriber.set(logical_shards="1")
    assert alarm(subscriber) is None
    subscriber.psql("INSERT INTO t VALUES (snowflake_nextval_for(1))")
    assert alarm(subscriber) is None


@pytest.mark.parametrize("options", [["--clean", "--if-exists"], ["--data-only"], ["--data-only", "--table=t"]])
def test_no_alarm_after_a_restore(new_server, options):
    target, origin = new_server(), new_server()
    for server in (target, origin):
        server.psql("CREATE TABLE t (id bigint PRIMARY KEY DEFAULT snowflake_nextval())")
    origin.psql(INSERT)
    target.psql(origin.dump("postgres", *options))
    assert alarm(target) is None
    target.psql(INSERT)
    assert alarm(target) is None


def test_no_alarm_after_a_crash_a_failover_or_a_backfill(pair, new_server):
    _, primary = pair(shard_id=2)
    standby = new_server(shard_id=2, start=False).copy_from(primary, standby=True).start()
    session = primary.connect()
    session.run(f"{INSERT}; INSERT INTO t VALUES (snowflake_backfill(now(), 9))")
    assert alarm(primary) is None
    primary.kill_backend(session.pid)
    assert alarm(primary) is None
    primary.psql(INSERT)
    standby.catch_up_with(primary)
    assert alarm(standby) is None
    primary.stop()
    standby.psql("SELECT pg_promote()")
    assert alarm(standby) is None
    standby.psql(INSERT)
    assert alarm(standby) is None


def test_no_alarm_for_a_subscriber_on_its_publishers_server_after_a_crash(new_server):
    server = new_server(config={"wal_level": "logical"})
    publisher, subscriber = server.new_database("publisher"), server.connect()
    publisher.run(f"{TABLE}; CREATE PUBLICATION feed FOR TABLE t")
    publisher.run("SELECT pg_create_logical_replication_slot('feed', 'pgoutput')")
    subscriber.run(TABLE)
    subscriber.run(f"""CREATE SUBSCRIPTION feed CONNECTION $${server.conninfo("publisher")}$$ PUBLICATION feed
        WITH (create_slot = off)""")
    publisher.run(INSERT)
    eventually(lambda: subscriber.value("SELECT count(*) FROM t"))
    server.kill_backend(publisher.pid)
    assert alarm(server) is None


def test_no_alarm_on_shard_0_after_a_change_of_layout(new_server):
    server = new_server(shard_id=0)
    session = server.connect()
    session.run("CREATE TABLE t (id bigint PRIMARY KEY DEFAULT snowflake_nextval()); SELECT pg_sleep(0.6)")
    session.run("INSERT INTO t SELECT FROM generate_series(1, 20000)")
    narrower = """'{"epoch_ms": 1288834974657, "time_bits": 41, "sequence_bits": 8}'"""
    session.run(f"ALTER TABLE t ALTER id SET DEFAULT snowflake_nextval({narrower})")
    assert alarm(server) is None


def test_it_reads_only_the_newest_keys_and_waits_for_no_lock(new_server):
    server = new_server()
    session = server.connect()
    session.run(f"{TABLE}; INSERT INTO t SELECT FROM generate_series(1, 400000); SELECT pg_sleep(0.6)")
    session.run("BEGIN; SELECT snowflake_health()")
    assert session.value("SELECT pg_stat_get_xact_tuples_returned('rest_pkey'::regclass)") < 101_000
    session.run("INSERT INTO t VALUES (snowflake_make(now(), 1, 4095)); COMMIT")
    assert alarm(server)[0] == "critical"
    session.run("BEGIN; LOCK rest")
    assert "rest.id (locked)" in server.ask("SELECT detail FROM snowflake_health() WHERE check_name = 'shared_shard'")
