"""Scratch folders, processes and waiting."""

import os
import pwd
import shutil
import socket
import subprocess
import tempfile
import time
import tomllib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")
Command = Sequence[str | Path | int]

REPOSITORY = Path(__file__).resolve().parents[2]
VERSION = tomllib.loads((REPOSITORY / "Cargo.toml").read_text())["workspace"]["package"]["version"]
RELEASES = ["0.1.0", "0.2.0", "0.3.0"]
RELEASED = REPOSITORY / "target/released"
BUILDS = REPOSITORY / "target" / os.environ.get("BUILD_PROFILE", "release")
# PostgreSQL refuses to run as root.
SERVER_USER = pwd.getpwnam("nobody") if os.geteuid() == 0 else None


def as_server_user(**environment: str) -> dict[str, Any]:
    """Arguments for subprocess. No PG* or proxy variable gets through, so no other server is reached."""
    options: dict[str, Any] = {"env": {"PATH": "/usr/bin:/bin", "LC_ALL": "C", **environment}, "cwd": "/"}
    if SERVER_USER:
        options |= {"user": SERVER_USER.pw_uid, "group": SERVER_USER.pw_gid, "extra_groups": []}
    return options


def hand_over(path: Path) -> Path:
    if SERVER_USER:
        os.chown(path, SERVER_USER.pw_uid, SERVER_USER.pw_gid)
    return path


def private_folder(parent: Path | str) -> Path:
    return hand_over(Path(tempfile.mkdtemp(prefix="snowflake_id-", dir=parent)))


def private_file(path: Path, content: str | bytes) -> Path:
    """Replaces the file atomically, as a server may be reading it."""
    draft = path.with_name(path.name + ".new")
    draft.write_bytes(content.encode() if isinstance(content, str) else content)
    return hand_over(draft).replace(path)


@contextmanager
def scratch_folder(parent: str = "/tmp") -> Iterator[Path]:
    # Not TMPDIR: the server's user must reach it, and a socket's path must be short.
    folder = private_folder(parent)
    try:
        yield folder
    finally:
        shutil.rmtree(folder)


def quickest_storage() -> str:
    """Copying and dropping databases costs least in memory, but a container has too little there, or runs nothing."""
    memory = os.statvfs("/dev/shm")
    will_do = memory.f_bavail * memory.f_frsize > 8 * 2**30 and not memory.f_flag & os.ST_NOEXEC
    return "/dev/shm" if will_do else "/tmp"


def run(command: Command, **options: Any) -> str:
    done = subprocess.run([str(part) for part in command], capture_output=True, text=True, check=False, **options)
    if done.returncode != 0:
        raise RuntimeError(f"{command[0]} failed:\n{done.stdout}{done.stderr}")
    return str(done.stdout).strip()


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def eventually(probe: Callable[[], T | None], ignoring: type[Exception] | tuple[()] = (), seconds: float = 40) -> T:
    """The first true result. The limit only ends a test that has failed."""
    deadline = time.monotonic() + seconds
    cause = None
    while time.monotonic() < deadline:
        try:
            if result := probe():
                return result
        except ignoring as error:
            cause = error
        time.sleep(0.02)
    raise TimeoutError(f"still waiting after {seconds} s") from cause
