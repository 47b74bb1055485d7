"""A partition is dropped only when it is known in which layout its bounds were made."""

import pytest

pytestmark = pytest.mark.both_editions

DROP = "SELECT snowflake_drop_partitions('e', now() - interval '90 days', layout => $1)"
COUNT = "SELECT count(*) FROM snowflake_partitions('e')"
# Nothing can tell its layout.
WRAPPER = """CREATE FUNCTION next_id() RETURNS bigint LANGUAGE plpgsql
    AS $$ DECLARE id bigint; BEGIN EXECUTE 'SELECT gen_snowflake(''discord'')' INTO id; RETURN id; END $$"""
DEFAULTS = {"none": "", "wrapped": "DEFAULT next_id()", "plain": "DEFAULT gen_snowflake('discord')"}


def create(db, default):
    db.run(f"{WRAPPER}; CREATE TABLE e (id bigint PRIMARY KEY {DEFAULTS[default]}) PARTITION BY RANGE (id)")


def add_partitions(db):
    """Two old ones, and two that hold today's row."""
    db.run("""
        SELECT snowflake_create_partitions('e', at, at + 2, '1 day', 'discord')
        FROM unnest(ARRAY['2024-01-01', current_date]) AS at;
        INSERT INTO e VALUES (gen_snowflake('discord'))""")


def add_by_hand(db):
    for name, day in {"old": "date '2024-01-01'", "recent": "current_date"}.items():
        low, high = db.row(f"SELECT snowflake_min_id({day}, 'discord'), snowflake_min_id({day} + 2, 'discord')")
        db.run(f"CREATE TABLE {name} PARTITION OF e FOR VALUES FROM ({low}) TO ({high})")


@pytest.mark.parametrize(
    ("default", "later"),
    [
        ("none", ""),
        ("wrapped", ""),
        ("plain", "SELECT snowflake_revert('e', 'id')"),
        ("plain", "ALTER TABLE e ALTER id SET DEFAULT gen_snowflake()"),
        ("plain", "ALTER TABLE e_p20240101 RENAME TO first; ALTER TABLE e ALTER id DROP DEFAULT"),
    ],
)
@pytest.mark.parametrize("stated", [None, "twitter"])
def test_a_partition_keeps_its_own_layout(db, default, later, stated):
    create(db, default)
    add_partitions(db)
    db.run(f"{later}; SELECT")
    assert len(db.column(DROP, stated)) == 2
    assert db.value("SELECT count(*) FROM e") == 1 and db.value(COUNT) == 2


def test_a_dump_carries_the_layout(shared_server, db):
    create(db, "none")
    add_partitions(db)
    db.run("ALTER TABLE e_p20240101 RENAME TO first")
    db.run(f"CREATE DATABASE {db.database}_copy")
    shared_server.psql(shared_server.dump(db.database), f"{db.database}_copy")
    assert shared_server.connect(f"{db.database}_copy").column(DROP, None) == ["public.first", "public.e_p20240102"]


@pytest.mark.parametrize("default", DEFAULTS)
def test_one_made_by_hand_stays_until_its_layout_is_passed(db, default):
    create(db, default)
    add_by_hand(db)
    assert db.column(DROP, None) == []
    assert any("kept public.old" in it and "pass it as the argument layout" in it for it in db.notices)
    assert db.column(DROP, "discord") == ["public.old"]


def test_a_layout_that_the_default_contradicts_drops_nothing_recent(db):
    create(db, "plain")
    add_by_hand(db)
    assert "public.recent" not in db.column(DROP, "twitter")


def test_a_note_lapses_when_its_table_is_attached_with_other_bounds(db):
    create(db, "none")
    low, high = db.row(
        "SELECT snowflake_min_id(current_date, 'discord'), snowflake_min_id(current_date + 2, 'discord')"
    )
    db.run(f"""SELECT snowflake_create_partitions('e', '2020-01-01', '2020-01-02', '1 day', 'twitter');
        ALTER TABLE e DETACH PARTITION e_p20200101;
        ALTER TABLE e ATTACH PARTITION e_p20200101 FOR VALUES FROM ({low}) TO ({high})""")
    assert db.column(DROP, None) == []


