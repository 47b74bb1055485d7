import subprocess
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from harness.ledger import Ledger
from harness.session import Session
from harness.system import as_server_user, eventually, private_file


@pytest.fixture
def pooled(shared_server, db, pool_size):
    """Connects through PgBouncer in transaction mode."""
    folder = shared_server.folder
    config = f"""
[databases]
app = host={folder} port={shared_server.port} dbname={db.database} user=postgres
[pgbouncer]
unix_socket_dir = {folder}
listen_port = 6432
auth_type = any
pool_mode = transaction
default_pool_size = {pool_size}
"""
    pooler = subprocess.Popen(
        ["/usr/sbin/pgbouncer", "-q", private_file(folder / "pgbouncer.ini", config)], **as_server_user()
    )
    yield lambda: eventually(
        lambda: Session(f"host={folder} port=6432 dbname=app user=any"), ignoring=psycopg.OperationalError
    )
    pooler.terminate()
    pooler.wait()


@pytest.mark.parametrize("pool_size", [1])
def test_lastval_behind_pgbouncer_in_transaction_mode(pooled):
    def client(_):
        session = pooled()
        for _ in range(100):
            session.fails("55000", "SELECT snowflake_lastval()")
            session.run("BEGIN")
            assert session.next_id() == session.value("SELECT snowflake_lastval()")
            session.run("COMMIT")
        pid = session.value("SELECT pg_backend_pid()")
        session.close()
        return pid

    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(client, range(4)))) == 1


@pytest.mark.both_editions
@pytest.mark.parametrize("pool_size", [3])
def test_ids_increase_behind_a_pooler_and_leave_no_lock(pooled, db):
    ledger = Ledger()

    def client(_):
        session = pooled()
        for _ in range(200):
            ledger.issue(session, 5)
        session.close()

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(client, range(8)))
    ledger.check()
    ours = "database = (SELECT oid FROM pg_database WHERE datname = current_database())"
    assert db.rows(f"SELECT FROM pg_locks WHERE locktype = 'advisory' AND {ours}") == []
