import re

import pytest

from harness import manual
from harness.system import REPOSITORY


@pytest.mark.parametrize("page", [page for page in manual.pages() if manual.sql_of(page)])
def test_the_sql_runs(new_server, page):
    sql = manual.sql_of(page)
    sets_itself_up = "CREATE EXTENSION snowflake_id" in sql
    server = new_server(shard_id=None, start=False).start() if sets_itself_up else new_server(shard_id=300)
    assert manual.run_sql(server, sql)


def test_the_scrambling_recipe_keeps_the_key_from_ordinary_roles(shared_server, db, new_role):
    manual.run_sql(shared_server, manual.sql_of("docs/formats.md"), db.database)
    session = shared_server.connect(db.database, new_role())
    assert session.value("SELECT private_id(public_id(42))") == 42
    session.fails("42501", "TABLE secrets.url_key")


def test_the_reference_names_every_public_function_view_and_setting(db):
    reference = (REPOSITORY / "docs/reference.md").read_text()
    names = db.column(r"""
        SELECT proname::text FROM pg_proc p
        WHERE pronamespace = 'public'::regnamespace AND proname !~ '^_' AND NOT EXISTS (
            SELECT FROM pg_depend, pg_identify_object(classid, objid, 0)
            WHERE refobjid = p.oid AND type NOT IN ('function', 'rule'))
        UNION SELECT attname::text FROM pg_attribute
        WHERE attrelid IN ('snowflake_status'::regclass, 'snowflake_backends'::regclass)
        UNION SELECT split_part(name, '.', 2) FROM pg_settings WHERE name LIKE 'snowflake\_id.%'""")
    assert len(names) > 60 and [name for name in names if not re.search(rf"\b{name}\b", reference)] == []


@pytest.mark.parametrize("page", [*manual.pages(), "CONTRIBUTING.md"])
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", (REPOSITORY / page).read_text()):
        target = (REPOSITORY / page).parent / path if path else REPOSITORY / page
        assert target.is_file(), path
        if anchor:
            assert anchor in [it.lower().replace(" ", "-") for it in re.findall(r"^#+ (.*)", target.read_text(), re.M)]
