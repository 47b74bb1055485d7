"""The SQL edition of 0.2.0 kept its shard in a sequence, and its lanes rose by 1."""

import pytest

from harness import sql_edition
from harness.ledger import Ledger
from harness.sql_edition import OWNER
from harness.system import eventually

LAYOUTS = ["twitter", "discord", "sonyflake"]


@pytest.fixture
def old(new_server):
    server = new_server(clock=0, start=False).start()
    sql_edition.install(server, shard=7, source=sql_edition.released_script("0.2.0"))
    return server


def upgrade(server, database="postgres"):
    server.psql(sql_edition.script(), database, OWNER)


@pytest.mark.parametrize("clock", [0, -3600])
def test_it_upgrades_under_writers_of_several_layouts(old, clock):
    first, second, third = ledgers = [Ledger(it) for it in LAYOUTS]
    with first.writers(old, 3), second.writers(old, 2), third.writers(old, 1):
        old.set_clock(clock)
        upgrade(old)
        for ledger in ledgers:
            ledger.await_calls()
    for ledger in ledgers:
        assert ledger.errors == []
        ledger.check()
    assert {one >> 12 & 1023 for one in first.ids()} == {7}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_call_that_the_upgrade_held_up_in_the_old_code_goes_on_above(old, background, layout):
    session, owner, ledger = old.connect(), old.connect(user=OWNER), Ledger(layout)
    ledger.issue(session)
    old.set_clock(-3600)
    owner.run("BEGIN")
    owner.run(sql_edition.script())
    call = background.submit(ledger.issue, session)
    eventually(lambda: owner.value("SELECT pg_blocking_pids($1) <> '{}'", session.pid))
    owner.run("COMMIT")
    call.result()
    ledger.check()


def test_it_waits_for_an_open_transaction_and_lets_writers_pass_meanwhile(old, background):
    holder, ledger = old.connect(), Ledger()
    holder.run("BEGIN")
    ledger.issue(holder)
    upgrading = background.submit(upgrade, old)
    eventually(lambda: old.ask("SELECT count(*) FROM pg_locks WHERE NOT granted"))
    ledger.issue(old.connect(options="-c statement_timeout=20s"))
    ledger.issue(holder)
    holder.run("COMMIT")
    upgrading.result()
    ledger.issue(holder)
    ledger.check()


def test_an_upgrade_that_took_ids_and_rolled_back_leaves_the_shard(old):
    owner, ledger = old.connect(user=OWNER), Ledger()
    sql_edition.refuse_wal_functions(old)
    owner.run("BEGIN")
    owner.run(sql_edition.script())
    ledger.issue(owner)
    owner.run("ROLLBACK")
    assert owner.status("shard_id") == 7
    upgrade(old)
    assert ledger.issue(owner)[0] >> 12 & 1023 == 7
    ledger.check()


def test_inserts_go_on_where_default_privileges_withhold_new_functions(old):
    old.psql("CREATE ROLE app LOGIN")
    old.psql("ALTER DEFAULT PRIVILEGES REVOKE EXECUTE ON FUNCTIONS FROM PUBLIC", user=OWNER)
    upgrade(old)
    assert old.connect(user="app").row("SELECT snowflake_shard(snowflake_nextval()), uuid_v7()")[0] == 7


def test_its_dumps_still_open(old):
    ledger = Ledger()
    ledger.issue(old.connect())
    whole, data = old.dump("postgres"), old.dump("postgres", "--data-only")
    old.set_clock(-3600)
    old.psql("CREATE DATABASE whole; CREATE DATABASE data")

    sql_edition.hand_over(old, "whole")
    old.psql(whole, "whole", OWNER)
    upgrade(old, "whole")
    assert "is a copy, and its shard 7" in old.connect("whole").fails("55000", "SELECT gen_snowflake()").message_primary

    sql_edition.install(old, "data", shard=8)
    old.psql(data, "data", OWNER)
    assert ledger.issue(old.connect("data"))[0] >> 12 & 1023 == 8
    ledger.check()


def test_a_role_that_was_chosen_keeps_its_calls_and_one_with_a_blanket_grant_does_not(old):
    old.psql("CREATE ROLE chosen LOGIN; CREATE ROLE anon LOGIN")
    grants = (
        "GRANT EXECUTE ON FUNCTION snowflake_set_shard TO chosen; GRANT ALL ON ALL FUNCTIONS IN SCHEMA public TO anon"
    )
    old.psql(grants, user=OWNER)
    upgrade(old)
    old.connect(user="chosen").run("SELECT snowflake_set_shard(8)")
    for call in ["snowflake_set_shard(9)", "snowflake_set_shard(9, true)"]:
        old.connect(user="anon").fails("42501", f"SELECT {call}")
    assert old.connect().status("shard_id") == 8
