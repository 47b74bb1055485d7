import pytest

from harness.system import eventually

pytestmark = pytest.mark.both_editions


def test_a_sound_server_has_no_findings(new_server, edition):
    session = new_server().connect()
    session.run("CREATE TABLE t (id bigint DEFAULT snowflake_nextval()); INSERT INTO t DEFAULT VALUES")
    checks = [
        "shard",
        "clock",
        "lead",
        "fence",
        "lease",
        "shard_scope",
        "layout_lifetime",
        "layout_shard",
        "column_width",
        "stored_keys",
        "grants",
        "partitions",
        "key_overflow",
        "old_sequence",
        "shared_shard",
    ]
    assert sorted(session.rows("SELECT check_name, status FROM snowflake_health()")) == sorted(
        (it, "ok") for it in checks if edition == "native" or it not in ("lead", "lease", "shared_shard")
    )


@pytest.mark.native_only
def test_status(new_server):
    session = new_server(shard_id=9).connect()
    assert session.row("TABLE snowflake_status") == (9, "setting", 0, 0, 0, 0, 0, 0, None, None, None)
    last = session.column("SELECT snowflake_nextvals(1000, 'sonyflake')")[-1]
    assert session.status("ids_issued") == 1000 and session.status("sequence_overflows") in (1, 2, 3, 4)
    assert session.status("fence_time") > session.value("SELECT snowflake_time($1, 'sonyflake')", last)
    assert session.row("TABLE snowflake_backends") == (session.pid, 1000, 0, last)


@pytest.mark.native_only
def test_rows_of_other_backends_need_pg_read_all_stats(shared_server, db, new_role):
    role, last = new_role(), db.next_id()
    session = shared_server.connect(db.database, role)
    session.next_id()
    assert session.column("SELECT pid FROM snowflake_backends") == [session.pid]
    db.run(f"GRANT pg_read_all_stats TO {role}")
    assert session.value("SELECT last_id FROM snowflake_backends WHERE pid = $1", db.pid) == last


def test_an_unset_shard_and_its_cure(new_server):
    session = new_server(shard_id=None).connect()
    status, _, hint = session.findings()["shard"]
    assert (status, session.status("shard_source"), session.status("shard_id")) == ("critical", "unset", None)
    session.follow(hint)
    eventually(lambda: not session.findings())


@pytest.mark.parametrize("scope", ["DATABASE postgres", 'ROLE "A b"', 'ROLE "A b" IN DATABASE postgres', "ROLE ALL"])
def test_a_shard_set_for_a_database_or_role_and_its_cure(new_server, scope):
    session = new_server().connect()
    session.run(f'CREATE ROLE "A b"; ALTER {scope} SET snowflake_id.shard_id = 5')
    status, _, hint = session.findings()["shard_scope"]
    assert status == "warning"
    session.follow(hint)
    assert session.findings() == {}


@pytest.mark.parametrize("call", ["snowflake_nextval(layout => {})", "snowflake_nextval_for(37, {}) + 0"])
@pytest.mark.native_only("nextval_for")
def test_a_layout_near_its_end_and_its_cure(db, call):
    next_year = db.value("SELECT extract(epoch FROM now() + interval '1 year')::bigint")
    layout = f"snowflake_layout({next_year - 2**30} * 1000::bigint, time_bits => 30, tick_ms => 1000)"
    db.run(f'CREATE TABLE "T t" (id bigint DEFAULT {call.format(layout)}); INSERT INTO "T t" DEFAULT VALUES')
    status, detail, hint = db.findings()["layout_lifetime"]
    assert status == "warning" and '"T t".id' in detail
    db.run(hint.split(": ")[1])
    assert "layout_lifetime" not in db.findings()


@pytest.mark.parametrize("column", ["integer", "smallint", "narrow", "real", "double precision", "numeric(18)"])
def test_a_narrow_column_and_its_cure(db, column):
    db.run(f"CREATE DOMAIN narrow AS int; CREATE TABLE t (id {column} DEFAULT snowflake_nextval('discord'))")
    status, _, hint = db.findings()["column_width"]
    assert status == "critical"
    db.follow(hint)
    assert "column_width" not in db.findings()
    assert db.value("INSERT INTO t DEFAULT VALUES RETURNING snowflake_shard(id, 'discord')") == 37


def test_a_shard_that_does_not_fit_a_default(db):
    if db.edition == "native":
        db.run("CREATE TABLE fits (id bigint DEFAULT snowflake_nextval_for(3, 'js53'))")
    assert "layout_shard" not in db.findings()
    db.run("CREATE TABLE t (id bigint DEFAULT snowflake_nextval('js53'))")
    assert "0 to 31" in db.findings()["layout_shard"][2]


def test_health_runs_no_code_of_users_and_survives_bad_defaults(db):
    db.run("""
        CREATE FUNCTION mine() RETURNS snowflake_layout IMMUTABLE LANGUAGE plpgsql AS $$ BEGIN RAISE 'ran'; END $$;
        CREATE TABLE t (a bigint DEFAULT snowflake_nextval(mine()),
            b bigint DEFAULT snowflake_nextval(snowflake_layout(-1)),
            c bigint DEFAULT snowflake_nextval(snowflake_layout(0, time_bits => 30)))""")
    assert db.findings()["layout_lifetime"][0] == "critical"


