"""A throwaway ZooKeeper ensemble on loopback, with the ways of `Etcd`."""

import json
import logging
import signal
import socket
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from kazoo.client import KazooClient
from kazoo.exceptions import NoNodeError

from .system import as_server_user, eventually, free_port, private_file, private_folder

PARENT = "/snowflake_id"
JAVA = ["java", "-Xmx96m", "-Xshare:auto", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"]
JARS = ["zookeeper", "slf4j-simple", "netty-all", "netty-codec", "netty-resolver", "netty-transport-native-unix-common"]
logging.getLogger("kazoo").setLevel(logging.CRITICAL)


class ZooKeeper:
    name, setting, prefix_setting = "ZooKeeper", "zookeeper_hosts", "zookeeper_prefix"

    def __init__(self, scratch: Path, members: int = 1, config: dict[str, object] | None = None) -> None:
        self.folder = private_folder(scratch)
        self.ports = [free_port() for _ in range(members)]
        self.endpoints = ",".join(f"127.0.0.1:{port}" for port in self.ports)
        self._config = {"tickTime": 250, "initLimit": 60, "syncLimit": 20, "forceSync": "no", "preAllocSize": 64}
        self._config |= {"admin.enableServer": "false", "clientPortAddress": "127.0.0.1", **(config or {})}
        if members > 1:
            self._config |= {f"server.{it + 1}": f"127.0.0.1:{free_port()}:{free_port()}" for it in range(members)}
        self._processes: dict[int, subprocess.Popen[bytes]] = {}
        self.login: str | None = None

    @property
    def settings(self) -> dict[str, str]:
        return {self.setting: self.endpoints}

    def start(self, wait: bool = True) -> "ZooKeeper":
        for member, port in enumerate(self.ports):
            data = self.folder / f"m{member}"
            if not data.exists():
                private_file(private_folder(self.folder).rename(data) / "myid", str(member + 1))
            config = self._config | {"dataDir": data, "clientPort": port}
            lines = [f"{key}={value}\n" for key, value in config.items()]
            command = [*JAVA, "-Dzookeeper.jmx.log4j.disable=true"]
            command += ["-cp", ":".join(f"/usr/share/java/{jar}.jar" for jar in JARS)]
            command += ["org.apache.zookeeper.server.quorum.QuorumPeerMain"]
            command += [str(private_file(data / "zoo.cfg", "".join(lines)))]
            with (self.folder / f"m{member}.log").open("a") as log:
                self._processes[member] = subprocess.Popen(command, stdout=log, stderr=log, **as_server_user())
        if wait:
            eventually(
                lambda: all("Mode: " in self._report(it) for it in self._processes), ignoring=OSError, seconds=90
            )
        return self

    def _report(self, member: int) -> str:
        with socket.create_connection(("127.0.0.1", self.ports[member]), timeout=5) as connection:
            connection.sendall(b"srvr")
            return connection.makefile().read()

    def leader(self) -> int:
        return next(member for member in self._processes if "Mode: leader" in self._report(member))

    def stop(self, member: int | None = None) -> None:
        for stopped in list(self._processes) if member is None else [member]:
            process = self._processes.pop(stopped)
            process.kill()
            process.wait()

    def pause(self) -> None:
        for process in self._processes.values():
            process.send_signal(signal.SIGSTOP)

    def resume(self) -> None:
        for process in self._processes.values():
            process.send_signal(signal.SIGCONT)

    @contextmanager
    def client(self) -> Iterator[Any]:
        login = [("digest", self.login)] if self.login else None
        client = KazooClient(f"127.0.0.1:{self.ports[max(self._processes)]}", auth_data=login)
        client.start(timeout=30)
        try:
            yield client
        finally:
            client.stop()
            client.close()

    def get(self, shard: int) -> str | None:
        with self.client() as client:
            try:
                return str(client.get(client.sync(f"{PARENT}/{shard}"))[0].decode())
            except NoNodeError:
                return None

    def record(self, shard: int) -> Any:
        return json.loads(self.get(shard) or "null")

    def put(self, shard: int, value: str) -> None:
        with self.client() as client:
            client.ensure_path(f"{PARENT}/{shard}")
            client.set(f"{PARENT}/{shard}", value.encode())

    def delete(self, shard: int) -> None:
        with self.client() as client:
            client.delete(f"{PARENT}/{shard}", recursive=True)
