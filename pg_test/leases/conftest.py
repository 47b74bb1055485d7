import pytest


@pytest.fixture
def etcd(new_etcd):
    return new_etcd()


@pytest.fixture
def new_member(new_server, etcd):
    """Makes servers that lease from the test's etcd."""

    def make(shard_id=None, **options):
        return new_server(shard_id=shard_id, etcd_endpoints=etcd.endpoints, **options)

    return make
