import subprocess
from concurrent.futures import ThreadPoolExecutor

import psycopg

from harness.session import Session
from harness.system import as_server_user, eventually, private_file


def test_lastval_behind_pgbouncer_in_transaction_mode(shared_server, db):
    folder = shared_server.folder
    config = f"""
[databases]
app = host={folder} port={shared_server.port} dbname={db.database} user=postgres
[pgbouncer]
unix_socket_dir = {folder}
listen_port = 6432
auth_type = any
pool_mode = transaction
default_pool_size = 1
"""
    pooler = subprocess.Popen(
        ["/usr/sbin/pgbouncer", "-q", private_file(folder / "pgbouncer.ini", config)], **as_server_user()
    )

    def client(_):
        session = eventually(
            lambda: Session(f"host={folder} port=6432 dbname=app user=any"), ignoring=psycopg.OperationalError
        )
        for _ in range(100):
            session.fails("55000", "SELECT snowflake_lastval()")
            session.run("BEGIN")
            assert session.next_id() == session.value("SELECT snowflake_lastval()")
            session.run("COMMIT")
        return session.value("SELECT pg_backend_pid()")

    try:
        with ThreadPoolExecutor(4) as pool:
            assert len(set(pool.map(client, range(4)))) == 1
    finally:
        pooler.kill()
        pooler.wait()
