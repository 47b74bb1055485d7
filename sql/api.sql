-- The entries: every way from the user's schema to the tools. Any role may call one, also through an HTTP gateway, so
-- each checks its caller before it names or locks a table. All run with the caller's rights, and none runs text that it
-- was given. docs/design.md has the rules for the core and the tools, and scripts/join-sql the short names.

-- These show only what tool.can_see() lets their caller learn of.

CREATE OR REPLACE FUNCTION api.snowflake_health() RETURNS TABLE (check_name text, status text, detail text, hint text)
    LANGUAGE plpgsql VOLATILE STRICT ROWS 8 @pinned@ AS $$
BEGIN
    PERFORM core.require_tools();
    RETURN QUERY SELECT * FROM tool.health();
END
$$;
COMMENT ON FUNCTION api.snowflake_health()
    IS 'checks of this server and database, with a cure for each finding';

CREATE OR REPLACE FUNCTION api.snowflake_keys()
    RETURNS TABLE (tbl regclass, col name, type regtype, source text, layout api.snowflake_layout, percent_used numeric)
    LANGUAGE plpgsql STABLE @pinned@ AS $$
BEGIN
    PERFORM core.require_tools();
    RETURN QUERY SELECT * FROM tool.keys();
END
$$;
COMMENT ON FUNCTION api.snowflake_keys()
    IS 'every generated integer key, and how much of its range is used';

CREATE OR REPLACE FUNCTION api.snowflake_online_progress() RETURNS TABLE (tbl regclass, phase text, percent_done numeric)
    LANGUAGE plpgsql STABLE @pinned@ AS $$
BEGIN
    PERFORM core.require_tools();
    RETURN QUERY SELECT * FROM tool.online_progress();
END
$$;
COMMENT ON FUNCTION api.snowflake_online_progress()
    IS 'the tables that are being migrated online: their next phase, and how much of each has been copied';

CREATE OR REPLACE FUNCTION api.snowflake_partitions(tbl regclass, layout api.snowflake_layout DEFAULT NULL)
    RETURNS TABLE (partition regclass, from_time timestamptz, to_time timestamptz)
    LANGUAGE plpgsql STABLE @pinned@ AS $$
BEGIN
    PERFORM core.require_tools();
    PERFORM tool.require_visible(tbl);
    RETURN QUERY SELECT * FROM tool.partitions(tbl, layout);
END
$$;
COMMENT ON FUNCTION api.snowflake_partitions(regclass, api.snowflake_layout)
    IS 'a table''s partitions with their spans of time; NULL for a bound that is no time';

-- A view may call this for a reader who has no right on the table. That reader learns only of a key that it names.
-- The low cost lets the planner inline snowflake_within() around it, and so use an index.
CREATE OR REPLACE FUNCTION api.snowflake_layout_of(tbl regclass, col name) RETURNS api.snowflake_layout
    LANGUAGE plpgsql STABLE STRICT COST 1 @pinned@ AS $$
BEGIN
    PERFORM core.require_tools();
    DECLARE
        layout CONSTANT api.snowflake_layout := tool.layout_of(tool.find_column(tbl, col));
    BEGIN
        PERFORM tool.require_visible(tbl) WHERE layout IS NULL;
        RETURN layout;
    END;
END
$$;
COMMENT ON FUNCTION api.snowflake_layout_of(regclass, name)
    IS 'the layout of a column''s default, or NULL';

-- These do no more than their caller could by hand.

CREATE OR REPLACE FUNCTION api.snowflake_assert_after(id bigint, layout api.snowflake_layout DEFAULT core.omitted_layout()) RETURNS void
    LANGUAGE plpgsql VOLATILE @pinned@ AS $$
BEGIN
    PERFORM core.require_tools();
    PERFORM tool.assert_after(id, layout);
END
$$;
COMMENT ON FUNCTION api.snowflake_assert_after(bigint, api.snowflake_layout)
    IS 'fails unless this server can issue IDs, and they sort after this one';

