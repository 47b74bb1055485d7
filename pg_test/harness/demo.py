"""make demo and make psql."""

import signal
import subprocess
import sys

from .installation import Installation
from .server import Server
from .system import scratch_folder

SETUP = ["CREATE EXTENSION snowflake_id;", "SELECT snowflake_set_shard(37);"]
EXAMPLE = [
    "CREATE TABLE orders (id bigint PRIMARY KEY DEFAULT snowflake_nextval(), ref uuid DEFAULT uuid_v7(), item text);",
    "INSERT INTO orders (item) SELECT 'x' FROM generate_series(1, 1000000);",
    "SELECT id, d.* FROM orders, snowflake_decode(id) d LIMIT 3;",
]


def psql(server: Server, statements: list[str]) -> None:
    """Without statements, it gives a prompt."""
    arguments = ["-Xe", "-P", "pager=off", "-v", "ON_ERROR_STOP=1"] if statements else []
    arguments += [f"--command={statement}" for statement in statements]
    subprocess.run([server.installation.bin / "psql", *arguments, server.conninfo()], check=bool(statements))


def main(mode: str) -> None:
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, lambda *_: sys.exit(1))
    with scratch_folder() as scratch:
        server = Server(Installation.chosen(scratch))
        try:
            psql(server.start(), SETUP)
            if mode == "psql":
                print("This server is thrown away when you leave with \\q.", flush=True)
                # Ctrl-C is for psql's query, not for us.
                signal.signal(signal.SIGINT, lambda *_: None)
            psql(server, EXAMPLE if mode == "demo" else [])
        finally:
            server.destroy()


if __name__ == "__main__":
    main(sys.argv[1])
