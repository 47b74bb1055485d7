"""What is particular to ZooKeeper, and moving a fleet between the stores."""

import json
import os
import signal
import socket
import threading
from contextlib import ExitStack, suppress

import psycopg
import pytest
import trustme
from kazoo.exceptions import NoAuthError

from harness.ledger import Ledger
from harness.system import eventually, free_port, private_file, private_folder, run
from harness.zookeeper import PARENT, ZooKeeper

ISSUE = "SELECT snowflake_nextval()"
UNTIL = "SELECT lease_until FROM snowflake_status"


@pytest.fixture
def kind():
    return ZooKeeper


def refusal(server, reason):
    session = server.connect()
    return eventually(lambda: reason in session.fails("55000", ISSUE).message_primary)


def issues(server):
    return eventually(lambda: server.ask(ISSUE), ignoring=psycopg.errors.ObjectNotInPrerequisiteState)


def test_a_record_is_a_persistent_node_that_outlives_an_expired_session(new_member, store):
    server, ledger = new_member(shard_id=3, lease_ttl="30s", zookeeper_prefix=" /deep/er/ "), Ledger()
    ledger.issue(server.connect())
    worker = server.ask("SELECT pid FROM pg_stat_activity WHERE backend_type = 'snowflake_id lease worker'")
    os.kill(worker, signal.SIGSTOP)
    try:
        eventually(lambda: "Expiring session" in (store.folder / "m0.log").read_text())
    finally:
        os.kill(worker, signal.SIGCONT)
    session, until = server.connect(), server.ask(UNTIL)
    eventually(lambda: ledger.issue(session) and session.value(UNTIL) > until)
    server.stop("immediate")
    with store.client() as client:
        value, stat = client.get("/deep/er/3")
    assert json.loads(value)["format"] == 1 and stat.ephemeralOwner == 0 and "lost the lease" not in server.log()
    ledger.check()


@pytest.fixture
def stalling_proxy(store):
    """Once `armed` is set, holds back the next request that has a record in it until `go` is."""
    listener, events = socket.create_server(("127.0.0.1", 0)), [threading.Event() for _ in range(3)]
    armed, caught, go = events

    def pump(source, target, watches):
        with suppress(OSError), source, target:
            while data := source.recv(65536):
                if watches and armed.is_set() and b"ceiling_ms" in data:
                    caught.set()
                    go.wait(30)
                target.sendall(data)

    def accept():
        with suppress(OSError):
            while True:
                near, far = listener.accept()[0], socket.create_connection(("127.0.0.1", store.ports[0]))
                for way in [(near, far, True), (far, near, False)]:
                    threading.Thread(target=pump, args=way, daemon=True).start()

    threading.Thread(target=accept, daemon=True).start()
    with listener:
        yield f"127.0.0.1:{listener.getsockname()[1]}", *events


def test_a_node_made_anew_with_the_same_version_is_not_overwritten(new_member, store, stalling_proxy):
    address, armed, caught, go = stalling_proxy
    server = new_member(shard_id=3, lease_ttl="12s", zookeeper_hosts=address)
    server.ask(ISSUE)
    rival = json.dumps(store.record(3) | {"holder": "x", "host": "rival", "ceiling_ms": 2**42, "ttl_ms": 10**7})
    with store.client() as client:
        armed.set()
        assert caught.wait(30)
        version = client.exists(f"{PARENT}/3").version
        client.delete(f"{PARENT}/3", recursive=True)
        client.create(f"{PARENT}/3", rival.encode())
        for _ in range(version):
            client.set(f"{PARENT}/3", rival.encode())
        go.set()
    eventually(lambda: "lost the lease" in server.log() or store.get(3) != rival)
    assert store.get(3) == rival


def test_a_digest_login_guards_our_nodes_and_nothing_shows_the_password(new_member, store, scratch):
    password = private_file(private_folder(scratch) / "password", "correct: horse\r\n")
    server = new_member(shard_id=1, zookeeper_user="ids", zookeeper_password_file=password)
    server.ask(ISSUE)
    with store.client() as stranger:
        for attempt in [stranger.get, stranger.delete, lambda path: stranger.set(path, b""), stranger.get_children]:
            with pytest.raises(NoAuthError):
                attempt(f"{PARENT}/1")
        with pytest.raises(NoAuthError):
            stranger.create(f"{PARENT}/2")
    store.login = "ids:correct: horse"
    assert store.record(1)["holder"]

    other = new_member(shard_id=2)
    refusal(other, "ZooKeeper refused")
    wrong = private_file(other.folder / "password", "wrong horse")
    hosts = f"{store.endpoints}, 127.0.0.1:{free_port()}"
    other.set(zookeeper_user="ids", zookeeper_password_file=wrong, zookeeper_hosts=hosts)
    refusal(other, "ZooKeeper refused")
    private_file(wrong, "correct: horse")
    issues(other)
    other.psql("CREATE ROLE visitor LOGIN")
    other.connect(user="visitor").fails(
        "42501", "SELECT snowflake_nextval(); SHOW snowflake_id.zookeeper_password_file"
    )
    assert "horse" not in other.psql("SELECT snowflake_health(), snowflake_leases(); SHOW ALL") + other.log()


