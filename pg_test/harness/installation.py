"""A PostgreSQL with the extension in it, made without writing to the original."""

import os
import re
import shutil
from functools import cached_property
from pathlib import Path

from .system import BUILDS, REPOSITORY, as_server_user, private_folder, run

CONDA_PREFIXES = Path(f"/var/tmp/snowflake_id-{os.getuid()}")


class Installation:
    def __init__(self, pg_config: str, scratch: Path, with_extension: bool = True) -> None:
        self.major = int(re.findall(r"\d+", run([pg_config, "--version"]))[0])
        self.scratch = private_folder(scratch)
        self.bin, self.lib, self.share = _folders(pg_config)
        self.headers = run([pg_config, "--includedir-server"])
        # conda's programs cannot be moved, but those in our own prefixes are private already.
        if not self.bin.is_relative_to(CONDA_PREFIXES):
            self._relocate()
        if with_extension:
            self.install()
        self._template: Path | None = None

    @classmethod
    def chosen(cls, scratch: Path) -> "Installation":
        """The one that make has just built for."""
        return cls(os.environ["PG_CONFIG"], scratch)

    @classmethod
    def of_version(cls, major: int, scratch: Path, with_extension: bool = True) -> "Installation":
        return cls(run([REPOSITORY / "scripts/find-postgres", major]), scratch, with_extension)

    def _relocate(self) -> None:
        """PostgreSQL finds its files relative to its programs, so copied programs use the links beside them."""
        moved = [self.scratch / folder.relative_to("/") for folder in (self.bin, self.lib, self.share)]
        shutil.copytree(self.bin, moved[0])
        others = shutil.ignore_patterns("snowflake_id*", "bitcode")
        for original, copy in zip((self.lib, self.share), moved[1:], strict=True):
            shutil.copytree(original, copy, copy_function=os.symlink, ignore=others, dirs_exist_ok=True)
        if _folders(str(moved[0] / "pg_config")) != tuple(moved):
            raise RuntimeError(f"{self.bin} cannot be copied for a throwaway server; pass PG={self.major} instead")
        self.bin, self.lib, self.share = moved
        run(["chmod", "-R", "a+rX", self.scratch])

    def install(self, built: Path | None = None) -> None:
        """Replaces the extension's files, as a package manager would: by default with this checkout's."""
        built = built or BUILDS / f"pg{self.major}"
        for script in (self.share / "extension").glob("snowflake_id--*"):
            if not (built / script.name).exists():
                script.unlink(missing_ok=True)
        for file in built.iterdir():
            target = (self.lib if file.suffix == ".so" else self.share / "extension") / file.name
            if not target.exists() or target.read_bytes() != file.read_bytes():
                # By renaming, as another test's server may have the old file mapped.
                draft = target.with_name(f".{target.name}.{os.getpid()}")
                shutil.copyfile(file, draft)
                draft.chmod(0o644)
                draft.replace(target)

    @cached_property
    def faketime_libraries(self) -> str:
        (faketime,) = Path("/usr/lib").glob("*/faketime/libfaketime.so.1")
        shim, source = self.scratch / "real_waits.so", Path(__file__).with_name("real_waits.c")
        run(["cc", "-shared", "-fPIC", "-Wall", "-Wextra", "-Werror", "-o", shim, source], umask=0o022)
        return f"{shim} {faketime}"

    def run(self, program: str, *arguments: str | Path | int) -> str:
        return run([self.bin / program, *arguments], **as_server_user())

    def new_data(self, target: Path) -> None:
        if self._template is None:
            self._template = self.scratch / "template"
            options = ["-U", "postgres", "-A", "trust", "-E", "UTF8", "--locale=C", "--data-checksums", "--no-sync"]
            self.run("initdb", *options, self._template)
        run(["cp", "-a", self._template, target])


def _folders(pg_config: str) -> tuple[Path, Path, Path]:
    programs, libraries, shared = run([pg_config, "--bindir", "--pkglibdir", "--sharedir"]).splitlines()
    return Path(programs), Path(libraries), Path(shared)
