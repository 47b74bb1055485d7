-- What this installation is. core/portable/edition.sql has the SQL edition's answers.

-- The sequences that the generator trusts.
CREATE OR REPLACE FUNCTION core.sequences()
    RETURNS TABLE (sequence regclass) LANGUAGE sql STABLE @pinned@ AS $$
    SELECT to_regclass('api.snowflake_fence');
$$;

-- Who may set the shard and move the fence.
CREATE OR REPLACE FUNCTION core.admin() RETURNS text LANGUAGE sql IMMUTABLE RETURN 'a superuser';

-- How far ahead of the clock IDs may be made to start.
CREATE OR REPLACE FUNCTION core.max_clock_jump() RETURNS interval LANGUAGE sql STABLE
    RETURN current_setting('snowflake_id.max_clock_jump')::interval;

-- The extension cannot lose its tools.
CREATE OR REPLACE FUNCTION core.require_tools() RETURNS boolean LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN true;
