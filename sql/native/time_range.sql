-- What lets the planner turn a filter on a key's time into a range of keys: see src/pg/planner/time_range.rs.

CREATE FUNCTION @extschema@._snowflake_key_bound(at timestamptz, strategy integer, layout @extschema@.snowflake_layout)
    RETURNS bigint
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'snowflake_key_bound_wrapper';
COMMENT ON FUNCTION @extschema@._snowflake_key_bound(timestamptz, integer, @extschema@.snowflake_layout)
    IS 'internal: the outermost ID whose time can compare so with this one';

CREATE FUNCTION @extschema@._snowflake_key_bound(at timestamptz, strategy integer) RETURNS @extschema@.ulid
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'ulid_key_bound_wrapper';
COMMENT ON FUNCTION @extschema@._snowflake_key_bound(timestamptz, integer)
    IS 'internal: the outermost ULID whose time can compare so with this one';

CREATE FUNCTION @extschema@._snowflake_instant(at timestamp) RETURNS timestamptz
    LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'snowflake_instant_of_time_wrapper';
COMMENT ON FUNCTION @extschema@._snowflake_instant(timestamp) IS 'internal: a cast that overflows into an infinity';

CREATE FUNCTION @extschema@._snowflake_instant(at date) RETURNS timestamptz
    LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'snowflake_instant_of_date_wrapper';
COMMENT ON FUNCTION @extschema@._snowflake_instant(date) IS 'internal: a cast that overflows into an infinity';

-- Calling the support function loads the library in time for its hooks, and checks the layout.
ALTER FUNCTION @extschema@.snowflake_time(bigint, @extschema@.snowflake_layout) SUPPORT @extschema@._snowflake_copy_support;
ALTER FUNCTION @extschema@.snowflake_shard(bigint, @extschema@.snowflake_layout) SUPPORT @extschema@._snowflake_copy_support;
ALTER FUNCTION @extschema@.snowflake_decode(bigint, @extschema@.snowflake_layout) SUPPORT @extschema@._snowflake_copy_support;
ALTER FUNCTION @extschema@.snowflake_within(bigint, timestamptz, timestamptz, @extschema@.snowflake_layout)
    SUPPORT @extschema@._snowflake_copy_support;
ALTER FUNCTION @extschema@.snowflake_min_id(timestamptz, @extschema@.snowflake_layout)
    SUPPORT @extschema@._snowflake_copy_support;
ALTER FUNCTION @extschema@.snowflake_max_id(timestamptz, @extschema@.snowflake_layout)
    SUPPORT @extschema@._snowflake_copy_support;
ALTER FUNCTION @extschema@.ulid_time(@extschema@.ulid) SUPPORT @extschema@._snowflake_copy_support;
