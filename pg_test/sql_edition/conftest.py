import pytest

from harness import sql_edition


@pytest.fixture
def edition():
    return "sql"


@pytest.fixture
def owner(shared_server, db):
    """A session of the role that installed the edition."""
    return shared_server.connect(db.database, sql_edition.OWNER)


@pytest.fixture
def empty(shared_server, db):
    """The owner's session in a database that has nothing yet."""
    name = f"{db.database}_empty"
    db.run(f"CREATE DATABASE {name}")
    session = sql_edition.hand_over(shared_server, name)
    session.database = name
    yield session
    db.run(f"DROP DATABASE {name} WITH (FORCE)")
