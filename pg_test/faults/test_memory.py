"""A failed allocation in Rust would abort the backend, and PostgreSQL would restart every session."""

import re
from pathlib import Path

import psycopg
import pytest

from harness.system import as_server_user, run

MB = 1 << 20
NAMESPACE = "'6ba7b810-9dad-11d1-80b4-00c04fd430c8'"
CALLS = [
    (f"uuid_v3({NAMESPACE}, text)", None, 1),
    (f"uuid_v5({NAMESPACE}, text)", None, 1),
    ("snowflake_from_text(text)", "22P02", 1),
    ("snowflake_from_text('0', text)", "22023", 1),
    ("snowflake_to_text(0, text)", "22023", 1),
    ("snowflake_scramble(0, bytes)", "22023", 1),
    ("snowflake_unscramble(0, bytes)", "22023", 1),
    ("text::ulid", "22P02", 2),
    ("text::snowflake_layout", "22P02", 2),
]


def leave_spare(pid, spare_bytes):
    used_kb = int(re.search(r"VmSize:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])
    run(["prlimit", f"--pid={pid}", f"--as={used_kb * 1024 + spare_bytes}"], **as_server_user())


@pytest.mark.parametrize(("encoding", "character"), [("UTF8", "'x'"), ("SQL_ASCII", r"E'\xff'")])
@pytest.mark.full
def test_huge_input_in_a_backend_short_of_memory(new_server, encoding, character):
    server = new_server()
    admin = server.new_database("app", f"ENCODING {encoding} TEMPLATE template0")
    huge = f"repeat({character}, {100 * MB})"
    admin.run(f"CREATE TABLE huge AS SELECT {huge} AS text, repeat('x', {100 * MB})::bytea AS bytes")
    for call, sqlstate, copies in CALLS:
        session = server.connect("app")
        session.next_id()
        # Room for PostgreSQL's own copies of the text, and for half of one more.
        leave_spare(session.pid, copies * 100 * MB + 50 * MB)
        if sqlstate:
            session.fails(sqlstate, f"SELECT {call} FROM huge")
        else:
            assert session.value(f"SELECT {call} FROM huge") == admin.value(f"SELECT {call} FROM huge")
        session.close()
    assert "terminated by signal" not in server.log()


def test_first_use_after_a_lock_table_has_overflowed(new_server):
    server = new_server(config={"max_locks_per_transaction": 10})
    server.restart()
    session = server.connect()
    session.fails("53200", "SELECT count(pg_advisory_xact_lock(n)) FROM generate_series(1, 1000000) AS n")
    if server.installation.major >= 17:
        assert session.next_id() < server.connect().next_id()
        return
    try:
        session.next_id()
    except psycopg.errors.OutOfMemory as error:
        assert "max_locks_per_transaction" in error.diag.message_hint
    server.restart()
    assert server.connect().next_id() > 0
