"""What PostgreSQL 19 adds to logical replication: exceptions to FOR ALL TABLES, and sequences."""

import pytest

from harness import manual, sql_edition
from harness.ledger import Ledger
from harness.system import eventually
from harness.traffic import Traffic

pytestmark = pytest.mark.both_editions

SECRETS = """
    CREATE TABLE other_secret (); CREATE TABLE open (n int PRIMARY KEY);
    CREATE TABLE orders (id serial PRIMARY KEY, note text DEFAULT 'secret');
    CREATE TABLE items (order_id int REFERENCES orders, note text DEFAULT 'secret') PARTITION BY HASH (note);
    CREATE TABLE items_0 PARTITION OF items FOR VALUES WITH (MODULUS 2, REMAINDER 0);
    CREATE TABLE items_1 PARTITION OF items FOR VALUES WITH (MODULUS 2, REMAINDER 1);
    INSERT INTO orders SELECT FROM generate_series(1, 5000); INSERT INTO items SELECT id FROM orders"""
WRITE = "WITH made AS (INSERT INTO orders DEFAULT VALUES RETURNING id) INSERT INTO items (order_id) TABLE made"
EXCEPT = "ALL SEQUENCES, ALL TABLES EXCEPT (TABLE orders, items, other_secret)"
LISTED = "SELECT prrelid::regclass::text FROM pg_publication_rel ORDER BY 1"
SENT = """
    SELECT string_agg(encode(data, 'escape'), '') FROM pg_logical_slot_get_binary_changes(
        'watch', NULL, NULL, 'proto_version', '1', 'publication_names', 'feed')"""
PLAN = "SELECT phase, sql FROM snowflake_online_plan('orders', 'id')"
INSERT = "INSERT INTO own SELECT FROM generate_series(1, 20) RETURNING id"


@pytest.fixture
def publisher(new_server):
    return new_server(config={"wal_level": "logical"})


def watch(session):
    session.run("SELECT pg_create_logical_replication_slot('watch', 'pgoutput')")


def check_that_nothing_was_sent(session):
    session.run("INSERT INTO open VALUES (1)")
    sent = session.value(SENT)
    assert "open" in sent and "secret" not in sent and "_snowflake" not in sent
    assert session.column(LISTED) == ["items", "orders", "other_secret"]
    assert session.value("SELECT puballsequences FROM pg_publication")
    assert session.value("INSERT INTO orders DEFAULT VALUES RETURNING id") > 2**40


@pytest.mark.parametrize("way", ["CALL snowflake_online_migrate", "SELECT snowflake_adopt"])
def test_a_table_that_is_left_out_stays_unpublished(publisher, way):
    session = publisher.connect()
    session.run(f"{SECRETS}; CREATE PUBLICATION feed FOR {EXCEPT}")
    watch(session)
    assert session.rows("SELECT * FROM snowflake_subscriber_plan('orders', 'id')") == []
    with Traffic(publisher.connect, [[WRITE]] * 2) as traffic:
        session.run(f"{way}('orders', 'id')")
        traffic.await_more()
    assert traffic.errors == []
    check_that_nothing_was_sent(session)


@pytest.mark.parametrize("when", ["copy", "index", "cut over"])
def test_a_list_that_is_replaced_meanwhile_gets_the_shadows_again(publisher, when):
    session = publisher.connect()
    session.run(f"{SECRETS}; CREATE PUBLICATION feed FOR {EXCEPT}")
    watch(session)
    for phase, sql in session.rows(PLAN):
        if phase == when:
            session.run(f"ALTER PUBLICATION feed SET {EXCEPT}")
        session.run(sql)
    check_that_nothing_was_sent(session)


def test_an_owner_who_may_not_change_the_list_is_refused_at_once(publisher):
    owner = sql_edition.hand_over(publisher, "postgres")
    owner.run(SECRETS)
    publisher.run(f"CREATE PUBLICATION feed FOR {EXCEPT}")
    assert "EXCEPT list of a publication, so migrate as a superuser" in owner.fails("0A000", PLAN).message_primary
    owner.run("SELECT snowflake_adopt('orders', 'id')")