-- It begins with snowflake_advance(), which checks its caller.
CREATE OR REPLACE FUNCTION api.snowflake_catch_up() RETURNS void
    LANGUAGE plpgsql VOLATILE @pinned@ AS $$
BEGIN
    PERFORM core.require_tools();
    PERFORM tool.catch_up();
END
$$;
COMMENT ON FUNCTION api.snowflake_catch_up()
    IS 'makes every later ID sort after the keys of this server''s shards that this database holds';

-- These are for the owner of a table, or of each in a schema.

CREATE OR REPLACE FUNCTION api.snowflake_create_partitions(
    tbl regclass, from_time timestamptz, to_time timestamptz, step interval, layout api.snowflake_layout DEFAULT NULL
) RETURNS SETOF regclass
    LANGUAGE plpgsql VOLATILE @pinned@ AS $$
BEGIN
    PERFORM core.require_tools();
    PERFORM tool.require_visible(tbl), tool.range_key_of(tbl, layout), tool.require_owner(tbl);
    RETURN QUERY SELECT tool.create_partitions(tbl, from_time, to_time, step, layout);
END
$$;
COMMENT ON FUNCTION api.snowflake_create_partitions(regclass, timestamptz, timestamptz, interval, api.snowflake_layout)
    IS 'creates the missing partitions for a span of time, and returns all that cover it';

CREATE OR REPLACE FUNCTION api.snowflake_drop_partitions(
    tbl regclass, older_than timestamptz, detach_only boolean DEFAULT false, layout api.snowflake_layout DEFAULT NULL
) RETURNS SETOF text
    LANGUAGE plpgsql VOLATILE @pinned@ AS $$
BEGIN
    PERFORM core.require_tools();
    PERFORM tool.require_visible(tbl), tool.range_key_of(tbl, layout), tool.require_owner(tbl);
    RETURN QUERY SELECT tool.drop_partitions(tbl, older_than, detach_only, layout);
END
$$;
COMMENT ON FUNCTION api.snowflake_drop_partitions(regclass, timestamptz, boolean, api.snowflake_layout)
    IS 'drops or detaches the partitions that ended by a time, and returns their names';

CREATE OR REPLACE FUNCTION api.snowflake_migration_plan(tbl regclass, col name, layout api.snowflake_layout DEFAULT NULL)
    RETURNS TABLE (step integer, sql text, lock text, rewrites boolean, warning text)
    LANGUAGE plpgsql VOLATILE @pinned@ AS $$
BEGIN
    PERFORM core.require_tools();
    PERFORM tool.require_owner(tbl);
    RETURN QUERY SELECT it.ordinality::integer, it.sql || ';', it.lock, it.rewrites, it.warning
        FROM tool.plan(tool.request_for(tbl, col, layout, true)) WITH ORDINALITY AS it;
END
$$;
COMMENT ON FUNCTION api.snowflake_migration_plan(regclass, name, api.snowflake_layout)
    IS 'the statements that turn a key into a snowflake key; changes nothing';

CREATE OR REPLACE FUNCTION api.snowflake_adopt(tbl regclass, col name, layout api.snowflake_layout DEFAULT NULL) RETURNS void
    LANGUAGE plpgsql VOLATILE @pinned@ AS $$
BEGIN
    PERFORM core.require_tools();
    PERFORM tool.require_owner(tbl);
    IF NOT tool.run(tool.request_for(tbl, col, layout, true)) THEN
        RAISE NOTICE '%.% is a snowflake key already', tbl, quote_ident(col);
    END IF;
END
$$;
COMMENT ON FUNCTION api.snowflake_adopt(regclass, name, api.snowflake_layout)
    IS 'runs snowflake_migration_plan(), all or nothing';

CREATE OR REPLACE FUNCTION api.snowflake_widen(tbl regclass, col name) RETURNS void
    LANGUAGE plpgsql VOLATILE @pinned@ AS $$
BEGIN
    PERFORM core.require_tools();
    PERFORM tool.require_owner(tbl);
    IF NOT tool.run(tool.request_for(tbl, col, NULL, false)) THEN
        RAISE NOTICE '%.% is wide enough already', tbl, quote_ident(col);
    END IF;
