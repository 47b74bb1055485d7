"""These need Debian's PostgreSQL, as the .deb is for its folders."""

import json
import os
import re
import shutil
import subprocess
import tarfile

import pytest

from harness import manual
from harness.installation import Installation
from harness.system import RELEASES, REPOSITORY, VERSION, private_folder, run

SCRIPTS = {f"snowflake_id--{it}.sql" for it in [VERSION, *(f"{release}--{VERSION}" for release in RELEASES)]}
FILES = {"snowflake_id.so", "snowflake_id.control", *SCRIPTS, *(f"snowflake_id--{it}.control" for it in RELEASES)}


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
    deb = packages[1]
    assert f"Inst postgresql-{bare.major}-snowflake-id" in run(["apt-get", "--simulate", "install", deb])
    # Into the private copy, whose empty package database knows none of the dependencies.
    dpkg = ["dpkg", f"--root={bare.scratch}", f"--log={bare.scratch}/log", "--force-depends,not-root,bad-path"]
    run([*dpkg, "--install", deb])
    check_the_readme_without_the_checkout(new_server, bare)


def test_the_tarball_runs_the_readme(packages, bare, new_server):
    tarball = packages[0]
    with tarfile.open(tarball) as archive:
        assert FILES | {"LICENSE", "THIRD-PARTY-LICENSES"} <= {os.path.basename(name) for name in archive.getnames()}
    for part, folder in [("lib", bare.lib), ("extension", bare.share / "extension")]:
        run(["tar", "-xf", tarball, "-C", folder, "--strip-components=2", "--wildcards", f"*/{part}/*"])
    check_the_readme_without_the_checkout(new_server, bare)


def test_the_rpm_runs_the_readme(packages, bare, new_server):
    rpm, root = ["rpm", f"--dbpath={bare.scratch}/rpm"], private_folder(bare.scratch)
    name, *needs = run([*rpm, "-qp", "--queryformat=%{NAME}[ %{REQUIRENAME}]", packages[2]]).split()
    assert name == f"snowflake_id_{bare.major}" and f"postgresql{bare.major}-server" in needs
    assert any(it.startswith("libc.so.6") for it in needs) and not any(it.startswith("/") for it in needs)
    run(["sh", "-c", 'rpm2archive - <"$0" | tar -xz -C "$1"', packages[2], root])
    prefix = root / f"usr/pgsql-{bare.major}"
    assert {file.name for file in prefix.rglob("*") if file.is_file()} == FILES
    assert (root / f"usr/share/doc/{name}/THIRD-PARTY-LICENSES").is_file()
    shutil.copy(prefix / "lib/snowflake_id.so", bare.lib)
    shutil.copytree(prefix / "share/extension", bare.share / "extension", dirs_exist_ok=True)
    check_the_readme_without_the_checkout(new_server, bare)


def test_lintian_finds_no_error_but_the_missing_address(packages):
    report = subprocess.run(["lintian", "--allow-root", packages[1]], capture_output=True, text=True)
    assert report.returncode in (0, 2), report.stderr
    assert set(re.findall(r"^E: \S+ (\S+)", report.stdout, re.M)) <= {"malformed-contact", "no-phrase"}, report.stdout


def test_the_licences_are_those_of_what_is_linked(installation):
    text = run([REPOSITORY / "scripts/licences", installation.major])
    crates = dict(re.findall(r"^======== (\S+) v\S+: (.+)", text, re.M))
    assert {"pgrx", "rustls", "uuid", "fpe"} <= crates.keys() and not {"bindgen", "loom", "proptest"} & crates.keys()
    assert "Permission is hereby granted" in text and "Apache License" in text


def test_postgresql_18_loads_the_extension_from_the_image(scratch, new_server):
    archive, folder = REPOSITORY / make("image", "PG=18", "PG_CONFIG=").splitlines()[-1], private_folder(scratch)
    (folder / "oci").mkdir()
    run(["tar", "-xf", archive, "-C", folder / "oci"])
    run(["umoci", "raw", "unpack", "--rootless", "--image", f"{folder}/oci:{VERSION}", folder / "image"])
    (folder / "image").chmod(0o755)
    assert {file.name for file in (folder / "image/share/extension").iterdir()} == FILES - {"snowflake_id.so"}
    # As CloudNativePG sets them, but ahead of the server's own folders, where other tests put the extension.
    paths = {"extension_control_path": f"{folder}/image/share", "dynamic_library_path": f"{folder}/image/lib:$libdir"}
    config = paths | {"allow_alter_system": "off"}
    server = new_server(installed=Installation.of_version(18, scratch), config=config, shard_id=None)
    session = server.connect()
    assert "manifest" in session.fails("55000", "SELECT snowflake_nextval()").message_hint
    server.set(shard_id=5)
    assert session.value("SELECT snowflake_shard(snowflake_nextval())") == 5
    mapped = re.findall(r"\S+/snowflake_id\.so", session.value("SELECT pg_read_file('/proc/self/maps')"))
    assert set(mapped) == {f"{folder}/image/lib/snowflake_id.so"}


def test_the_build_step_of_the_dockerfile(bare, new_server):
    (step,) = re.findall(r"^RUN (scripts/.*?[^\\])$", (REPOSITORY / "Dockerfile").read_text(), re.M | re.S)
    run(["sh", "-c", f"PG_MAJOR={bare.major}; {step.replace('/staged', str(bare.scratch))}"], cwd=REPOSITORY)
    check_the_readme_without_the_checkout(new_server, bare)


def test_pgxn_load_makes_the_extension(installation, new_server, tmp_path):
    meta = json.loads((REPOSITORY / "META.json").read_text())
    # A plain "pgxn install" looks only at stable releases.
    assert meta["release_status"] == "stable" and (REPOSITORY / meta["provides"]["snowflake_id"]["file"]).is_file()
    shutil.copy(REPOSITORY / "META.json", tmp_path)
    server = new_server(start=False).start()
    place = ["-h", server.folder, "-p", server.port, "-U", "postgres", "-d", "postgres"]
    run(["pgxn", "load", "--yes", "--pg_config", installation.bin / "pg_config", *place, tmp_path])
    assert server.connect().next_id()


def test_make_install_and_uninstall_with_destdir(tmp_path):
    def installed():
        return {file.name for file in tmp_path.rglob("*") if file.is_file()}

    make("install", f"DESTDIR={tmp_path}/a b")
    (control,) = tmp_path.rglob("snowflake_id.control")
    control.with_name("snowflake_id--0.2.0.sql").touch()
    make("install", f"DESTDIR={tmp_path}/a b")
    assert installed() == FILES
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
