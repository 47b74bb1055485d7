"""Imitations of managed hosts, after their manuals and their public source. No real host was tried."""

import re

import psycopg
import pytest

from harness import sql_edition
from harness.ledger import Ledger
from harness.sql_edition import OWNER

FROZEN = "2030-01-01 00:00:00"
ADMIN_CALLS = [
    "snowflake_set_shard(6)",
    "snowflake_set_shard(6, true)",
    "snowflake_advance(1)",
    "snowflake_reset_clock()",
    "snowflake_accept_clock()",
]
SUPABASE_ROLES = "CREATE ROLE anon; CREATE ROLE authenticator LOGIN NOINHERIT IN ROLE anon"
SUPABASE_DEFAULTS = ";".join(
    f"ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT ALL ON {it} TO anon"
    for it in ["TABLES", "SEQUENCES", "FUNCTIONS"]
)


@pytest.mark.parametrize("missing", [False, True])
@pytest.mark.parametrize("before", ["SELECT", "SELECT pg_current_xact_id()", "INSERT INTO scratch VALUES (1)"])
def test_without_the_wal_functions_a_commit_flushes_the_fence(new_server, missing, before):
    server, ledger = new_server(clock=FROZEN, start=False, config={"wal_writer_delay": "10s"}).start(), Ledger()
    sql_edition.refuse_wal_functions(server, missing=missing)
    sql_edition.install(server)
    first, second = server.connect(), server.connect()
    first.run("CREATE UNLOGGED TABLE scratch (n int)")
    first.run("CHECKPOINT; BEGIN")
    first.next_id()
    # The last two give the transaction an ID but no WAL, and such a commit flushes nothing.
    second.run(f"BEGIN; {before}")
    ledger.issue(second)
    second.run("COMMIT")
    server.kill_backend(first.pid)
    session = server.connect()
    ledger.issue(session, 500)
    ledger.check()
    assert session.findings() == {}


def test_without_the_wal_functions_a_long_transaction_writes_no_record_for_each_id(new_server):
    server = new_server(start=False).start()
    sql_edition.refuse_wal_functions(server)
    sql_edition.install(server)
    plan = server.ask("EXPLAIN (ANALYZE, WAL, FORMAT json) SELECT snowflake_nextvals(20000)")
    assert plan[0]["Plan"]["WAL Records"] < 200


@pytest.mark.parametrize("crash", ["backend", "server"])
@pytest.mark.parametrize("are_stale", [False, True])
def test_unlogged_sequences_that_survive_a_crash_count_for_nothing(new_server, crash, are_stale):
    server, ledger = new_server(clock=0), Ledger()
    session = server.connect()
    ledger.issue(session)
    # The open tick now stands, so what survives would still be of use.
    server.set_clock(-3600)
    stale = sql_edition.saved_sequences(session)
    ledger.issue(session)
    survivors = stale if are_stale else sql_edition.saved_sequences(session)
    if crash == "backend":
        server.kill_backend(session.pid)
    else:
        server.restart("immediate")
    session = server.connect()
    for name in session.column("SELECT relname FROM pg_class WHERE relkind = 'S' AND relpersistence = 'u'"):
        session.run(survivors[name])
    assert ledger.issue(session)[0] >> 22 > ledger.ids()[0] >> 22
    ledger.check()


@pytest.fixture(params=["install", "restore", "restore --no-acl"])
def supabase(request, new_server):
    """The owner's session and a visitor's, whose role the gateway has set, under Supabase's default privileges."""
    server = new_server(clock=FROZEN)
    server.psql(f"{SUPABASE_ROLES}; CREATE DATABASE project")
    owner = sql_edition.hand_over(server, "project")
    owner.run(SUPABASE_DEFAULTS)
    how, *options = request.param.split()
    server.psql(sql_edition.script() if how == "install" else server.dump("postgres", *options), "project", OWNER)
    owner.run("SELECT snowflake_set_shard(5)")
    visitor = server.connect("project", "authenticator")
    visitor.run("SET ROLE anon")
    return owner, visitor


