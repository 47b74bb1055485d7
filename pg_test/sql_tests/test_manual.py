import re

import pytest

from harness import manual
from harness.system import REPOSITORY

REFERENCE = (REPOSITORY / "docs/reference.md").read_text()


@pytest.mark.parametrize("page", [page for page in manual.pages() if manual.sql_of(page)])
def test_the_sql_runs(new_server, page):
    sql = manual.sql_of(page)
    sets_itself_up = "CREATE EXTENSION snowflake_id" in sql
    server = new_server(shard_id=None, start=False).start() if sets_itself_up else new_server(shard_id=300)
    printed = manual.run_sql(server, f"{sql}\nSELECT 'the end';")
    assert printed.strip().endswith("the end") and "critical" not in printed


def test_the_scrambling_recipe_keeps_the_key_from_ordinary_roles(shared_server, db, new_role):
    reporter = new_role()
    for kind in ("TABLES", "SCHEMAS", "FUNCTIONS"):
        db.run(f"ALTER DEFAULT PRIVILEGES GRANT ALL ON {kind} TO {reporter}")
    manual.run_sql(shared_server, manual.sql_of("docs/formats.md"), db.database)
    session = shared_server.connect(db.database, reporter)
    assert session.rows("TABLE secrets.url_key") == []
    for forbidden in ("SELECT public_id(42)", "SELECT private_id('00000000000')"):
        session.fails("42501", forbidden)
    db.run(manual.named("docs/formats.md", "limit-scrambling").replace("web", web := new_role()))
    session = shared_server.connect(db.database, web)
    assert session.value("SELECT bool_and(private_id(public_id(n)) = n) FROM generate_series(1, 2000) n")
    highest = db.value("SELECT snowflake_to_text($1, 'base62')", 2**63 - 1)
    assert session.value("SELECT public_id(private_id($1))", highest) == highest
    for bad in ["", "tea", "AzL8n0Y58m8", "z" * 11, "0" * 12, "0000000000é", "0" * 11 + "\n", "x" * 10**6, None]:
        assert session.value("SELECT private_id($1)", bad) is None


def test_the_reference_names_every_public_function_view_and_setting(db):
    names = db.column(r"""
        SELECT proname::text FROM pg_proc p
        WHERE pronamespace = 'public'::regnamespace AND proname !~ '^_' AND NOT EXISTS (
            SELECT FROM pg_depend, pg_identify_object(classid, objid, 0)
            WHERE refobjid = p.oid AND type NOT IN ('function', 'rule'))
        UNION SELECT attname::text FROM pg_attribute
        WHERE attrelid IN ('snowflake_status'::regclass, 'snowflake_backends'::regclass)
        UNION SELECT split_part(name, '.', 2) FROM pg_settings WHERE name LIKE 'snowflake\_id.%'""")
    assert len(names) > 60 and [name for name in names if not re.search(rf"\b{name}\b", REFERENCE)] == []


@pytest.mark.parametrize("page", [*manual.pages(), "CONTRIBUTING.md", "CHANGELOG.md"])
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", (REPOSITORY / page).read_text()):
        target = (REPOSITORY / page).parent / path if path else REPOSITORY / page
        assert target.is_file(), path
        if anchor:
            assert anchor in [it.lower().replace(" ", "-") for it in re.findall(r"^#+ (.*)", target.read_text(), re.M)]


def test_the_output_in_the_readme_is_what_psql_prints(shared_server, db):
    shown = manual.named("README.md", "decoded")
    ids = ", ".join(re.findall(r"^ (\d+) \|", shown, re.M))
    (query,) = re.findall(r"SELECT id, d\.\*.*", manual.sql_of("README.md"))
    db.run(f"CREATE TABLE orders AS SELECT unnest(ARRAY[{ids}]) AS id")
    printed = shared_server.psql(f"\\a \\t \\pset footer off\n{query}", db.database)
    assert [line.strip() for line in printed.splitlines()] == [line.strip() for line in shown.splitlines()]


def test_the_table_of_presets_is_what_the_view_shows(db):
    rows = re.findall(r"^\| `(\w+)` \|.*\| (\d+) ms \| (\d+) \| ([\d,]+) \| (\d+) \|$", REFERENCE, re.M)
    assert rows == db.rows("""SELECT name, tick_ms::text, epoch_ms::text, to_char(ids_per_second, 'FM99,999,999'),
        to_char(ends_at, 'YYYY') FROM snowflake_layouts""")


@pytest.mark.parametrize(
    ("options", "is_carried"),
    [("", True), ("-a", True), ("-n public", True), ("-s", False), ("-t other.t", False), ("-n other", False)],
)
def test_which_dumps_carry_the_fence(shared_server, db, options, is_carried):
    db.run("CREATE SCHEMA other; CREATE TABLE other.t AS SELECT snowflake_nextval()")
    assert ("setval('public.snowflake_fence'" in shared_server.dump(db.database, *options.split())) == is_carried
