import hashlib
import re

from harness.system import REPOSITORY, run

SQL = REPOSITORY / "sql"
RELEASED = {"snowflake_id--0.1.0.sql": "a60628ffb396694a0748d15d9aee5a79ba8a77550df87d780e0653581b72c197"}


def test_released_scripts_never_change():
    found = {name: hashlib.sha256((SQL / name).read_bytes()).hexdigest() for name in RELEASED}
    assert found == RELEASED


def test_the_lists_name_every_file_once():
    lists = (SQL / "install.sql").read_text() + (SQL / "portable.sql").read_text()
    elsewhere = ["portable/script.sql", "portable/pg_tle.sql", "native/old_ledger.sql"]
    listed = re.findall(r"^\\ir (.*\.sql)", lists, re.M) + elsewhere
    assert sorted(listed) == sorted(["preamble.sql", *(str(file.relative_to(SQL)) for file in SQL.glob("*/**/*.sql"))])


def test_the_upgrade_script_is_up_to_date():
    written = (SQL / "snowflake_id--0.1.0--0.2.0.sql").read_text().strip()
    assert written == run([REPOSITORY / "scripts/join-sql", "upgrade"]), "run make upgrade-script"
