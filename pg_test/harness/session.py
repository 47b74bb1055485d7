"""A database connection with short ways to ask."""

import re
from typing import Any

import psycopg

# Each changes how SQL is read or printed.
ODD_SETTINGS = """
    SELECT set_config('standard_conforming_strings', 'off', false)
    WHERE current_setting('server_version_num')::int < 190000;
    SET quote_all_identifiers = on; SET array_nulls = off;
    SET xmloption = document; SET transform_null_equals = on; SET bytea_output = escape; SET extra_float_digits = -15;
    SET DateStyle = 'SQL, DMY'; SET IntervalStyle = sql_standard; SET plpgsql.extra_errors = 'all'
"""
# Lets a session call the tools of either edition by their names.
WITH_TOOLS = "SET search_path = public, snowflake_id_tools"


class Session:
    def __init__(self, conninfo: str) -> None:
        # Parameters are $1 and $2, so that a % in SQL needs no escaping.
        self.connection = psycopg.connect(
            conninfo, autocommit=True, prepare_threshold=None, cursor_factory=psycopg.RawCursor
        )
        self.pid = self.connection.info.backend_pid
        self.notices: list[str] = []
        self.connection.add_notice_handler(lambda it: self.notices.append(f"{it.severity}: {it.message_primary}"))

    def run(self, sql: str, *parameters: object) -> None:
        self.connection.execute(sql, parameters or None)

    def rows(self, sql: str, *parameters: object) -> list[tuple[Any, ...]]:
        return self.connection.execute(sql, parameters or None).fetchall()

    def row(self, sql: str, *parameters: object) -> tuple[Any, ...]:
        (row,) = self.rows(sql, *parameters)
        return row

    def column(self, sql: str, *parameters: object) -> list[Any]:
        return [value for (value,) in self.rows(sql, *parameters)]

    def value(self, sql: str, *parameters: object) -> Any:
        (value,) = self.row(sql, *parameters)
        return value

    def copy_in(self, sql: str, data: str | bytes) -> None:
        with self.connection.cursor().copy(sql) as copy:
            copy.write(data)

    def copy_out(self, sql: str) -> bytes:
        with self.connection.cursor().copy(sql) as copy:
            return b"".join(copy)

    def plan(self, sql: str, options: str = "COSTS OFF") -> str:
        return "\n".join(self.column(f"EXPLAIN ({options}) {sql}"))

    def fails(self, sqlstate: str, sql: str, *parameters: object) -> psycopg.errors.Diagnostic:
        try:
            self.run(sql, *parameters)
        except psycopg.Error as error:
            assert error.sqlstate == sqlstate, f"{sql}: {error.sqlstate} {error}"
            return error.diag
        raise AssertionError(f"{sql}: no error")

    def next_id(self, layout: str = "twitter") -> int:
        return int(self.value("SELECT snowflake_nextval($1)", layout))

    def status(self, column: str) -> Any:
        return self.value(f"SELECT {column} FROM snowflake_status")

    def findings(self) -> dict[str, tuple[str, str, str]]:
        """The checks of snowflake_health() that are not ok."""
        rows = self.rows("SELECT * FROM snowflake_health() WHERE status <> 'ok'")
        return {name: (status, detail, hint) for name, status, detail, hint in rows}

    def follow(self, hint: str) -> None:
        """Runs the statements at the end of a hint."""
        for statement in re.split(r"\b[Rr]un\b[^:]*: ", hint)[-1].split(";"):
            if statement.strip():
                self.run(statement)

    def close(self) -> None:
        self.connection.close()
