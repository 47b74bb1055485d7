"""The layouts of docs/switching.md, against IDs that are computed here as each generator computes them."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import pytest

from harness import manual
from harness.system import REPOSITORY

pytestmark = pytest.mark.both_editions

PAGE = "docs/switching.md"
TEXT = (REPOSITORY / PAGE).read_text()
ROWS = {name: rest for name, *rest in re.findall(r"^\| (.+?) \| `(.+)` \| ([\d,]+) \| (\d{4}) \|$", TEXT, re.M)}
MILLISECOND = timedelta(milliseconds=1)
# Within the life of each of them, and on a whole second.
THEN = datetime(2024, 5, 1, 12, tzinfo=UTC)


@dataclass(frozen=True)
class Generator:
    epoch: str
    node_bits: int
    counter_bits: int
    tick: timedelta = MILLISECOND
    node_last: bool = False

    def id(self, at, node, counter):
        ticks = (at - datetime.fromisoformat(self.epoch)) // self.tick
        rest = counter << self.node_bits | node if self.node_last else node << self.counter_bits | counter
        return ticks << (self.node_bits + self.counter_bits) | rest


TWITTER = Generator("2010-11-04 01:42:54.657Z", 10, 12)
# Each with the files of its source that hold these figures.
GENERATORS = {
    # f4b6a3/tsid-creator: Tsid.java, TsidFactory.java
    "TSID (tsid-creator)": Generator("2020-01-01 00:00Z", 10, 12),
    "TSID for 256 nodes": Generator("2020-01-01 00:00Z", 8, 14),
    "TSID for 4,096 nodes": Generator("2020-01-01 00:00Z", 12, 10),
    # baidu/uid-generator: DefaultUidGenerator.java, BitsAllocator.java, README.md
    "Baidu's uid-generator": Generator("2016-05-20 00:00+08:00", 22, 13, timedelta(seconds=1)),
    "Baidu's, set up as in its README": Generator("2016-09-20 00:00+08:00", 21, 13, timedelta(seconds=1)),
    # Meituan-Dianping/Leaf: SnowflakeIDGenImpl.java
    "Meituan's Leaf, in snowflake mode": TWITTER,
    # baomidou/mybatis-plus: Sequence.java
    "MyBatis-Plus": TWITTER,
    # yitter/IdGenerator: IdGeneratorOptions and SnowWorkerM1 in each language
    "yitter's IdGenerator for Java, Go, Rust, C and Python": Generator("2020-02-20 02:20:02+08:00", 6, 6),
    "yitter's IdGenerator for C#": Generator("2020-02-20 02:20:02.020Z", 6, 6),
    # tikv/client-go: oracle/oracle.go
    "TiDB's timestamps (TSO)": Generator("1970-01-01 00:00Z", 0, 18),
    # bwmarrin/snowflake: snowflake.go
    "bwmarrin's snowflake for Go": TWITTER,
    # RobThree/IdGen: IdGeneratorOptions.cs, IdStructure.cs, IdGenerator.cs
    "IdGen for .NET": Generator("2015-01-01 00:00Z", 10, 12),
    # ClickHouse/ClickHouse: generateSnowflakeID.cpp
    "ClickHouse's generateSnowflakeID": Generator("1970-01-01 00:00Z", 10, 12),
    # rixlhq/snowid-postgres: README.md, docs/reference.md
    "pg_snowid": Generator("2024-01-01 00:00Z", 10, 12),
    # sony/sonyflake: sonyflake.go, v2/sonyflake.go
    "Sonyflake 1": Generator("2014-09-01 00:00Z", 16, 8, 10 * MILLISECOND, node_last=True),
    "Sonyflake 2": Generator("2025-01-01 00:00Z", 16, 8, 10 * MILLISECOND, node_last=True),
}


def layout_of(name):
    return ROWS[name][0]


def orders(db, *keys):
    db.run("CREATE TABLE orders (id bigint PRIMARY KEY)")
    db.run("INSERT INTO orders SELECT unnest($1::bigint[])", list(keys))


def recently():
    return datetime.now(UTC).replace(microsecond=0) - timedelta(minutes=1)


def check_row(db, name):
    generator, (layout, shards, ends) = GENERATORS[name], ROWS[name]
    nodes, counters = 2**generator.node_bits, 2**generator.counter_bits
    for ticks in (18_000_000, 18_000_001, 200_000_003):
        at = datetime.fromisoformat(generator.epoch) + ticks * generator.tick
        for node, counter in [(0, 0), (nodes - 1, 0), (0, counters - 1), (nodes // 3, counters // 5)]:
            key = generator.id(at, node, counter)
            decoded = db.row(f"SELECT created_at, shard_id, sequence FROM snowflake_decode({key}, {layout})")
            assert decoded == (at, node, counter), name
            assert db.value(f"SELECT snowflake_make($1, {node}, {counter}, {layout})", at) == key, name
    info = db.row(f"SELECT shards, to_char(ends_at, 'YYYY') FROM snowflake_layout_info({layout})")
    assert info == (nodes, ends) and shards == f"{nodes:,}", name


def test_each_layout_reads_and_makes_the_ids_of_its_generator(db):
    assert list(ROWS) == list(GENERATORS)
    for name in ROWS:
        check_row(db, name)


@pytest.mark.native_only
def test_new_keys_follow_those_of_each_generator(new_server):
    session = new_server(shard_id=0).connect()
    for name, generator in GENERATORS.items():
        if name == "Baidu's uid-generator":
            session.fails("2200H", f"SELECT snowflake_nextval({layout_of(name)})")
            continue
        orders(session, old := generator.id(start := recently(), 2**generator.node_bits - 1, 5))
        session.run(f"SELECT snowflake_adopt('orders', 'id', {layout_of(name)})")
        new = session.value("INSERT INTO orders DEFAULT VALUES RETURNING id")
        assert old < new < generator.id(start + timedelta(minutes=5), 0, 0), name
        session.run("DROP TABLE orders")


def test_the_steps_for_a_library(shared_server, db):
    shown = manual.named(PAGE, "tried-layout")
    printed = shared_server.psql(f"\\a \\t \\pset footer off\n{manual.named(PAGE, 'try-layout')}", db.database)
    assert printed.split() == shown.split()
    tsid = GENERATORS["TSID (tsid-creator)"]
    assert str(tsid.id(THEN, 7, 3)) in manual.named(PAGE, "try-layout")
    orders(db, old := tsid.id(recently(), 7, 3))
    db.run(manual.named(PAGE, "adopt-layout"))
    new = db.value("INSERT INTO orders DEFAULT VALUES RETURNING id")
    assert old < new < tsid.id(recently() + timedelta(minutes=5), 0, 0) and new >> 12 & 1023 == 37


@pytest.mark.native_only
def test_the_notes_under_the_table(db):
    key = GENERATORS["TSID (tsid-creator)"].id(THEN, 7, 3)
    text = "".join("0123456789ABCDEFGHJKMNPQRSTVWXYZ"[key >> shift & 31] for shift in range(60, -1, -5))
    assert db.row("SELECT snowflake_to_text($1), snowflake_from_text($2)", key, text) == (text, key)
    split = f"SELECT datacenter_id, worker_id FROM snowflake_decode($1, {layout_of('MyBatis-Plus')})"
    assert db.row(split, key := TWITTER.id(THEN, 3 << 5 | 9, 1)) == (3, 9)
    assert db.value("SELECT snowflake_time($1)", key) == THEN
    for name in [name for name in ROWS if name.startswith("yitter")]:
        assert db.value(f"SELECT snowflake_max_id('infinity', {layout_of(name)})") < 2**53
    db.fails("22003", f"""SELECT snowflake_nextval({layout_of("TiDB's timestamps (TSO)")})""")


def test_cockroachdb_has_no_layout_but_its_keys_are_adopted(db):
    # cockroachdb/cockroach: GenerateUniqueInt
    cockroach = Generator("2015-01-01 00:00Z", 15, 0, timedelta(microseconds=10))
    orders(db, old := cockroach.id(at := recently() + timedelta(microseconds=120), 3, 0))
    db.fails("55000", "SELECT snowflake_adopt('orders', 'id')")
    adopt, true_time, _ = manual.named(PAGE, "cockroach").split(";")
    db.run(adopt)
    assert any(notice.startswith("WARNING") and "reads as made on" in notice for notice in db.notices)
    assert db.value(true_time) == at
    assert db.value("INSERT INTO orders DEFAULT VALUES RETURNING id") > old


def test_auto_random_keys_cannot_be_adopted(db):
    orders(db, *(scatter << 58 | counter for counter, scatter in enumerate(range(32), 1)))
    refusal = db.fails("55000", "SELECT snowflake_adopt('orders', 'id', 'twitter')")
    assert "lies above the next ID" in refusal.message_primary


def test_the_calls_that_replace_those_of_pgedge(db):
    calls = dict(re.findall(r"^\| `(\w+)\(id\)` \| `(.+?)`", TEXT, re.M))
    key = Generator("2023-01-01 00:00Z", 10, 12).id(THEN, 7, 3)
    got = {name: db.value(f"SELECT {call} FROM (VALUES ({key})) AS keys (id)") for name, call in calls.items()}
    assert got.pop("format")["shard_id"] == 7
    assert got == {"get_epoch": THEN.timestamp(), "get_node": 7, "get_count": 3}
