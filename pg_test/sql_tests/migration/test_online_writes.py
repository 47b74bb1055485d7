"""No write is lost or doubled. Each transaction writes alike to a table that is migrated and to a control table."""

import random
import threading

import psycopg
import pytest

from harness.system import eventually

pytestmark = [pytest.mark.both_editions, pytest.mark.full]

COLUMNS = "(id {0} NOT NULL, slot int NOT NULL, code int, total int DEFAULT 0 {1})"
SHAPES = {
    "keyed": COLUMNS.format("int", ", PRIMARY KEY (id), UNIQUE (slot, code) DEFERRABLE"),
    "keyless": COLUMNS.format("int", ""),
    "partitioned": COLUMNS.format("int", ", PRIMARY KEY (id, slot)") + " PARTITION BY HASH (id)",
}
LEVELS = ["READ COMMITTED", "REPEATABLE READ", "SERIALIZABLE"]
DIFFERENCE = """SELECT count(*) FROM (
    (TABLE orders EXCEPT ALL TABLE control) UNION ALL (TABLE control EXCEPT ALL TABLE orders)) AS different"""
KEYS = 300


def create(session, shape):
    session.run(f"CREATE TABLE orders {SHAPES[shape]}; CREATE TABLE control {COLUMNS.format('bigint', '')}")
    for part in range(2 if shape == "partitioned" else 0):
        session.run(f"CREATE TABLE part_{part} PARTITION OF orders FOR VALUES WITH (MODULUS 2, REMAINDER {part})")
    for table in ["orders", "control"]:
        session.run(f"INSERT INTO {table} SELECT n, n / {KEYS}, n FROM generate_series(0, {KEYS * 4 - 1}, 2) n")


