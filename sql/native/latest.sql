-- What SQL alone cannot do under REPEATABLE READ: see what others have committed since the transaction began.

CREATE FUNCTION @extschema@._snowflake_ask_latest(query text) RETURNS text
    LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'snowflake_ask_latest_wrapper';
COMMENT ON FUNCTION @extschema@._snowflake_ask_latest(text)
    IS 'internal: the text value of a read-only query, under the latest snapshot';
