"""Before 0.3.0, a new partition got the schema's default privileges and no row security."""

import pytest

from harness.traffic import Traffic

pytestmark = pytest.mark.both_editions
before_0_3_0 = pytest.mark.parametrize("version", ["0.1.0", "0.2.0"])

EVENTS = """
    ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO anon;
    CREATE TABLE events (id {key}, who text DEFAULT 'nobody') PARTITION BY RANGE (id);
    ALTER TABLE events ENABLE ROW LEVEL SECURITY; CREATE POLICY own ON events USING (who = current_user);
    REVOKE TRUNCATE ON events FROM anon;
    SELECT snowflake_create_partitions('events', current_date - {days}, current_date + 3, '1 day');
    INSERT INTO events DEFAULT VALUES; INSERT INTO events (who) VALUES ('anon')"""
SNOWFLAKE = "bigint DEFAULT snowflake_nextval()"


def set_up(server, key=SNOWFLAKE, days=1, by=None):
    """Returns a stranger's session, and today's partition."""
    server.run("CREATE ROLE anon LOGIN")
    (by or server.owner).run(EVENTS.format(key=key, days=days))
    anon, today = server.connect(user="anon"), server.ask("SELECT min(tableoid)::regclass::text FROM events")
    assert anon.value(f"SELECT count(*) FROM {today}") == 2
    return anon, today


def check_closed(anon, partition):
    assert anon.value(f"SELECT count(*) FROM {partition}") == 0
    anon.fails("42501", f"TRUNCATE {partition}")
    anon.run("INSERT INTO events (who) VALUES ('anon')")
    assert set(anon.column("SELECT who FROM events")) == {"anon"}


@before_0_3_0
@pytest.mark.parametrize("key", [SNOWFLAKE, "uuid DEFAULT uuid_v7()"], ids=["snowflake", "uuid"])
def test_the_upgrade_closes_them(old, key):
    anon, today = set_up(old, key)
    assert old.upgrade().findings() == {}
    check_closed(anon, today)
    # A dump has all that is left of their rights.
    assert f"ON TABLE public.{today} TO anon" in old.dump("postgres")


@pytest.mark.parametrize("version", ["0.2.0"])
def test_it_closes_hundreds_beside_traffic(old):
    anon, today = set_up(old, days=300)
    work = [["INSERT INTO events DEFAULT VALUES"], [f"SELECT count(*) FROM {today}", "SELECT count(*) FROM events"]]
    with Traffic(old.connect, work) as traffic:
        owner = old.upgrade()
        traffic.await_more()
    assert traffic.errors == [] and owner.findings() == {}
    check_closed(anon, today)


@pytest.mark.parametrize("version", ["0.2.0"])
def test_those_of_another_owner_are_closed_or_else_critical(old, edition):
    old.run("CREATE ROLE other LOGIN; GRANT CREATE ON SCHEMA public TO other")
    other = old.connect(user="other")
    anon, today = set_up(old, by=other)
    owner = old.upgrade()
    if edition == "sql":
        assert any("partitions of public.events can still be reached" in it for it in owner.notices)
        status, detail, hint = owner.findings()["partitions"]
        assert status == "critical" and today in detail
        other.follow(hint)
    assert "partitions" not in owner.findings()
    check_closed(anon, today)


@pytest.mark.parametrize("version", ["0.2.0"])
def test_those_made_by_hand_are_critical(old):
    old.run("CREATE ROLE anon LOGIN")
    old.owner.run(f"""ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO anon;
        CREATE TABLE t (id {SNOWFLAKE}, n int) PARTITION BY LIST (n); ALTER TABLE t ENABLE ROW LEVEL SECURITY;
        CREATE TABLE middle PARTITION OF t FOR VALUES IN (1) PARTITION BY RANGE (id);
        CREATE TABLE rest PARTITION OF middle DEFAULT;
        SELECT snowflake_create_partitions('middle', current_date, current_date + 3, '1 day');
        INSERT INTO t VALUES (DEFAULT, 1), (5, 1)""")
    owner, anon = old.upgrade(), old.connect(user="anon")
    for status, hint in owner.rows("SELECT status, hint FROM snowflake_health() WHERE status <> 'ok'"):
        assert status == "critical"
        owner.follow(hint)
    assert owner.findings() == {} and anon.rows("TABLE middle UNION ALL TABLE rest") == []


@pytest.mark.parametrize("version", ["0.2.0"])
def test_a_grant_that_was_made_on_purpose_stays(old):
    old.run("CREATE ROLE archiver LOGIN")
    old.owner.run(f"""CREATE TABLE t (id {SNOWFLAKE}) PARTITION BY RANGE (id);
        SELECT snowflake_create_partitions('t', '2024-01-01', '2024-01-02', '1 day');
        SELECT snowflake_create_partitions('t', current_date, current_date + 3, '1 day');
        INSERT INTO t VALUES (snowflake_min_id('2024-01-01')); GRANT SELECT ON t_p20240101 TO archiver""")
    assert old.upgrade().findings() == {}
    assert old.connect(user="archiver").value("SELECT count(*) FROM t_p20240101") == 1


@pytest.mark.parametrize("version", ["0.2.0"])
def test_they_are_dropped_by_their_true_age(old):
    old.owner.run("""
        CREATE TABLE plain (id bigint DEFAULT gen_snowflake('discord')) PARTITION BY RANGE (id);
        CREATE TABLE bare (id bigint) PARTITION BY RANGE (id);
        SELECT snowflake_create_partitions(tbl, at, at + 1, '1 day', 'discord')
        FROM unnest('{plain, bare}'::regclass[]) AS tbl, unnest(ARRAY['2024-01-01', current_date]) AS at""")
    owner = old.upgrade()
    for table in ["plain", "bare"]:
        dropped = owner.column("SELECT snowflake_drop_partitions($1, now() - interval '90 days')", table)
        assert dropped == [f"public.{table}_p20240101"]
