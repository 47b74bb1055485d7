-- The library's part of a backfill.

CREATE FUNCTION @extschema@._snowflake_backfill_start(
    timestamptz, bigint, @extschema@.snowflake_layout, boolean,
    OUT wanted_ms bigint, OUT tick_ms integer, OUT capacity integer
) LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'snowflake_backfill_start_wrapper';
COMMENT ON FUNCTION @extschema@._snowflake_backfill_start(timestamptz, bigint, @extschema@.snowflake_layout, boolean)
    IS 'internal: checks the arguments of snowflake_backfill()';
