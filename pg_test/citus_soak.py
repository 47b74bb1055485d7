"""make soak-citus: writers on every node of a cluster, while single nodes crash and their clocks step."""

import argparse
import random
import threading
import time
from collections import Counter
from contextlib import closing

import numpy as np
import psycopg
from numpy.typing import NDArray

from harness.citus import Cluster
from harness.installation import Installation
from harness.server import Server
from harness.session import Session
from harness.system import eventually, scratch_folder

SCHEMA = [
    "CREATE TABLE seed AS SELECT generate_series(1, 4000) AS tenant",
    "CREATE UNLOGGED TABLE t (tenant int, id bigint DEFAULT snowflake_nextval())",
    "SELECT create_distributed_table('seed', 'tenant'), create_distributed_table('t', 'tenant')",
]
# The default runs on the workers, then on the writer's node; the last needs no other node.
STATEMENTS = [
    "INSERT INTO t (tenant) SELECT tenant FROM seed RETURNING id",
    "INSERT INTO t (tenant) SELECT generate_series(1, 4000) RETURNING id",
    "SELECT snowflake_nextvals(4000)",
]
FAULTS = ["immediate stop", "backend killed", "clock step"]


class Soak:
    def __init__(self, cluster: Cluster, seed: int) -> None:
        self.cluster, self.seed = cluster, seed
        self.batches: list[NDArray[np.int64]] = []
        self.errors: Counter[str | None] = Counter()
        self.faults: Counter[str] = Counter()
        self.done = threading.Event()

    def write(self, node: Server) -> None:
        choices = random.Random(f"{self.seed} {node.port}")
        while not self.done.is_set():
            try:
                with closing(Session(node.conninfo())) as session:
                    for _ in range(20):
                        # An ID that was seen must not come again, even though its row is gone.
                        session.run("BEGIN")
                        self.batches.append(np.array(session.column(choices.choice(STATEMENTS)), np.int64))
                        session.run(choices.choice(["COMMIT", "ROLLBACK"]))
            except psycopg.Error as error:
                self.errors[error.sqlstate] += 1
                time.sleep(0.03)

    def await_batches(self, count: int) -> None:
        goal = len(self.batches) + count
        eventually(lambda: len(self.batches) >= goal)

    def run(self, crashes: int) -> None:
        choices = random.Random(self.seed)
        writers = [threading.Thread(target=self.write, args=[node], daemon=True) for node in self.cluster.nodes]
        for writer in writers:
            writer.start()
        while self.faults.total() - self.faults["clock step"] < crashes:
            self.await_batches(choices.randint(5, 30))
            node, fault = choices.choice(self.cluster.nodes), choices.choice(FAULTS)
            self.faults[fault] += 1
            if fault == "immediate stop":
                node.restart("immediate")
            elif fault == "backend killed":
                node.kill_backend(node.connect().pid)
            else:
                node.set_clock(-choices.choice([0, 0.3, 5, 3600]), cached=True)
        self.done.set()
        for writer in writers:
            writer.join()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--crashes", type=int, default=100)
    parser.add_argument("--nodes", type=int, default=4)
    options, started = parser.parse_args(), time.monotonic()
    with scratch_folder() as scratch:
        cluster = Cluster(Installation.chosen(scratch))
        soak = Soak(cluster, options.seed)
        try:
            for _ in range(options.nodes):
                cluster.new_server().set_clock(0, cached=True)
            cluster.start().coordinator.psql(";".join(SCHEMA))
            soak.run(options.crashes)
        finally:
            cluster.destroy()
    ids = np.concatenate(soak.batches)
    duplicates = len(ids) - len(np.unique(ids))
    print(f"seed {options.seed}, {time.monotonic() - started:.0f} s, faults: {dict(soak.faults)}")
    print(f"errors by SQLSTATE: {dict(soak.errors)}; IDs by shard: {np.bincount(ids >> 12 & 1023)}")
    print(f"{len(ids):,} IDs, {duplicates} duplicates")
    if duplicates:
        raise SystemExit("FAILED")


if __name__ == "__main__":
    main()
