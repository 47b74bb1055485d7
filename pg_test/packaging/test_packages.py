"""These need Debian's PostgreSQL, as the .deb is for its folders."""

import os
import tarfile

import pytest

from harness import manual
from harness.installation import Installation
from harness.system import REPOSITORY, run

SCRIPTS = {f"snowflake_id--{versions}.sql" for versions in ["0.1.0", "0.2.0", "0.1.0--0.2.0"]}
FILES = {"snowflake_id.so", "snowflake_id.control", *SCRIPTS}


def make(*arguments):
    return run(["make", "--no-print-directory", "-s", "-C", REPOSITORY, *arguments])


@pytest.fixture(scope="module")
def packages():
    return [REPOSITORY / line for line in make("package").splitlines()]


@pytest.fixture
def bare(scratch):
    """A private copy of PostgreSQL without the extension."""
    return Installation(os.environ["PG_CONFIG"], scratch, with_extension=False)


def check_the_readme_without_the_checkout(new_server, installation):
    server = new_server(installed=installation, shard_id=None, start=False)
    hide = 'mount -t tmpfs none "$0" 2>/dev/null; test ! -e "$0/Makefile" && exec "$@"'
    server.launcher = ["unshare", "--map-current-user", "--keep-caps", "--mount", "sh", "-c", hide, str(REPOSITORY)]
    manual.run_sql(server.start(), manual.sql_of("README.md"))
    assert server.ask(f"SELECT pg_stat_file('{REPOSITORY}/Makefile', true) IS NULL")
    assert server.ask("SELECT count(DISTINCT id) FROM orders WHERE snowflake_shard(id) = 37") == 1_000_000


def test_the_deb_runs_the_readme(packages, bare, new_server):
    _, deb = packages
    assert f"Inst postgresql-{bare.major}-snowflake-id" in run(["apt-get", "--simulate", "install", deb])
    # Into the private copy, whose empty package database knows none of the dependencies.
    dpkg = ["dpkg", f"--root={bare.scratch}", f"--log={bare.scratch}/log", "--force-depends,not-root,bad-path"]
    run([*dpkg, "--install", deb])
    check_the_readme_without_the_checkout(new_server, bare)


def test_the_tarball_runs_the_readme(packages, bare, new_server):
    tarball, _ = packages
    with tarfile.open(tarball) as archive:
        assert FILES | {"LICENSE"} <= {os.path.basename(name) for name in archive.getnames()}
    for part, folder in [("lib", bare.lib), ("extension", bare.share / "extension")]:
        run(["tar", "-xf", tarball, "-C", folder, "--strip-components=2", "--wildcards", f"*/{part}/*"])
    check_the_readme_without_the_checkout(new_server, bare)


def test_make_install_and_uninstall_with_destdir(tmp_path):
    def installed():
        return {file.name for file in tmp_path.rglob("*") if file.is_file()}

    make("install", f"DESTDIR={tmp_path}/a b")
    assert installed() >= FILES
    make("uninstall", f"DESTDIR={tmp_path}/a b")
    assert installed() == set()


def test_make_demo_and_make_psql():
    assert make("demo").count("|       37 |") == 3
    prompt = run(
        ["make", "-s", "-C", REPOSITORY, "psql"], input="SELECT 'shard ' || snowflake_shard(snowflake_nextval());"
    )
    assert "shard 37" in prompt


def test_a_second_build_compiles_nothing():
    def build():
        library = REPOSITORY / run([REPOSITORY / "scripts/build", os.environ["PG_CONFIG"]]) / "snowflake_id.so"
        return library.stat().st_mtime_ns

    assert build() == build()
