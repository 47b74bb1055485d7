"""Tables that are published, or subscribed."""

import pytest

from harness import manual
from harness.system import eventually
from harness.traffic import Traffic

pytestmark = [pytest.mark.both_editions, pytest.mark.full]

SCHEMA = """
    CREATE TABLE orders (id serial PRIMARY KEY, n int DEFAULT 0);
    CREATE TABLE items (id serial, day int DEFAULT 1, order_id int REFERENCES orders ON DELETE CASCADE,
        twice int GENERATED ALWAYS AS (day * 2) STORED, PRIMARY KEY (id, day)) PARTITION BY LIST (day);
    CREATE TABLE rest PARTITION OF items DEFAULT"""
ROWS = (
    "SELECT (SELECT array_agg(o::text ORDER BY id) FROM orders o), (SELECT array_agg(i::text ORDER BY id) FROM items i)"
)
WRITES = [
    ["WITH made AS (INSERT INTO orders DEFAULT VALUES RETURNING id) INSERT INTO items (order_id) TABLE made"],
    ["UPDATE orders SET n = n + 1 WHERE id = (SELECT 1 + (random() * 99)::int)"],
    ["DELETE FROM orders WHERE id = (SELECT 101 + (random() * 400)::int)"],
]
MIGRATE = "CALL snowflake_online_migrate('orders', 'id', subscribers_ready => {})"


@pytest.fixture
def pair(own_migration, new_server):
    def make(published, has_extension=False):
        migration = own_migration(wal_level="logical")
        server = new_server() if has_extension else new_server(start=False).start()
        subscriber = server.connect()
        migration.db.run(f"""{SCHEMA}; CREATE PUBLICATION feed FOR {published};
            INSERT INTO orders SELECT FROM generate_series(1, 500);
            INSERT INTO items (order_id) SELECT id FROM orders""")
        subscriber.run(SCHEMA + "; CREATE VIEW v AS TABLE orders" * has_extension)
        subscriber.run(f"CREATE SUBSCRIPTION feed CONNECTION $${migration.server.conninfo()}$$ PUBLICATION feed")
        eventually(lambda: subscriber.value("SELECT bool_and(srsubstate = 'r') FROM pg_subscription_rel"))
        return migration, server

    return make


@pytest.mark.parametrize(
    ("published", "has_extension"),
    [
        ("TABLE orders, items", True),
        ("TABLE orders WHERE (id <> 0), items WITH (publish_via_partition_root)", False),
        ("TABLES IN SCHEMA public", False),
        ("ALL TABLES", False),
        ("ALL TABLES WITH (publish_via_partition_root)", True),
    ],
)
def test_a_prepared_subscriber_ends_equal(pair, published, has_extension):
    migration, server = pair(published, has_extension)
    publisher, subscriber, is_all = migration.db, server.connect(), published.startswith("ALL")
    with Traffic(migration.connect, WRITES, pause=0.01) as traffic:
        if is_all:
            assert "snowflake_subscriber_plan" in publisher.fails("55000", MIGRATE.format("false")).message_hint
        statements = migration.server.psql(manual.named("docs/migration.md", "subscriber-plan"))
        server.psql(statements + statements)
        publisher.run(MIGRATE.format(is_all))
        traffic.await_more()
    assert traffic.errors == [] and publisher.value("SELECT max(order_id) FROM items") > 2**40
    eventually(lambda: subscriber.row(ROWS) == publisher.row(ROWS))
    assert "ERROR" not in server.log() and "cannot mirror" not in migration.server.log()


def test_a_subscribed_table_is_refused_and_so_is_a_binary_subscription(pair):
    migration, server = pair("TABLE orders, items", has_extension=True)
    subscriber = server.connect()
    assert "from a subscription" in subscriber.fails("0A000", MIGRATE.format("false")).message_primary
    subscriber.run("ALTER SUBSCRIPTION feed SET (binary = true)")
    first = migration.db.value("SELECT sql FROM snowflake_subscriber_plan('orders', 'id') WHERE step = 1")
    assert "binary" in subscriber.fails("P0001", first).message_primary


def test_an_unpublished_key_needs_nothing(db):
    db.run(SCHEMA)
    assert db.rows("SELECT * FROM snowflake_subscriber_plan('orders', 'id')") == []