END
$$;
COMMENT ON FUNCTION api.snowflake_widen(regclass, name)
    IS 'makes an integer column, and all that references it, bigint; its default stays';

CREATE OR REPLACE FUNCTION api.snowflake_revert(tbl regclass, col name) RETURNS void
    LANGUAGE plpgsql VOLATILE @pinned@ AS $$
BEGIN
    PERFORM core.require_tools();
    PERFORM tool.require_owner(tbl);
    RAISE NOTICE '%.% %', tbl, quote_ident(col),
        CASE WHEN tool.revert(tbl, col) THEN 'now takes its values from a sequence' ELSE 'is not a snowflake key' END;
END
$$;
COMMENT ON FUNCTION api.snowflake_revert(regclass, name)
    IS 'goes back to a sequence, which continues above every ID issued so far';

CREATE OR REPLACE FUNCTION api.snowflake_schema_plan(schema regnamespace, layout api.snowflake_layout DEFAULT NULL)
    RETURNS TABLE (step integer, sql text, lock text, rewrites boolean, warning text)
    LANGUAGE plpgsql VOLATILE @pinned@ AS $$
BEGIN
    PERFORM core.require_tools();
    PERFORM tool.require_visible_schema(schema);
    RETURN QUERY SELECT * FROM tool.schema_plan(schema, layout);
END
$$;
COMMENT ON FUNCTION api.snowflake_schema_plan(regnamespace, api.snowflake_layout)
    IS 'the statements that turn every serial and identity key of a schema into a snowflake key; changes nothing';

CREATE OR REPLACE FUNCTION api.snowflake_adopt_schema(schema regnamespace, layout api.snowflake_layout DEFAULT NULL) RETURNS void
    LANGUAGE plpgsql VOLATILE @pinned@ AS $$
BEGIN
    PERFORM core.require_tools();
    PERFORM tool.require_visible_schema(schema);
    PERFORM tool.adopt_schema(schema, layout);
END
$$;
COMMENT ON FUNCTION api.snowflake_adopt_schema(regnamespace, api.snowflake_layout)
    IS 'runs snowflake_schema_plan(), all or nothing';

CREATE OR REPLACE FUNCTION api.snowflake_subscriber_plan(tbl regclass, col name) RETURNS TABLE (step integer, sql text, warning text)
    LANGUAGE plpgsql STABLE @pinned@ AS $$
BEGIN
    PERFORM core.require_tools();
    PERFORM tool.require_owner(tbl);
    RETURN QUERY SELECT * FROM tool.subscriber_plan(tbl, col);
END
$$;
COMMENT ON FUNCTION api.snowflake_subscriber_plan(regclass, name)
    IS 'the statements to run on each subscriber before a key is widened; changes nothing';

CREATE OR REPLACE FUNCTION api.snowflake_online_abort(tbl regclass, col name) RETURNS void
    LANGUAGE plpgsql VOLATILE @pinned@ AS $$
BEGIN
    PERFORM core.require_tools();
    PERFORM tool.require_owner(tbl);
    PERFORM tool.abort_online(tbl, col);
END
$$;
COMMENT ON FUNCTION api.snowflake_online_abort(regclass, name)
    IS 'removes all that an online migration has added, before its cut-over';

-- Users' views, grants and dumps name the shorter forms below. Each form has another type for col, so that no call is ambiguous.
CREATE OR REPLACE FUNCTION api.snowflake_online_plan(
    tbl regclass, col anycompatible, layout api.snowflake_layout DEFAULT NULL, adopt boolean DEFAULT true, pause interval DEFAULT '0',
    subscribers_ready boolean DEFAULT false, force_after interval DEFAULT NULL, max_lag interval DEFAULT NULL
) RETURNS TABLE (step integer, phase text, sql text, lock text, warning text)
    LANGUAGE plpgsql VOLATILE @pinned@ AS $$
