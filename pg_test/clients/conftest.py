"""These tests run the recipes of docs/clients.md."""

import pytest

from harness import manual


@pytest.fixture
def recipe():
    return lambda name: manual.named("docs/clients.md", name)


@pytest.fixture
def place(shared_server, db):
    return {"host": str(shared_server.folder), "port": shared_server.port, "database": db.database, "user": "postgres"}


@pytest.fixture
def own_schema(shared_server, db):
    """Installs the extension again, as the FAQ does."""

    def move():
        db.run("DROP EXTENSION snowflake_id")
        shared_server.psql(manual.named("docs/faq.md", "own-schema"), db.database)
        db.run("SET search_path = public, ids")

    return move
