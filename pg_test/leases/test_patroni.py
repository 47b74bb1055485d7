"""A Patroni cluster with one shard for all members goes on through every change of its leader."""

import json
import subprocess

import psycopg
import pytest

from harness.installation import Installation
from harness.ledger import Ledger
from harness.server import Server
from harness.system import as_server_user, eventually, free_port, private_file, run


class Member(Server):
    def launch(self, name, etcd):
        self.name, self.port, api = name, free_port(), f"127.0.0.1:{free_port()}"
        login = {"username": "postgres", "password": self.folder.parent.name}
        postgresql = {
            "listen": f"127.0.0.1:{self.port}",
            "connect_address": f"127.0.0.1:{self.port}",
            "data_dir": str(self.data),
            "bin_dir": str(self.installation.bin),
            "pgpass": str(self.folder / "pgpass"),
            "authentication": {"superuser": login, "replication": login | {"username": "replicator"}},
            "parameters": {"unix_socket_directories": str(self.folder), "snowflake_id.shard_id": 7, "fsync": "off"},
            "pg_hba": ["local all all trust", *(f"host {it} all 127.0.0.1/32 md5" for it in ("all", "replication"))],
            "basebackup": {"checkpoint": "fast"},
        }
        timing = {"loop_wait": 1, "ttl": 20, "retry_timeout": 5, "postgresql": {"use_pg_rewind": True}}
        config = {
            "scope": "test",
            "name": name,
            "restapi": {"listen": api, "connect_address": api},
            "etcd3": {"host": etcd.urls[0].removeprefix("http://")},
            "bootstrap": {"dcs": timing, "initdb": ["data-checksums", "no-sync"]},
            "postgresql": postgresql,
        }
        self.file = private_file(self.folder / "patroni.yml", json.dumps(config))
        with (self.folder / "log").open("a") as log:
            self.patroni = subprocess.Popen(["patroni", self.file], stdout=log, stderr=log, **as_server_user())

    def control(self, *arguments):
        return run(["patronictl", "-c", self.file, *arguments, "--force"], **as_server_user())

    def await_true(self, query):
        eventually(lambda: self.ask(query), ignoring=psycopg.OperationalError, seconds=90)


@pytest.fixture
def members(scratch):
    installation = Installation.of_version(15, scratch)
    members = [Member(installation), Member(installation)]
    yield members
    for member in members:
        if hasattr(member, "patroni"):
            member.patroni.terminate()
            member.patroni.wait(60)
        print(member.log()[-3000:])
        member.destroy()


@pytest.mark.full
def test_switch_overs_a_rebuilt_member_and_a_restart(new_etcd, members):
    etcd, ledger, (first, second) = new_etcd(), Ledger(), members
    first.launch("first", etcd)
    first.await_true("SELECT count(*) FROM pg_roles WHERE rolname = 'replicator'")
    first.run("CREATE EXTENSION snowflake_id")
    ledger.issue(first.connect())
    second.launch("second", etcd)

    def switch_over(old, new):
        old.await_true("SELECT count(*) FROM pg_stat_replication WHERE state = 'streaming'")
        arguments = ["switchover", "test", "--leader", old.name, "--candidate", new.name]
        eventually(lambda: "Successfully" in old.control(*arguments), ignoring=RuntimeError, seconds=90)
        new.await_true("SELECT NOT pg_is_in_recovery()")

    switch_over(first, second)
    ledger.issue(second.connect())
    first.await_true("SELECT pg_is_in_recovery()")
    eventually(lambda: "Success" in second.control("reinit", "test", "first", "--wait"), ignoring=RuntimeError)
    switch_over(second, first)
    eventually(lambda: "Success" in first.control("restart", "test", "first"), ignoring=RuntimeError)
    first.await_true("SELECT NOT pg_is_in_recovery()")
    ledger.issue(first.connect())
    ledger.check()
