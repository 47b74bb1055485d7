"""The library refuses a role without rights on a table before it takes, or waits for, any lock on it."""

import pytest

from harness.system import eventually

KEYS = "SELECT highest, passed_over FROM _snowflake_recent_keys($1::oid, $2::smallint, 'twitter', '2020-01-01', $3)"
OTHER_READERS = {
    "highest_keys": "SELECT passed_over FROM _snowflake_highest_keys($1, 1::smallint, 'twitter', now(), true)",
    "keys_from_elsewhere": "SELECT passed_over FROM _snowflake_keys_from_elsewhere($1, '1', 'js53', now(), true)",
}
REFUSED = [(None, "no right to read it")]


@pytest.fixture
def table(db):
    db.run("""CREATE SCHEMA app; CREATE TABLE app.t (id bigint PRIMARY KEY DEFAULT snowflake_nextval(), note text);
        INSERT INTO app.t DEFAULT VALUES; GRANT EXECUTE ON FUNCTION _snowflake_recent_keys TO PUBLIC""")
    return db.value("SELECT 'app.t'::regclass::oid")


@pytest.fixture
def role(new_role):
    return new_role()


@pytest.fixture
def visitor(shared_server, db, role):
    return shared_server.connect(db.database, role)


def test_no_other_function_of_the_library_takes_a_table(db):
    """A new one needs tests such as those below. The forwarders only pass their arguments on to SQL."""
    symbols = db.column("""
        SELECT DISTINCT prosrc FROM pg_proc, unnest(proargtypes::regtype[]) AS type
        WHERE probin LIKE '%snowflake_id' AND type::text ~ '^(oid|reg)' AND prosrc <> 'snowflake_latest_wrapper'""")
    assert sorted(symbols) == [
        f"snowflake_{name}_wrapper" for name in sorted([*OTHER_READERS, "recent_keys", "holds_keys", "require_old"])
    ]


@pytest.mark.parametrize("reader", OTHER_READERS)
def test_the_other_readers_refuse_alike(db, table, visitor, reader):
    db.run("BEGIN; LOCK app.t")
    visitor.run("SET lock_timeout = 1")
    assert visitor.column(OTHER_READERS[reader], str(table)) == ["no right to read it"]


def test_those_that_look_for_any_key_refuse_alike(db, table, visitor):
    db.run("BEGIN; LOCK app.t")
    visitor.run("SET lock_timeout = 1")
    assert visitor.value(f"SELECT _snowflake_holds_keys({table}, '1', 0, 9e18::bigint)") is None
    visitor.fails("22023", f"SELECT _snowflake_require_old(1, 1::bigint << 59, 'twitter', {table}, '1')")


@pytest.mark.parametrize("waits", [True, False])
@pytest.mark.parametrize(
    ("rights", "reason"),
    [
        ("GRANT USAGE ON SCHEMA app TO {0}", "no right to read it"),
        ("GRANT SELECT ON app.t TO {0}", "no right to read it"),
        ("GRANT USAGE ON SCHEMA app TO {0}; GRANT INSERT, SELECT (note) ON app.t TO {0}", "no right to read it"),
        (
            """GRANT USAGE ON SCHEMA app TO {0}; GRANT SELECT ON app.t TO {0};
            ALTER TABLE app.t ENABLE ROW LEVEL SECURITY""",
            "row security",
        ),
    ],
    ids=["schema alone", "table alone", "another column", "row security"],
)
def test_a_locked_table_is_refused_for_the_right_and_not_for_the_lock(db, table, role, visitor, rights, reason, waits):
    db.run(rights.format(role))
    db.run("BEGIN; LOCK app.t")
    visitor.run("SET lock_timeout = 1")
    assert visitor.rows(KEYS, table, 1, waits) == [(None, reason)]


def test_a_missing_column_or_an_index_or_an_uncommitted_table_is_no_way_to_a_lock(db, table, visitor):
    index = db.value("SELECT 'app.t_pkey'::regclass::oid")
    db.run("BEGIN; TRUNCATE app.t; CREATE TABLE unborn (id bigint)")
    visitor.run("SET lock_timeout = 1")
    for relation, column in [(table, 99), (table, 0), (table, -1), (index, 1)]:
        assert visitor.rows(KEYS, relation, column, True) == REFUSED
    for relation in [0, db.value("SELECT 'unborn'::regclass::oid")]:
        assert visitor.rows(KEYS, relation, 1, True) == []


def test_a_reader_waits_and_is_refused_if_its_right_went_meanwhile(db, table, role, visitor, background):
    db.run(f"GRANT USAGE ON SCHEMA app TO {role}; GRANT SELECT (id) ON app.t TO {role}")
    assert visitor.rows(KEYS, table, 1, True) == [(db.value("SELECT id FROM app.t"), None)]
    db.run(f"BEGIN; LOCK app.t; REVOKE ALL ON app.t FROM {role}")
    waiting = background.submit(visitor.rows, KEYS, table, 1, True)
    eventually(lambda: db.value("SELECT pg_blocking_pids($1) <> '{}'", visitor.pid))
    db.run("COMMIT")
    assert waiting.result() == REFUSED
