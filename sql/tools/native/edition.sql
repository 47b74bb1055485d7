-- What the tools ask of each edition. tools/portable/edition.sql has the SQL edition's answers.

-- What sets the shard.
CREATE OR REPLACE FUNCTION tool.shard_source() RETURNS text LANGUAGE sql IMMUTABLE
    RETURN 'snowflake_set_shard(), snowflake_id.shard_map or lease_pool';

-- A layout, checked and in its one spelling.
CREATE OR REPLACE FUNCTION tool.spelled(layout api.snowflake_layout) RETURNS api.snowflake_layout
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE RETURN layout;

-- The highest recent key of this server's shards in a table and in each descendant.
CREATE OR REPLACE FUNCTION tool.recent_keys(
    tbl oid, number smallint, layout api.snowflake_layout, since timestamptz, waits_for_locks boolean
) RETURNS TABLE (relation oid, highest bigint, is_ahead boolean, passed_over text)
    LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE ROWS 1 AS 'MODULE_PATHNAME', 'snowflake_recent_keys_wrapper';

-- Whether a table or a descendant has a key in this range; NULL if it cannot be read.
CREATE OR REPLACE FUNCTION tool.holds_keys(tbl oid, number smallint, low bigint, high bigint) RETURNS boolean
    LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'snowflake_holds_keys_wrapper';
