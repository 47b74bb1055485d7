-- What this installation is, and whether it has its tools.

-- Raises an error unless ok.
CREATE OR REPLACE FUNCTION core.require(ok boolean, code text, message text, hint text) RETURNS void
    LANGUAGE plpgsql STABLE PARALLEL SAFE @pinned@ AS $$
BEGIN
    IF ok IS NOT TRUE THEN
        RAISE USING ERRCODE = code, MESSAGE = message, HINT = hint;
    END IF;
END
$$;

-- The version of the SQL edition that is installed.
CREATE OR REPLACE FUNCTION core.sql_edition() RETURNS text LANGUAGE sql IMMUTABLE @path@ RETURN '@version@';

-- The functions and procedures of snowflake_id.
CREATE OR REPLACE FUNCTION core.routines()
    RETURNS SETOF oid LANGUAGE sql STABLE @pinned@ AS $$
    SELECT p.oid FROM pg_proc p JOIN pg_class fence ON pronamespace = relnamespace AND pg_has_role(proowner, relowner, 'MEMBER')
    -- Given a plain list, the planner would spend milliseconds on an estimate for each name.
    WHERE fence.oid = to_regclass('api.snowflake_fence') AND proname IN (SELECT unnest('@routines@'::name[]));
$$;

-- Who may set the shard and move the fence.
CREATE OR REPLACE FUNCTION core.admin()
    RETURNS text LANGUAGE sql STABLE @pinned@ AS $$
    SELECT 'the role ' || relowner::regrole FROM pg_class WHERE oid = to_regclass('api.snowflake_fence');
$$;

-- How far ahead of the clock IDs may be made to start.
CREATE OR REPLACE FUNCTION core.max_clock_jump() RETURNS interval LANGUAGE sql IMMUTABLE @path@ RETURN interval '7 days';

-- A dump of one schema leaves the tools behind. Any role that may create a schema could then offer its own.
CREATE OR REPLACE FUNCTION core.has_tools() RETURNS boolean LANGUAGE plpgsql STABLE PARALLEL SAFE @path@ AS $$
BEGIN
    RETURN (
        SELECT CASE WHEN pg_has_role(nspowner, relowner, 'MEMBER') AND has_schema_privilege(n.oid, 'USAGE')
            THEN to_regproc('tool.spelled') IS NOT NULL END
        FROM pg_namespace n, pg_class fence WHERE nspname = '@tools@' AND fence.oid = to_regclass('api.snowflake_fence')) IS TRUE;
END
$$;

-- How to get them back.
CREATE OR REPLACE FUNCTION core.tools_hint() RETURNS text LANGUAGE sql STABLE PARALLEL SAFE @path@
    RETURN format('As %s, run the script snowflake_id-@version@.sql again.', core.admin());

-- Fails unless the tools are there, and are ours.
CREATE OR REPLACE FUNCTION core.require_tools() RETURNS void LANGUAGE plpgsql STABLE PARALLEL SAFE @path@ AS $$
BEGIN
    IF NOT core.has_tools() THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = 'this database has lost the tools of snowflake_id', HINT = core.tools_hint();
    END IF;
END
$$;