@pytest.mark.native_only
def test_a_lead_near_its_limit(new_server):
    server = new_server(clock="2030-01-01 00:00:00")
    session = server.connect()
    # The first tick holds from 129 to 256.
    session.run("SELECT snowflake_nextvals(256 * 45 + 1, 'sonyflake')")
    assert (session.status("lead_ms"), session.findings()["lead"][0]) == (450, "warning")
    server.set_clock("2030-01-01 00:00:01")
    assert session.findings() == {}


@pytest.mark.parametrize("cast", ["::text::snowflake_layout", "::varchar::text::snowflake_layout"])
def test_a_layout_written_as_text_is_seen(db, cast):
    db.run(f"CREATE TABLE t (id bigint DEFAULT snowflake_nextval('js53'{cast}))")
    assert "public.t.id" in db.findings()["layout_shard"][1]


def test_the_default_of_a_domain_is_seen(db):
    db.run("CREATE DOMAIN key AS bigint DEFAULT snowflake_nextval('js53'); CREATE TABLE t (id key)")
    assert "public.t.id" in db.findings()["layout_shard"][1]


def test_partitions_make_one_finding(db):
    db.run("""CREATE TABLE t (id bigint DEFAULT snowflake_nextval('js53')) PARTITION BY LIST (id);
        CREATE TABLE a PARTITION OF t FOR VALUES IN (1); CREATE TABLE b PARTITION OF t DEFAULT""")
    assert db.value("SELECT count(*) FROM snowflake_health() WHERE check_name = 'layout_shard'") == 1


def test_temporary_tables_count_only_in_their_own_session(shared_server, db, new_role):
    other = shared_server.connect(db.database, new_role())
    other.run("""
        CREATE TEMP TABLE t (id bigint PRIMARY KEY DEFAULT snowflake_nextval(), narrow int DEFAULT snowflake_nextval(),
            ended bigint DEFAULT snowflake_nextval(snowflake_layout(0, time_bits => 30)));
        INSERT INTO t VALUES (snowflake_make(now() + interval '1 day', 37, 0), 0, 0)""")
    alarms = {"column_width", "layout_lifetime", "stored_keys"}
    assert alarms <= other.findings().keys() and not alarms & db.findings().keys()


def test_a_default_that_cannot_be_evaluated_fails_no_check(db):
    db.run("CREATE TABLE t (id bigint DEFAULT snowflake_nextval(repeat('xx', 1000000000)::snowflake_layout))")
    assert "public.t.id (its layout" in db.value(
        "SELECT detail FROM snowflake_health() WHERE check_name = 'stored_keys'"
    )


@pytest.mark.native_only("EXECUTE")
@pytest.mark.parametrize("grant", ["ALL ON ALL SEQUENCES", "USAGE ON ALL SEQUENCES", "EXECUTE ON ALL FUNCTIONS"])
@pytest.mark.parametrize("to_all", [False, True])
def test_a_blanket_grant_is_found_and_the_hint_takes_it_back(shared_server, db, new_role, grant, to_all):
    role, owner = new_role(), new_role()
    db.run(f"ALTER DATABASE {db.database} OWNER TO {owner}; GRANT {grant} IN SCHEMA public TO {owner}")
    assert "grants" not in db.findings()
    db.run(f"GRANT {grant} IN SCHEMA public TO {'PUBLIC' if to_all else role}")
    status, detail, hint = db.findings()["grants"]
    assert status == "warning" and detail.startswith("every role" if to_all else role)
    db.follow(hint)
    assert "grants" not in db.findings()
    session = shared_server.connect(db.database, role)
    for call in ["nextval('snowflake_fence')", "setval('snowflake_fence', 1)", "snowflake_reset_clock()"]:
        session.fails("42501", f"SELECT {call}")
    assert session.next_id()


def test_a_member_of_pg_write_all_data_is_found(new_server):
    session = new_server().connect()
    session.run("CREATE ROLE loader IN ROLE pg_write_all_data")
    session.follow(session.findings()["grants"][2])
    assert "grants" not in session.findings()


@pytest.mark.parametrize(("node", "differs"), [("37", False), ("0", False), ("5", True)])
def test_a_pgedge_node_that_is_not_our_shard_is_warned_of_and_stops_an_adoption(db, node, differs):
    db.run(f"SET snowflake.node = {node}; CREATE TABLE t (id bigserial PRIMARY KEY)")
    assert ("shard_scope" in db.findings()) == differs
    if differs:
        assert "snowflake.node is 5" in db.fails("55000", "SELECT snowflake_adopt('t', 'id')").message_primary
    else:
        db.run("SELECT snowflake_adopt('t', 'id')")


def test_gen_snowflake_counts_as_a_snowflake_default(db):
    db.run("CREATE TABLE t (id int PRIMARY KEY DEFAULT gen_snowflake('discord'))")
    assert db.row("SELECT source, layout::text FROM snowflake_keys()") == ("snowflake", "discord")
    db.follow(db.findings()["column_width"][2])
    assert db.value("SELECT pg_get_expr(adbin, 0) ~ '^gen_snowflake.*discord' FROM pg_attrdef WHERE adnum = 1")
    assert db.value("INSERT INTO t DEFAULT VALUES RETURNING snowflake_shard(id, 'discord')") == 37
    db.run("SELECT snowflake_revert('t', 'id')")
    assert db.value("SELECT source FROM snowflake_keys()") == "sequence"
