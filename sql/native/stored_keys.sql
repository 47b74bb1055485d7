-- Finding a table's highest recent key.

CREATE FUNCTION @extschema@._snowflake_recent_keys(
    tbl oid, number smallint, layout @extschema@.snowflake_layout, since timestamptz, waits_for_locks boolean
) RETURNS TABLE (relation oid, highest bigint, is_ahead boolean, passed_over text)
    LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE ROWS 1 AS 'MODULE_PATHNAME', 'snowflake_recent_keys_wrapper';
COMMENT ON FUNCTION @extschema@._snowflake_recent_keys(oid, smallint, @extschema@.snowflake_layout, timestamptz, boolean)
    IS 'internal: the highest recent key of this server''s shards in a table and in each descendant, by index';