def test_the_partitions_of_a_table_that_is_left_out_stay_unpublished(publisher):
    session = publisher.connect()
    session.run("""
        CREATE TABLE events (id bigint PRIMARY KEY DEFAULT gen_snowflake()) PARTITION BY RANGE (id);
        CREATE TABLE events_default PARTITION OF events DEFAULT; INSERT INTO events DEFAULT VALUES;
        SELECT snowflake_create_partitions('events', '2026-01-01', '2026-01-03', '1 day');
        CREATE PUBLICATION feed FOR ALL TABLES EXCEPT (TABLE events)""")
    watch(session)
    publisher.psql(manual.named("docs/time-queries.md", "move-rows"))
    assert len(session.rows("SELECT snowflake_drop_partitions('events', '2026-02-01', detach_only => true)")) == 2
    assert session.rows("TABLE pg_publication_tables") == [] and session.value(SENT) is None


def synchronize(subscriber, statement):
    subscriber.run(statement)
    eventually(lambda: subscriber.value("SELECT bool_and(srsubstate = 'r') FROM pg_subscription_rel"))


def subscribe(subscriber, publisher):
    publisher.run("CREATE PUBLICATION feed FOR ALL SEQUENCES")
    synchronize(subscriber, f"CREATE SUBSCRIPTION feed CONNECTION $${publisher.conninfo()}$$ PUBLICATION feed")


@pytest.mark.parametrize("clock", [-60, 60])
def test_synchronizing_beside_writers_repeats_no_id_and_keeps_the_shard(publisher, new_server, clock):
    server, ledger = new_server(shard_id=2, clock=clock, config={"wal_retrieve_retry_interval": "50ms"}), Ledger()
    subscriber = server.connect()
    owner = sql_edition.hand_over(server, "postgres")
    owner.run("CREATE TABLE own (id bigint PRIMARY KEY DEFAULT snowflake_nextval())")
    with ledger.writers(server, 3, INSERT):
        subscribe(subscriber, publisher)
        for _ in range(5):
            publisher.connect().next_id()
            synchronize(subscriber, "ALTER SUBSCRIPTION feed REFRESH SEQUENCES")
            ledger.await_calls()
    # The fence is the publisher's now, and this server's clock then falls behind its own IDs.
    synchronize(subscriber, "ALTER SUBSCRIPTION feed REFRESH SEQUENCES")
    server.stop("immediate")
    server.set_clock(clock - 120)
    ledger.record(server.start().connect(), INSERT)
    ledger.check()
    assert ledger.errors == [] and server.ask("SELECT array_agg(DISTINCT snowflake_shard(id)) FROM own") == [2]


def test_catching_up_after_a_synchronization_covers_ids_that_were_never_stored(publisher, new_server):
    server, ledger = new_server(shard_id=2, config={"wal_retrieve_retry_interval": "50ms"}), Ledger()
    subscriber = server.connect()
    subscriber.run("SELECT snowflake_advance(snowflake_min_id(now() + '10 min'))")
    ledger.issue(subscriber)
    subscribe(subscriber, publisher)
    subscriber.run("SELECT snowflake_catch_up()")
    server.stop("immediate")
    ledger.issue(server.start().connect())
    ledger.check()


@pytest.mark.parametrize(
    ("key", "way"),
    [("serial", "SELECT snowflake_adopt"), ("int GENERATED ALWAYS AS IDENTITY", "CALL snowflake_online_migrate")],
)
def test_synchronizing_goes_on_after_an_adoption(publisher, new_server, key, way):
    server = new_server(shard_id=2, config={"wal_retrieve_retry_interval": "50ms"})
    session, subscriber = publisher.connect(), server.connect()
    for each in (session, subscriber):
        each.run(f"CREATE TABLE orders (id {key} PRIMARY KEY); CREATE SEQUENCE tickets")
    subscribe(subscriber, publisher)
    session.run(f"{way}('orders', 'id')")
    session.run("SELECT setval('tickets', 77)")
    assert "REFRESH PUBLICATION" in "".join(session.notices)
    for refreshed in ("PUBLICATION", "SEQUENCES"):
        synchronize(subscriber, f"ALTER SUBSCRIPTION feed REFRESH {refreshed}")
    assert subscriber.value("SELECT last_value FROM tickets") == 77
