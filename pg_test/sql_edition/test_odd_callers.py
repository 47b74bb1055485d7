"""IDs that are taken inside an event trigger, a subscription or a refresh."""

import pytest

from harness.system import eventually

AUDIT = """
    CREATE TABLE audit (id bigint DEFAULT snowflake_nextval());
    CREATE FUNCTION note() RETURNS event_trigger LANGUAGE plpgsql SECURITY DEFINER
        AS $$ BEGIN INSERT INTO public.audit SELECT FROM generate_series(1, 10); END $$;
    CREATE EVENT TRIGGER audit ON ddl_command_end {} EXECUTE FUNCTION note()"""
RESET = "SELECT pg_stat_reset_shared('bgwriter')"
LEAD_S = "SELECT extract(epoch FROM snowflake_time(max(id)) - clock_timestamp()) FROM {}"


@pytest.mark.parametrize("tags", ["", "WHEN TAG IN ('ALTER FUNCTION')"])
def test_an_event_trigger_takes_ids_while_the_shard_is_set(new_server, tags):
    session = new_server(clock="2030-01-01 00:00:00", config={"statement_timeout": "30s"}).connect()
    session.run(AUDIT.format(tags))
    for arguments in ("1, true", "1, false", "2", "1"):
        session.run(f"SELECT snowflake_set_shard({arguments}); INSERT INTO audit SELECT FROM generate_series(1, 10)")
    rows, distinct = session.row("SELECT count(*), count(DISTINCT id) FROM audit")
    assert rows == distinct > 40


def test_a_refresh_after_a_reset_of_the_statistics(new_server):
    session = new_server().connect()
    session.run("CREATE MATERIALIZED VIEW m AS SELECT snowflake_nextval() AS id FROM generate_series(1, 300)")
    session.run("REFRESH MATERIALIZED VIEW m")
    session.run(RESET)
    session.run("REFRESH MATERIALIZED VIEW m")
    assert session.value("SELECT count(DISTINCT id) FROM m") == 300 and session.value(LEAD_S.format("m")) < 3


def test_an_apply_worker_after_a_reset_of_the_statistics(new_server):
    publisher, subscriber = new_server(config={"wal_level": "logical"}), new_server(shard_id=2)
    publisher.psql("CREATE TABLE t (n int); CREATE PUBLICATION feed FOR TABLE t")
    subscriber.psql(f"""CREATE TABLE t (n int, id bigint PRIMARY KEY DEFAULT snowflake_nextval());
        CREATE SUBSCRIPTION feed CONNECTION $${publisher.conninfo()}$$ PUBLICATION feed WITH (copy_data = off)""")
    source, local = publisher.connect(), subscriber.connect()
    for number in range(1, 41):
        source.run("INSERT INTO t VALUES (1)")
        eventually(lambda number=number: local.value("SELECT count(*) FROM t") == number)
        if number == 10:
            local.run(RESET)
        local.next_id()
    assert local.value(LEAD_S.format("t")) < 3
