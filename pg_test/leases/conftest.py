import pytest

from harness.etcd import Etcd
from harness.zookeeper import ZooKeeper


@pytest.fixture(params=[Etcd, ZooKeeper])
def kind(request):
    """Every test runs on both stores, unless its module says which."""
    return request.param


@pytest.fixture
def store(new_store, kind):
    return new_store(kind)


@pytest.fixture
def new_member(new_server, store):
    """Makes servers that lease from the test's store."""

    def make(shard_id=None, **options):
        return new_server(shard_id=shard_id, **store.settings | options)

    return make
