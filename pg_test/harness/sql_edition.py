"""The SQL edition, installed as its users would: by a plain owner of the database."""

from functools import cache

from .server import Server
from .session import Session
from .system import RELEASED, REPOSITORY, run

OWNER = "plain_owner"


@cache
def script(form: str = "portable") -> str:
    return run([REPOSITORY / "scripts/join-sql", form])


@cache
def released_script(version: str, form: str = "portable") -> str:
    return run([RELEASED / version / "source/scripts/join-sql", form])


def hand_over(server: Server, database: str) -> Session:
    """Gives the database to OWNER, and returns a session of that role."""
    server.run(f"""
        DO $$ BEGIN CREATE ROLE {OWNER} LOGIN; EXCEPTION WHEN duplicate_object THEN NULL; END $$;
        ALTER DATABASE {database} OWNER TO {OWNER}""")
    return server.connect(database, OWNER)


def install(server: Server, database: str = "postgres", shard: int | None = 1, source: str = "") -> None:
    owner = hand_over(server, database)
    server.psql(source or script(), database, OWNER)
    if shard is not None:
        owner.run("SELECT snowflake_set_shard($1)", shard)
    owner.close()


def saved_sequences(session: Session, value: str = "last_value") -> dict[str, str]:
    """What a tool that reads every sequence now would run later, in the order of a dump."""
    names = session.column("SELECT oid::regclass::text FROM pg_class WHERE relkind = 'S' ORDER BY relname")
    statement = "SELECT format('SELECT setval(%L, %L, %L)', $1::text, {}, is_called) FROM {}"
    return {name: session.value(statement.format(value, name), name) for name in names}


def shift_sequences(session: Session, amount: int = 100) -> None:
    """A cut-over script: it reads every sequence, and then sets each a little higher."""
    for statement in saved_sequences(session, f"last_value + {amount}").values():
        session.run(statement)


def refuse_wal_functions(server: Server, database: str = "postgres", missing: bool = False) -> None:
    """As Aurora does unless wal_level is logical. To be safe, this also refuses to emit a message."""
    refusal = "$$ BEGIN RAISE object_not_in_prerequisite_state USING MESSAGE = 'wal_level must be logical'; END $$"
    session = server.connect(database)
    for name, call, arguments in session.rows("""
        SELECT proname, oid::regprocedure::text, pg_get_function_arguments(oid) FROM pg_proc
        WHERE proname ~ '^pg_(current_wal_.*lsn|logical_emit_message)$'"""):
        session.run(f"ALTER FUNCTION {call} RENAME TO real_{name}")
        if not missing:
            session.run(f"CREATE FUNCTION pg_catalog.{name}({arguments}) RETURNS pg_lsn LANGUAGE plpgsql AS {refusal}")
    session.close()
