"""The SQL edition, installed as its users would: by a plain owner of the database."""

from functools import cache

from .server import Server
from .session import Session
from .system import REPOSITORY, run

OWNER = "plain_owner"


@cache
def script() -> str:
    return run([REPOSITORY / "scripts/join-sql", "portable"])


def hand_over(server: Server, database: str) -> Session:
    """Gives the database to OWNER, and returns a session of that role."""
    server.psql(f"""
        DO $$ BEGIN CREATE ROLE {OWNER} LOGIN; EXCEPTION WHEN duplicate_object THEN NULL; END $$;
        ALTER DATABASE {database} OWNER TO {OWNER}""")
    return server.connect(database, OWNER)


def install(server: Server, database: str = "postgres", shard: int | None = 1, source: str = "") -> None:
    owner = hand_over(server, database)
    server.psql(source or script(), database, OWNER)
    if shard is not None:
        owner.run("SELECT snowflake_set_shard($1)", shard)
    owner.close()
