import os

import pytest

from harness import sql_edition
from harness.installation import Installation
from harness.system import RELEASED, RELEASES


def pytest_collection_modifyitems(items):
    def exists(item):
        parameters = item.callspec.params if hasattr(item, "callspec") else {}
        return (parameters.get("edition"), parameters.get("version")) != ("sql", "0.1.0")

    items[:] = filter(exists, items)


@pytest.fixture(params=RELEASES)
def version(request):
    return request.param


@pytest.fixture
def released(scratch, version):
    """A PostgreSQL with the files of a release. Its `install()` replaces them with this checkout's."""
    installation = Installation(os.environ["PG_CONFIG"], scratch, with_extension=False)
    installation.install(RELEASED / version / f"pg{installation.major}")
    yield installation
    installation.install()


@pytest.fixture
def old(new_server, released, version, edition):
    """A server with a release, which `owner` installed as a plain owner.

    `update()` installs the new files and gives the text that upgrades. `upgrade()` runs it, and returns its session.
    """
    server = new_server(installed=released, start=False).start()
    server.owner = sql_edition.hand_over(server, "postgres")
    if edition == "native":
        server.owner.run("CREATE EXTENSION snowflake_id")
    else:
        sql_edition.install(server, source=sql_edition.released_script(version))

    def update():
        released.install()
        return "ALTER EXTENSION snowflake_id UPDATE" if edition == "native" else sql_edition.script()

    def upgrade():
        text, session = update(), server.connect(user=sql_edition.OWNER)
        session.run(text)
        return session

    server.update, server.upgrade = update, upgrade
    return server
