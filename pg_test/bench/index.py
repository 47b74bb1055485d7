"""make bench-index: how each kind of key fares as its index outgrows shared_buffers."""

import argparse

from harness.installation import Installation
from harness.server import Server
from harness.system import scratch_folder

from . import charts
from .inserts import load, new_table
from .measure import DURABLE, print_table, progress

KEYS = {
    "bigserial": "bigserial",
    "snowflake": "bigint DEFAULT snowflake_nextval()",
    "UUIDv7": "uuid DEFAULT uuid_v7()",
    "ULID": "ulid DEFAULT gen_ulid()",
    "UUIDv4": "uuid DEFAULT uuid_v4()",
}
BATCHES = 10


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    batch = parser.parse_args().rows // BATCHES
    table = [("key", "rows/s, first tenth", "rows/s, last tenth", "index", "leaf density", "WAL")]
    rates = {}
    with scratch_folder() as scratch:
        server = Server(Installation.chosen(scratch), **DURABLE | {"shared_buffers": "64MB", "max_wal_size": "1GB"})
        server.set(shard_id=1)
        try:
            session = server.start().connect()
            session.run("CREATE EXTENSION snowflake_id; CREATE EXTENSION pgstattuple")
            for name, key in KEYS.items():
                progress(name)
                new_table(session, key)
                insert = f"INSERT INTO t (item) SELECT 'x' FROM generate_series(1, {batch})"
                loads = [load(session, insert) for _ in range(BATCHES)]
                rates[name] = [batch / it.seconds for it in loads]
                density = session.value("SELECT avg_leaf_density FROM pgstatindex('t_pkey')")
                first, last = (f"{round(rates[name][end], -3):,.0f}" for end in (0, -1))
                wal_mb = sum(it.wal_mb for it in loads)
                table.append(
                    (name, first, last, f"{loads[-1].index_mb:.0f} MB", f"{density:.0f}%", f"{wal_mb:,.0f} MB")
                )
        finally:
            server.destroy()
    charts.insert_rates([batch * done / 1e6 for done in range(1, BATCHES + 1)], rates)
    print_table(table)


if __name__ == "__main__":
    main()