def test_tls_with_an_authority_and_a_client_certificate(new_server, new_store, scratch):
    folder, authority, port = private_folder(scratch), trustme.CA(), free_port()
    certificate = authority.issue_cert("127.0.0.1")
    contents = {"ca": authority.cert_pem, "cert": certificate.cert_chain_pems[0], "key": certificate.private_key_pem}
    files = {f"zookeeper_{name}_file": private_file(folder / name, it.bytes()) for name, it in contents.items()}
    # Java reads a key only as PKCS #8.
    key_store = run(["openssl", "pkey", "-in", folder / "key"]) + "\n" + (folder / "cert").read_text()
    config = {
        "secureClientPortAddress": "127.0.0.1",
        "secureClientPort": port,
        "serverCnxnFactory": "org.apache.zookeeper.server.NettyServerCnxnFactory",
        "ssl.keyStore.location": private_file(folder / "own.pem", key_store),
        "ssl.trustStore.location": private_file(folder / "trusted.pem", authority.cert_pem.bytes()),
    }
    store = new_store(ZooKeeper, config=config)
    server = new_server(zookeeper_hosts=f"127.0.0.1:{port}")
    stranger = private_file(folder / "stranger", trustme.CA().cert_pem.bytes())
    for change, reason in [
        ({"zookeeper_ca_file": None}, "zookeeper_ca_file is not set"),
        ({"zookeeper_ca_file": stranger}, "ZooKeeper unreachable"),
        ({"zookeeper_key_file": folder / "missing"}, "zookeeper_key_file cannot be read"),
        ({"zookeeper_cert_file": None, "zookeeper_key_file": None}, "ZooKeeper unreachable"),
    ]:
        server.set(**files | change)
        refusal(server, reason)
    assert store.record(1) is None
    server.set(**files)
    assert issues(server) and store.record(1)["holder"]


def test_setting_both_stores_is_refused(new_member, store, new_etcd):
    server, etcd = new_member(shard_id=1), new_etcd()
    server.ask(ISSUE)
    server.set(**etcd.settings)
    refusal(server, "both set")
    server.connect().fails("55000", "SELECT snowflake_leases()")
    eventually(lambda: store.record(1)["holder"] is None)
    assert etcd.record(1) is None
    server.set(zookeeper_hosts=None)
    assert issues(server) and etcd.record(1)["holder"]


@pytest.mark.parametrize("order", [1, -1])
def test_a_fleet_moves_to_the_other_store_and_a_pool_of_its_own(new_server, store, new_etcd, order):
    old, new = [new_etcd(), store][::order]
    servers = [new_server(shard_id=None, lease_pool="0-1", clock=-60 * it, **old.settings) for it in range(2)]
    ledgers = [Ledger(), Ledger()]
    with ExitStack() as writers:
        for server, ledger in zip(servers, ledgers, strict=True):
            writers.enter_context(ledger.writers(server, 2))
        for server, ledger in zip(servers, ledgers, strict=True):
            server.set(lease_pool="2-3", **{old.setting: None} | new.settings)
            eventually(lambda it=ledger: it.calls[-1].ids[0] >> 12 & 1023 >= 2)
    for ledger in ledgers:
        assert ledger.errors == []
        ledger.check()
    assert not set(ledgers[0].ids()) & set(ledgers[1].ids())
    assert [bool(it.record(shard)["holder"]) for it, shard in [(old, 0), (old, 1), (new, 2), (new, 3)]] == [0, 0, 1, 1]


def test_local_sessions_are_named_and_work_once_they_can_be_upgraded(new_server, new_store):
    config = {"localSessionsEnabled": "true"}
    refusing = new_store(ZooKeeper, members=2, config=config)
    server = new_server(lease_ttl="3s", **refusing.settings)
    eventually(lambda: "localSessionsUpgradingEnabled=true" in str(server.connect().findings()))
    assert "ZooKeeper has local sessions" in server.log() and "unreachable" not in server.log()
    refusing.stop()
    server.set(**new_store(ZooKeeper, members=2, config=config | {"localSessionsUpgradingEnabled": "true"}).settings)
    issues(server)
    until = server.ask(UNTIL)
    eventually(lambda: server.ask(UNTIL) > until)
