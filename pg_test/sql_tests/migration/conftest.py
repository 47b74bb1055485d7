import re
from collections import Counter
from pathlib import Path

import pytest

RELATIONS = """
    SELECT c.oid::regclass::text FROM pg_class c WHERE relkind IN ('r', 'p', 'v', 'm') AND relispopulated
        AND c.oid >= 16384 AND NOT EXISTS (SELECT FROM pg_depend WHERE objid = c.oid AND deptype = 'e')
        AND relname NOT IN ('snowflake_status', 'snowflake_layouts', 'snowflake_backfill_ledger')"""

LEFT_BEHIND = """
    SELECT name FROM (
        SELECT relname FROM pg_class UNION SELECT nspname FROM pg_namespace UNION SELECT proname FROM pg_proc
        UNION SELECT tgname FROM pg_trigger UNION SELECT conname FROM pg_constraint
        UNION SELECT attname FROM pg_attribute
    ) AS names (name) WHERE name ~ '^~snowflake|^_snowflake_\\w+_[0-9a-f]{5,}|^_snowflake_source'
    UNION SELECT description FROM pg_description WHERE description LIKE 'snowflake_id has yet%'"""
DROPPED_SEQUENCE = r"-(CREATE SEQUENCE|ALTER (TABLE|SEQUENCE) \S+_seq O|AS \w+$|START WITH|INCREMENT BY|NO M|CACHE)"


class Migration:
    def __init__(self, server, db):
        self.server, self.db = server, db

    def schema_sql(self, name, reader):
        return Path(__file__).with_name(f"{name}.sql").read_text().replace("{reader}", reader)

    def load(self, name, reader):
        self.db.run(self.schema_sql(name, reader))

    def connect(self, user="postgres", options=""):
        return self.server.connect(self.db.database, user, options)

    def script(self, table):
        return "\n".join(row[1] for row in self.plan(table))

    def contents(self, session):
        return {name: session.column(f"SELECT t::text FROM {name} t ORDER BY 1") for name in session.column(RELATIONS)}

    def schema(self, database=None):
        lines = self.server.dump(database or self.db.database, "--schema-only").splitlines()
        # The SQL edition prints a layout with one more cast.
        lines = [re.sub(r"\(('\w+')::text\)(?=::\S*snowflake_layout)", r"\1", line) for line in lines]
        # Its stored shard is tied to the database.
        lines = [line for line in lines if "'stored shard " not in line]
        return [line.strip(" ,") for line in lines if line and not line.startswith(("--", "\\"))]

    def plan(self, table, column="id", layout=None):
        return self.db.rows("SELECT * FROM snowflake_migration_plan($1, $2, $3)", table, column, layout)

    def warnings(self, table, column="id"):
        return "\n".join(row[4] for row in self.plan(table, column) if row[4])

    def restore(self):
        """The name of a copy of the database, and a session in it."""
        copy = f"{self.db.database}_copy"
        self.db.run(f"CREATE DATABASE {copy}")
        self.server.psql(self.server.dump(self.db.database), copy)
        restored = self.server.connect(copy)
        if self.db.edition == "sql":
            restored.run("SELECT snowflake_set_shard(37)")
        return copy, restored

    def check(self, change, insert):
        """`insert` adds a row and returns its key. Returns the new key, and the schema's changed lines."""
        contents, schema = self.contents(self.db), self.schema()
        change()
        assert self.contents(self.db) == contents
        before, after = Counter(schema), Counter(self.schema())
        changed = [f"-{line}" for line in (before - after).elements()] + [
            f"+{line}" for line in (after - before).elements()
        ]
        changed = [line for line in changed if not re.match(DROPPED_SEQUENCE, line)]
        key = self.db.value(insert)
        copy, restored = self.restore()
        assert self.contents(restored).keys() == contents.keys() and restored.value(insert) > key
        self.db.run(f"DROP DATABASE {copy} WITH (FORCE)")
        return key, changed

    def adopt(self, table, column="id", layout=None, insert=None, session=None):
        def change():
            (session or self.db).run("SELECT snowflake_adopt($1, $2, $3)", table, column, layout)
            assert self.plan(table, column, layout) == []
            self.db.run("SELECT snowflake_adopt($1, $2, $3)", table, column, layout)

        highest = self.db.value(f"SELECT coalesce(max({column}), 0) FROM {table}")
        key, changed = self.check(change, insert or f"INSERT INTO {table} DEFAULT VALUES RETURNING {column}")
        assert key > highest and self.db.value("SELECT snowflake_shard($1, $2)", key, layout or "twitter") == 37
        return changed

    def refused(self, sqlstate, table, column="id"):
        schema = self.schema()
        error = self.db.fails(sqlstate, "SELECT snowflake_adopt($1, $2)", table, column)
        assert self.schema() == schema and error.message_hint
        return error


@pytest.fixture
def migration(shared_server, db):
    return Migration(shared_server, db)


@pytest.fixture
def own_migration(new_server, edition):
    """Like `migration`, on a server of the test's own with this configuration."""

    def make(**config):
        server = new_server(shard_id=37, config=config)
        session = server.connect()
        session.database, session.edition = "postgres", edition
        return Migration(server, session)

    return make


@pytest.fixture
def owner(migration, db, new_role):
    """A session of a role that is no superuser, and may only create things in the schema public."""
    role = new_role()
    db.run(f"GRANT CREATE ON SCHEMA public TO {role}")
    session = migration.connect(role)
    session.role = role
    return session


class Online:
    """Runs the online plan of a table's id in a session."""

    def __init__(self, session, arguments="", table="orders"):
        self.session, self.call = session, f"snowflake_online_plan('{table}', 'id'{arguments})"

    def steps(self):
        return self.session.rows(f"SELECT phase, sql FROM {self.call}")

    def step(self, phase):
        return next(sql for its_phase, sql in self.steps() if its_phase == phase)

    def run(self, until=None):
        for phase, sql in self.steps():
            if phase == until:
                return
            self.session.run(sql)
        assert self.steps() == [] and self.progress() == {} and self.session.rows(LEFT_BEHIND) == []

    def progress(self):
        return {
            tbl: rest
            for tbl, *rest in self.session.rows(
                "SELECT tbl::text, phase, percent_done FROM snowflake_online_progress()"
            )
        }


@pytest.fixture
def creator(db, owner):
    """Like `owner`, but it may create schemas and publications too."""
    db.run(f"GRANT CREATE ON DATABASE {db.database} TO {owner.role}")
    return owner


@pytest.fixture
def online():
    return Online
