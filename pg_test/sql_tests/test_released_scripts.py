import hashlib

from harness.system import REPOSITORY

RELEASED = {"snowflake_id--0.1.0.sql": "a60628ffb396694a0748d15d9aee5a79ba8a77550df87d780e0653581b72c197"}


def test_released_scripts_never_change():
    found = {name: hashlib.sha256((REPOSITORY / "sql" / name).read_bytes()).hexdigest() for name in RELEASED}
    assert found == RELEASED
