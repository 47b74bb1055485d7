-- Issuing snowflakes.

CREATE SEQUENCE @extschema@.snowflake_fence AS bigint MINVALUE 0;
COMMENT ON SEQUENCE @extschema@.snowflake_fence
    IS 'a Unix time in milliseconds that no snowflake of this database has reached; do not alter it';
SELECT pg_extension_config_dump('@extschema@.snowflake_fence', '');
-- Without these, the database's owner could neither dump nor restore it.
GRANT SELECT ON SEQUENCE @extschema@.snowflake_fence TO PUBLIC;
GRANT UPDATE ON SEQUENCE @extschema@.snowflake_fence TO pg_database_owner;

-- It estimates the rows of a set. For COPY, a function needs a twin named _<name>_for_copy: see src/pg/planner/.
CREATE FUNCTION @extschema@._snowflake_copy_support(internal) RETURNS internal
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'snowflake_copy_support_wrapper';
COMMENT ON FUNCTION @extschema@._snowflake_copy_support(internal)
    IS 'internal: lets COPY batch its inserts, as it does with nextval()';

CREATE FUNCTION @extschema@.snowflake_nextval(layout @extschema@.snowflake_layout DEFAULT 'twitter')
    RETURNS bigint LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE SUPPORT @extschema@._snowflake_copy_support
    AS 'MODULE_PATHNAME', 'snowflake_nextval_wrapper';
COMMENT ON FUNCTION @extschema@.snowflake_nextval(@extschema@.snowflake_layout)
    IS 'the next ID of this server''s shard';

CREATE FUNCTION @extschema@._snowflake_nextval_for_copy(@extschema@.snowflake_layout, internal)
    RETURNS bigint LANGUAGE c STABLE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'snowflake_nextval_wrapper';
COMMENT ON FUNCTION @extschema@._snowflake_nextval_for_copy(@extschema@.snowflake_layout, internal)
    IS 'internal: snowflake_nextval() inside COPY';

CREATE FUNCTION @extschema@.snowflake_nextval_for(
    shard_id bigint, layout @extschema@.snowflake_layout DEFAULT 'twitter'
) RETURNS bigint LANGUAGE c VOLATILE PARALLEL UNSAFE SUPPORT @extschema@._snowflake_copy_support
    AS 'MODULE_PATHNAME', 'snowflake_nextval_for_wrapper';
COMMENT ON FUNCTION @extschema@.snowflake_nextval_for(bigint, @extschema@.snowflake_layout)
    IS 'the next ID of a shard that this server owns';

CREATE FUNCTION @extschema@._snowflake_nextval_for_for_copy(bigint, @extschema@.snowflake_layout, internal)
    RETURNS bigint LANGUAGE c STABLE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'snowflake_nextval_for_wrapper';
COMMENT ON FUNCTION @extschema@._snowflake_nextval_for_for_copy(bigint, @extschema@.snowflake_layout, internal)
    IS 'internal: snowflake_nextval_for() inside COPY';

CREATE FUNCTION @extschema@.snowflake_nextvals(count integer, layout @extschema@.snowflake_layout DEFAULT 'twitter')
    RETURNS SETOF bigint LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE SUPPORT @extschema@._snowflake_copy_support
    AS 'MODULE_PATHNAME', 'snowflake_nextvals_wrapper';
COMMENT ON FUNCTION @extschema@.snowflake_nextvals(integer, @extschema@.snowflake_layout)
    IS 'that many IDs, in increasing order';

CREATE FUNCTION @extschema@.snowflake_lastval() RETURNS bigint
    LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'snowflake_lastval_wrapper';
COMMENT ON FUNCTION @extschema@.snowflake_lastval() IS 'the last ID that this transaction issued';
