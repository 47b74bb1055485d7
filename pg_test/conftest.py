import itertools
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.etcd import Etcd
from harness.installation import Installation
from harness.server import Server
from harness.system import scratch_folder

names = itertools.count()


@pytest.fixture(scope="session")
def scratch():
    with scratch_folder() as folder:
        yield folder


@pytest.fixture(scope="session")
def installation(scratch):
    return Installation.chosen(scratch)


@pytest.fixture(scope="session")
def shared_server(installation):
    """For tests that change nothing beyond their own database. Its shard is 37."""
    server = Server(installation)
    server.set(shard_id=37, logical_shards="0-15")
    yield server.start()
    log = server.log()
    server.destroy()
    assert "terminated by signal" not in log


@pytest.fixture
def db(shared_server):
    """A superuser's session in a new database that has the extension."""
    name = f"test_{next(names)}"
    session = shared_server.new_database(name)
    session.database = name
    yield session
    session.close()
    shared_server.psql(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def new_role(db):
    """Makes roles without rights, with names that no other test of the shared server has."""

    def make():
        name = f"role_{next(names)}"
        db.run(f"CREATE ROLE {name} LOGIN")
        return name

    return make


@pytest.fixture
def new_server(installation):
    """Makes servers of the test's own. `clock` is an offset in seconds; other keywords are our settings."""
    servers = []

    def make(clock=None, config=None, start=True, installed=installation, shard_id=1, **settings):
        servers.append(server := Server(installed, **(config or {})))
        server.set(shard_id=shard_id, **settings)
        if clock is not None:
            server.set_clock(clock)
        if start:
            server.start().psql("CREATE EXTENSION snowflake_id")
        return server

    yield make
    for server in servers:
        print(f"--- log of port {server.port}\n{server.log()[-4000:]}")
        server.destroy()


@pytest.fixture
def background():
    """Threads for statements that block. Nothing waits for them, so a failed test ends and stops its servers."""
    pool = ThreadPoolExecutor()
    yield pool
    pool.shutdown(wait=False)


@pytest.fixture
def new_etcd(scratch):
    clusters = []

    def make(**options):
        clusters.append(Etcd(scratch, **options))
        return clusters[-1].start()

    yield make
    for cluster in clusters:
        cluster.stop()
