-- What common/ asks of each edition. portable/edition.sql has the SQL edition's answers.

CREATE FUNCTION @extschema@._snowflake_routines() RETURNS SETOF oid LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT objid FROM pg_extension e JOIN pg_depend ON (refclassid, refobjid) = ('pg_extension'::regclass, e.oid)
    WHERE (extname, deptype, classid) = ('snowflake_id', 'e', 'pg_proc'::regclass);
$$;
COMMENT ON FUNCTION @extschema@._snowflake_routines IS
    'internal: the functions and procedures of snowflake_id';

CREATE FUNCTION @extschema@._snowflake_sequences()
    RETURNS TABLE (sequence regclass) LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT to_regclass('@extschema@.snowflake_fence');
$$;
COMMENT ON FUNCTION @extschema@._snowflake_sequences IS
    'internal: the sequences that the generator trusts';

CREATE FUNCTION @extschema@._snowflake_admin() RETURNS text LANGUAGE sql IMMUTABLE RETURN 'a superuser';
COMMENT ON FUNCTION @extschema@._snowflake_admin IS
    'internal: who may set the shard and move the fence';

CREATE FUNCTION @extschema@._snowflake_shard_source() RETURNS text LANGUAGE sql IMMUTABLE
    RETURN 'snowflake_id.shard_id or lease_pool';
COMMENT ON FUNCTION @extschema@._snowflake_shard_source IS
    'internal: what sets the shard';

CREATE FUNCTION @extschema@._snowflake_max_clock_jump() RETURNS interval LANGUAGE sql STABLE
    RETURN current_setting('snowflake_id.max_clock_jump')::interval;
COMMENT ON FUNCTION @extschema@._snowflake_max_clock_jump IS
    'internal: how far ahead of the clock IDs may be made to start';

CREATE FUNCTION @extschema@._snowflake_spelled(layout @extschema@.snowflake_layout) RETURNS @extschema@.snowflake_layout
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE RETURN layout;
COMMENT ON FUNCTION @extschema@._snowflake_spelled IS
    'internal: a layout, checked and in its one spelling';

-- Under REPEATABLE READ, SQL alone cannot see what others have committed since the transaction began.
CREATE FUNCTION @extschema@._snowflake_ask_latest(query text) RETURNS text
    LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'snowflake_ask_latest_wrapper';
COMMENT ON FUNCTION @extschema@._snowflake_ask_latest(text)
    IS 'internal: the text value of a read-only query, under the latest snapshot';
