import json

import pytest

from harness.system import run

FIXTURES = """
    require "active_record/fixtures"
    File.write("orders.yml", "one:\\n  item: fixture\\n")
    ActiveRecord::FixtureSet.create_fixtures(".", "orders")"""
DUMP = 'File.open("schema.rb", "w") { |file| ActiveRecord::SchemaDumper.dump(ActiveRecord::Base.connection, file) }'


@pytest.fixture
def ruby(tmp_path, installation):
    environment = {"PATH": f"{installation.bin}:/usr/bin:/bin"}
    return lambda script: run(["/usr/bin/ruby", "-rjson"], input=script, cwd=tmp_path, env=environment)


@pytest.fixture
def rails(ruby, place):
    config = json.dumps({"adapter": "postgresql", "username": "postgres", **place})
    return lambda script: ruby(f"""
        require "active_record"
        ActiveRecord::Base.establish_connection(JSON.parse('{config}'))
        ActiveRecord::Migration.verbose = false
        class Order < ActiveRecord::Base; end
        {script}""")


def check_rails(rails, db):
    """Dumps the schema, loads it into an empty one, and uses that."""
    rails(DUMP)
    db.run("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    made = int(rails(f'load "schema.rb"; load "schema.rb"\n{FIXTURES}\nputs Order.create!(item: "new").id'))
    assert db.row("SELECT item, id >> 12 & 1023 FROM orders WHERE id = $1", made) == ("new", 37)
    assert db.column("SELECT item FROM orders ORDER BY id") == ["fixture", "new"]


@pytest.mark.parametrize("layout", ["", "'discord'"])
def test_rails_creates_dumps_loads_and_takes_fixtures(rails, db, recipe, layout):
    db.run("DROP EXTENSION snowflake_id")
    rails(recipe("rails").replace("gen_snowflake()", f"gen_snowflake({layout})") + "CreateOrders.migrate(:up)")
    check_rails(rails, db)


def test_rails_adopts_a_table(rails, db, recipe):
    db.run("CREATE TABLE orders (id serial PRIMARY KEY, item text)")
    rails(f"ActiveRecord::Schema.define do\n{recipe('rails-adopt')}end\n{FIXTURES}")
    check_rails(rails, db)


def test_rails_takes_nextval_for_a_sequence(rails, db):
    db.run("CREATE TABLE orders (id bigint PRIMARY KEY DEFAULT snowflake_nextval('twitter'), item text)")
    with pytest.raises(RuntimeError, match='relation "public.twitter" does not exist'):
        rails(FIXTURES)


def test_rails_dumps_a_ulid_only_as_sql(rails, db, tmp_path, recipe):
    db.run("CREATE TABLE orders (id bigint PRIMARY KEY, code ulid DEFAULT gen_ulid())")
    rails(DUMP)
    assert "Unknown type 'ulid'" in (tmp_path / "schema.rb").read_text()
    tasks = f"""
        config = Struct.new(:active_record).new(ActiveRecord::Base)
        {recipe("rails-ulid")}
        ENV["SCHEMA"], tasks = "structure.sql", ActiveRecord::Tasks::DatabaseTasks
        tasks.db_dir, database = ".", ActiveRecord::Base.connection_db_config"""
    rails(f"{tasks}\ntasks.dump_schema(database)")
    db.run("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    code = rails(f"{tasks}\ntasks.load_schema(database)\nputs Order.create!(id: 1).reload.code")
    assert code.split()[-1] == db.value("SELECT code::text FROM orders")


def test_rails_can_be_told_to_pass_over_the_ledger(rails, db, tmp_path):
    db.run("SELECT snowflake_backfill(now(), 900)")
    for setting, is_dumped in (("[]", True), ("['snowflake_backfill_ledger']", False)):
        rails(f"ActiveRecord::SchemaDumper.ignore_tables = {setting}; {DUMP}")
        assert ("snowflake_backfill_ledger" in (tmp_path / "schema.rb").read_text()) == is_dumped


def test_sequel_finds_no_sequence_in_an_adopted_table(ruby, db, place):
    db.run("CREATE TABLE orders (id serial PRIMARY KEY, item text); SELECT snowflake_adopt('orders', 'id')")
    printed = ruby(f"""
        require "sequel"
        database = Sequel.postgres(JSON.parse('{json.dumps(place)}', symbolize_names: true))
        puts JSON.dump([database[:orders].insert(item: "a"), database.primary_key_sequence(:orders)])""")
    assert json.loads(printed) == [db.value("SELECT id FROM orders"), None]
