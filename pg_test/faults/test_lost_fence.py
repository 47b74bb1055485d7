"""Rows that came without their fence, and a fence that is set far ahead."""

import pytest

from harness.system import eventually

TABLE = "CREATE TABLE t (id bigint PRIMARY KEY DEFAULT snowflake_nextval())"
INSERT = "INSERT INTO t SELECT FROM generate_series(1, 20) RETURNING id"
NEXT = "SELECT snowflake_nextval()"
AHEAD = "SELECT setval('snowflake_fence', (extract(epoch FROM now() + interval '6 days') * 1000)::bigint)"
IS_AHEAD = "SELECT snowflake_time(snowflake_nextval()) > now() + interval '1 minute'"


def plant(session, table="t", shard=1, ahead="5 minutes"):
    key = f"snowflake_make(now() + interval '{ahead}', {shard}, 0)"
    return session.value(f"INSERT INTO {table} VALUES ({key}) RETURNING id")


@pytest.mark.both_editions
def test_after_a_dump_of_one_table_a_role_that_only_inserts_repeats_no_id(new_server, edition):
    origin, target = new_server(), new_server(clock=-60)
    origin.psql(f"{TABLE}; {INSERT}")
    target.psql(origin.dump("postgres", "--table=t"))
    target.psql("ALTER TABLE t OWNER TO pg_database_owner; CREATE ROLE writer LOGIN; GRANT INSERT ON t TO writer")
    if edition == "sql":
        target.run("SELECT snowflake_set_shard(1)")
    target.connect(user="writer").run("INSERT INTO t DEFAULT VALUES")
    assert target.ask("SELECT id FROM t ORDER BY ctid DESC LIMIT 1") > origin.ask("SELECT max(id) FROM t")


@pytest.mark.parametrize("ends", ["", "ALTER SUBSCRIPTION feed DISABLE", "DROP SUBSCRIPTION feed"])
def test_a_subscriber_that_begins_to_issue_passes_what_arrived(new_server, ends):
    publisher, subscriber = new_server(config={"wal_level": "logical"}), new_server(clock=-60)
    publisher.psql(f"{TABLE}; CREATE PUBLICATION feed FOR TABLE t")
    subscriber.psql(f"{TABLE}; {NEXT}")
    subscriber.psql(f"CREATE SUBSCRIPTION feed CONNECTION $${publisher.conninfo()}$$ PUBLICATION feed")
    theirs = publisher.connect().column(INSERT)
    eventually(lambda: subscriber.ask("SELECT count(*) FROM t"))
    subscriber.psql(ends)
    subscriber.set_clock(-30)
    assert subscriber.connect().column(INSERT)[0] > theirs[-1]


def test_it_finds_our_keys_below_other_shards_in_partitions_and_in_500_tables(new_server):
    session = new_server().connect()
    session.run("".join(f"{TABLE.replace(' t ', f' t{number} ')};" for number in range(500)))
    session.run(f"{TABLE} PARTITION BY RANGE (id); CREATE TABLE rest PARTITION OF t DEFAULT")
    ours, theirs = plant(session), plant(session, shard=2, ahead="50 minutes")
    plant(session, "t7", ahead="1 year")
    assert ours < session.next_id() < theirs


def test_it_waits_for_no_lock_and_says_what_it_left_out(new_server):
    server = new_server()
    holder, session = server.connect(), server.connect(options="-c statement_timeout=30s")
    holder.run(f"{TABLE}; {TABLE.replace(' t ', ' locked ')}")
    ours = plant(holder)
    holder.run("BEGIN; LOCK locked")
    session.run("BEGIN")
    assert session.next_id() > ours and "snowflake_catch_up()" in server.log()
    assert holder.rows("SELECT FROM pg_locks WHERE pid = $1 AND relation = 't'::regclass", session.pid) == []


def test_a_fence_that_is_set_far_ahead_holds_up_its_own_database_until_it_is_confirmed(new_server):
    server = new_server()
    tenant, other = server.new_database("tenant"), server.connect()
    other.run(NEXT)
    tenant.run(AHEAD)
    hint = tenant.fails("55000", NEXT).message_hint
    assert tenant.findings()["fence"][0] == "critical" and other.findings() == {} and not other.value(IS_AHEAD)
    tenant.follow(hint)
    assert tenant.value(IS_AHEAD) and 'database "tenant"' in other.findings()["clock"][1]


def test_a_reset_undoes_such_a_fence(new_server):
    server = new_server()
    tenant = server.new_database("tenant")
    server.run(NEXT)
    tenant.run(f"{AHEAD}; SELECT snowflake_reset_clock()")
    assert not tenant.value(IS_AHEAD) and not server.ask(IS_AHEAD)


def test_a_restore_into_a_server_of_its_own_is_obeyed_and_logged(new_server):
    server = new_server()
    server.run(AHEAD)
    assert server.ask(IS_AHEAD)
    assert server.log().count('the fence of database "postgres" moved the time of new IDs ahead by 6.0 days') == 1


@pytest.mark.parametrize("event", ["fast", "immediate", "failover"])
def test_every_database_stays_available_on_a_clock_that_is_days_slow(new_server, event):
    server = new_server(clock=0)
    server.new_database("other").close()
    before = {name: server.ask(NEXT, name) for name in ("other", "postgres")}
    if event == "failover":
        standby = new_server(clock=-3 * 86400, start=False).copy_from(server, standby=True).start()
        before = {name: server.ask(NEXT, name) for name in before}
        standby.catch_up_with(server)
        standby.run("SELECT pg_promote()")
        server = standby
    else:
        server.stop(event)
        server.set_clock(-3 * 86400)
        server.start()
    server.new_database("new").run(NEXT)
    assert all(server.ask(NEXT, name) > last for name, last in before.items())