BEGIN
    PERFORM core.require_tools();
    PERFORM tool.require_owner(tbl);
    RETURN QUERY SELECT * FROM tool.online_plan(tbl, col::name, layout, adopt, pause, subscribers_ready, force_after, max_lag);
END
$$;
COMMENT ON FUNCTION api.snowflake_online_plan(regclass, anycompatible, api.snowflake_layout, boolean, interval, boolean, interval, interval)
    IS 'the steps that are left to widen and adopt a key with no downtime; run each in autocommit';

CREATE OR REPLACE FUNCTION api.snowflake_online_plan(
    tbl regclass, col text, layout api.snowflake_layout DEFAULT NULL, adopt boolean DEFAULT true, pause interval DEFAULT '0',
    subscribers_ready boolean DEFAULT false
) RETURNS TABLE (step integer, phase text, sql text, lock text, warning text)
    LANGUAGE plpgsql VOLATILE @pinned@ AS $$
BEGIN
    PERFORM core.require_tools();
    PERFORM tool.require_owner(tbl);
    RETURN QUERY SELECT * FROM tool.online_plan(tbl, col::name, layout, adopt, pause, subscribers_ready, NULL, NULL);
END
$$;
COMMENT ON FUNCTION api.snowflake_online_plan(regclass, text, api.snowflake_layout, boolean, interval, boolean)
    IS 'the steps that are left to widen and adopt a key with no downtime; run each in autocommit';

CREATE OR REPLACE FUNCTION api.snowflake_online_plan(
    tbl regclass, col name, layout api.snowflake_layout DEFAULT NULL, adopt boolean DEFAULT true, pause interval DEFAULT '0'
) RETURNS TABLE (step integer, phase text, sql text, lock text, warning text)
    LANGUAGE plpgsql VOLATILE @pinned@ AS $$
BEGIN
    PERFORM core.require_tools();
    PERFORM tool.require_owner(tbl);
    RETURN QUERY SELECT * FROM tool.online_plan(tbl, col, layout, adopt, pause, false, NULL, NULL);
END
$$;
COMMENT ON FUNCTION api.snowflake_online_plan(regclass, name, api.snowflake_layout, boolean, interval)
    IS 'the steps that are left to widen and adopt a key with no downtime; run each in autocommit';

-- It commits, and so can have no settings. The tools that it calls have them.
CREATE OR REPLACE PROCEDURE api.snowflake_online_migrate(
    tbl regclass, col text, layout api.snowflake_layout DEFAULT NULL, adopt boolean DEFAULT true, pause interval DEFAULT '0',
    subscribers_ready boolean DEFAULT false, force_after interval DEFAULT NULL, max_lag interval DEFAULT NULL
) LANGUAGE plpgsql AS $$
BEGIN
    PERFORM core.require_tools();
    PERFORM tool.require_owner(tbl::pg_catalog.oid);
    CALL tool.migrate_online(tbl, col::pg_catalog.name, layout, adopt, pause, subscribers_ready, force_after, max_lag);
END
$$;
COMMENT ON PROCEDURE api.snowflake_online_migrate(regclass, text, api.snowflake_layout, boolean, interval, boolean, interval, interval)
    IS 'runs all that is left of snowflake_online_plan(); call it outside of a transaction';

CREATE OR REPLACE PROCEDURE api.snowflake_online_migrate(
    tbl regclass, col name, layout api.snowflake_layout DEFAULT NULL, adopt boolean DEFAULT true, pause interval DEFAULT '0',
    subscribers_ready boolean DEFAULT false
) LANGUAGE plpgsql AS $$
BEGIN
    PERFORM core.require_tools();
    PERFORM tool.require_owner(tbl::pg_catalog.oid);
    CALL tool.migrate_online(tbl, col, layout, adopt, pause, subscribers_ready, NULL, NULL);
END
$$;
COMMENT ON PROCEDURE api.snowflake_online_migrate(regclass, name, api.snowflake_layout, boolean, interval, boolean)
    IS 'runs all that is left of snowflake_online_plan(); call it outside of a transaction';