def test_a_visitor_issues_but_makes_no_admin_call_until_the_owner_says_so(supabase):
    owner, visitor = supabase
    assert visitor.value("SELECT snowflake_shard(snowflake_nextval())") == 5
    owner.run("GRANT ALL ON ALL FUNCTIONS IN SCHEMA public TO anon")
    visitor.fails("42501", "SELECT snowflake_catch_up()")
    hints = [visitor.fails("42501", f"SELECT {call}").message_hint for call in ADMIN_CALLS]
    assert owner.status("shard_id") == 5
    for hint, call in zip(hints, ADMIN_CALLS, strict=True):
        owner.follow(hint)
        visitor.run(f"SELECT {call}")
    assert owner.status("shard_id") == 6 and "snowflake_set_shard" in owner.findings()["grants"][1]


def test_no_internal_function_moves_the_state_for_a_visitor(supabase):
    owner, visitor = supabase
    ledger, later = Ledger(), owner.value("SELECT _snowflake_now() + 60000")
    ledger.issue(visitor)
    samples = {
        "bigint": f"{later}::bigint",
        "integer": "1",
        "boolean": "true",
        "_snowflake_spec": "'(0,47,0,16,1,0,f)'",
    }
    routines = owner.rows("""
        SELECT proname, ARRAY(SELECT unnest(proargtypes)::regtype::text) FROM pg_proc
        WHERE proname LIKE '\\_snowflake%' AND prokind = 'f' AND provolatile = 'v' AND NOT prosecdef
            AND pronamespace = 'public'::regnamespace""")
    calls = [f"{name}({', '.join(map(samples.get, types))})" for name, types in routines if set(types) <= set(samples)]
    assert {"_snowflake_heed_fence()", f"_snowflake_raise_fence({later}::bigint)"} < set(calls)

    def state():
        # A draw, and the mark of a transaction, are what any call of snowflake_nextval() makes too.
        saved = sql_edition.saved_sequences(owner)
        return owner.status("shard_id"), [it for it in saved.values() if not re.search("lane_|home_shard", it)]

    before = state()
    for call in calls:
        visitor.run("BEGIN")
        try:
            visitor.run(f"SELECT {call}")
            assert (
                owner.rows(
                    "SELECT FROM pg_locks WHERE relation = 'snowflake_layouts'::regclass AND mode <> 'AccessShareLock'"
                )
                == []
            ), call
        except psycopg.Error as error:
            assert error.sqlstate in ("42501", "0A000", "22003", "2200H"), call
        visitor.run("COMMIT")
        assert state() == before, call
    ledger.issue(visitor)
    ledger.check()


def test_setting_the_shard_takes_back_what_a_restore_gave_away(supabase):
    owner, visitor = supabase
    assert owner.findings() == {}
    visitor.fails("42501", "SELECT setval('_snowflake_lane_1', 0)")
    visitor.fails("42501", "DO $$ BEGIN LOCK snowflake_layouts IN SHARE MODE; END $$")
    visitor.run("SELECT pg_advisory_lock(1259, 'snowflake_fence'::regclass::oid::integer)")
    owner.run("SET statement_timeout = '20s'")
    assert owner.next_id() > 0


def test_the_hint_of_health_takes_back_a_blanket_grant(supabase):
    owner, _ = supabase
    owner.run("GRANT ALL ON ALL SEQUENCES IN SCHEMA public TO anon; GRANT ALL ON ALL TABLES IN SCHEMA public TO anon")
    owner.follow(owner.findings()["grants"][2])
    assert owner.findings() == {}


def test_what_supabases_linter_looks_for(db):
    ours = "FROM pg_proc WHERE pronamespace = 'public'::regnamespace"
    views = "SELECT reloptions FROM pg_class WHERE relkind = 'v' AND relnamespace = 'public'::regnamespace"
    assert db.column(views) == [["security_invoker=on"]] * 3
    definers = f"SELECT proname {ours} AND prosecdef AND has_function_privilege('public', oid, 'EXECUTE') ORDER BY 1"
    names = ["has_yet_to_pass", "next", "next_twitter", "omitted_layout", "server_checks", "spec_of", "status"]
    assert db.column(definers) == [*(f"_snowflake_{it}" for it in names), "snowflake_make_shard", "uuid_v7"]
    # A parsed body looks up no name, so only these could be misled by a search path.
    unparsed = f"SELECT proname {ours} AND proconfig IS NULL AND prosqlbody IS NULL AND prokind = 'f' ORDER BY 1"
    names = ["flush_by_commit", "next", "next_twitter", "spec_of"]
    assert db.column(unparsed) == [*(f"_snowflake_{it}" for it in names), "uuid_v7"]


