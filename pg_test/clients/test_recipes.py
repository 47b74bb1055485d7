"""Runs the recipes of docs/clients.md."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
import sqlalchemy

from harness import manual
from harness.session import Session
from harness.system import REPOSITORY, as_server_user, eventually, private_file, run

ORDER = "from django.db import models\nclass Order(models.Model):\n"


def recipe(name):
    return manual.named("docs/clients.md", name)


@pytest.fixture
def django(tmp_path, shared_server, db):
    """Runs a management command in a project whose one app has the given models."""
    place = {"HOST": str(shared_server.folder), "PORT": shared_server.port, "NAME": db.database, "USER": "postgres"}
    databases = {"default": {"ENGINE": "django.db.backends.postgresql", **place}}
    (tmp_path / "settings.py").write_text(f"INSTALLED_APPS = ['shop']\nDATABASES = {databases!r}\nSECRET_KEY = 'x'")
    (tmp_path / "shop").mkdir()

    def manage(models, *arguments):
        (tmp_path / "shop/models.py").write_text(models)
        environment = os.environ | {"DJANGO_SETTINGS_MODULE": "settings", "PYTHONDONTWRITEBYTECODE": "1"}
        return run([sys.executable, "-m", "django", *arguments], cwd=tmp_path, env=environment)

    return manage


def test_django(django, db, tmp_path):
    db.run("DROP EXTENSION snowflake_id")
    models = ORDER + "    id = models.BigAutoField(primary_key=True)\n    item = models.TextField()"
    django(models, "makemigrations", "shop")
    (tmp_path / "shop/migrations/0002_snowflake.py").write_text(recipe("django"))
    django(models, "migrate")
    assert django(models, "makemigrations", "--check") == "No changes detected"
    script = """
made = [Order.objects.create(item='a'), *Order.objects.bulk_create([Order(item='b'), Order(item='c')])]
print([order.id for order in made])"""
    ids = json.loads(django(models, "shell", "-v0", "-c", script))
    assert db.rows("SELECT id, snowflake_shard(id) FROM shop_order ORDER BY item") == [(one, 37) for one in ids]


def test_a_32_bit_django_field_misses_adopted_keys_until_it_is_widened(django, db):
    old = ORDER + "    id = models.AutoField(primary_key=True)"
    django(old, "makemigrations", "shop")
    django(old, "migrate")
    db.run("SELECT snowflake_adopt('shop_order', 'id')")
    assert any("Django" in notice for notice in db.notices)
    find = ["shell", "-v0", "-c", "print(Order.objects.filter(id=Order.objects.create().id).count())"]
    assert django(old, *find) == "0"
    new = old.replace("AutoField", "BigAutoField")
    django(new, "makemigrations")
    django(new, "migrate", "--fake")
    assert django(new, *find) == "1"


def test_sqlalchemy(shared_server, db):
    names = {"__name__": __name__}
    exec(recipe("sqlalchemy"), names)
    engine = sqlalchemy.create_engine(
        "postgresql+psycopg://", creator=lambda: psycopg.connect(shared_server.conninfo(db.database))
    )
    names["Base"].metadata.create_all(engine)
    statements = []
    sqlalchemy.event.listen(engine, "before_cursor_execute", lambda *call: statements.append(call[2]))
    with names["Session"](engine) as session, session.begin():
        session.add(order := names["Order"](item="first"))
        session.flush()
        items = [f"item {number}" for number in range(500)]
        expected = [(order.id, "first"), *zip(names["add_many"](session, items), items, strict=True)]
    engine.dispose()
    assert len(statements) == 3 and db.rows("SELECT id, item FROM orders ORDER BY id") == expected
    assert db.column("SELECT DISTINCT snowflake_shard(id) FROM orders") == [37]


def node(script):
    return json.loads(run(["node", "--input-type=module"], input=script, cwd=REPOSITORY / "target/node"))


def test_node_postgres(shared_server, db):
    # The counter's low bits are those that a JavaScript number loses.
    db.run("CREATE TABLE orders (id bigint PRIMARY KEY DEFAULT snowflake_nextval() | 1, item text)")
    place = {"host": str(shared_server.folder), "port": shared_server.port, "database": db.database, "user": "postgres"}
    order, lossy, small = node(f"""
        import pg from "pg";
        {recipe("node")}
        const client = new pg.Client({json.dumps(place)});
        await client.connect();
        const one = async (sql) => (await client.query(sql)).rows[0];
        console.log(JSON.stringify([
            await addOrder(client, "tea"),
            await one("SELECT to_json(id) AS number FROM orders"),
            await one("SELECT id, to_json(id) AS number FROM snowflake_nextval_for(15, 'js53') id"),
        ]));
        await client.end();""")
    stored = db.value("SELECT id FROM orders")
    assert order == {"id": str(stored), "body": {"id": str(stored), "item": "tea"}}
    assert lossy["number"] != stored and small["number"] == int(small["id"])


@pytest.mark.parametrize("length", [16, 24, 32])
def test_a_stock_ff1_library_inverts_the_scramble(db, length):
    key, ids = bytes(range(length)), [0, 1, 1541815603606036480, 2**63 - 1]
    hidden = db.column("SELECT snowflake_scramble(unnest($1::bigint[]), $2)::text", ids, key)
    call = f"console.log(JSON.stringify({json.dumps(hidden)}.map((id) => unscramble(id, new Uint8Array({list(key)})))))"
    assert node(recipe("node-unscramble") + call) == [str(one) for one in ids]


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
