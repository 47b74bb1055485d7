"""A copy of a server waits for its shard. Whatever is no copy goes on unaided."""

import pytest

from harness.installation import Installation
from harness.ledger import Ledger
from harness.system import eventually, private_file, private_folder, run

NEXT = "SELECT snowflake_nextval()"
SHARD = "SELECT snowflake_shard(snowflake_nextval())"


def await_primary(server):
    eventually(lambda: not server.ask("SELECT pg_is_in_recovery()"))
    return server


def check_waits(server, call=NEXT, cure="snowflake_set_shard()"):
    session = server.connect()
    error = session.fails("55000", call)
    assert "is a copy" in error.message_primary and cure in error.message_hint
    assert session.findings()["shard"][::2] == ("critical", error.message_hint)
    return error.message_hint


@pytest.fixture
def archive(scratch):
    return private_folder(scratch)


@pytest.fixture
def origin(new_server, archive):
    config = {"archive_mode": "on", "archive_command": f"cp %p {archive}/%f", "wal_level": "logical"}
    server = new_server(config=config)
    server.run(NEXT)
    return server


@pytest.fixture
def copy_of(new_server, archive):
    def make(origin, how="backup", **options):
        copy = new_server(start=False, **options)
        if how == "folder":
            origin.stop()
            run(["cp", "-a", origin.data, copy.data])
            origin.start()
            return copy.start()
        copy.copy_from(origin, standby=how == "standby")
        if how in ("archive", "point in time"):
            origin.run("SELECT pg_create_restore_point('wanted')")
            origin.restart()
            copy.config["restore_command"] = f"cp {archive}/%f %p"
            if how == "point in time":
                copy.config |= {"recovery_target_name": "wanted", "recovery_target_action": "promote"}
            private_file(copy.data / "recovery.signal", "")
        return copy.start() if how == "standby" else await_primary(copy.start())

    return make


@pytest.mark.parametrize("how", ["backup", "folder", "archive", "point in time"])
def test_a_copy_waits_also_after_a_restart_until_it_is_confirmed(origin, copy_of, how):
    copy = copy_of(origin, how)
    check_waits(copy)
    copy.restart("immediate")
    waiting = copy.connect()
    waiting.fails("55000", NEXT)
    copy.connect().follow(check_waits(copy))
    assert waiting.value(SHARD) == origin.ask(SHARD) == 1 and waiting.findings() == {}
    copy.restart()
    assert copy.ask(SHARD) == 1
    check_waits(copy_of(copy))


def test_a_restore_to_a_point_in_time_waits_though_it_restarts_before_its_first_call(origin, copy_of):
    copy = copy_of(origin, "point in time")
    copy.restart()
    check_waits(copy)


def test_another_shard_ends_the_wait(origin, copy_of):
    by_call, by_hand = copy_of(origin), copy_of(origin, shard_id=3)
    check_waits(by_call)
    by_call.run("SELECT snowflake_set_shard(2)")
    assert (by_call.ask(SHARD), by_hand.ask(SHARD)) == (2, 3)


def test_a_server_that_has_only_been_set_up_is_known_in_its_copies(new_server, copy_of):
    origin = new_server(shard_id=None)
    origin.run("SELECT snowflake_set_shard(8)")
    check_waits(copy_of(origin, shard_id=None))


def test_the_shard_of_a_map_and_logical_shards_wait_too(new_server, copy_of):
    mapped = {"shard_id": None, "shard_map": "one=1, two=2", "logical_shards": "10-12"}
    origin = new_server(config={"cluster_name": "one"}, **mapped)
    origin.run(NEXT)
    copy = copy_of(origin, config={"cluster_name": "one"}, **mapped)
    check_waits(copy, cure="shard_map")
    copy.config["cluster_name"] = "two"
    copy.restart()
    assert copy.ask(SHARD) == 2
    copy.connect().follow(check_waits(copy, "SELECT snowflake_nextval_for(10)", "logical_shards"))
    assert copy.ask("SELECT snowflake_shard(snowflake_nextval_for(12))") == 12 and copy.ask(SHARD) == 2


