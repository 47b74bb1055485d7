"""A throwaway etcd cluster on loopback."""

import base64
import json
import signal
import ssl
import subprocess
import urllib.request
from pathlib import Path
from typing import Any

from .system import as_server_user, eventually, free_port, private_folder

PREFIX = "/snowflake_id/"


def encoded(text: str) -> str:
    return base64.b64encode(text.encode()).decode()


class Etcd:
    name, setting, prefix_setting = "etcd", "etcd_endpoints", "etcd_prefix"

    def __init__(
        self,
        scratch: Path,
        members: int = 1,
        tls: tuple[list[str], ssl.SSLContext] | None = None,
        options: tuple[str, ...] = (),
    ) -> None:
        """`tls` holds etcd's certificate options, and a context with which to call it."""
        self.folder = private_folder(scratch)
        certificates, context = tls or ([], None)
        self._options = [*certificates, *options]
        self.urls = [f"{'https' if tls else 'http'}://127.0.0.1:{free_port()}" for _ in range(members)]
        self.endpoints = ",".join(self.urls)
        self._peers = [f"http://127.0.0.1:{free_port()}" for _ in range(members)]
        self._processes: dict[int, subprocess.Popen[bytes]] = {}
        no_proxy = urllib.request.ProxyHandler({})
        self._opener = urllib.request.build_opener(no_proxy, urllib.request.HTTPSHandler(context=context))

    @property
    def settings(self) -> dict[str, str]:
        return {self.setting: self.endpoints}

    def start(self, wait: bool = True) -> "Etcd":
        cluster = ",".join(f"m{member}={peer}" for member, peer in enumerate(self._peers))
        for member, (url, peer) in enumerate(zip(self.urls, self._peers, strict=True)):
            command = ["etcd", f"--name=m{member}", f"--data-dir={self.folder}/m{member}", *self._options]
            command += [f"--listen-client-urls={url}", f"--advertise-client-urls={url}"]
            command += [f"--listen-peer-urls={peer}", f"--initial-advertise-peer-urls={peer}"]
            command += [f"--initial-cluster={cluster}", "--heartbeat-interval=50", "--election-timeout=500"]
            command += ["--unsafe-no-fsync"]
            with (self.folder / f"m{member}.log").open("a") as log:
                self._processes[member] = subprocess.Popen(command, stdout=log, stderr=log, **as_server_user())
        if wait:
            eventually(lambda: self.call("kv/range", key=encoded("ready")), ignoring=OSError)
        return self

    def leader(self) -> int:
        leader = self.call("maintenance/status")["leader"]
        members = self.call("cluster/member/list")["members"]
        return next(int(member["name"][1:]) for member in members if member["ID"] == leader)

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

    def call(self, path: str, /, **body: object) -> Any:
        url = f"{self.urls[max(self._processes)]}/v3/{path}"
        with self._opener.open(urllib.request.Request(url, json.dumps(body).encode()), timeout=5) as answer:
            return json.load(answer)

    def get(self, shard: int) -> str | None:
        entries = self.call("kv/range", key=encoded(f"{PREFIX}{shard}")).get("kvs")
        return base64.b64decode(entries[0].get("value", "")).decode() if entries else None

    def record(self, shard: int) -> Any:
        return json.loads(self.get(shard) or "null")

    def put(self, shard: int, value: str) -> None:
        self.call("kv/put", key=encoded(f"{PREFIX}{shard}"), value=encoded(value))

    def delete(self, shard: int) -> None:
        self.call("kv/deleterange", key=encoded(f"{PREFIX}{shard}"))
