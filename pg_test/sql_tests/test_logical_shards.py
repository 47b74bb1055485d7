import re

import pytest

from harness.ledger import Ledger

SHARD_COUNTS = {"twitter": 1024, "discord": 1024, "instagram": 8192, "sonyflake": 65536, "pgedge": 1024, "js53": 32}


def test_thousands_of_shards(new_server):
    session = new_server(shard_id=None, logical_shards="0-4999,\t8191").connect()
    ledger = Ledger()
    issue = "SELECT snowflake_nextval_for(n % 5000, 'instagram') FROM generate_series(0, 99999) n"
    ids = ledger.record(session, issue)
    ledger.check_unique()
    assert [one >> 10 & 8191 for one in ids] == [n % 5000 for n in range(100000)]
    assert all(earlier < later for earlier, later in zip(ids, ids[5000:], strict=False))
    assert session.value("SELECT snowflake_shard(snowflake_nextval_for(8191, 'instagram'), 'instagram')") == 8191
    session.fails("55000", "SELECT snowflake_nextval()")


def test_only_owned_shards_are_issued(db):
    assert db.column("SELECT snowflake_shard(snowflake_nextval_for(unnest('{0,15,37}'::int[])))") == [0, 15, 37]
    assert db.value("SELECT snowflake_nextval() < snowflake_nextval_for(shard_id => 37)")
    assert "logical_shards" in db.fails("55000", "SELECT snowflake_nextval_for(16)").message_hint
    for shard in (-1, 1024, 2**32 + 37):
        db.fails("22003", "SELECT snowflake_nextval_for($1)", shard)
    db.fails("22023", "SELECT snowflake_nextval_for(NULL)")
    db.fails("22023", "SELECT snowflake_nextval_for(1, NULL)")


@pytest.mark.parametrize(
    ("setting", "value", "item"),
    [
        ("logical_shards", "0-3, 9-5", "9-5"),
        ("logical_shards", "1, two", "two"),
        ("lease_pool", "0-99999999999", "0-99999999999"),
        ("etcd_endpoints", "127.0.0.1:1", "127.0.0.1:1"),
    ],
)
def test_a_malformed_list_is_refused_when_set(db, setting, value, item):
    error = db.fails("22023", f"ALTER SYSTEM SET snowflake_id.{setting} = '{value}'")
    assert f'"{item}"' in error.message_detail


@pytest.mark.parametrize("preset", SHARD_COUNTS)
def test_partitioning_by_the_shard_in_the_key(db, preset):
    db.run(f"CREATE TABLE t (id bigint PRIMARY KEY) PARTITION BY HASH (id snowflake_{preset}_shard_ops)")
    for remainder in range(7):
        db.run(f"CREATE TABLE t{remainder} PARTITION OF t FOR VALUES WITH (MODULUS 7, REMAINDER {remainder})")
    shards = [*range(16), SHARD_COUNTS[preset] - 1]
    insert = """INSERT INTO t SELECT snowflake_make(now(), s, 99, $2) FROM unnest($1::int[]) s
        RETURNING id, tableoid::regclass::text"""
    rows = db.rows(insert, shards, preset)
    assert [table for _, table in rows] == [f"t{shard % 7}" for shard in shards]
    for one, table in rows:
        assert re.findall(r" on (t\d) ", db.plan(f"SELECT * FROM t WHERE id = {one}")) == [table]
    db.fails("23505", "INSERT INTO t VALUES ($1)", rows[3][0])


def test_the_operator_classes_leave_hash_joins_alone(db):
    join = "SELECT count(*) FROM generate_series(1, 5000) a JOIN generate_series(1::bigint, 5000) b ON a = b"
    db.run("SET enable_mergejoin = off")
    assert "Hash Join" in db.plan(join) and db.value(join) == 5000
