"""The SQL edition beside nextval() and bigserial."""

from collections.abc import Iterator
from functools import partial

from harness import sql_edition
from harness.server import Server

from . import calls, inserts
from .measure import Row, compared, interleave


def rows(server: Server) -> Iterator[Row]:
    sql_edition.install(server)
    session = server.connect()
    session.run(calls.SETUP)
    timed = {"ours": "snowflake_nextval()", "nextval()": "nextval('plain')"}
    trials = {name: partial(calls.net_ns, session, call, 200_000) for name, call in timed.items()}
    yield compared("SQL edition: snowflake_nextval()", interleave("SQL edition", 11, trials), "{:.0f} ns")
    rates = inserts.single_rows(server, clients=8, rounds=9)
    yield compared(
        "SQL edition: single rows, 8 clients", {name: it.per_second for name, it in rates.items()}, "{:,.0f}/s"
    )
