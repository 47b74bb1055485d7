import uuid

import pytest

ULID = "01FWHE4YDGFK1SHH6W1G60EECF"
SAME_UUID = uuid.UUID("017f22e2-79b0-7cc3-98c4-dc0c0c07398f")


@pytest.fixture
def ulids(db):
    db.run("CREATE TABLE t AS SELECT md5(n::text)::uuid::ulid AS id FROM generate_series(1, 20000) n; ANALYZE t")
    return db


def test_typed_forms(db):
    for typed in [ULID, ULID.lower(), f" {ULID}\r\n", "OIFWHE4YDG-FKlSHH6W-iG6oEECF", f"\u00a0{ULID}\u200b"]:
        assert db.value("SELECT $1::ulid", typed) == ULID


def test_bad_text_points_at_the_place(db):
    for typed, place in [("8" + ULID[1:], 1), (ULID[:9] + "U" + ULID[10:], 10), (ULID[:-1], 25), (ULID + "0", 27)]:
        assert f"position {place}" in db.fails("22P02", "SELECT $1::ulid", typed).message_detail
    assert len(db.fails("22P02", "SELECT repeat('0', 1000000)::ulid").message_primary) < 200


def test_casts(db):
    assert db.row("SELECT $1::ulid::uuid, $2::uuid::ulid::text", ULID, SAME_UUID) == (SAME_UUID, ULID)
    db.run("CREATE TABLE t (a ulid, b ulid, c uuid, d text)")
    insert = "INSERT INTO t VALUES ($1::text, $2::uuid, $1::ulid, $1::ulid) RETURNING *"
    assert db.row(insert, ULID, SAME_UUID) == (ULID, ULID, SAME_UUID, ULID)


def test_binary_io_is_that_of_uuid(ulids):
    binary = ulids.copy_out("COPY t TO STDOUT (FORMAT binary)")
    assert binary == ulids.copy_out("COPY (SELECT id::uuid FROM t) TO STDOUT (FORMAT binary)")
    ulids.run("CREATE TABLE again (LIKE t)")
    ulids.copy_in("COPY again FROM STDIN (FORMAT binary)", binary)
    assert ulids.rows("TABLE again") == ulids.rows("TABLE t")
    assert ulids.connection.execute("SELECT $1::ulid", [ULID], binary=True).fetchone() == (SAME_UUID.bytes,)


def test_order_comparisons_and_aggregates(ulids):
    ordered = ulids.column("SELECT id FROM t ORDER BY id")
    assert ordered == sorted(ordered)
    assert ulids.row("SELECT min(id), max(id) FROM t") == (ordered[0], ordered[-1])
    for operator, count in {"<": 100, "<=": 101, "=": 1, "<>": 19999, ">=": 19900, ">": 19899}.items():
        assert ulids.value(f"SELECT count(*) FROM t WHERE id {operator} $1::ulid", ordered[100]) == count


@pytest.mark.parametrize("method", ["btree", "hash", "brin"])
def test_indexes(ulids, method):
    ulids.run(f"CREATE INDEX by_id ON t USING {method} (id); SET enable_seqscan = off")
    wanted = ulids.value("SELECT id FROM t OFFSET 777 LIMIT 1")
    query = f"SELECT id FROM t WHERE id = '{wanted}'"
    assert "by_id" in ulids.plan(query) and ulids.value(query) == wanted
    if method == "btree":
        assert "by_id" in ulids.plan("SELECT max(id) FROM t")
        ulids.run("CREATE EXTENSION amcheck; SELECT bt_index_parent_check('by_id', true, true)")


def test_joins_and_hash_partitions(ulids):
    join = "SELECT count(*) FROM t a JOIN t b USING (id)"
    for setting, node in [("RESET ALL", "Hash Join"), ("SET enable_hashjoin = off", "Merge Join")]:
        ulids.run(setting)
        assert node in ulids.plan(join) and ulids.value(join) == 20000
    ulids.run("CREATE TABLE halves (id ulid) PARTITION BY HASH (id)")
    for half in (0, 1):
        ulids.run(f"CREATE TABLE half{half} PARTITION OF halves FOR VALUES WITH (MODULUS 2, REMAINDER {half})")
    ulids.run("INSERT INTO halves TABLE t")
    assert 9000 < ulids.value("SELECT count(*) FROM half0") < 11000


def test_the_casts_of_pgx_ulid_are_explicit(db):
    ulid = "'01GV5PA9EQG7D82Q3Y4PKBZSYV'::ulid"
    assert db.row(
        f"SELECT {ulid}::timestamptz::text, {ulid}::timestamptz::ulid::text, encode({ulid}::bytea, 'hex')"
    ) == (
        "2023-03-10 12:00:49.111+00",
        "01GV5PA9EQ0000000000000000",
        "0186cb6525d781da815c7e25a6bfe7db",
    )
    db.run("CREATE TABLE t (id ulid)")
    db.fails("42804", "INSERT INTO t VALUES (now())")


@pytest.mark.parametrize("call", ["gen_ulid()", "gen_ulid('2024-05-06')"])
def test_a_new_ulid_tells_the_same_time_as_a_uuid(db, call):
    db.run(f"CREATE TABLE t (id uuid DEFAULT {call}); INSERT INTO t SELECT FROM generate_series(1, 10000)")
    assert (
        db.value("""SELECT count(*) FROM t WHERE uuid_time(id) = ulid_time(id::ulid)
        AND uuid_v7_within(id, '2024-01-01', 'infinity')""")
        == 10000
    )