def test_a_backup_of_a_standby_that_has_just_been_promoted_waits(origin, copy_of):
    standby = copy_of(origin, "standby")
    standby.run("SELECT pg_promote()")
    check_waits(copy_of(standby))


def test_keep_in_copies(origin, copy_of):
    origin.run("SELECT snowflake_set_shard(1, keep_in_copies => true)")
    image = copy_of(origin)
    assert image.ask(SHARD) == 1
    image.run("SELECT snowflake_set_shard(2)")
    check_waits(copy_of(image))
    origin.run("SELECT snowflake_set_shard(1, keep_in_copies => false)")
    check_waits(copy_of(origin))


@pytest.mark.full
def test_the_result_of_pg_createsubscriber_waits(new_server, scratch):
    options = {"installed": Installation.of_version(18, scratch), "config": {"wal_level": "logical"}}
    origin = new_server(**options)
    origin.run(NEXT)
    copy = new_server(start=False, **options).copy_from(origin, standby=True).start()
    copy.stop()
    place = ["-D", copy.data, "-P", origin.conninfo(), "-s", copy.folder, "-p", copy.port]
    copy.installation.run("pg_createsubscriber", *place, "-d", "postgres", "-U", "postgres")
    check_waits(copy.start())


@pytest.mark.parametrize("then", [None, "fast", "immediate"])
@pytest.mark.parametrize("was_asked_before", [True, False])
def test_a_promoted_standby_goes_on(origin, copy_of, then, was_asked_before):
    standby = copy_of(origin, "standby")
    if was_asked_before:
        standby.connect().findings()
    standby.run("SELECT pg_promote()")
    if then:
        standby.restart(then)
    assert standby.ask(SHARD) == 1
    standby.restart("immediate")
    assert standby.ask(SHARD) == 1


def test_a_standby_that_was_built_from_a_restore_goes_on(origin, copy_of):
    restored = copy_of(origin, "point in time")
    restored.run("SELECT snowflake_set_shard(1)")
    standby = copy_of(restored, "standby")
    standby.run("SELECT pg_promote()")
    assert standby.ask(SHARD) == 1


def test_a_server_goes_on_in_another_place_under_another_name(origin):
    origin.stop("immediate")
    moved = origin.data.rename(origin.folder / "volume")
    run(["chown", "-R", f"--reference={moved}", moved])
    origin.data = moved
    assert origin.with_host_name("new-container").start().ask(SHARD) == 1


@pytest.mark.parametrize("as_standby", [True, False])
def test_a_rewound_primary_goes_on_after_a_failback(new_server, copy_of, as_standby):
    config = {"wal_keep_size": "256MB"}
    first, ledger = new_server(config=config), Ledger()
    ledger.issue(first.connect())
    second = copy_of(first, "standby", config=config)
    second.catch_up_with(first)
    second.run("SELECT pg_promote()")
    first.run("CREATE TABLE diverged ()")
    first.stop()
    ledger.issue(second.connect())
    second.run("CHECKPOINT")
    options = ["--source-server", second.conninfo(), "--no-sync", *["-R"] * as_standby]
    first.installation.run("pg_rewind", "-D", first.data, *options)
    first.start()
    if as_standby:
        first.catch_up_with(second)
        first.run("SELECT pg_promote()")
    second.stop()
    first.restart()
    ledger.issue(first.connect())
    ledger.check()


@pytest.mark.parametrize("content", [None, "", '{"file": 1'])
def test_a_missing_or_damaged_record_proves_nothing(origin, copy_of, content):
    origin.stop()
    record = origin.data / "snowflake_id.origin"
    record.unlink() if content is None else private_file(record, content)
    assert origin.start().ask(SHARD) == 1
    check_waits(copy_of(origin))