def test_no_search_path_keeps_the_generator_from_being_inlined(db):
    for call in [
        "twitter_id(n, n)",
        "may_open(n, n, n, n)",
        "draw(n, 1)",
        "right_to_lock()",
        "first_draw(n, n, 12)",
        "needs_no_flush(n)",
    ]:
        plan = db.plan(f"SELECT _snowflake_{call} FROM generate_series(1::bigint, 2) AS n", "VERBOSE")
        called = set(re.findall(r"_snowflake_(\w+)\(", plan))
        assert called <= {"flush_by_commit", "require"}, call


def test_on_neon_a_fresh_install_is_healthy_but_another_writer_of_all_data_is_found(new_server):
    server = new_server()
    server.psql(f"""
        CREATE ROLE neon_superuser CREATEDB CREATEROLE NOLOGIN IN ROLE pg_read_all_data, pg_write_all_data;
        GRANT neon_superuser TO {OWNER}""")
    owner = server.connect(user=OWNER)
    assert owner.findings() == {}
    server.psql("CREATE ROLE loaders NOLOGIN IN ROLE pg_write_all_data")
    assert owner.findings()["grants"][1].startswith("loaders")


def test_a_backups_role_keeps_its_default_right_to_read(shared_server, empty, new_role):
    role = new_role()
    empty.run(";".join(f"ALTER DEFAULT PRIVILEGES GRANT SELECT ON {it} TO {role}" for it in ["TABLES", "SEQUENCES"]))
    empty.run(sql_edition.script())
    assert "setval('public._snowflake_lane_1'" in shared_server.dump(empty.database, user=role)


def test_a_role_that_may_only_insert_needs_no_usage_of_our_schema(shared_server, empty, new_role):
    role = new_role()
    empty.run("CREATE SCHEMA ids; SET search_path = ids")
    empty.run(sql_edition.script())
    empty.run("SELECT snowflake_set_shard(3)")
    app = shared_server.connect(empty.database, role)
    for number, (sqlstate, call) in enumerate(
        [
            (None, "snowflake_nextval()"),
            (None, "snowflake_nextval('discord')"),
            (None, "gen_snowflake(' Sonyflake')"),
            (None, "gen_snowflake('{\"epoch_ms\": 1700000000000}')"),
            (None, "gen_snowflake(snowflake_layout(1700000000000, shard_bits => 8))"),
            (None, "uuid_v7()"),
            (None, "uuid_time(uuid_v7(now()))"),
            (None, "uuid_v7_within(uuid_v7_min(now()), now(), now())"),
            (None, "snowflake_decode(snowflake_make(now(), snowflake_make_shard(1, 2), 3))"),
            (None, "snowflake_within(snowflake_max_id(now()), now(), now())"),
            ("22P02", "snowflake_nextval('typo')"),
            ("22023", "snowflake_layout(0, 99)"),
            ("22023", "snowflake_make_shard(1, 2, 'js53')"),
            ("22003", "snowflake_nextval('mastodon')"),
            ("22003", "snowflake_time((1::bigint << 60) + pg_backend_pid(), 'js53')"),
            ("22003", "snowflake_make(now(), 5000, 0)"),
            ("22003", "snowflake_make(now() - interval '100 years', 0, 0)"),
            ("22003", "uuid_v7(now() - interval '100 years')"),
        ]
    ):
        empty.run(f"CREATE TABLE public.t{number} (it text DEFAULT {call}); GRANT INSERT ON public.t{number} TO {role}")
        insert = f"INSERT INTO t{number} DEFAULT VALUES"
        if sqlstate:
            assert app.fails(sqlstate, insert).message_hint
        else:
            app.run(insert)
            assert empty.value(f"SELECT it FROM public.t{number}")