class Writer(threading.Thread):
    """It has the keys of one slot, and shares only the totals of slot 3."""

    def __init__(self, session, slot, seed):
        super().__init__(daemon=True)
        self.session, self.slot, self.rng = session, slot, random.Random(f"{seed} {slot}")
        self.is_stopping, self.commits, self.errors = False, 0, []

    def both(self, statement):
        for table in ["orders", "control"]:
            self.session.run(statement.format(table))

    def write(self):
        key, other = (self.slot * KEYS + self.rng.randrange(KEYS) for _ in range(2))
        mine, kind = f"slot = {self.slot}", self.rng.randrange(8)
        is_free = not self.session.rows(f"SELECT FROM control WHERE id = {other}")
        if kind == 0 and is_free:
            self.both(f"INSERT INTO {{}} VALUES ({other}, {self.slot})")
        elif kind == 1 and is_free:
            for table in ["orders", "control"]:
                self.session.copy_in(f"COPY {table} FROM STDIN", f"{other}\t{self.slot}\t\\N\t1\n")
        elif kind == 2 and is_free:
            self.both(f"UPDATE {{}} SET id = {other} WHERE id = {key}")
        elif kind == 3 and not is_free:
            self.both(f"DELETE FROM {{}} WHERE id = {other}")
        elif kind == 4:
            # Each unique value moves to a row that had it.
            self.both(f"UPDATE {{}} SET code = code + 2 WHERE {mine}")
        elif kind == 5:
            self.session.run("SAVEPOINT half_way")
            self.write()
            self.session.run(self.rng.choice(["RELEASE half_way", "ROLLBACK TO half_way"]))
        elif kind == 6:
            self.session.run("SET CONSTRAINTS ALL IMMEDIATE")
        else:
            self.both(f"UPDATE {{}} SET total = total + 1 WHERE id = {key}")

    def transaction(self):
        level = self.rng.choice(LEVELS)
        self.session.run(f"BEGIN ISOLATION LEVEL {level}; SELECT 1")
        if self.rng.random() < 0.2:
            self.session.run("SET LOCAL session_replication_role = replica")
        try:
            if self.slot == 0 and self.rng.random() < 0.02:
                self.session.run("TRUNCATE orders, control")
                self.both(f"INSERT INTO {{}} SELECT n, n / {KEYS}, n FROM generate_series(0, {KEYS * 4 - 1}, 2) n")
            else:
                # The same order of locks for all.
                self.session.run("LOCK orders, control IN ROW EXCLUSIVE MODE")
                self.both(f"UPDATE {{}} SET total = total + 1 WHERE id = {3 * KEYS + 2 * self.rng.randrange(20)}")
                # To a snapshot from before a TRUNCATE the tables look empty, and every key free.
                for _ in range(self.rng.randrange(4) * len(self.session.rows("SELECT FROM control LIMIT 1"))):
                    self.write()
            assert self.session.value(DIFFERENCE) == 0
            ending = self.rng.choice(["COMMIT"] * 6 + ["ROLLBACK", f"PREPARE TRANSACTION '{self.slot}'"])
            self.session.run(ending)
            if "PREPARE" in ending:
                self.session.run(f"{self.rng.choice(['COMMIT', 'ROLLBACK'])} PREPARED '{self.slot}'")
            self.commits += 1
        except psycopg.errors.SerializationFailure:
            self.session.run("ROLLBACK")
            assert level != "READ COMMITTED"

    def run(self):
        try:
            while not self.is_stopping:
                self.transaction()
        except (psycopg.Error, AssertionError) as error:
            self.errors.append(error)
            self.session.close()


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize("shape", SHAPES)
def test_a_random_workload(own_migration, online, shape, seed):
    migration = own_migration(max_prepared_transactions=5)
    create(migration.db, shape)
    writers = [Writer(migration.connect(), slot, seed) for slot in range(3)]

    def more_commits():
        goal = sum(it.commits for it in writers) + 25
        eventually(lambda: sum(it.commits for it in writers) >= goal or any(it.errors for it in writers))

    for writer in writers:
        writer.start()
    try:
        for _, sql in online(migration.db, ", adopt => false").steps():
            migration.db.run(sql)
            more_commits()
    finally:
        for writer in writers:
            writer.is_stopping = True
        eventually(lambda: not any(it.is_alive() for it in writers))
    assert [error for it in writers for error in it.errors] == [] and "cannot mirror" not in migration.server.log()
    assert migration.db.value(DIFFERENCE) == 0 and online(migration.db, ", adopt => false").steps() == []


@pytest.mark.parametrize("shape", SHAPES)
def test_a_snapshot_from_before_the_cut_over_sees_its_own_time(migration, db, online, shape):
    create(db, shape)
    way, old = online(db), migration.connect()
    way.run(until="cut over")
    db.run("UPDATE orders SET total = 1; UPDATE control SET total = 1")
    old.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    db.run("DELETE FROM orders WHERE id = 2; DELETE FROM control WHERE id = 2")
    db.run(way.step("cut over"))
    assert old.value(DIFFERENCE) == 0
    old.run("UPDATE orders SET total = total + 1 WHERE id = 4; COMMIT")
    assert db.value("SELECT total FROM orders WHERE id = 4") == 2


def test_the_cut_over_waits_for_a_snapshot_from_before_the_mirror(migration, db, online, background):
    create(db, "keyed")
    way, old = online(db), migration.connect()
    old.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    way.run(until="cut over")
    cut_over = background.submit(db.run, way.step("cut over"))
    eventually(lambda: cut_over.done() or f"older snapshots of process {old.pid}" in db.notices[-1])
    assert old.value(DIFFERENCE) == 0 and not cut_over.done()
    old.run("COMMIT")
    cut_over.result()


@pytest.mark.parametrize("shape", SHAPES)
def test_a_writer_that_is_older_than_the_mirror_must_retry(migration, db, online, shape):
    create(db, shape)
    way, old = online(db), migration.connect()
    old.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    way.run(until="cut over")
    old.run("DELETE FROM orders WHERE id = 2; DELETE FROM control WHERE id = 2")
    old.fails("40001", "COMMIT")
    way.run()
    assert db.value(DIFFERENCE) == 0
