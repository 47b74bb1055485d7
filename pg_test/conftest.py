import itertools
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

import pytest

from harness import sql_edition
from harness.etcd import Etcd
from harness.installation import Installation
from harness.server import Server
from harness.system import quickest_storage, scratch_folder

names = itertools.count()
# Or each copy of a template would check and rewrite the same new catalog rows.
SETTLE = "VACUUM FREEZE"


def pytest_generate_tests(metafunc):
    if metafunc.definition.get_closest_marker("both_editions") and "edition" in metafunc.fixturenames:
        marks = [pytest.mark.as_sql_edition]
        # Both editions share the migration's code, whose tests are the slowest.
        if metafunc.definition.path.parent.name == "migration":
            marks.append(pytest.mark.full)
        metafunc.parametrize("edition", ["native", pytest.param("sql", marks=marks)])


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    def applies(item):
        mark = item.get_closest_marker("native_only")
        if not mark or not hasattr(item, "callspec") or item.callspec.params.get("edition") != "sql":
            return True
        return bool(mark.args) and not any(word in item.callspec.id for word in mark.args)

    items[:] = filter(applies, items)
    for item in items:
        if item.path.parent.name == "sql_edition":
            item.add_marker(pytest.mark.as_sql_edition)


@pytest.fixture
def edition():
    return "native"


@pytest.fixture(scope="session")
def scratch():
    with scratch_folder(quickest_storage()) as folder:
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


@pytest.fixture(scope="session")
def native_template(shared_server):
    shared_server.new_database("with_extension").close()
    shared_server.run(SETTLE, "with_extension")
    return "with_extension"


@pytest.fixture(scope="session")
def sql_template(shared_server):
    shared_server.psql("CREATE DATABASE with_sql_edition")
    sql_edition.install(shared_server, "with_sql_edition", shard=None)
    shared_server.run(SETTLE, "with_sql_edition")
    return "with_sql_edition"


@contextmanager
def new_database(request, server, edition):
    name, template = f"test_{next(names)}", request.getfixturevalue(f"{edition}_template")
    owner = sql_edition.OWNER if edition == "sql" else "postgres"
    server.run(f"CREATE DATABASE {name} OWNER {owner} TEMPLATE {template} STRATEGY FILE_COPY")
    session = server.connect(name)
    session.run("LOAD 'snowflake_id'" if edition == "native" else "SELECT snowflake_set_shard(37)")
    session.database, session.edition = name, edition
    yield session
    session.close()
    server.run(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def db(request, shared_server, edition):
    """A superuser's session in a new database that has snowflake_id."""
    with new_database(request, shared_server, edition) as session:
        yield session


@pytest.fixture
def twin(request, shared_server, edition):
    """The same in a second database, in which a test can take another way to the same result."""
    with new_database(request, shared_server, edition) as session:
        yield session


@pytest.fixture
def new_role(db):
    """Makes roles without rights, with names that no other test of the shared server has."""

    def make():
        name = f"role_{next(names)}"
        db.run(f"CREATE ROLE {name} LOGIN")
        return name

    return make


@pytest.fixture
def new_server(installation, edition):
    """Makes servers of the test's own. `clock` is an offset in seconds; other keywords are our settings."""
    servers = []

    def make(clock=None, config=None, start=True, installed=installation, shard_id=1, **settings):
        servers.append(server := Server(installed, **(config or {})))
        server.set(shard_id=shard_id, **settings)
        if clock is not None:
            server.set_clock(clock)
        if start and edition == "native":
            server.start().psql("CREATE EXTENSION snowflake_id")
        elif start:
            sql_edition.install(server.start(), shard=shard_id)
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
def new_store(scratch):
    clusters = []

    def make(kind, wait=True, **options):
        clusters.append(kind(scratch, **options))
        return clusters[-1].start(wait)

    yield make
    for cluster in clusters:
        cluster.stop()
        shutil.rmtree(cluster.folder)


@pytest.fixture
def new_etcd(new_store):
    return partial(new_store, Etcd)
