-- Issuing snowflakes.

CREATE OR REPLACE FUNCTION api.snowflake_nextval(layout api.snowflake_layout DEFAULT core.omitted_issuing_layout())
    RETURNS bigint LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE SUPPORT core.copy_support
    AS 'MODULE_PATHNAME', 'snowflake_nextval_wrapper';
COMMENT ON FUNCTION api.snowflake_nextval(api.snowflake_layout)
    IS 'the next ID of this server''s shard';

CREATE OR REPLACE FUNCTION core.nextval_for_copy(api.snowflake_layout, internal)
    RETURNS bigint LANGUAGE c STABLE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'snowflake_nextval_wrapper';

-- Some ORMs take any default that contains "nextval" for a sequence's.
CREATE OR REPLACE FUNCTION api.gen_snowflake(layout api.snowflake_layout DEFAULT core.omitted_issuing_layout())
    RETURNS bigint LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE SUPPORT core.copy_support
    AS 'MODULE_PATHNAME', 'snowflake_nextval_wrapper';
COMMENT ON FUNCTION api.gen_snowflake(api.snowflake_layout)
    IS 'snowflake_nextval(), under a name that ORMs do not take for a sequence';

CREATE OR REPLACE FUNCTION @extschema@._gen_snowflake_for_copy(api.snowflake_layout, internal)
    RETURNS bigint LANGUAGE c STABLE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'snowflake_nextval_wrapper';

CREATE OR REPLACE FUNCTION api.snowflake_nextval_for(
    shard_id bigint, layout api.snowflake_layout DEFAULT core.omitted_issuing_layout()
) RETURNS bigint LANGUAGE c VOLATILE PARALLEL UNSAFE SUPPORT core.copy_support
    AS 'MODULE_PATHNAME', 'snowflake_nextval_for_wrapper';
COMMENT ON FUNCTION api.snowflake_nextval_for(bigint, api.snowflake_layout)
    IS 'the next ID of a shard that this server owns';

CREATE OR REPLACE FUNCTION core.nextval_for_for_copy(bigint, api.snowflake_layout, internal)
    RETURNS bigint LANGUAGE c STABLE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'snowflake_nextval_for_wrapper';

CREATE OR REPLACE FUNCTION api.snowflake_nextvals(count integer, layout api.snowflake_layout DEFAULT core.omitted_issuing_layout())
    RETURNS SETOF bigint LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE SUPPORT core.copy_support
    AS 'MODULE_PATHNAME', 'snowflake_nextvals_wrapper';
COMMENT ON FUNCTION api.snowflake_nextvals(integer, api.snowflake_layout)
    IS 'that many IDs, in increasing order';

CREATE OR REPLACE FUNCTION api.snowflake_lastval() RETURNS bigint
    LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'snowflake_lastval_wrapper';
COMMENT ON FUNCTION api.snowflake_lastval() IS 'the last ID that this transaction issued';