@pytest.mark.parametrize("stated", [None, "twitter"])
def test_the_round_ranges_of_a_serial_are_no_times(db, stated):
    db.run(f"""CREATE TABLE e (id bigserial PRIMARY KEY) PARTITION BY RANGE (id);
        CREATE TABLE counted PARTITION OF e FOR VALUES FROM ({2**30}) TO ({2**31});
        SELECT snowflake_adopt('e', 'id')""")
    assert db.column(DROP, stated) == []
    assert db.row("SELECT from_time, to_time FROM snowflake_partitions('e')") == (None, None)


def test_the_partition_that_a_sequence_still_fills_stays(db):
    create(db, "plain")
    db.run("""SELECT snowflake_create_partitions('e', '2024-01-01', '2024-01-03', '1 day');
        INSERT INTO e VALUES (snowflake_min_id('2024-01-02 12:00', 'discord'));
        SELECT snowflake_revert('e', 'id'); INSERT INTO e DEFAULT VALUES""")
    assert db.column(DROP, None) == ["public.e_p20240101"] and "a sequence may have" in db.notices[-1]


def test_creating_asks_for_a_layout_that_nothing_tells(db):
    create(db, "wrapped")
    january = "SELECT snowflake_create_partitions('e', '2025-01-01', '2025-01-02', '1 day')"
    assert "Pass the layout" in db.fails("22023", january).message_hint
    add_partitions(db)
    db.run(f"{january}; INSERT INTO e VALUES (snowflake_min_id('2025-01-01', 'discord'))")


@pytest.mark.parametrize(
    ("later", "stated"),
    [
        ("SELECT snowflake_revert('e', 'id'); SELECT setval(pg_get_serial_sequence('e', 'id'), 1)", None),
        ("ALTER TABLE e ALTER id SET DEFAULT next_id()", "discord"),
    ],
)
def test_an_old_partition_that_got_keys_of_another_layout_stays(db, later, stated):
    create(db, "none")
    db.run("""SELECT snowflake_create_partitions('e', current_date - 2500, current_date, '100 days', 'twitter');
        SELECT snowflake_adopt('e', 'id', 'discord'); INSERT INTO e DEFAULT VALUES""")
    db.run(later)
    assert len(db.column(DROP, stated)) >= 8 and db.value("SELECT count(*) FROM e") == 1


def test_so_does_one_that_a_retired_sequence_has_filled(db):
    create(db, "plain")
    db.run("""SELECT snowflake_create_partitions('e', '2024-01-01', '2024-01-03', '1 day');
        INSERT INTO e VALUES (snowflake_min_id('2024-01-02 12:00', 'discord'));
        SELECT snowflake_revert('e', 'id'); INSERT INTO e DEFAULT VALUES; SELECT snowflake_adopt('e', 'id', 'discord');
        SELECT setval(pg_get_serial_sequence('e', 'id'), gen_snowflake('discord'))""")
    assert db.column(DROP, None) == ["public.e_p20240101"] and "as late as" in db.notices[-1]
    assert db.column("SELECT snowflake_drop_partitions('e', now())") == ["public.e_p20240102"]


def test_the_default_of_a_table_above_counts_too(db):
    create(db, "none")
    db.run("""CREATE TABLE top (id bigint NOT NULL DEFAULT gen_snowflake('discord')) PARTITION BY HASH (id);
        ALTER TABLE top ATTACH PARTITION e FOR VALUES WITH (MODULUS 1, REMAINDER 0);
        SELECT snowflake_create_partitions('e', current_date - 2500, current_date, '100 days', 'twitter');
        INSERT INTO top DEFAULT VALUES""")
    assert db.column(DROP, None) and db.value("SELECT count(*) FROM e") == 1
