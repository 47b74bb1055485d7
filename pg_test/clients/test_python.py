import asyncio
import json
import os
import sys
import textwrap

import asyncpg
import psycopg
import pytest
import sqlalchemy
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from harness.system import run

ORDER = "from django.db import models\nclass Order(models.Model):\n"


@pytest.fixture
def engine(shared_server, db):
    conninfo = shared_server.conninfo(db.database)
    engine = sqlalchemy.create_engine("postgresql+psycopg://", creator=lambda: psycopg.connect(conninfo))
    yield engine
    engine.dispose()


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


def test_django(django, db, tmp_path, recipe):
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


def test_sqlalchemy(engine, db, recipe):
    names = {"__name__": __name__}
    exec(recipe("sqlalchemy"), names)
    names["Base"].metadata.create_all(engine)
    statements = []
    sqlalchemy.event.listen(engine, "before_cursor_execute", lambda *call: statements.append(call[2]))
    with names["Session"](engine) as session, session.begin():
        session.add(order := names["Order"](item="first"))
        session.flush()
        items = [f"item {number}" for number in range(500)]
        expected = [(order.id, "first"), *zip(names["add_many"](session, items), items, strict=True)]
    assert len(statements) == 3 and db.rows("SELECT id, item FROM orders ORDER BY id") == expected
    assert db.column("SELECT DISTINCT snowflake_shard(id) FROM orders") == [37]


def test_django_loads_fixtures_after_an_adoption(django, db, tmp_path):
    models = ORDER + "    id = models.BigAutoField(primary_key=True)"
    django(models, "makemigrations", "shop")
    django(models, "migrate")
    db.run("SELECT snowflake_adopt('shop_order', 'id')")
    (tmp_path / "orders.json").write_text(json.dumps([{"model": "shop.order", "pk": 7, "fields": {}}]))
    django(models, "loaddata", "orders.json")
    made = int(django(models, "shell", "-v0", "-c", "print(Order.objects.create().id)"))
    assert db.column("SELECT id FROM shop_order ORDER BY id") == [7, made] and made > 2**53
    assert "old_sequence" not in db.findings()


def test_alembic_finds_nothing_to_change_and_reflection_no_sequence(engine, recipe):
    names = {"__name__": __name__}
    exec(recipe("sqlalchemy"), names)
    names["Base"].metadata.create_all(engine)
    with engine.connect() as connection:
        context = MigrationContext.configure(connection, opts={"compare_server_default": True})
        assert compare_metadata(context, names["Base"].metadata) == []
    key = sqlalchemy.inspect(engine).get_columns("orders")[0]
    assert (key["default"], key["autoincrement"]) == ("gen_snowflake()", False)


def test_reflection_finds_no_sequence_in_an_adopted_table(engine, db):
    db.run("CREATE TABLE orders (id serial PRIMARY KEY); SELECT snowflake_adopt('orders', 'id')")
    assert not sqlalchemy.inspect(engine).get_columns("orders")[0]["autoincrement"]


def test_alembic_can_be_told_to_pass_over_the_ledger(engine, db):
    db.run("SELECT snowflake_backfill(now(), 900)")

    def changes(**options):
        with engine.connect() as connection:
            return compare_metadata(MigrationContext.configure(connection, opts=options), sqlalchemy.MetaData())

    assert "remove_table" in [change[0] for change in changes()]
    assert changes(include_name=lambda name, *_: name != "snowflake_backfill_ledger") == []


def test_asyncpg_copies_ulids(db, place, recipe):
    db.run("CREATE TABLE t (id ulid)")
    key = db.value("SELECT '01ARZ3NDEKTSV4RRFFQ69G5FAV'::ulid::uuid")
    names = {}
    exec("async def cure(connection):\n" + textwrap.indent(recipe("asyncpg"), "    "), names)

    async def load(is_cured):
        connection = await asyncpg.connect(**place)
        try:
            if is_cured:
                await names["cure"](connection)
            await connection.copy_records_to_table("t", records=[(key,)])
        finally:
            await connection.close()

    with pytest.raises(Exception, match="no binary format encoder"):
        asyncio.run(load(False))
    asyncio.run(load(True))
    assert db.value("SELECT id::text FROM t") == "01ARZ3NDEKTSV4RRFFQ69G5FAV"
