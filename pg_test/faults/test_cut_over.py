"""The runbook of docs/operations.md for a switch by logical replication."""

import pytest

from harness import manual
from harness.installation import Installation
from harness.ledger import Ledger
from harness.system import eventually

INSERT = "INSERT INTO orders SELECT FROM generate_series(1, 20) RETURNING id"


@pytest.mark.full
def test_from_15_to_18_with_the_same_shard_and_a_slow_clock(new_server, scratch):
    old = new_server(installed=Installation.of_version(15, scratch), config={"wal_level": "logical"})
    new = new_server(installed=Installation.of_version(18, scratch), clock=-60)
    for server in (old, new):
        server.psql("CREATE TABLE orders (id bigint PRIMARY KEY DEFAULT snowflake_nextval())")
    old.psql("CREATE PUBLICATION everything FOR TABLE orders")
    new.psql(f"CREATE SUBSCRIPTION everything CONNECTION $${old.conninfo()}$$ PUBLICATION everything")
    ledger, session = Ledger(), new.connect()
    with ledger.writers(old, 2, INSERT):
        ledger.await_calls()
    # An ID that was handed out and never stored, which only the fence knows of.
    old.ask("SELECT snowflake_advance(snowflake_min_id(now() + interval '1 min'))")
    ledger.issue(old.connect())
    eventually(lambda: session.value("SELECT count(*) FROM orders") == old.ask("SELECT count(*) FROM orders"))
    assert session.findings()["stored_keys"][0] == "critical"

    fence = old.psql(manual.named("docs/operations.md", "cut-over-old"))
    session.run("SELECT snowflake_catch_up()")
    assert "stored_keys" not in session.findings()
    assert session.next_id() > session.value("SELECT max(id) FROM orders")
    findings = new.psql(f"\\set last_id {fence}\n" + manual.named("docs/operations.md", "cut-over-new"))
    assert "critical" not in findings
    new.restart("immediate")
    with ledger.writers(new, 2, INSERT):
        ledger.await_calls()
    assert ledger.errors == []
    ledger.check()
